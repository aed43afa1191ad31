"""Wheels that carry vendors."""

import zipfile

import pytest

import opp_pack
from opp_pack import PackError
from opp_pack.api.operators import list_operators
from tests.sources.builders import LIBRARY, TBE, listed, vendor, wheel
from tests.support import SILENT, mode

HEADER = "opp/vendors/acme/op_api/include/Scale.h"
TREES = vendor("pkg/A2/vendors/acme") | vendor("pkg/A3/vendors/acme", chip="ascend910_93")


def vendors_in(source, **choice):
    return {path.split("/")[2] for path in listed(source, **choice)}


def test_its_vendors_are_one_package_with_its_name_and_usable_modes(tmp_path, prefix):
    files = vendor("pkg/ops/vendors/acme") | vendor("pkg/other/loose", "Other") | {"pkg/__init__.py": ""}
    path = wheel(tmp_path / "download", files | {f"pkg/ops/vendors/acme/{LIBRARY}": ""})
    result = opp_pack.install(path, prefix=prefix)
    assert (result.name, result.version, vendors_in(path)) == ("my-ops", "1.0", {"acme", "loose"})
    assert (mode(prefix / HEADER), mode(prefix / f"opp/vendors/acme/{LIBRARY}")) == (0o440, 0o550)


def test_an_upgrade_follows_a_renamed_vendor(tmp_path, prefix):
    opp_pack.install(wheel(tmp_path / "1.whl", vendor("pkg/vendors/old")), prefix=prefix)
    opp_pack.install(wheel(tmp_path / "2.whl", vendor("pkg/vendors/new"), "2.0"), prefix=prefix)
    assert (prefix / "opp/vendors/config.ini").read_text() == "load_priority=new\n"
    assert not (prefix / "opp/vendors/old").exists()


@pytest.mark.parametrize("chip", ["ascend910_93", "910_93", "Ascend910_9391", "A3", "a3"])
def test_chip_chooses_a_tree_and_an_upgrade_keeps_it(tmp_path, prefix, chip):
    opp_pack.install(wheel(tmp_path / "1.whl", TREES), prefix=prefix, chip=chip)
    newer = wheel(tmp_path / "2.whl", TREES, "2.0")
    assert opp_pack.install(newer, prefix=prefix).action == "upgrade"
    assert (prefix / HEADER).read_text() == "// Scale for ascend910_93"
    assert not opp_pack.diff(prefix, newer).differs


def test_without_a_choice_the_message_has_the_choices(tmp_path, prefix):
    path = wheel(tmp_path / "a.whl", TREES)
    with pytest.raises(PackError, match="Choose with --chip ascend910b or --chip ascend910_93"):
        opp_pack.install(path, prefix=prefix)
    with pytest.raises(PackError, match="A2: ascend910b\n  A3: ascend910_93"):
        opp_pack.install(path, prefix=prefix, chip="ascend310p")
    assert not prefix.exists()
    assert {path.split("/")[0] for path in listed(path)} == {"ascend910b", "ascend910_93"}
    assert len(opp_pack.build(path, out=tmp_path / "out")) == 2


def test_lint_names_the_tree_that_has_the_fault(tmp_path):
    broken = {f"pkg/A3/vendors/acme/{TBE}/config/ascend910_93/aic-ascend910_93-ops-info.json": "{"}
    findings = opp_pack.lint(wheel(tmp_path / "a.whl", TREES | broken)).findings
    (message,) = (finding.message for finding in findings if "JSON" in finding.message)
    assert message.startswith("in the tree for ascend910_93, ")


def test_trees_need_no_name_in_common_and_each_gets_the_shared_vendors(tmp_path):
    files = vendor("pkg/A2/vendors/a2") | vendor("pkg/A3/vendors/a3", chip="ascend910_93") | vendor("pkg/vendors/all")
    assert vendors_in(wheel(tmp_path / "a.whl", files), chip="A3") == {"a3", "all"}


def test_two_trees_for_one_chip_go_by_their_directories(tmp_path, prefix):
    path = wheel(tmp_path / "a.whl", vendor("pkg/cann8/vendors/acme") | vendor("pkg/cann9/vendors/acme"))
    with pytest.raises(PackError, match="--chip cann8 or --chip cann9"):
        opp_pack.install(path, prefix=prefix, chip="ascend910b")
    assert opp_pack.install(path, prefix=prefix, chip="cann9").changed


def test_listing_reads_no_member_that_it_does_not_need(tmp_path, prefix):
    files = vendor("vendors/acme") | {"vendors/acme/op_impl/kernel.o": "intact"}
    path = wheel(tmp_path / "a.whl", files, compression=zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"intact", b"broken"))
    assert len(listed(path)) == 3
    assert [operator.name for operator in list_operators(str(path), SILENT).operators] == ["Scale"]
    with pytest.raises(PackError, match="Bad CRC-32"):
        opp_pack.install(path, prefix=prefix)
    assert not prefix.exists()


def test_other_zip_files_are_told_from_ours(tmp_path):
    with pytest.raises(PackError, match="holds no vendor"):
        listed(wheel(tmp_path / "a.whl", {"pkg/vendors/six/six.py": ""}))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a", "")
    with pytest.raises(PackError, match="is not a wheel"):
        listed(tmp_path / "a.zip")
