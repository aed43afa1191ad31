"""Archives come from outside. A bad one gets a clear error, and changes nothing."""

import gzip
import os
import random
import stat
import struct
import subprocess
import sys
import tarfile
import threading
import tracemalloc
import zipfile

import pytest

import opp_pack
from opp_pack import PackError, seekable
from opp_pack.api.operators import list_operators
from opp_pack.engine.archive import contents
from opp_pack.ops import catalog
from opp_pack.sources.archives import payload
from tests.checks.binaries import library
from tests.sources.builders import (
    LIBRARY,
    cann_package,
    member,
    row,
    stock,
    stock_bytes,
    tar_of,
    toolkit,
    vendor,
    wheel,
    with_header,
)
from tests.support import NATIVE, SILENT, require_mounts, snapshot, tool, write_tree

ACME = "packages/vendors/acme"
FILES = vendor(ACME)


def link(name, target):
    return member(name, type=tarfile.SYMTYPE, linkname=target)


@pytest.fixture
def refuse(tmp_path, prefix):
    write_tree(prefix, {"opp/precious": "1"})

    def check(source, message):
        before, threads = snapshot(tmp_path), threading.active_count()
        with pytest.raises(PackError, match=message):
            opp_pack.install(source, prefix=prefix)
        with pytest.raises(PackError, match=message):
            opp_pack.build(source, out=tmp_path / "out")
        assert (snapshot(tmp_path), os.listdir(prefix), threading.active_count()) == (before, ["opp"], threads)

    return check


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([member("../escaped")], "leaves the archive"),
        ([member(f"{ACME}/../../../../escaped")], "leaves the archive"),
        ([member("/escaped")], "leaves the archive"),
        ([member(".opp-pack/state.json")], "opp-pack's own records"),
        ([member("a/" * 200 + "b")], "limit of 128 levels"),
        ([link(f"{ACME}/up", "../../../.."), member(f"{ACME}/up/escaped")], "written through the link"),
        ([link(f"{ACME}/up", "../../../..")], "leads out of the archive"),
        ([link(f"{ACME}/root", "/")], "leads out of the archive"),
        ([link(f"{ACME}/loop", "loop")], "into a loop"),
        ([link(f"{ACME}/empty", "")], "without a valid target"),
        ([member("hard", type=tarfile.LNKTYPE, linkname="../precious")], "leaves the archive"),
        ([member("hard", type=tarfile.LNKTYPE, linkname="absent")], "no file before it"),
        ([member("node", type=tarfile.CHRTYPE)], "is a device"),
        ([member("node", type=tarfile.BLKTYPE)], "is a device"),
        ([member("pipe", type=tarfile.FIFOTYPE)], "is a named pipe"),
        ([member("program", mode=0o4755)], "is a set-uid file"),
        ([member("program", mode=0o2755)], "is a set-gid file"),
        ([member("bomb", size=129 << 30)], "limit of 128 GiB"),
        ([member("packages/vendors/a,b/op_api/f")], "cannot be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsafe_member_of_a_stock_run(tmp_path, refuse, members, message):
    refuse(stock(tmp_path / "a.run", FILES, *members), message)


def test_a_link_of_a_cann_package_must_stay_in_the_prefix(tmp_path, refuse):
    refuse(stock(tmp_path / "a.run", cann_package("ops", [row("copy", "up")], {}), link("up", "..")), "leaves the")


@pytest.mark.parametrize(
    ("name", "mode", "content", "message"),
    [
        ("../escaped", 0o644, "", "leaves the archive"),
        ("/escaped", 0o644, "", "leaves the archive"),
        (f"{ACME}/up", stat.S_IFLNK, "../../../..", "leads out of the archive"),
        (f"{ACME}/op_api", stat.S_IFLNK, "op_impl", "written through the link"),
        (f"{ACME}/node", stat.S_IFCHR, "", "is a device"),
        (f"{ACME}/program", 0o4755, "", "is a set-uid file"),
    ],
)
def test_an_unsafe_member_of_a_wheel(tmp_path, refuse, name, mode, content, message):
    refuse(wheel(tmp_path / "a.whl", FILES | {name: content}, modes={name: mode}), message)


def test_damage_at_the_very_end_is_found_before_anything_changes(tmp_path, refuse):
    compressed = gzip.compress(tar_of(FILES | {f"{ACME}/big": random.Random(0).randbytes(9 << 20)}), 0)
    for content, message in [
        (with_header(compressed[:-4]), "cut short"),
        (with_header(compressed[:-8] + bytes(8)), "cannot be decompressed"),
        (with_header(compressed).replace(compressed[:10], compressed[:9] + b"\x07"), "checksum does not match"),
    ]:
        (tmp_path / "a.run").write_bytes(content)
        refuse(tmp_path / "a.run", message)


def test_a_damaged_package_in_a_toolkit_is_named(tmp_path, refuse):
    cut = stock_bytes(FILES)[:-9]
    refuse(toolkit(tmp_path / "a.run", {"good": FILES}, **{"run_package/bad.run": cut}), "bad.run: error: .* cut short")


def test_toolkits_nest_only_so_deep(tmp_path, refuse):
    files = FILES
    for _ in range(4):
        files = {"run_package/inner.run": stock_bytes(files)}
    refuse(stock(tmp_path / "a.run", files), "limit of 3 levels")


def test_the_packages_of_a_toolkit_share_the_limits(tmp_path, refuse, monkeypatch):
    monkeypatch.setattr(payload, "MAX_ENTRIES", 5)
    refuse(toolkit(tmp_path / "a.run", {"a": FILES, "b": vendor("packages/vendors/b")}), "limit of 5 entries")


def test_a_wheel_that_is_cut_short_or_could_expand_without_bound(tmp_path, refuse):
    path = wheel(tmp_path / "a.whl", FILES)
    path.write_bytes(path.read_bytes()[:-30])
    refuse(path, "damaged or cut short")
    refuse(wheel(path, FILES, compression=zipfile.ZIP_BZIP2), "not compressed with deflate")
    with open(path, "r+b") as file:
        file.seek(40 << 20)
        file.write(struct.pack("<4s4xHHII2x", b"PK\5\6", 1, 1, 40 << 20, 0))
    refuse(path, "limit of 32 MiB")


def test_a_changed_byte_in_a_wheel_is_an_error_or_harmless(tmp_path):
    path, chance = wheel(tmp_path / "a.whl", FILES), random.Random(0)
    content, outcomes = path.read_bytes(), set()
    for position in chance.sample(range(len(content)), 400):
        path.write_bytes(content[:position] + chance.randbytes(1) + content[position + 1 :])
        try:
            outcomes.add(opp_pack.verify(path).ok)
        except PackError:
            outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.parametrize("dry_run", [False, True])
def test_memory_does_not_grow_with_the_payload(tmp_path, prefix, dry_run):
    run = toolkit(tmp_path / "a.run", {"acme": FILES | {f"{ACME}/big": bytes(120 << 20)}})
    opp_pack.install(stock(tmp_path / "imports.run", FILES), prefix=tmp_path / "imports")
    tracemalloc.start()
    try:
        opp_pack.install(run, prefix=prefix, dry_run=dry_run)
        assert tracemalloc.get_traced_memory()[1] < 55 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pack", [wheel, stock])
def test_a_large_library_is_examined_without_being_held(tmp_path, prefix, monkeypatch, pack):
    monkeypatch.setattr(seekable, "_KEPT_BYTES", 1 << 20)
    monkeypatch.setattr(contents, "_WORTH_FORKING", 1 << 40)  # a worker's memory would not be traced
    paths = {}
    for name in ("aclnnOld", "aclnnNew"):
        files = {
            f"{ACME}/{LIBRARY}": library(NATIVE, functions=(name,)) + bytes(50 << 20),
            f"{ACME}/op_api/include/aclnn_old.h": "aclnnStatus aclnnOld(void *x);",
        }
        paths[name] = pack(tmp_path / name, FILES | files)
    tracemalloc.start()
    try:
        opp_pack.install(paths["aclnnOld"], prefix=prefix, dry_run=True)
        assert "aclnnOld" in str(opp_pack.lint(paths["aclnnNew"]).findings)
        assert opp_pack.diff(*paths.values()).operators.changes
        assert tracemalloc.get_traced_memory()[1] < 45 << 20
    finally:
        tracemalloc.stop()


def test_what_must_be_read_whole_has_a_limit(tmp_path, monkeypatch):
    path = str(wheel(tmp_path / "a.whl", FILES | {f"{ACME}/op_api/include/big.h": " " * 2000}))
    with monkeypatch.context() as patch, pytest.raises(PackError, match=r"big\.h is beyond the limit"):
        patch.setattr(contents, "_MAX_WHOLE_BYTES", 1000)
        list_operators(path, SILENT)
    monkeypatch.setattr(catalog, "_MAX_HELD_BYTES", 1000)
    with pytest.raises(PackError, match=r"operators of my-ops .* beyond the limit"):
        list_operators(path, SILENT)


@pytest.mark.parametrize("files", [1, 20])
def test_a_full_tmpdir_is_no_obstacle_and_a_full_prefix_is_named(tmp_path, files):
    require_mounts()
    stock(tmp_path / "a.run", FILES | {f"{ACME}/{n}": bytes((10 << 20) // files) for n in range(files)})
    script = """
        mkdir small && mount -t tmpfs -o size=1m none small && export TMPDIR=$PWD/small
        "$0" -m opp_pack install a.run --prefix roomy || exit 1
        "$0" -m opp_pack install a.run --prefix small/cann
        ls -A small
    """
    command = [tool("unshare"), "--mount", "sh", "-c", script, sys.executable]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "error: not enough disk space to unpack this" in done.stderr and "cann" not in done.stdout.split()


@pytest.mark.parametrize("name", ["ops.run", "ops-1.0-py3-none-any.whl", "ops.rpm"])
def test_a_failed_download_is_named_as_that(cli, tmp_path, name):
    (tmp_path / name).write_text("\n<!DOCTYPE html>\n<title>403 Forbidden</title>")
    assert "this is a web page" in cli("list", tmp_path / name, status=1).stderr
