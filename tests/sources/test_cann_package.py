"""A stock .run that holds a CANN package, or a toolkit of them."""

import os
import tarfile

import pytest

import opp_pack
from opp_pack import PackError
from tests.conventions.wheels import wheel
from tests.sources.builders import cann_package, listed, makeself, member, row, stock, toolkit
from tests.support import DIRECTORY, NATIVE, mode, payload, snapshot

ROWS = [
    row("mkdir", "lib", mode="550", links="lib64"),
    row("copy", "lib/libops.so", "out/libops.so", mode="440", links="bin/ops.so"),
    row("copy", "include/ops.h", "out/ops.h", types="devel"),
    row("copy_entity", "kernels/a", "out/a", mode="500", chip="ascend910b"),
    row("copy", "kernels/b", "out/b", mode="440", chip="ascend310p"),
    row("copy", "etc/ops.ini", "out/ops.ini", mode="640", configurable="TRUE"),
]
STAGED = {f"out/{name}": name for name in ("libops.so", "ops.h", "a/deep/1.o", "b/2.o", "ops.ini", "unlisted")}


def simple(name, version="9.1.0", requires="", files=None):
    path = f"lib/lib{name}.so"
    return cann_package(name, [row("copy", path)], {path: version} | (files or {}), version, requires)


def hook(name, code):
    return {f"share/info/{name}/script/{name}_custom_install.sh": f"#!/bin/sh\n{code}\n"}


def test_the_rows_of_filelist_say_what_goes_where(tmp_path, prefix):
    run = makeself(tmp_path / "any name", cann_package("ops_math", ROWS, STAGED))
    result = opp_pack.install(run, prefix=prefix)
    assert (result.name, result.version, result.arch) == ("ops-math", "9.1.0", NATIVE)
    assert (prefix / "bin/ops.so").read_text() == "libops.so" and os.readlink(prefix / "lib64") == "lib"
    modes = {"lib": 0o550, "lib/libops.so": 0o440, "kernels/a/deep": 0o500, "kernels/b": 0o750, "kernels/b/2.o": 0o440}
    assert {path: mode(prefix / path) for path in modes} == modes
    assert not (prefix / "out").exists() and not (tmp_path / "executed").exists()
    assert (prefix / "var/ascend_package_db.info").read_text() == "Block|ops_math\nops_math|ops_math\n"
    assert opp_pack.verify(prefix=prefix).ok


@pytest.mark.parametrize(
    ("choice", "absent"), [({}, None), ({"type": "run"}, "include/ops.h"), ({"chip": "ascend910b"}, "kernels/b/2.o")]
)
def test_a_type_or_a_chip_chooses_rows(tmp_path, prefix, choice, absent):
    opp_pack.install(stock(tmp_path / "a.run", cann_package("ops", ROWS, STAGED)), prefix=prefix, **choice)
    paths = {"include/ops.h", "kernels/a/deep/1.o", "kernels/b/2.o"}
    assert paths & payload(prefix).keys() == paths - {absent}


def test_if_every_row_copies_in_place_the_whole_payload_is_installed(tmp_path, prefix):
    opp_pack.install(makeself(tmp_path / "a.run", simple("ops", files={"more/f": "", "e": DIRECTORY})), prefix=prefix)
    assert {"more/f", "e"} <= payload(prefix).keys()


def test_a_dry_run_names_what_an_install_writes_and_writes_nothing(tmp_path, prefix):
    run = stock(tmp_path / "a.run", cann_package("ops", ROWS, STAGED))
    preview = opp_pack.install(run, prefix=prefix, dry_run=True)
    assert os.listdir(tmp_path) == ["a.run"]
    opp_pack.install(run, prefix=prefix)
    assert {action.path for action in preview.paths} == snapshot(prefix).keys()


def test_upgrade_rollback_and_uninstall(tmp_path, prefix):
    opp_pack.install(stock(tmp_path / "1.run", cann_package("ops", ROWS, STAGED)), prefix=prefix)
    (prefix / "etc/ops.ini").write_text("edited")
    before = snapshot(prefix)
    newer = stock(tmp_path / "2.run", cann_package("ops", ROWS[1:], STAGED | {"out/ops.h": "new"}, "9.2.0"))
    assert opp_pack.install(newer, prefix=prefix).edited == ("etc/ops.ini",)
    assert (prefix / "include/ops.h").read_text() == "new" and not (prefix / "lib64").is_symlink()
    assert not opp_pack.install(newer, prefix=prefix).changed
    opp_pack.rollback("ops", prefix=prefix)
    assert snapshot(prefix) == before
    opp_pack.uninstall("ops", prefix=prefix)
    assert snapshot(prefix).keys() == {"etc", "etc/ops.ini"}


def test_a_hard_link_and_a_file_that_two_rows_copy_reach_each_place(tmp_path, prefix):
    rows = [row("copy", "a/f", "f"), row("copy", "b/f", "f", mode="440"), row("copy", "c/g", "g")]
    hard = member("g", type=tarfile.LNKTYPE, linkname="f")
    opp_pack.install(stock(tmp_path / "a.run", cann_package("ops", rows, {"f": "x" * 999}), hard), prefix=prefix)
    assert [(prefix / path).read_text() for path in ("a/f", "b/f", "c/g")] == ["x" * 999] * 3
    assert opp_pack.verify(prefix=prefix).ok


