"""Vendors in a stock .run and in a build's directory."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest

import opp_pack
from opp_pack import PackError
from tests.checks.binaries import library
from tests.formats.test_snapshot import library_needing
from tests.sources.builders import LIBRARY, cann_package, listed, makeself, member, row, stock, vendor, wheel
from tests.support import CROSS_ARCH, CURRENT_PYTHON, NOBODY, Link, as_user, mode, python, snapshot, tool, write_tree

ACME = "packages/vendors/acme"


def test_a_vendors_run_gets_a_script_of_its_own_and_the_first_place(tmp_path, prefix):
    write_tree(prefix, vendor("opp/vendors/old", "Other") | {"opp/vendors/config.ini": "load_priority=old\n"})
    before = snapshot(prefix)
    more = {"bin/set_env.bash": "export X=/builder", "custom.proto": "p", "op_api/link": Link("include")}
    run = makeself(tmp_path / "a.run", vendor(ACME) | {f"{ACME}/{path}": text for path, text in more.items()})
    assert opp_pack.install(run, prefix=prefix).name == "acme"
    acme = prefix / "opp/vendors/acme"
    assert (prefix / "opp/vendors/config.ini").read_text() == "load_priority=acme,old\n"
    script = f". {acme}/bin/set_env.bash; echo $ASCEND_CUSTOM_OPP_PATH"
    assert subprocess.check_output([tool("bash"), "-euc", script], env={}, text=True) == f"{acme}\n"
    assert (acme / "framework/caffe/custom.proto").exists() and (acme / "op_api/link").is_symlink()
    assert opp_pack.verify(run, prefix=prefix).ok and not opp_pack.diff(prefix, run).differs
    opp_pack.uninstall("acme", prefix=prefix)
    assert snapshot(prefix) == before


def test_a_new_build_without_a_version_replaces_the_last_and_can_be_rolled_back(tmp_path, prefix):
    opp_pack.install(stock(tmp_path / "1.run", vendor(ACME, "Old")), prefix=prefix)
    opp_pack.install(stock(tmp_path / "2.run", vendor(ACME, "New")), prefix=prefix)
    assert os.listdir(prefix / "opp/vendors/acme/op_api/include") == ["New.h"]
    opp_pack.rollback("acme", prefix=prefix)
    assert os.listdir(prefix / "opp/vendors/acme/op_api/include") == ["Old.h"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_vendor_and_a_cann_package_of_one_name_do_not_replace_each_other(tmp_path, prefix, order):
    cann = stock(tmp_path / "cann.run", cann_package("hccl", [row("copy", "lib/libhccl.so", "a")], {"a": ""}))
    first, second = [cann, stock(tmp_path / "vendor.run", vendor("packages/vendors/hccl"))][::order]
    opp_pack.install(first, prefix=prefix)
    before = snapshot(prefix)
    with pytest.raises(PackError, match="They are different packages"):
        opp_pack.install(second, prefix=prefix, force=True)
    assert snapshot(prefix) == before


def test_vendors_with_similar_names_have_their_own_bookkeeping(tmp_path, prefix):
    names = ["my-ops", "my_ops", "向量", "算子"]
    for name in names:
        opp_pack.install(stock(tmp_path / "a.run", vendor(f"packages/vendors/{name}")), prefix=prefix)
    assert [package.name for package in opp_pack.status(prefix=prefix)] == names
    assert opp_pack.verify(prefix=prefix).ok


def test_nothing_is_written_into_the_vendor_that_is_read(tmp_path):
    acme = write_tree(tmp_path, vendor("acme")) / "acme"
    with pytest.raises(PackError, match="Choose another directory with --prefix"):
        opp_pack.install(acme, prefix=acme / "cann")
    with pytest.raises(PackError, match="Choose another directory with --out"):
        opp_pack.build(acme, out=acme / "dist")


def test_in_cann_8_a_vendor_goes_behind_the_link_and_leaves_nothing_before_it(tmp_path):
    write_tree(tmp_path, {"8.0/opp/version.info": "", "latest/opp": Link("../8.0/opp")})
    opp_pack.install(stock(tmp_path / "a.run", vendor(ACME)), prefix=tmp_path / "latest")
    assert os.listdir(tmp_path / "latest") == ["opp"] and (tmp_path / "8.0/opp/vendors/acme/op_api").is_dir()
    assert opp_pack.verify("acme", prefix=tmp_path / "latest").ok


def test_the_owner_of_a_read_only_cann_8_is_left_with_no_trace(cli):
    if os.geteuid():
        pytest.skip("needs root")
    python(CURRENT_PYTHON, NOBODY)
    with tempfile.TemporaryDirectory() as directory:  # another user cannot enter tmp_path
        top = write_tree(Path(directory), {"8.0/opp/version.info": "", "latest/opp": Link("../8.0/opp")})
        content = stock(top / "a.run", vendor(ACME), member("filler", os.urandom(1 << 20))).read_bytes()
        (top / "bad.run").write_bytes(content[:-8] + bytes(8))
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", top], check=True)
        subprocess.run(["chmod", "550", top / "8.0", top / "latest"], check=True)
        before, run = snapshot(top), partial(cli, cwd=top, **as_user(NOBODY))
        assert "is damaged" in run("install", "bad.run", "--prefix", "latest", status=1).stderr
        assert snapshot(top) == before and os.listdir(top / "8.0") == ["opp"]
        run("install", "a.run", "--prefix", "latest")
        run("uninstall", "acme", "--prefix", "latest")
        assert os.listdir(top / "latest") == ["opp"] and mode(top / "8.0") == 0o550


@pytest.mark.parametrize(
    ("staged", "named"),
    [(ACME, "."), ("vendors/acme", "."), ("opp/vendors/acme", "."), ("vendors/acme", "vendors"), ("acme", "acme")],
)
def test_each_layout_of_a_build_installs_to_opp_vendors_with_and_without_init(cli, tmp_path, prefix, staged, named):
    stage = write_tree(tmp_path / "stage", vendor(staged) | {f"{staged}/bin/set_env.bash": "/builder"}) / named
    opp_pack.install(stage, prefix=prefix)
    cli("init", stage, "--name", "acme", "--out", "project")
    opp_pack.install(project=tmp_path / "project", prefix=tmp_path / "other")
    assert vendor("acme").keys() <= snapshot(prefix / "opp/vendors").keys()
    assert snapshot(tmp_path / "other/opp").keys() == snapshot(prefix / "opp").keys()
    assert mode(prefix / "opp/vendors/acme/op_api") == mode(tmp_path / "other/opp/vendors/acme/op_api") == 0o750


@pytest.mark.parametrize("order", ["a,b,c", "c,a,b"])
def test_several_vendors_keep_the_order_of_their_config(tmp_path, prefix, order):
    files = vendor("vendors/a") | vendor("vendors/b") | vendor("vendors/c")
    files["vendors/config.ini"] = f"load_priority=absent,{order}\r\n"
    packed = wheel(tmp_path / "a.whl", files)
    (built,) = opp_pack.build(packed, out=tmp_path / "out")
    for number, source in enumerate([write_tree(tmp_path / "stage", files), packed, built.path]):
        opp_pack.install(source, prefix=prefix / str(number))
        assert (prefix / f"{number}/opp/vendors/config.ini").read_text() == f"load_priority={order}\n"


def test_a_vendor_for_another_chip_or_architecture_is_refused(tmp_path, prefix):
    run = stock(tmp_path / "a.run", vendor(ACME) | {f"{ACME}/{LIBRARY}": library(CROSS_ARCH)})
    with pytest.raises(PackError, match=f"--arch {CROSS_ARCH} installs it"):
        opp_pack.install(run, prefix=prefix)
    with pytest.raises(PackError, match="It has them for ascend910b"):
        opp_pack.install(run, prefix=prefix, arch=CROSS_ARCH, chip="ascend310p")
    assert opp_pack.install(run, prefix=prefix, arch=CROSS_ARCH, chip="Ascend910B").arch == CROSS_ARCH


def test_every_source_requires_the_glibc_of_its_libraries(tmp_path, prefix):
    files = vendor(ACME) | {f"{ACME}/{LIBRARY}": library_needing("2.99", tmp_path / "library")}
    run = stock(tmp_path / "a.run", files)
    (built,) = opp_pack.build(run, out=tmp_path / "out")
    for source in run, wheel(tmp_path / "a.whl", files), write_tree(tmp_path / "stage", files), built.path:
        for dry_run in True, False:
            with pytest.raises(PackError, match=r"need glibc 2\.99"):
                opp_pack.install(source, prefix=prefix, dry_run=dry_run)
    assert not prefix.exists() and opp_pack.install(run, prefix=prefix, force=True).changed


def test_any_other_directory_is_listed_as_it_is_and_not_installed(tmp_path, prefix):
    files = {"lib/a.so": "", "device-ops.tar.gz": "not opened"} | vendor("opp/vendors/acme")
    assert listed(write_tree(tmp_path / "stage", files)).keys() == files.keys()
    with pytest.raises(PackError, match="`opp-pack init` writes a manifest"):
        opp_pack.install(tmp_path / "stage", prefix=prefix)
