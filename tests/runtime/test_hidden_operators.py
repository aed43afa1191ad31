import json
import subprocess

import pytest

import opp_pack
from tests.checks.vendors import OPS_INFO, below, ops_info
from tests.support import write_tree

pytestmark = pytest.mark.usefixtures("plain_shell")

CPU_OPS_INFO = "op_impl/cpu/config/cust_aicpu_kernel.json"
ACME = below("opp/vendors/acme", {OPS_INFO: ops_info("Add", "Own")})
HIDES_ADD = "note: acme hides operators of CANN (built-in): Add"


@pytest.fixture
def cann(tmp_path):
    built_in = {
        OPS_INFO: ops_info("Add", "Mul"),
        "op_impl/aicpu/aicpu_kernel/config/aicpu_kernel.json": ops_info("Sort"),
    }
    write_tree(tmp_path / "cann", below("opp/built-in", built_in))
    (tmp_path / "cann/share/info").mkdir(parents=True)
    return tmp_path / "cann"


def test_an_install_names_what_it_hides_once(cli, packages, cann):
    package = packages.build(ACME)
    assert json.loads(cli("install", package, "--prefix", cann, "--json").stdout)["notes"] == [HIDES_ADD]
    assert opp_pack.install(package, prefix=cann).notes == ()


def test_a_dry_run_says_what_the_install_then_does(packages, cann):
    other = below("opp/vendors/other", {OPS_INFO: ops_info("Own")})
    upgrade = below("opp/vendors/acme", {OPS_INFO.replace("aic-", "new-"): ops_info("Mul", "Own")})
    for package, notes in [
        (packages.build(ACME), (HIDES_ADD,)),
        (packages.build(other, name="other"), ("note: other hides operators of the vendor acme: Own",)),
        (packages.build(upgrade), ("warning: the vendor other hides operators of acme: Own", HIDES_ADD[:-3] + "Mul")),
    ]:
        assert opp_pack.install(package, prefix=cann, dry_run=True).notes == notes
        assert opp_pack.install(package, prefix=cann).notes == notes


@pytest.mark.parametrize("outside", [False, True])
def test_a_run_file_names_what_it_hides(packages, cann, tmp_path, monkeypatch, outside):
    monkeypatch.setenv("ASCEND_OPP_PATH", f"{cann}/opp")
    path = tmp_path / "own" if outside else cann
    words = ["sh", packages.build(ACME, suffix="run"), "--full", f"--install-path={path}"]
    assert HIDES_ADD in subprocess.run(words, capture_output=True, text=True, check=True).stderr


def test_a_vendor_on_the_search_path_hides_the_installed_one(packages, cann, tmp_path, monkeypatch):
    write_tree(tmp_path / "wheel", {OPS_INFO: ops_info("Own")})
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", f"{tmp_path}/wheel")
    warning = f"warning: {tmp_path}/wheel (in $ASCEND_CUSTOM_OPP_PATH) hides operators of acme: Own"
    assert opp_pack.install(packages.build(ACME), prefix=cann).notes == (warning, HIDES_ADD)


def test_a_package_of_cann_is_told_which_of_its_own_operators_are_hidden(packages, cann):
    opp_pack.install(packages.build(ACME), prefix=cann)
    files = below("opp/built-in", {OPS_INFO.replace(".json", "-nn.json"): ops_info("Own", "Conv")})
    notes = opp_pack.install(packages.build(files, name="ops_nn"), prefix=cann).notes
    assert notes == ("note: the vendor acme hides operators of CANN (built-in): Own",)


def test_operators_of_the_ai_cpu_count_too(packages, cann):
    package = packages.build(below("opp/vendors/acme", {CPU_OPS_INFO: ops_info("Sort")}))
    assert opp_pack.install(package, prefix=cann).notes == ("note: acme hides operators of CANN (built-in): Sort",)
