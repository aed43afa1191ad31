"""A package has one version, wherever it is written."""

import pytest

from opp_pack.engine.archive.contents import read
from opp_pack.engine.cann.bookkeeping import version_info
from opp_pack.engine.model.errors import PackError
from tests.support import config, plan_of

SHIPPED = config('<file_info install_path="share/info/ops"><file value="version.info"/></file_info>')


@pytest.mark.parametrize(
    "staged, given, version",
    [
        ("Version=9.1.0  # checked\nversion_dir=cann\n", None, "9.1.0"),
        ('\ufeffVersion = "9.1.0"\r\nversion_dir=cann\r\n', None, "9.1.0"),
        ("Version=9.1.0\nversion_dir=cann\n", "9.2.0", "9.2.0"),
        ("version_dir=cann", "9.2.0", "9.2.0"),
    ],
)
def test_the_shipped_version_info_states_the_version_of_the_package(tmp_path, staged, given, version):
    plan = plan_of(tmp_path, SHIPPED, {"version.info": staged}, version=given)
    (shipped,) = [entry for entry in plan.entries if entry.path.endswith("version.info")]
    assert plan.identity.version == version
    assert read(shipped).decode() == version_info(plan.release()) == f"Version={version}\nversion_dir=cann\n"


def test_the_version_is_found_where_cann_installs_it(tmp_path):
    files = {"share/info/ops/version.info": "Version=8.2.RC1\n"}
    assert plan_of(tmp_path, config(), files, version=None).identity.version == "8.2.RC1"


def test_a_vendors_version_info_is_shipped_as_it_is(tmp_path):
    text = "custom_opp_compiler_version=8.5.0\n"
    xml = config('<file_info install_path="opp/vendors/a"><file value="version.info"/></file_info>')
    assert read(plan_of(tmp_path, xml, {"version.info": text}).entries[-1]).decode() == text


def test_a_staged_text_that_is_no_version_is_refused_with_its_file(tmp_path):
    with pytest.raises(PackError, match=r'version\.info: error: "@VERSION@" is not a version'):
        plan_of(tmp_path, SHIPPED, {"version.info": "Version=@VERSION@\n"}, version=None)
