import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest

import opp_pack
from opp_pack.checks.rule_table import RULES
from tests.checks.binaries import library
from tests.checks.hosts import built_in
from tests.checks.vendors import (
    API,
    HEADER,
    INDEX,
    KERNEL,
    OPS_INFO,
    TBE,
    TILING,
    api_library,
    below,
    ops_info,
    vendor_files,
)
from tests.support import CROSS_ARCH, DIRECTORY, NATIVE, REPOSITORY, Link, config, write_tree

ACME = "opp/vendors/acme"
SET_ENV = "bin/set_env.bash"
UNCOMPILED = dict.fromkeys([INDEX, f"{KERNEL}.o", f"{KERNEL}.json", API, HEADER, TILING])
INCLUDE = '<block_info><block name="Part"/></block_info>'


@dataclass
class Case:
    """The body starts on line 3. The files, or the content of one, may be a function, called when it is needed."""

    body: str = ""
    files: dict | Callable | None = None
    info: str = ""
    part: str = ""
    modes: dict = field(default_factory=dict)


def ship(attributes="", value="lib"):
    return f'<file_info><file value="{value}" {attributes}/></file_info>'


def directory(attributes, value="lib"):
    return f'<dir_info><path value="{value}" {attributes}/></dir_info>'


def binary(path, arch=NATIVE, *options):
    return Case(ship(value=path.split("/")[0]), {path: lambda: library(arch, *options)})


def searching(directories, *options):
    return binary("lib/a.so", NATIVE, f"-rpath={directories}", *options)


def vendor(changes=None, info="", attributes=""):
    return Case(ship(attributes, "opp"), lambda: below(ACME, vendor_files(changes)), info)


def operators(*names):
    return vendor({OPS_INFO: ops_info(*names)})


def compiled_built_in():
    return {path: content for path, content in built_in().items() if "legacy" not in path}


def beside_kernel(text):
    return vendor({f"{KERNEL}_other.json": text})


def needing(name, *options, at="op_api/lib"):
    shipped = {f"{at}/{name}": lambda: library(NATIVE)} if at else {}
    return vendor({API: lambda: api_library(*options, needs=(name,))} | shipped)


def staged_like_installed(last):
    alike = '<file_info dst_path="opp/a" install_path="opp/a"><file value="x"/><file value="y"/></file_info>'
    return Case(alike + ship(f'dst_path="{last}" install_path="opp/b" optional="true"'))


def chip(name):
    return f"<chip_name>{name}</chip_name>"


