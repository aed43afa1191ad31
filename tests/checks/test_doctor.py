import json
import os
import re
import shutil
import struct
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import opp_pack
from opp_pack.checks.rule_table import HOST_RULES
from tests.checks.binaries import library
from tests.checks.hosts import CONFIG, VARIABLES, make_host
from tests.checks.vendors import (
    API,
    FUNCTIONS,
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
from tests.support import CROSS_ARCH, NATIVE, NOBODY, REPOSITORY, Link, needs_root, snapshot, tool, write_tree

pytestmark = pytest.mark.usefixtures("plain_shell")

ACME = "opp/vendors/acme"
OTHER = str(NOBODY)
BUILT_IN_TILING = f"opp/built-in/{TBE}/op_host/lib/linux/{NATIVE}/libophost_math.so"
BUILT_IN_INDEX = f"opp/built-in/{TBE}/kernel/config/ascend910b/ops_math/binary_info_config.json"


@pytest.fixture
def root():
    """Other users may not enter pytest's own directories."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield Path(directory).resolve() / "it's cann"


@dataclass
class Case:
    """`acme` and `files` are changes to a healthy host. In `env`, {} is the prefix."""

    acme: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    modes: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    second: str = ""  # the chip of a second vendor that has the same operator
    built_in: str = "Add"

    def make(self, root, monkeypatch):
        if "user" in self.options and os.geteuid() != 0:
            pytest.skip("needs root, because another user trusts no other owner of a library")
        vendors = {"acme": vendor_files(self.acme)} | ({"two": vendor_files(chip=self.second)} if self.second else {})
        files = {path: content() if callable(content) else content for path, content in self.files.items()}
        make_host(root, vendors, files, self.built_in)
        for path, mode in self.modes.items():
            (root / path).chmod(mode)
        for name, value in self.env.items():
            monkeypatch.setenv(name, value.format(root))

    def findings(self, root):
        return opp_pack.doctor(**{"prefix": root} | self.options).findings


def needing(name, *options):
    return {API: lambda: api_library(*options, needs=(name,))}


def cann(**versions):
    return {f"share/info/{name}/version.info": text for name, text in versions.items()}


def closed(*paths, mode=0o750):
    return {"modes": dict.fromkeys(paths, mode), "options": {"user": OTHER}}


def by_variables(**wrong):
    right = {"ASCEND_HOME_PATH": "{}", "ASCEND_OPP_PATH": "{}/opp", "LD_LIBRARY_PATH": "{}/lib64"}
    return {"env": right | wrong, "options": {"prefix": None}}


def built_by(version):
    return {"version.info": f"custom_opp_compiler_version={version}\n"}


CANN_8 = {"compiler/version.info": 'Version=7.6\nrequired_opp_abi_version=">=6.3, <=7.6, 8.1"\n'}
REQUIRES = 'Version=9.0\nrequired_package_ge_executor_version=">=9.0"\n'
BESIDE = {"op_api/lib/libhelper.so": lambda: library(NATIVE)}
SET_ENV = "bin/set_env.bash"
STALE_SET_ENV = {SET_ENV: "export ASCEND_CUSTOM_OPP_PATH=/ci/acme:$X"}
SOURCED = {"ASCEND_CUSTOM_OPP_PATH": f"{{}}/{ACME}/:"}
TWO_LISTED = {CONFIG: "load_priority=two,acme\n"}
SET_ENV_SH = {
    "lib64/libascendcl.so": lambda: library(NATIVE),
    "set_env.sh": "p=${BASH_SOURCE%/*}\n"
    'export ASCEND_HOME_PATH="$p" ASCEND_OPP_PATH="$p/opp" LD_LIBRARY_PATH="$p/lib64"',
}
ADD = ("aclnnAdd", "aclnnAddGetWorkspaceSize")
FOR_ANOTHER_HOST = {
    API: lambda: api_library(arch=CROSS_ARCH),
    TILING: None,
    TILING.replace(NATIVE, CROSS_ARCH): lambda: library(CROSS_ARCH),
}

# rule, words of the finding, the host, and whether the fix is a command that can be run as it is
FAULTS = [
    ("no-cann", "no such directory", Case(options={"prefix": "/no/such/cann"}), False),
    ("unset-variable", "no $ASCEND_OPP_PATH", Case(env={"ASCEND_HOME_PATH": "{}"}, options={"prefix": None}), False),
    ("incomplete-cann", "libopapi*.so", Case(files={"lib64/libopapi_math.so": None}), False),
    ("broken-kernel-index", "not valid JSON", Case(files={BUILT_IN_INDEX: "{"}), False),
    ("unmet-requirement", "8.5 is installed", Case(files=cann(ops_nn=REQUIRES, ge_executor="Version=8.5")), False),
    ("absent-requirement", "not installed", Case(files=cann(ops_nn=REQUIRES)), False),
    ("unreadable-config", "cannot read config.ini", Case(modes={CONFIG: 0o600}, options={"user": OTHER}), True),
    ("private-config", "other users", Case(modes={CONFIG: 0o640}), True),
    ("invalid-config", "first line", Case(files={CONFIG: "# ours\nload_priority=acme\n"}), True),
    ("invalid-config", "Windows", Case(files={CONFIG: "load_priority=acme\r\n"}), True),
    ("absent-vendor", "gone is listed", Case(files={CONFIG: "load_priority=gone,acme\n"}), True),
    ("unlisted-vendor", "acme is neither", Case(files={CONFIG: None}), True),
    ("unreadable-vendor", "1f.o", Case(modes={f"{ACME}/{KERNEL}.o": 0o640}, options={"user": OTHER}), True),
    ("unreadable-vendor", "op_api", Case(modes={f"{ACME}/op_api": 0o750}, options={"user": OTHER}), True),
    ("stale-custom-path", "does not exist", Case(env={"ASCEND_CUSTOM_OPP_PATH": "{}/old:"}), True),
    ("stale-custom-path", "not a vendor's own", Case(env={"ASCEND_CUSTOM_OPP_PATH": "{}/opp"}), True),
    ("stale-set-env", "/ci/acme", Case(STALE_SET_ENV, modes={f"{ACME}/{SET_ENV}": 0o550}), True),
    ("invalid-config", "UTF-16", Case(files={CONFIG: "load_priority=acme".encode("utf-16")}, env=SOURCED), True),
    ("incomplete-cann", "no tiling library", Case(files={BUILT_IN_TILING: None}), False),
    ("hides-built-in", "aclnnAdd", Case({API: lambda: library(NATIVE, functions=(*FUNCTIONS, *ADD))}), False),
    ("missing-library", "libops_base.so, which the installed CANN", Case(needing("libops_base.so")), False),
    ("wrong-architecture", f"built for {CROSS_ARCH}", Case(FOR_ANOTHER_HOST), False),
    ("rejected-vendor", "built by CANN 8.0.RC1", Case(built_by("8.0.RC1"), CANN_8), False),
    ("duplicate-operator", "AddCustom", Case(second="ascend910b"), False),
    ("hides-built-in", "acme hides 1 operator of CANN", Case(built_in="AddCustom"), False),
    ("missing-library", "needs libhelper.so, which is not found", Case(needing("libhelper.so")), False),
    ("library-off-path", "libhelper.so", Case(needing("libhelper.so") | BESIDE), True),
    ("hides-cann-library", "libopapi_math.so", Case({"op_api/lib/libopapi_math.so": Link("libcust_opapi.so")}), True),
    ("wrong-architecture", f"host is {NATIVE}", Case({API: lambda: api_library(arch=CROSS_ARCH)}), False),
    ("missing-function", "aclnnAddCustom", Case({API: None}), False),
    ("missing-tiling", "is missing", Case({TILING: None}), False),
    ("missing-tiling", "damaged ELF", Case({TILING: lambda: library(NATIVE)[:200]}), False),
    ("broken-ops-info", "not valid JSON", Case({OPS_INFO: ""}), False),
    ("broken-ops-info", "not UTF-8", Case({OPS_INFO: ops_info("AddCustom").encode("utf-16")}), False),
    ("broken-kernel-index", "is missing", Case({INDEX: None}), False),
    ("missing-kernel", "AddCustom_1f.o", Case({f"{KERNEL}.o": None}), False),
    ("missing-kernel", "empty file", Case({f"{KERNEL}.o": ""}), False),
    ("missing-function", "is not a library", Case({API: "version https://git-lfs"}), False),
    ("broken-ops-info", "._", Case({OPS_INFO.replace("aic-", "._aic-"): b"\0\5\26\7"}), True),
    ("absent-vendor", "has no op_api/", Case(files=TWO_LISTED | {"opp/vendors/two/version.info": ""}), True),
    ("absent-vendor", "too deep", Case(files=TWO_LISTED | {"opp/vendors/two/two/op_proto/a.h": ""}), True),
    ("unreadable-vendor", "libnnopbase.so", Case(needing("libnnopbase.so"), **closed("lib64/libnnopbase.so")), True),
    ("stale-custom-path", "op_api is not", Case(env={"ASCEND_CUSTOM_OPP_PATH": f"{{}}/{ACME}/op_api"}), True),
    ("no-cann", "neither built-in/", Case(files=SET_ENV_SH, **by_variables(ASCEND_OPP_PATH="{}")), True),
    ("unset-variable", "does not exist", Case(files=SET_ENV_SH, **by_variables(ASCEND_HOME_PATH="{}/old")), True),
    ("unset-variable", "LD_LIBRARY_PATH", Case(files=SET_ENV_SH, **by_variables(LD_LIBRARY_PATH="/mine")), True),
    ("missing-kernel", "as JSON", Case({f"{KERNEL}.json": "{"}, options={"checksums": True}), False),
    ("unreadable-vendor", "ascend910b", Case(**closed(f"{ACME}/{TBE}/config/ascend910b", mode=0o711)), True),
    ("kernel-checksum", "sha256", Case({f"{KERNEL}.o": "other"}, options={"checksums": True}), False),
]
HEALTHY = {
    "plain": Case(options={"chip": "Ascend910B3", "checksums": True}),
    "for another user": Case(options={"user": OTHER, "chip": "Ascend910B3", "checksums": True}),
    "by the variables": Case(env={"ASCEND_HOME_PATH": "{}", "ASCEND_OPP_PATH": "{}/opp"}, options={"prefix": None}),
    "set_env.bash sourced": Case(env=SOURCED),
    "the vendors' directory too": Case(env={"ASCEND_CUSTOM_OPP_PATH": f"{{0}}/{ACME}:{{0}}/opp"}),
    "CANN's library": Case(needing("libnnopbase.so")),
    "the system's library": Case(needing("libc.so.6")),
    "the driver's library": Case(needing("libascend_hal.so")),
    "a library on the run path": Case(needing("libhelper.so", "-rpath=$ORIGIN") | BESIDE),
    "one operator for two chips": Case(second="ascend310p"),
    "an accepted compiler": Case(built_by("8.1.RC1"), CANN_8),
    "a met requirement": Case(files=cann(ops_nn=REQUIRES, ge_executor="Version=9.1.0")),
    "a loop of links": Case({"op_api/again": Link("..")}),
    "another architecture too": Case({TILING.replace(NATIVE, CROSS_ARCH): lambda: library(CROSS_ARCH)}),
    "unhashed": Case({f"{KERNEL}.o": "other"}),
}


@pytest.mark.parametrize(("rule", "words", "case", "runnable"), FAULTS, ids=[f"{f[0]}: {f[1]}" for f in FAULTS])
def test_a_fault_is_found_once_and_its_command_mends_it(root, monkeypatch, rule, words, case, runnable):
    case.make(root, monkeypatch)
    before = snapshot(root)
    (finding,) = case.findings(root)
    assert finding.rule == rule
    assert words in " ".join((finding.message, *finding.details))
    assert snapshot(root) == before
    if runnable:
        command = re.sub(r"^[A-Z][^:]*: ", "", finding.fix)
        shown = subprocess.check_output([tool("bash"), "-euc", f"{command}\nenv -0"], text=True)
        after = dict(line.split("=", 1) for line in shown.split("\0")[:-1])
        for name in VARIABLES:
            monkeypatch.setenv(name, after.get(name, ""))
        assert case.findings(root) == ()


@pytest.mark.parametrize(
    "case",
    [
        Case(**closed(".", "opp/vendors", CONFIG, ACME, f"{ACME}/{API}")),
        Case(files={CONFIG: "# ours\nload_priority=old_name\n", "opp/vendors/two/op_proto/a.h": ""}),
    ],
    ids=["closed at several levels", "renamed vendors"],
)
def test_the_commands_of_one_report_together_mend_all(root, monkeypatch, case):
    case.make(root, monkeypatch)
    commands = [re.sub(r"^[A-Z][^:]*: ", "", finding.fix) for finding in case.findings(root)]
    assert len(commands) > 1
    subprocess.run([tool("bash"), "-euc", "\n".join(commands)], check=True, umask=0o077)
    assert case.findings(root) == ()


def test_a_directory_in_place_of_the_list_is_replaced(root):
    """Docker makes one when it mounts a file that does not exist."""
    (make_host(root, files={CONFIG: None}) / CONFIG).mkdir()
    invalid, unlisted = opp_pack.doctor(prefix=root).findings
    assert invalid.message == "it is not a file"
    subprocess.run([tool("bash"), "-euc", unlisted.fix.partition(": ")[2]], check=True)
    assert opp_pack.doctor(prefix=root).findings == ()


def test_vendors_without_cann_are_not_called_healthy(root):
    shutil.rmtree(make_host(root) / "opp/built-in")
    assert [finding.rule for finding in opp_pack.doctor(prefix=root).findings] == ["incomplete-cann"]


@pytest.mark.parametrize("case", HEALTHY.values(), ids=HEALTHY)
def test_a_healthy_host_is_clean(root, monkeypatch, case):
    case.make(root, monkeypatch)
    assert case.findings(root) == ()


def test_a_library_that_is_too_old_is_named_with_both_versions(root):
    def versioned(version):
        (root.parent / version).write_text(f"{version} {{ global: *; }};")
        return library(NATIVE, "-soname=libstdc++.so.6", f"--version-script={root.parent / version}")

    write_tree(root.parent, {"new.so": versioned("GLIBCXX_3.4.99")})
    command = [tool("gcc"), "-shared", "-nostdlib", "-fPIC", "-xc", "-", "-xnone", "new.so", "-o", "tiling.so"]
    subprocess.run(command, input=b"int one(void); int two(void) { return one(); }", cwd=root.parent, check=True)
    acme = vendor_files({TILING: (root.parent / "tiling.so").read_bytes()})
    make_host(root, {"acme": acme}, {"lib64/libstdc++.so.6": versioned("GLIBCXX_3.4.24")})
    (finding,) = opp_pack.doctor(prefix=root).findings
    assert finding.rule == "old-library"
    assert f"needs GLIBCXX_3.4.99, but {root}/lib64/libstdc++.so.6 has only GLIBCXX_3.4.24" in finding.message


def test_a_vendor_for_another_chip_is_an_error_only_if_its_operators_are_lost(root):
    def rules(chip="ascend910b", **vendors):
        shutil.rmtree(root, ignore_errors=True)
        return [it.rule for it in opp_pack.doctor(prefix=make_host(root, vendors), chip=chip).findings]

    assert rules("ascend999") == ["no-kernels-for-chip", "incomplete-cann"]
    assert rules(old=vendor_files(chip="ascend310p")) == ["no-kernels-for-chip"]
    assert rules(old=vendor_files(chip="ascend310p"), new=vendor_files()) == ["vendor-for-other-chip"]


def test_the_mended_set_env_names_its_own_vendor(root):
    make_host(root, {"acme": vendor_files(STALE_SET_ENV)})
    (finding,) = opp_pack.doctor(prefix=root).findings
    script = f'{finding.fix}; . "$0"; echo "$ASCEND_CUSTOM_OPP_PATH;$LD_LIBRARY_PATH"'
    shown = subprocess.check_output([tool("bash"), "-euc", script, root / ACME / SET_ENV], text=True)
    assert shown == f"{root / ACME};{root / ACME}/op_api/lib\n"


def test_the_fix_for_a_duplicate_says_what_else_goes(root):
    sources = {OPS_INFO: ops_info("AddCustom", "Own"), f"{TBE}/two_impl/dynamic/own.py": ""}
    (finding,) = opp_pack.doctor(prefix=make_host(root, {"one": vendor_files(), "two": vendor_files(sources)})).findings
    assert finding.details == ("AddCustom",)
    assert "stop using two and its 1 other operator: " in finding.fix


@pytest.mark.parametrize("named", ["cann/opp", "."])
def test_a_prefix_that_is_one_level_off_is_corrected(tmp_path, named):
    make_host(tmp_path / "cann")
    (finding,) = opp_pack.doctor(prefix=tmp_path / named).findings
    assert finding.fix.endswith(f"--prefix {tmp_path}/cann")
    assert f"--prefix {tmp_path}/cann?" in opp_pack.which("Add", prefix=tmp_path / named).hints[0]


@needs_root
def test_a_library_of_a_third_user_is_one_that_torch_npu_skips(root):
    os.chown(make_host(root) / ACME / API, NOBODY, NOBODY)
    assert [finding.rule for finding in opp_pack.doctor(prefix=root).findings] == ["untrusted-owner"]
    assert opp_pack.doctor(prefix=root, user=OTHER).findings == ()


def test_an_acl_opens_a_file_to_a_user(root):
    path = make_host(root) / ACME / HEADER
    path.chmod(0o600)
    assert not opp_pack.doctor(prefix=root, user=OTHER).ok
    entries = [(1, 6, 0), (2, 4, NOBODY), (4, 0, 0), (16, 4, 0), (32, 0, 0)]
    try:
        os.setxattr(path, "system.posix_acl_access", b"\2\0\0\0" + b"".join(struct.pack("<HHI", *e) for e in entries))
    except OSError:
        pytest.skip("needs a file system with ACLs")
    assert opp_pack.doctor(prefix=root, user=OTHER).ok


@pytest.mark.parametrize(
    ("closed", "rules"),
    [
        (f"{ACME}/{TBE}/kernel", {"unreadable-vendor"}),
        (ACME, {"unreadable-vendor"}),
        ("opp", {"unreadable-config", "unreadable-vendor"}),
    ],
)
def test_what_this_process_cannot_read_is_not_called_missing(root, closed, rules):
    make_host(root)
    opp_pack.doctor(prefix=root)  # imports all, from where the other user may not read
    opp_pack.which("Nothing", prefix=root)
    (root / closed).chmod(0)
    uid = os.geteuid()
    os.seteuid(uid or NOBODY)
    try:
        findings, hints = opp_pack.doctor(prefix=root).findings, opp_pack.which("AddCustom", prefix=root).hints
    finally:
        os.seteuid(uid)
        (root / closed).chmod(0o755)
    assert {finding.rule for finding in findings} == rules
    assert hints[0].startswith(f"You cannot read {root / closed}, ")


def test_the_report_can_be_pasted_and_the_json_is_like_lints(cli, root):
    write_tree(make_host(root, {}), below(ACME, vendor_files({INDEX: None})) | {CONFIG: "load_priority=acme"})
    text = cli("doctor", "--prefix", root, status=1).stdout
    assert re.search(r"Search order +acme, built-in", text) and "Symptom: " in text and "Fix: " in text
    (finding,) = json.loads(cli("doctor", "--prefix", root, "--json", status=1).stdout)
    assert (finding["rule"], finding["path"]) == ("broken-kernel-index", f"{root}/{ACME}/{INDEX}")
    assert opp_pack.doctor(prefix=root, ignore="broken-kernel-index").ok


def test_an_unknown_user_is_refused(root):
    with pytest.raises(opp_pack.PackError, match='no user "no such"'):
        opp_pack.doctor(prefix=root, user="no such")


def test_each_rule_is_in_the_manual_with_its_symptom():
    manual = (REPOSITORY / "docs/troubleshooting.md").read_text()
    rows = re.findall(r"^\| `([a-z-]+)` \| (error|warning) \|.*\| (.*) \|$", manual, re.MULTILINE)
    assert {rule: tuple(rest) for rule, *rest in rows} == HOST_RULES
