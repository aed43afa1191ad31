"""Damaged and crafted packages, and links planted in a prefix."""

import hashlib
import json
import os
from compression import zstd

import pytest

from opp_pack.engine.model.errors import PackError
from opp_pack.engine.operations.verify import verify_package
from opp_pack.engine.transaction import apply as transaction
from opp_pack.formats.compression import skippable
from tests.support import SILENT, Link, release_of, snapshot, write_tree

FILES = {"opp/file": "content", "opp/link": Link("file"), "opp/directory/inner": "inner"}


def crafted(path, change=None, **locator_fields):
    """Rewrite a package's index, with checksums that match."""
    locator, content = release_of(path).package.locator, path.read_bytes()
    member = zstd.decompress(content[locator.index_position :][: locator.index_length])
    index = json.loads(member[512:].rstrip(b"\0"))
    if change:
        change(index)
    member = member[:512] + json.dumps(index).encode()
    frame = zstd.compress(member)
    sizes = {"index_length": len(frame), "index_size": len(member), **locator_fields}
    locator = locator._replace(index_digest=hashlib.sha256(frame).hexdigest(), **sizes)
    path.write_bytes(content[: locator.index_position] + frame + skippable("zstd", locator.line()))
    return path


def setting(at, **values):
    def change(index):
        number = index["entries"]["path"].index(at)
        for column, value in values.items():
            index["entries"][column][number] = value

    return change


def through_a_link(index):
    setting("opp/link", target="../../outside")(index)
    setting("opp/file", path="opp/link/file")(index)


def wrong_digest_in_the_oldest_index(index):
    setting("opp/file", digest="0" * 64)(index)
    del index["frame_digests"]


@pytest.fixture
def outside(home, machine):
    with machine.changing("../outside/file") as path:
        path.write_text("precious")
    before = snapshot(home / "outside"), (home / "outside").stat().st_mode
    yield home / "outside"
    assert (snapshot(home / "outside"), (home / "outside").stat().st_mode) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (setting("opp/file", path="../outside/file"), "leaves the prefix"),
        (setting("opp/file", path="opp/../../outside/file"), "leaves the prefix"),
        (setting("opp/file", path="/outside"), "leaves the prefix"),
        (setting("opp/file", path=".opp-pack/state.json"), "opp-pack's own records"),
        (setting("opp/file", path="opp/a\0b"), "not a plain path"),
        (setting("opp/file", path="opp/\ud800"), "damaged"),
        (setting("opp/file", path="a/" * 200 + "b"), "limit of 128 levels"),
        (setting("opp/file", path="opp/directory/inner/below"), "is a file, but"),
        (setting("opp/link", target="/etc"), "leaves the prefix"),
        (setting("opp/link", target="link"), "loop of links"),
        (through_a_link, "leaves the prefix"),
        (lambda index: index["frame_digests"].__setitem__(0, "0" * 64), "does not match its checksum"),
        (wrong_digest_in_the_oldest_index, "does not match its checksum"),
        (setting("opp/file", digest=""), "no checksum"),
        (setting("opp/file", size=1 << 40), "beyond its end"),
        (setting("opp/file", offset=-1), "negative"),
        (setting("opp/file", size="7"), "malformed"),
        (lambda index: index["identity"].update(share_name="../../outside"), "cannot be part of"),
        (lambda index: index["frame_sizes"].__setitem__(0, 1 << 40), "limit of 64 MiB"),
        (lambda index: index.pop("entries"), "damaged"),
    ],
)
def test_a_crafted_package_is_refused_and_leaves_no_trace(machine, packages, outside, change, message):
    package = crafted(packages.build(FILES), change)
    with pytest.raises(PackError, match=message):
        machine.install(release_of(package))
    assert os.listdir(outside.parent) == ["outside"] or snapshot(machine.path) == {}
    with pytest.raises(PackError, match=message):
        verify_package(release_of(package).package, SILENT)


def test_verify_hashes_each_file_although_an_install_hashes_only_the_frames(machine, packages):
    package = crafted(packages.build(FILES), setting("opp/file", digest="0" * 64))
    with pytest.raises(PackError, match="opp/file does not match its checksum"):
        verify_package(release_of(package).package, SILENT)
    machine.install(release_of(package))
    assert {path for path, *_ in machine.faults()} == {"opp/file"}


