"""What an install and `status` do for the vendors that `doctor` then checks."""

import subprocess

import pytest

import opp_pack
from tests.checks.hosts import make_host
from tests.checks.vendors import below, vendor_files
from tests.support import tool

pytestmark = pytest.mark.usefixtures("plain_shell")


def test_a_staged_set_env_is_replaced_and_the_host_is_healthy(packages, tmp_path):
    cann = make_host(tmp_path / "cann", {})
    files = vendor_files({"bin/set_env.bash": "export ASCEND_CUSTOM_OPP_PATH=/builder/vendors/acme:$X"})
    opp_pack.install(packages.build(below("opp/vendors/acme", files)), prefix=cann)
    script = '. opp/vendors/acme/bin/set_env.bash; echo "$ASCEND_CUSTOM_OPP_PATH"'
    assert subprocess.check_output([tool("bash"), "-euc", script], cwd=cann, text=True) == f"{cann}/opp/vendors/acme\n"
    assert opp_pack.doctor(prefix=cann, checksums=True).findings == ()


def test_status_lists_a_vendor_that_was_copied_in(cli, tmp_path):
    assert cli("status", "--prefix", make_host(tmp_path / "cann")).stdout.splitlines()[1].startswith("acme ")