# rule, words of the finding, a case with the mistake, and the nearest case without it
PAIRS = [
    ("invalid-manifest", "bad mode", Case(ship('install_mod="rwx"')), Case(ship('install_mod="0550"'))),
    ("invalid-manifest", "broken XML", Case("<file_info></dir_info>"), Case("<file_info/>")),
    ("invalid-manifest", "leaves the prefix", Case(directory("", "a/../..")), Case(directory("", "a/../b"))),
    ("unknown-element", "Did you mean file_info?", Case("<fileinfo/>"), Case("<file_info/>")),
    ("unknown-element", "Put it in <file_info>", Case('<file value="a"/>'), Case(ship())),
    (
        "unknown-element",
        "unknown element <KEY>",
        Case("<KEY>1</KEY>"),
        Case('<generate_info value="a"><KEY>1</KEY></generate_info>'),
    ),
    (
        "unknown-attribute",
        "Did you mean install_mod?",
        Case(directory('install_mode="550"')),
        Case(directory('install_mod="550"')),
    ),
    (
        "misplaced-switch",
        "outside <package_info>",
        Case("<copy_all>true</copy_all>"),
        Case(info="<copy_all>true</copy_all>"),
    ),
    ("misplaced-switch", "as an attribute", Case(ship('copy_all="true"')), Case(ship())),
    ("misplaced-switch", "a second <package_info>", Case("<package_info/>"), Case()),
    ("unknown-value", "counts as false", Case(ship('optional="yes"')), Case(ship('optional="TRUE"'))),
    ("unknown-value", "Write $(ARCH)", Case(directory("", "${ARCH}")), Case(directory("", "${HOME}"))),
    ("unknown-value", "$ARCH is no variable", Case(directory("", "$ARCH/a")), Case(directory("", "$ARCHIVE"))),
    ("unknown-value", "Write $(ARCH)", Case(directory("", "$(ARCH/$(ARM)")), Case(directory("", "$(CUR_VER[2])"))),
    ("unknown-value", "follows links", Case(ship('dereference="false"')), Case(ship('dereference="true"'))),
    (
        "unknown-value",
        "Did you mean devel?",
        Case(ship('install_type="run;develop"')),
        Case(ship('install_type="run; devel"')),
    ),
    (
        "unknown-value",
        "leaves it off",
        Case(info="\n<parallel>1</parallel>"),
        Case(info="<parallel>No</parallel>"),
    ),
    (
        "block-name",
        "calls itself PArt",
        Case(INCLUDE, part='\n\n<block name="PArt"/>'),
        Case(INCLUDE, part='<block name="Part"/>'),
    ),
    ("literal-arch", "Write $(ARCH)", Case(directory("", "lib/x86_64")), Case(directory("", "lib/$(ARCH)"))),
    (
        "literal-arch",
        "Write $(TARGET_ENV)",
        Case(ship('install_path="aarch64-linux/lib64"')),
        Case(ship('install_path="$(TARGET_ENV)/devlib/linux/aarch64"')),
    ),
    (
        "literal-arch",
        "aarch64 is spelled out",
        Case(directory("", "lib/aarch64")),
        Case(directory("", "lib/aarch64") + directory("", "lib/x86_64")),
    ),
    ("odd-dst-path", "lacks the opp/", staged_like_installed("b"), staged_like_installed("opp/b")),
    ("absolute-path", "/etc/acme is absolute", Case(directory("", "/etc/acme")), Case(directory("", "etc/acme"))),
    (
        "conflicting-modes",
        "mode 750 here, and 550 at",
        Case(directory("") + directory('install_mod="750"', "lib/")),
        Case(directory('install_mod="750"') + ship()),
    ),
    (
        "conflicting-modes",
        "mode 440 here",
        Case(ship('chip="A"') + ship('install_mod="440"')),
        Case(ship('chip="A"') + ship('install_mod="440" chip="B"')),
    ),
    ("setuid-mode", "setuid", Case(ship('install_mod="4550"')), Case(ship('install_mod="0550"'))),
    ("setuid-mode", "setgid", Case(ship('install_mod="2550"')), Case(directory('install_mod="2550"'))),
    ("world-writable", "Give it 775", Case(directory('install_mod="777"')), Case(directory('install_mod="1777"'))),
    (
        "world-writable",
        "staged mode 666 of lib",
        Case(ship('install_mod=""'), {"lib": ""}, modes={"lib": 0o666}),
        Case(ship(), {"lib": ""}, modes={"lib": 0o666}),
    ),
    (
        "closed-folder",
        'install_mod="750"',
        Case(directory('install_mod="640"')),
        Case(directory('install_mod="500"')),
    ),
    (
        "closed-folder",
        "Write 550",
        Case(ship('subdir_mod="440"'), {"lib/a/b": ""}),
        Case(ship('subdir_mod="550"')),
    ),
    (
        "closed-folder",
        'subdir_mod="550"',
        Case(ship('install_mod="440"'), {"lib/a/b": ""}),
        Case(ship('install_mod="440"'), {"lib": ""}),
    ),
    ("missing-file", "lib is not staged", Case(ship(), {}), Case(ship('optional="true"'), {})),
    (
        "unshipped-file",
        "doc/old/ (2 files)",
        Case(ship(), {"lib": "", "doc/old/a": "", "doc/old/b": ""}),
        Case(ship(), {"lib": "", "doc": DIRECTORY, "version.info": "Version=1.0\n"}),
    ),
    (
        "unshipped-file",
        "b.so is staged",
        Case(ship(value="a*"), {"a.so": "", "b.so": ""}, "<expand_asterisk>y</expand_asterisk>"),
        Case(ship('exclude="b.so"', "*"), {"a.so": "", "b.so": ""}, "<expand_asterisk>y</expand_asterisk>"),
    ),
    (
        "unshipped-file",
        "real/b is staged",
        Case(ship('dst_path="via"'), {"via": Link("real"), "real/lib": "", "real/b": ""}),
        Case(ship('dereference="true"'), {"lib/a": Link("../real/a"), "real/a": ""}),
    ),
    (
        "optional-nearby",
        "stage/b/LIB",
        Case(ship('install_path="a" optional="true"'), {"b/LIB": ""}, "<copy_all>y</copy_all>"),
        Case(ship('dst_path="a" optional="true"') + ship('dst_path="b"'), {"b/lib": ""}),
    ),
    (
        "dangling-link",
        "Ship lib/a.so.1",
        Case(ship(), {"lib/a.so": Link("a.so.1")}),
        Case(ship(), {"lib/a.so": Link("here/a.so.1"), "lib/here": Link("."), "lib/a.so.1": ""}),
    ),
    (
        "escaping-link",
        "leaves the prefix",
        Case(ship(), {"lib/a": Link("../..")}),
        Case(ship(), {"lib/a": Link("..")}),
    ),
    ("escaping-link", "loop", Case(ship(), {"lib/a": Link("a")}), Case(ship(), {"lib/a": Link(".")})),
    (
        "case-clash",
        "lib/inc and lib/Inc",
        Case(ship(), {"lib/Inc/a": "", "lib/inc/a": ""}),
        Case(ship(), {"lib/x/A": "", "lib/y/a": ""}),
    ),
    (
        "unreadable-file",
        "damaged ELF file",
        Case(ship(), {"lib": lambda: library(NATIVE)[:100]}),
        Case(ship(), {"lib/stub.so": "text under a library's name"}),
    ),
    ("unreadable-file", "as JSON", beside_kernel("{"), beside_kernel("\ufeff[]")),
    ("wrong-architecture", f"package is for {NATIVE}", binary("lib/plain", CROSS_ARCH), binary("lib/plain")),
    (
        "wrong-architecture",
        f"its path says {CROSS_ARCH}",
        binary(f"lib/{NATIVE}-linux/{CROSS_ARCH}/a.so"),
        binary(f"lib/{NATIVE}-linux/{CROSS_ARCH}/a.so", CROSS_ARCH),
    ),
    (
        "wrong-architecture",
        "runs on the card",
        binary("lib/x86_64/device/a.so", "x86_64"),
        binary("lib/x86_64/device/a.so", "aarch64"),
    ),
    (
        "unsafe-runpath",
        "empty element in its RUNPATH",
        searching("$ORIGIN:"),
        searching("$ORIGIN:${ORIGIN}/.."),
    ),
    ("unsafe-runpath", "RPATH ../lib", searching("../lib", "--disable-new-dtags"), searching("")),
    ("build-runpath", "/home/ci/build/lib", searching("/home/ci/build/lib"), searching("/usr/local/lib")),
    ("absolute-runpath", "/home/ci/lib", searching("/home/ci/lib"), searching("/home/ci/Ascend/cann/lib64")),
    (
        "kernel-without-binary",
        "names the binary gone.o",
        beside_kernel('{"binFileName": "gone", "binFileSuffix": ".o"}'),
        beside_kernel('{"binFileName": "AddCustom_1f"}'),
    ),
    (
        "operator-without-kernel",
        "Add is declared for ascend910b",
        operators("AddCustom", "Add"),
        vendor(),
    ),
    (
        "operator-without-kernel",
        "Sub is declared",
        operators("AddCustom", "Sub"),
        vendor({OPS_INFO: ops_info("AddCustom", "Sub"), f"{TBE}/acme_impl/sub.py": ""}),
    ),
    (
        "uncompiled-operator",
        "has no kernel for it",
        vendor(UNCOMPILED),
        vendor(UNCOMPILED | {f"{TBE}/acme_impl/add_custom.py": ""}),
    ),
    ("missing-function", "there is no", vendor({API: None}), vendor({API: None, HEADER: None})),
    (
        "missing-function",
        "does not export 2 functions",
        vendor({API: lambda: library(NATIVE)}),
        vendor({"op_api/include/inner.h": "aclnnStatus aclnnInnerAdd(int a);"}),
    ),
    (
        "missing-function",
        "libopapi_math.so does not export",
        Case(
            ship(value="lib64") + ship(value="include") + ship(value="opp"),
            lambda: compiled_built_in() | {"include/aclnnop/b.h": "aclnnStatus aclnnSub();"},
        ),
        Case(ship(value="lib64") + ship(value="include") + ship(value="opp"), compiled_built_in),
    ),
    (
        "missing-tiling",
        "is missing",
        vendor({TILING: None}),
        vendor({TILING: Link("real.so"), f"{TILING.rpartition('/')[0]}/real.so": lambda: library(NATIVE)}),
    ),
    ("missing-tiling", "is not a library", vendor({TILING: ""}), vendor()),
    (
        "broken-ops-info",
        "not valid JSON",
        vendor({OPS_INFO: "{"}),
        vendor({OPS_INFO: "\ufeff" + ops_info("AddCustom")}),
    ),
    ("undeclared-operator", "AddCustom", vendor({OPS_INFO: None}), vendor()),
    ("broken-kernel-index", "is missing", vendor({INDEX: None}), vendor()),
    ("broken-kernel-index", "not a kernel index", vendor({INDEX: "[]"}), vendor()),
    ("unindexed-operator", "AddCustom has kernels", vendor({INDEX: "{}"}), vendor()),
    ("missing-kernel", "AddCustom_1f.o", vendor({f"{KERNEL}.o": None}), vendor()),
    ("missing-kernel", "AddCustom_1f.json", vendor({f"{KERNEL}.json": None}), vendor()),
    (
        "kernel-checksum",
        "AddCustom_1f.o",
        vendor({f"{KERNEL}.o": "other"}),
        vendor({f"{KERNEL}.o": "other", f"{KERNEL}.json": '{"binFileName": "AddCustom_1f"}'}),
    ),
    ("unshipped-library", "libk.so, which is not shipped", needing("libk.so", at=""), needing("libnnopbase.so", at="")),
    (
        "unshipped-library",
        "does not look",
        needing("libk.so", at="lib"),
        needing("libk.so", "-rpath=$ORIGIN/../../lib", at="lib"),
    ),
    ("hides-cann-library", "CANN's libopapi.so", needing("libopapi.so"), needing("libopapi_acme.so")),
    (
        "staged-set-env",
        "/ci/out/acme",
        vendor({SET_ENV: 'export ASCEND_CUSTOM_OPP_PATH="/ci/out/acme:$ASCEND_CUSTOM_OPP_PATH"'}),
        vendor({SET_ENV: "export ASCEND_CUSTOM_OPP_PATH=$here"}),
    ),
    (
        "link-hides-file",
        "takes the place of a listed file",
        Case(ship(value="a") + ship('install_softlink="a"', "b"), {"a": "1", "b": "2"}),
        Case(ship(value="a") + ship('install_softlink="c"', "b"), {"a": "1", "b": "2"}),
    ),
    (
        "wrong-chip",
        "package is for ascend910",
        vendor(info=chip("ascend910")),
        vendor(info=chip("910B3")),
    ),
    (
        "wrong-chip",
        "package is for A3",
        vendor(info=chip("A3")),
        vendor(info=chip("A3"), attributes='chip="Ascend910B"'),
    ),
]
NAMES = [f"{rule}: {words}" for rule, words, _, _ in PAIRS]


