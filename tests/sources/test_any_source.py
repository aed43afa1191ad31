"""Every command takes every kind of source, whatever its name."""

import os
import shutil
import subprocess
from itertools import combinations

import pytest

import opp_pack
from opp_pack import PackError
from opp_pack.api.operators import diff_operators, list_operators
from opp_pack.sources.opening import kind_of
from tests.checks.vendors import below, ops_info, vendor_files
from tests.sources.builders import TBE, cann_package, listed, row, stock, tar_of, wheel
from tests.support import NATIVE, SILENT, config, payload, tool, write_tree

FORMATS = ["tar.zst", "tar.gz", "run", "deb", "rpm"]
KINDS = [*FORMATS, "stock", "wheel", "vendors", "prefix"]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """One vendor in every form. No file has a suffix."""
    top, files = tmp_path_factory.mktemp("sources"), below("packages/vendors/acme", vendor_files())
    found = {"stock": stock(top / "1", files), "wheel": wheel(top / "2", files), "prefix": top / "cann"}
    found["vendors"] = write_tree(top / "stage", files)
    opp_pack.install(found["stock"], prefix=found["prefix"])
    built = opp_pack.build(found["stock"], format=FORMATS, version="1.0", out=top / "out")
    for number, (name, package) in enumerate(zip(FORMATS, built, strict=True), 3):
        found[name] = shutil.move(package.path, top / str(number))
    return {kind: str(path) for kind, path in found.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_recognised_listed_and_linted(sources, kind):
    assert kind_of(sources[kind]) == ("package" if kind in FORMATS[:3] else kind)
    assert below("opp/vendors/acme", vendor_files()).keys() <= listed(sources[kind]).keys()
    assert [operator.name for operator in list_operators(sources[kind], SILENT).operators] == ["AddCustom"]
    assert opp_pack.lint(sources[kind]).ok


def test_any_two_have_the_same_content_and_operators(sources):
    for old, new in combinations(sources.values(), 2):
        changes = opp_pack.diff(old, new).changes
        differing = {each.path for each in changes if each.aspects != ("mode",) and each.path.startswith("opp/")}
        assert differing <= {"opp/vendors/acme/bin", "opp/vendors/acme/bin/set_env.bash"}
        assert not diff_operators(old, new, SILENT).changes


@pytest.mark.parametrize("kind", KINDS)
def test_a_build_is_held_against_it(sources, tmp_path, kind):
    renamed = {f"{TBE}/config/ascend910b/aic-ascend910b-ops-info.json": ops_info("Other")}
    stage = write_tree(tmp_path / "acme", vendor_files(renamed))
    with pytest.raises(PackError, match="AddCustom"):
        opp_pack.build(stage, out=tmp_path / "out", compatible_with=sources[kind])


@pytest.mark.parametrize("kind", ["deb", "rpm"])
def test_a_system_package_is_checked_and_left_to_its_package_manager(sources, tmp_path, kind):
    assert "is intact: acme 1.0" in opp_pack.verify(sources[kind]).summary
    assert not any("opp-pack/" in path for path in listed(sources[kind]))
    with pytest.raises(PackError, match="this is a package for"):
        opp_pack.install(sources[kind], prefix=tmp_path / "cann")
    with open(sources[kind], "rb") as file:
        content = file.read()
    for length in range(200, len(content) - 8, len(content) // 40):
        (tmp_path / "cut").write_bytes(content[:length])
        with pytest.raises(PackError, match="is damaged"):
            listed(tmp_path / "cut")


def test_any_other_binary_file_is_not_called_broken_xml(tmp_path):
    (tmp_path / "a.tar").write_bytes(tar_of({"a": ""}))
    with pytest.raises(PackError, match="cannot read this kind of file"):
        listed(tmp_path / "a.tar")
    write_tree(tmp_path, {"stage/a": "", "utf16": config('<file_info><file value="a"/></file_info>').encode("utf-16")})
    assert opp_pack.lint(tmp_path / "utf16", stage=tmp_path / "stage").ok


def test_a_deb_that_dpkg_built_has_its_paths_below_the_prefix(tmp_path):
    control = "Package: ops\nVersion: 1\nArchitecture: arm64\nMaintainer: a\nDescription: b\n"
    files = {"DEBIAN/control": control, "etc/ops.conf": "", "usr/local/Ascend/cann/opp/f": ""}
    files["usr/local/Ascend/cann/share/info/ops_nn/version.info"] = "Version=9.1.0\n"
    stage = write_tree(tmp_path / "stage", files)
    subprocess.run([tool("dpkg-deb"), "--nocheck", "--build", stage, tmp_path / "a"], check=True, capture_output=True)
    assert listed(tmp_path / "a").keys() == {"/etc/ops.conf", "opp/f", "share/info/ops_nn/version.info"}
    assert "ops 9.1.0 (aarch64)" in opp_pack.verify(tmp_path / "a").summary


def test_a_converted_cann_package_installs_as_the_original_does(tmp_path):
    hook = {"share/info/ops/script/ops_custom_install.sh": f"#!/bin/sh\necho ran >>{tmp_path}/log"}
    rows = [row("copy", "lib/a", "a", links="b"), row("copy", "include/h", "h", types="devel")]
    run = stock(tmp_path / "cann-ops_9.1.0.run", cann_package("ops", rows, {"a": "1", "h": "2"} | hook))
    (built,) = opp_pack.build(run, format="run", out=tmp_path / "out")
    opp_pack.install(run, prefix=tmp_path / "one", type="run")
    opp_pack.install(built.path, prefix=tmp_path / "two", type="run")
    assert payload(tmp_path / "one") == payload(tmp_path / "two") and "include" not in payload(tmp_path / "two")
    assert (tmp_path / "log").read_text() == "ran\nran\n"
    assert sorted(os.listdir(tmp_path / "out")) == ["SHA256SUMS", f"cann-ops_9.1.0_linux-{NATIVE}.run"]
    with pytest.raises(PackError, match="would take the place of this file"):
        opp_pack.build(run.rename(built.path), format="run", out=tmp_path / "out")
