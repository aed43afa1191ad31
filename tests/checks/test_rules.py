import json
import re
from dataclasses import dataclass, field

import pytest

import opp_pack
from opp_pack.checks.findings import RULES
from tests.checks.binaries import kernel, library
from tests.support import CROSS_ARCH, DIRECTORY, NATIVE, REPOSITORY, Link, config, write_tree

TBE = "opp/vendors/acme/op_impl/ai_core/tbe"
KERNELS = f"{TBE}/kernel/ascend910b"
OPS_INFO = f"{TBE}/config/ascend910b/aic-ascend910b-ops-info.json"
INCLUDE = '<block_info><block name="Part"/></block_info>'


@dataclass
class Case:
    """The body starts on line 3. A staged file's content may be a function, called when it is needed."""

    body: str = ""
    files: dict | None = None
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


def operators(names=("AddCustom",), info="", attributes="", **changes):
    files = {
        OPS_INFO: json.dumps({name: {} for name in names}),
        f"{KERNELS}/add_custom/AddCustom_1f.o": kernel,
        f"{KERNELS}/add_custom/AddCustom_1f.json": '{"binFileName": "AddCustom_1f", "binFileSuffix": ".o"}',
    }
    files |= {f"{KERNELS}/add_custom/{name}.json": content for name, content in changes.items()}
    return Case(ship(attributes, "opp"), files, info)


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
    ("unreadable-file", "as JSON", operators(other="{"), operators(other="\ufeff[]")),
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
        operators(other='{"binFileName": "gone", "binFileSuffix": ".o"}'),
        operators(other='{"binFileName": "AddCustom_1f"}'),
    ),
    (
        "operator-without-kernel",
        "Add is declared for ascend910b",
        operators(["AddCustom", "Add"]),
        operators(),
    ),
    (
        "operator-without-kernel",
        "Sub is declared",
        operators(["Sub"]),
        Case(ship(value="opp"), {OPS_INFO: '{"Sub": {}}', f"{TBE}/kernel/ascend310p/sub/Sub_1.o": kernel}),
    ),
    (
        "wrong-chip",
        "package is for ascend910",
        operators(info=chip("ascend910")),
        operators(info=chip("910B3")),
    ),
    (
        "wrong-chip",
        "package is for A3",
        operators(info=chip("A3")),
        operators(info=chip("A3"), attributes='chip="Ascend910B"'),
    ),
]
NAMES = [f"{rule}: {words}" for rule, words, _, _ in PAIRS]


def lint(root, case):
    write_tree(root, {"ops.xml": config(case.body, case.info), "module/ascend/Part.xml": case.part})
    stage = ""
    if case.files is not None:
        files = {path: content() if callable(content) else content for path, content in case.files.items()}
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
    assert dict(re.findall(r"^\| `([a-z-]+)` \| (error|warning) \|", manual, re.MULTILINE)) == RULES


def test_a_misspelled_attribute_is_named_beside_the_fault_that_it_causes(tmp_path):
    findings = lint(tmp_path, Case('<file_info><file valeu="a"/></file_info>', {"a": ""}))
    assert {finding.rule for finding in findings} == {"invalid-manifest", "unknown-attribute"}


def test_a_file_that_is_named_after_an_unknown_version_is_not_called_missing(tmp_path):
    findings = lint(tmp_path, Case(ship(value="a-$(VERSION)") + ship(value="b"), {}))
    assert [finding.message for finding in findings] == ["b is not staged"]