def lint(root, case):
    write_tree(root, {"ops.xml": config(case.body, case.info), "module/ascend/Part.xml": case.part})
    stage = ""
    if case.files is not None:
        files = case.files() if callable(case.files) else case.files
        files = {path: content() if callable(content) else content for path, content in files.items()}
        stage = write_tree(root / "stage", files)
        for path, mode in case.modes.items():
            (stage / path).chmod(mode)
    return list(opp_pack.lint(root / "ops.xml", stage=stage or None, project=root).findings)


@pytest.mark.parametrize(("rule", "words", "case"), [pair[:3] for pair in PAIRS], ids=NAMES)
def test_a_mistake_is_found_once_with_its_line_and_a_fix(tmp_path, rule, words, case):
    (finding,) = lint(tmp_path, case)
    assert finding.rule == rule
    assert words in " ".join((finding.message, *finding.details, finding.fix))
    assert finding.fix.endswith((".", "?"))
    file = tmp_path / ("module/ascend/Part.xml" if case.part else "ops.xml")
    assert (finding.file, finding.line) == (str(file), 1 if rule == "unshipped-file" else 3)


@pytest.mark.parametrize("case", [pair[3] for pair in PAIRS], ids=NAMES)
def test_the_same_without_the_mistake_is_clean(tmp_path, case):
    assert lint(tmp_path, case) == []