def test_it_gets_what_the_install_scripts_add(tmp_path, prefix):
    sources = "opp/built-in/op_impl/ai_core/tbe/impl/ops_nn"
    files = {"ops_nn/es_packages/whl/es-1.0-py3-none-any.whl": wheel("es", {"es.py": "1"}), f"{sources}/add.py": ""}
    run = stock(tmp_path / "a.run", simple("ops_nn", files=files))
    opp_pack.install(run, prefix=prefix)
    added = {"python/site-packages/es.py", f"{sources}/__init__.py"}
    assert added <= payload(prefix).keys() and added <= listed(run).keys()
    assert not (prefix / "ops_nn").exists()


def test_an_unlisted_hook_runs_with_the_files_that_it_sources(tmp_path, prefix):
    files = hook("ops", ". ./common.inc") | {"share/info/ops/script/common.inc": f'echo "$3" >{tmp_path}/ran'}
    opp_pack.install(stock(tmp_path / "a.run", cann_package("ops", ROWS, STAGED | files)), prefix=prefix)
    assert (tmp_path / "ran").read_text() == f"--common-parse-dir={prefix}\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rows": [row("copy", "f", "absent")]}, "absent is listed, but is not in the package"),
        ({"rows": [row("copy", "../f", "f")]}, r"filelist.csv:2: error: \.\./f leaves the prefix"),
        ({"rows": [row("copy", "f", links="../link")]}, "leaves the prefix"),
        ({"rows": [row("copy", "f", mode="4755")]}, "set-uid"),
        ({"rows": [row("copy", "f", mode="rwx")]}, "is no mode"),
        ({"rows": [row("explode", "f")]}, "unknown operation"),
        ({"rows": ["m,copy,f"]}, "3 columns, not 16"),
        ({"version": ""}, "has no Version="),
        ({"files": {"f": "", "python/site-packages/a-1-py3-none-any.whl": "?"}}, r"a.run/python/.* damaged"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, prefix, change, message):
    files = cann_package("ops", **{"rows": [row("copy", "f")], "files": {"f": ""}} | change)
    with pytest.raises(PackError, match=message):
        opp_pack.install(stock(tmp_path / "a.run", files), prefix=prefix)
    assert os.listdir(tmp_path) == ["a.run"]


def test_a_toolkit_is_one_transaction_in_the_order_of_its_requirements(tmp_path, prefix):
    def packages(version, last_step):
        needs = 'required_package_runtime_version=">=9.0"'
        return {
            "ops": simple("ops", version, needs, hook("ops", f"echo ops >>{tmp_path}/order; {last_step}")),
            "runtime": simple("runtime", version, "", hook("runtime", f"echo runtime >>{tmp_path}/order")),
        }

    run = toolkit(tmp_path / "1.run", packages("9.1.0", "true"), **{"script/install.sh": "exit 1"})
    assert {"lib/libops.so", "lib/libruntime.so"} <= listed(run).keys()
    opp_pack.install(run, prefix=prefix)
    assert [package.name for package in opp_pack.status(prefix=prefix)] == ["npu-runtime", "ops"]
    assert (tmp_path / "order").read_text() == "runtime\nops\n"
    before = snapshot(prefix)
    with pytest.raises(PackError, match="failed with status 1"):
        opp_pack.install(toolkit(tmp_path / "2.run", packages("9.2.0", "false")), prefix=prefix)
    assert snapshot(prefix) == before
    assert opp_pack.verify(run, prefix=prefix).summary.endswith(f"paths of ops, npu-runtime in {prefix}: intact.")


def test_a_file_deep_in_a_toolkit_can_be_read_again(tmp_path):
    def release(name, operator):
        filler = {"opp/built-in/filler": os.urandom(1 << 20)}
        info = {"opp/built-in/op_impl/ai_core/tbe/config/c/aic-c-ops-info.json": f'{{"{operator:_<99}": {{}}}}'}
        return toolkit(tmp_path / name, {"base": simple("base"), "ops": simple("ops", files=filler | info)})

    changes = opp_pack.diff(release("1.run", "Old"), release("2.run", "New")).operators.changes
    assert {change.operator.rstrip("_") for change in changes} == {"Old", "New"}


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"driver/lib64/libdrv.so": ""}, "it is a driver"),
        (simple("driver"), "it is a driver"),
        ({"firmware/image.bin": ""}, "it is firmware"),
        (cann_package("hal", [row("copy", "/etc/hal.conf", "f")], {"f": ""}), "names /etc/hal.conf"),
        ({"opp/script/filelist.csv": ""}, "an older CANN"),
        (simple("a") | simple("b"), "several CANN packages"),
        ({"game.bin": ""}, "neither a CANN package"),
    ],
)
def test_what_we_cannot_reproduce_is_refused_by_name_and_can_still_be_listed(tmp_path, prefix, files, reason):
    alone, inside = stock(tmp_path / "a.run", files), toolkit(tmp_path / "b.run", {"ops": simple("ops"), "odd": files})
    with pytest.raises(PackError, match=reason):
        opp_pack.install(alone, prefix=prefix)
    with pytest.raises(PackError, match=f"odd.run: .*{reason}"):
        opp_pack.install(inside, prefix=prefix)
    with pytest.raises(PackError, match=reason):
        opp_pack.build(alone, out=tmp_path / "out")
    assert sorted(os.listdir(tmp_path)) == ["a.run", "b.run"]
    assert listed(alone).keys() == files.keys()


def test_nothing_beside_a_toolkits_packages_is_dropped(tmp_path, prefix):
    run = toolkit(tmp_path / "a.run", {"ops": simple("ops")}, **{"run_package/tools.tar.gz": ""})
    with pytest.raises(PackError, match=r"tools\.tar\.gz: it holds neither"):
        opp_pack.install(run, prefix=prefix)
