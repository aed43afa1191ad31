"""Reads the members of a tar stream in the ustar, GNU or pax format.

`tarfile` takes a broken header for the end of the archive, and parses a header slower than a kernel is inflated.
"""

import os
import re
import stat
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from opp_pack.engine.model.entries import FILE, Entry

from .payload import Collector, owner_text
from .solid import SolidArchive
from .streams import Damaged, Reader

_BLOCK = 512
_END = bytes(_BLOCK)
# name, mode, uid, gid, size, checksum, type, link target, magic, user, group, start of the name
_HEADER = struct.Struct("100s8s8s8s12s12x8sc100s6s2x32s32s16x155s12x")
_POSIX_MAGIC = b"ustar\0"  # GNU tar has other fields where this format has the start of the name
_HARD_LINK, _PAX, _PAX_GLOBAL = b"1", b"x", b"g"
_GNU_LONG = frozendict({b"L": b"path", b"K": b"linkpath"})
_TYPES = frozendict(
    {
        **dict.fromkeys((b"0", b"\0", b"7"), stat.S_IFREG),
        b"2": stat.S_IFLNK,
        b"3": stat.S_IFCHR,
        b"4": stat.S_IFBLK,
        b"5": stat.S_IFDIR,
        b"6": stat.S_IFIFO,
    }
)
_PAX_RECORD = re.compile(rb"([0-9]{1,7}) ([^=]+)=")
_MAX_EXTENSIONS = 8  # headers that describe the next one
_MAX_PADDING = 16 << 20


class _Header(NamedTuple):
    name: str
    type: bytes
    mode: int
    size: int
    target: str
    user: bytes
    group: bytes


def scan_tar(
    reader: Reader,
    archive: SolidArchive,
    collector: Collector,
    *,
    owners: bool = False,
    divert: Callable[[Entry], bool] = lambda entry: False,
) -> None:
    """Read to the end of the stream. `divert` sees each file first, and may take its content from the reader."""
    for name, kind, mode, size, target, user, group in _headers(reader):
        if kind == _HARD_LINK:
            collector.add_hard_link(name, target)
            continue
        if kind not in _TYPES:
            raise Damaged(f"{name[:200]} is a sparse file, or a member of an unknown type")
        entry = collector.admit(name, _TYPES[kind] | mode & 0o7777, size, target)
        if owners:
            entry = entry._replace(owner=owner_text(os.fsdecode(user), os.fsdecode(group)))
        if entry.kind != FILE:
            collector.add(entry)
        elif not divert(entry):
            collector.add(entry, *archive.absorb(entry, reader))


def _headers(reader: Reader) -> Iterator[_Header]:
    """Each is given while the reader stands at the member's content."""
    while (block := reader.read(_BLOCK)) != _END:  # without this mark of the end, members may be missing
        try:
            header = _header(block, reader)
        except ValueError as error:
            is_first = reader.position == _BLOCK
            raise Damaged(
                "its content is no tar archive" if is_first else "a member's header cannot be read"
            ) from error
        end = reader.position + header.size + -header.size % _BLOCK
        yield header
        reader.skip_to(end)
    end = reader.position
    for chunk in reader.rest():  # the checksums come only at the very end
        if reader.position - end > _MAX_PADDING or bytes(chunk).strip(b"\0"):
            raise Damaged("there is data after its last member")


def _header(block: bytes, reader: Reader) -> _Header:
    """Of the member that starts with this block."""
    extended: dict[bytes, bytes] = {}
    for _ in range(_MAX_EXTENSIONS):
        name, mode, uid, gid, length, checksum, kind, target, magic, user, group, start = _HEADER.unpack(block)
        if _number(checksum) != _byte_sum(block) - sum(checksum) + 8 * ord(" "):
            raise ValueError
        size = _number(length)
        if kind in _GNU_LONG:
            extended[_GNU_LONG[kind]] = _text(reader.read(size))
        elif kind == _PAX:
            extended.update(_pax_records(reader.read(size)))
        elif kind == _PAX_GLOBAL:  # a comment, such as the commit that git archived
            reader.read(size)
        else:
            break
        reader.read(-size % _BLOCK)
        block = reader.read(_BLOCK)
    else:
        raise ValueError
    name = _text(start) + b"/" + _text(name) if start[0] and magic == _POSIX_MAGIC else _text(name)
    if b"GNU.sparse.size" in extended or b"GNU.sparse.major" in extended:
        kind = b"S"
    return _Header(
        os.fsdecode(extended.get(b"path", name)),
        kind,
        _number(mode),
        int(extended.get(b"size", size)) if _TYPES.get(kind) == stat.S_IFREG else 0,
        os.fsdecode(extended.get(b"linkpath") or _text(target)),
        extended.get(b"uname") or _text(user) or extended.get(b"uid") or b"%d" % _number(uid),
        extended.get(b"gname") or _text(group) or extended.get(b"gid") or b"%d" % _number(gid),
    )


def _pax_records(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each is `LENGTH KEY=VALUE` and a newline, where the length counts all of that."""
    position = 0
    while position < len(data):
        record = _PAX_RECORD.match(data, position)
        if not record or not record.end() < (position := position + int(record[1])) <= len(data):
            raise ValueError
        yield record[2], data[record.end() : position - 1]


def _byte_sum(block: bytes) -> int:
    """Far quicker than `sum`. The low half of an Adler-32 is the sum modulo 65,521, which 256 bytes cannot reach."""
    return (zlib.adler32(block[:256], 0) & 0xFFFF) + (zlib.adler32(block[256:], 0) & 0xFFFF)


def _text(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _number(field: bytes) -> int:
    """In octal, or in binary after a first byte of 0x80, as GNU tar writes sizes from 8 GiB."""
    return int.from_bytes(field[1:]) if field[0] == 0x80 else int(field.strip(b"\0 ") or b"0", 8)
