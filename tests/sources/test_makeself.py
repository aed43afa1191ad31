"""The header of a makeself archive, and its checksums."""

import random
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opp_pack
from opp_pack import PackError
from opp_pack.sources.archives.makeself import MAX_HEADER_BYTES, parse_header
from opp_pack.sources.archives.streams import Damaged
from tests.sources.builders import listed, makeself, real_header, stock_bytes, vendor, with_header

FILES = vendor("packages/vendors/acme")
INSTALLED = vendor("opp/vendors/acme").keys()


@pytest.mark.parametrize("option", ["--gzip", "--bzip2", "--xz", "--zstd", "--nocomp"])
def test_each_compression_is_read(tmp_path, option):
    assert listed(makeself(tmp_path / "a.run", FILES, [option])).keys() == INSTALLED


@pytest.mark.parametrize(
    ("options", "name"), [(["--sha256"], "SHA-256"), (["--nocrc"], "MD5"), (["--nomd5"], "CRC")], ids=str
)
def test_the_strongest_checksum_finds_what_nothing_else_would(tmp_path, options, name):
    run = makeself(tmp_path / "a.run", FILES, ["--nocomp", *options])
    assert opp_pack.verify(run).ok
    run.write_bytes(run.read_bytes().replace(b"// Scale", b"// Stale"))
    with pytest.raises(PackError, match=f"its {name} checksum does not match"):
        opp_pack.verify(run)


def test_appended_archives_are_one_payload(tmp_path):
    run = makeself(tmp_path / "a.run", FILES)
    makeself(run, {"packages/vendors/acme/version.info": "later"}, ["--append"])
    assert listed(run).keys() == {*INSTALLED, "opp/vendors/acme/version.info"}


def before_2_4_2(content):
    """The number of lines stands in the commands, and there is no variable for it."""
    lines = re.search(rb'\nskip="(\d+)"', content)
    return content.replace(lines[0], b"\n").replace(b'head -n "$skip"', b"head -n " + lines[1])


def as_huawei(content):
    """It is for bash, and has neither a CRC nor an MD5 sum."""
    return re.sub(rb'\n(CRCsum|MD5)="\w*"', b"\n", content.replace(b"#!/bin/sh", b"#!/bin/bash", 1))


@pytest.mark.parametrize(
    "change", [before_2_4_2, as_huawei, lambda content: before_2_4_2(content).replace(b"head -n ", b"head -")]
)
def test_other_headers_are_read(tmp_path, change):
    (run := tmp_path / "a.run").write_bytes(change(stock_bytes(FILES)))
    assert run.read_bytes() != stock_bytes(FILES) and listed(run).keys() == INSTALLED


def test_nothing_in_the_header_or_the_payload_is_run(tmp_path, prefix):
    run = makeself(tmp_path / "a.run", FILES)
    run.write_bytes(run.read_bytes().replace(b'label="version:1.0"', f'label="$(touch {tmp_path}/executed)"'.encode()))
    assert opp_pack.install(run, prefix=prefix).changed
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:300], "does not give its own length"),
        (lambda content: content[:9000], "cut short"),
        (lambda content: content[:-1], r"cut short, at [\d,]+ of [\d,]+ bytes"),
        (lambda content: content.replace(b"\n", b"\r\n"), "line ends were changed"),
        (lambda content: content.replace(b"filesizes=", b"sizes="), "does not give the size"),
        (lambda content: content.replace(b'\nSHA="', b'\nSHA="x'), "no valid SHA-256"),
        (lambda content: content.replace(b"\nskip=", b"#" * MAX_HEADER_BYTES + b"\nskip="), "own length"),
        (lambda content: content.replace(b'\nskip="', b'\nskip="99') + bytes(MAX_HEADER_BYTES), "limit of 1 MiB"),
        (lambda content: with_header(b"Salted__" + bytes(99)), "its content is encrypted"),
        (lambda content: with_header(b"text" * 999), "no tar archive"),
    ],
)
def test_a_bad_file_is_named_for_what_is_wrong(tmp_path, change, message):
    (run := tmp_path / "a.run").write_bytes(change(stock_bytes(FILES)))
    with pytest.raises(PackError, match=message):
        listed(run)


VALUES = st.one_of(
    st.binary(max_size=12),
    st.lists(st.integers(-1, 10**17), max_size=3).map(lambda numbers: b" ".join(b"%d" % n for n in numbers)),
    st.sampled_from([b"9" * 5000, b"0", b"1_0", "٣".encode(), b'1"\nskip="2', b"$(true)", b" 1", b"ff" * 32]),
)
ASSIGNMENTS = st.dictionaries(st.sampled_from([b"skip", b"filesizes", b"SHA", b"MD5", b"CRCsum"]), VALUES)
SPLICES = st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 200), st.binary(max_size=8)), max_size=3)


@settings(max_examples=400)
@given(ASSIGNMENTS, SPLICES, st.integers(0, 1 << 40))
def test_any_header_gives_parts_inside_the_file_or_a_reason(assignments, splices, size):
    header = real_header()
    for name, value in assignments.items():
        header = header.replace(re.search(rb'\n%s=".*"' % name, header)[0], b'\n%s="%s"' % (name, value), 1)
    for start, length, inserted in splices:
        header = header[:start] + inserted + header[start + length :]
    with suppress(Damaged):
        parts = parse_header(header, len(header) + size)
        assert 0 < parts[0].start <= len(header) and parts[-1].start + parts[-1].size <= len(header) + size
        assert all(re.fullmatch("[0-9a-f]*", part.checksum) for part in parts)


def test_a_changed_byte_anywhere_gives_an_error_or_the_same_content(tmp_path):
    content, chance, run = stock_bytes(FILES), random.Random(0), tmp_path / "a.run"
    run.write_bytes(content)
    intact, refused = listed(run), 0
    for position in [*chance.sample(range(1200), 150), *chance.sample(range(len(real_header()), len(content)), 100)]:
        changed = content[position] ^ chance.randint(1, 255)
        run.write_bytes(content[:position] + bytes([changed]) + content[position + 1 :])
        try:
            assert listed(run) == intact and position < len(real_header())
        except PackError:
            refused += 1
    assert refused > 100