def test_each_rule_has_fixtures_and_is_in_the_manual():
    assert {pair[0] for pair in PAIRS} == set(RULES)
    manual = (REPOSITORY / "docs/lint.md").read_text()
    rows = re.findall(r"^\| `([a-z-]+)` \| (error|warning) \|.*\| (.*) \|$", manual, re.MULTILINE)
    assert {rule: tuple(rest) for rule, *rest in rows} == RULES


def test_a_directory_a_wheel_and_a_package_get_the_same_findings(tmp_path, packages):
    files = vendor_files({INDEX: "{}", f"{KERNEL}.o": "other", SET_ENV: "ASCEND_CUSTOM_OPP_PATH=/ci"})
    with zipfile.ZipFile(tmp_path / "acme-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
        wheel.writestr("acme-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        for path, content in below("acme/vendors/acme", files).items():
            wheel.writestr(path, content)
    for source in (write_tree(tmp_path / "acme", files), wheel.filename, packages.build(below(ACME, files))):
        rules = {finding.rule for finding in opp_pack.lint(source, project=tmp_path).findings}
        assert rules == {"unindexed-operator", "kernel-checksum", "staged-set-env"}, source


def test_a_plain_directory_is_for_the_architecture_of_most_of_its_binaries(tmp_path):
    write_tree(tmp_path, {"lib/a.so": library(CROSS_ARCH), "lib/b.so": library(CROSS_ARCH), "c.so": library(NATIVE)})
    assert [(it.rule, it.path) for it in opp_pack.lint(tmp_path).findings] == [("wrong-architecture", "c.so")]


def test_a_misspelled_attribute_is_named_beside_the_fault_that_it_causes(tmp_path):
    findings = lint(tmp_path, Case('<file_info><file valeu="a"/></file_info>', {"a": ""}))
    assert {finding.rule for finding in findings} == {"invalid-manifest", "unknown-attribute"}


def test_a_file_that_is_named_after_an_unknown_version_is_not_called_missing(tmp_path):
    findings = lint(tmp_path, Case(ship(value="a-$(VERSION)") + ship(value="b"), {}))
    assert [finding.message for finding in findings] == ["b is not staged"]
