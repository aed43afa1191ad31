"""The tar inside a stock .run."""

import hashlib
import random
import subprocess
import tarfile

import pytest

from opp_pack import PackError
from opp_pack.project import Project
from opp_pack.sources.opening import open_source
from opp_pack.sources.options import SourceOptions
from tests.sources.builders import member, tar_of, with_header
from tests.support import DIRECTORY, SILENT, Link, tool, write_tree

LONG = "/".join(["a_long_name" * 4] * 4)


def members(tmp_path, tar):
    (run := tmp_path / "a.run").write_bytes(with_header(tar))
    with open_source(str(run), SourceOptions(), Project(), SILENT) as source:
        return {entry.path: entry.digest or entry.target for entry in source.releases[0].declarations}


def digest(content):
    return hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("format", ["gnu", "pax", "ustar"])
def test_what_tar_writes_is_read(tmp_path, format):
    files = {f"{LONG}/file": b"long", "算子 \udcff": b"odd", "empty": b"", "block": bytes(512), "big": b"x" * 1_500_000}
    target = "big" if format == "ustar" else f"{LONG}/file"
    stage = write_tree(tmp_path / "stage", files | {"link": Link(target), "directory": DIRECTORY})
    (stage / "hard").hardlink_to(stage / "big")
    found = members(tmp_path, subprocess.check_output([tool("tar"), f"--format={format}", "-c", "."], cwd=stage))
    expected = {path: digest(content) for path, content in (files | {"hard": files["big"]}).items()}
    assert {path: detail for path, detail in found.items() if detail} == expected | {"link": target}
    assert "directory" in found


@pytest.mark.parametrize("format", ["gnu", "pax"])
def test_a_sparse_file_is_refused_and_not_misread(tmp_path, format):
    with open(tmp_path / "holes", "wb") as file:
        file.truncate(1 << 20)
    tar = subprocess.check_output([tool("tar"), f"--format={format}", "-Sc", "holes"], cwd=tmp_path)
    with pytest.raises(PackError, match="is a sparse file"):
        members(tmp_path, tar)


def test_a_header_of_high_bytes_passes_its_checksum(tmp_path):
    name = "算" * 33
    tar = tar_of(
        {}, member(f"{name}{name[:18]}/{name}", b"1", linkname=name, uname=name[:10]), format=tarfile.USTAR_FORMAT
    )
    assert sum(tar[:512]) > 1 << 16
    assert list(members(tmp_path, tar).values()) == [digest(b"1")]


def test_a_later_member_replaces_an_earlier_one(tmp_path):
    assert members(tmp_path, tar_of({"a": "1"}, member("./a", b"2"))) == {"a": digest(b"2")}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tar: tar[:1024], "cut short"),
        (lambda tar: tar[:1024] + b"c" + tar[1025:], "header cannot be read"),
        (lambda tar: tar + tar, "data after its last member"),
        (lambda tar: tar_of({LONG: ""})[:1024] * 100 + tar, "header cannot be read"),
        (lambda tar: tar_of({}, member("x", b"0 a=b\n", type=tarfile.XHDTYPE)), "header cannot be read"),
        (lambda tar: tar_of({}, member("x", size=1 << 32, type=tarfile.GNUTYPE_LONGNAME)), "impossible size"),
    ],
)
def test_no_member_is_lost_in_silence(tmp_path, change, message):
    with pytest.raises(PackError, match=message):
        members(tmp_path, change(tar_of({"a": "1", "b": "2"})))


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_any_header_with_a_valid_checksum_gives_members_or_an_error(tmp_path, format):
    intact, chance, outcomes = tar_of({}, member(LONG, b"1", uid=1 << 30), format=format), random.Random(0), set()
    for _ in range(200):
        tar, start = bytearray(intact), chance.choice([0, 512, 1024])
        for _ in range(3):
            tar[start + chance.choice([*range(12), *range(100, 160)])] = chance.choice(b"\0\x80\xff -/.019xLK=\n")
        if start != 512:
            tar[start + 148 : start + 156] = b" " * 8
            tar[start + 148 : start + 155] = b"%06o\0" % sum(tar[start : start + 512])
        try:
            outcomes.add(type(members(tmp_path, bytes(tar))))
        except PackError:
            outcomes.add(PackError)
    assert outcomes == {dict, PackError}