def test_packages_beyond_the_limits_are_refused(packages):
    with pytest.raises(PackError, match="limit of 1 GiB"):
        release_of(crafted(packages.build(FILES), index_size=1 << 40))
    with pytest.raises(PackError, match="more than 2,000,000 entries"):
        release_of(crafted(packages.build(FILES), lambda index: index["entries"].update(path=[""] * 2_000_001)))


def test_a_newer_format_is_named_as_such(machine, packages):
    package = packages.build(FILES)
    machine.install(release_of(package))
    package.write_bytes(package.read_bytes().replace(b"package format 1 zstd", b"package format 2 ????"))
    with pytest.raises(PackError, match="has format 2, and this opp-pack reads formats up to 1"):
        release_of(package)
    machine.write(".opp-pack/state.json", '{"format": 3}')
    with pytest.raises(PackError, match="has state format 3"):
        machine.status()


@pytest.mark.parametrize("suffix", ["tar.zst", "tar.gz"])
def test_damage_anywhere_is_refused_or_harmless(machine, packages, suffix):
    machine.install(packages.release({"opp/file": "old"}))
    before = machine.tree()
    package = packages.build(FILES, "2.0", suffix=suffix)
    whole, refused = package.read_bytes(), 0
    for place in range(0, len(whole), 23):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            package.write_bytes(damaged)
            try:
                machine.install(release_of(package))
            except PackError:
                refused += 1
            else:  # a byte that nothing reads
                assert machine.read("opp/file") == "content" and machine.faults() == set()
                machine.rollback()
            assert machine.tree() == before
    assert refused > len(whole) / 23 * 1.8


@pytest.mark.parametrize("planted", ["opp", "opp/directory", ".opp-pack", "share", "var"])
def test_a_planted_link_to_a_directory_is_refused(machine, packages, outside, planted):
    with machine.changing(planted) as path:
        path.symlink_to(outside)
    with pytest.raises(PackError, match=r"in the way|must be a directory"):
        machine.install(packages.release(FILES))


@pytest.mark.parametrize("operation", ["repair", "uninstall", "rollback"])
@pytest.mark.parametrize("planted", ["opp/file", "opp/directory", "var/ascend_package_db.info"])
def test_a_link_in_place_of_our_own_path_is_never_followed(machine, packages, outside, planted, operation):
    files = {**FILES, "opp/directory/file": "ours"}
    machine.install(packages.release({"opp/file": "old"}))
    machine.install(packages.release(files, "2.0"))
    machine.remove(planted)
    with machine.changing(planted) as path:
        path.symlink_to(outside if planted == "opp/directory" else outside / "file")
    if operation == "repair":
        machine.install(packages.release(files, "2.0"), overwrite=True)
        assert machine.faults() == set()
    else:
        getattr(machine, operation)()
    assert (outside / "file").read_text() == "precious"


def test_a_link_that_is_planted_during_the_transaction_is_not_followed(machine, packages, outside, monkeypatch):
    machine.install(packages.release({"opp/directory/file": "old"}))
    perform = transaction.perform

    def plant_first(*arguments):
        (machine.path / "opp").chmod(0o750)
        (machine.path / "opp/directory").rename(machine.path / "opp/moved")
        (machine.path / "opp/directory").symlink_to(outside)
        perform(*arguments)

    monkeypatch.setattr(transaction, "perform", plant_first)
    with pytest.raises(PackError, match="Not a directory"):
        machine.install(packages.release({"opp/directory/file": "new"}, "2.0"))


def test_a_forged_journal_or_record_cannot_reach_outside(machine, packages, outside):
    machine.install(packages.release(FILES))
    store = machine.path / ".opp-pack"
    journal = {"transaction": 9, "folders": {"../outside": [0o777, 0, 0]}, "steps": []}
    write_tree(store, {"journal.json": json.dumps(journal)})
    with pytest.raises(PackError, match="leaves the prefix"):
        machine.status()
    (store / "journal.json").unlink()
    (record,) = store.glob("record-*")
    record.write_text(record.read_text().replace('"opp/file"', '"../outside/file"'))
    with pytest.raises(PackError, match="leaves the prefix"):
        machine.uninstall()
