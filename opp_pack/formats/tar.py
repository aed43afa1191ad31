"""Member headers in GNU tar's format. `tarfile` takes longer for a header than we take for a small file."""

import os
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache

from opp_pack.engine.archive.package import TAR_BLOCK
from opp_pack.engine.model.entries import DIR, FILE, LINK, Entry

END_OF_ARCHIVE = bytes(2 * TAR_BLOCK)

DATED_BY_CONTENT = ".py"
HARD_LINK = "hard link"  # the kind of a member whose content is stored with another

_NAME = 100
_AFTER_CHECKSUM = TAR_BLOCK - 156
_TYPES = {FILE: b"0", HARD_LINK: b"1", LINK: b"2", DIR: b"5"}
_LONG_NAME, _LONG_TARGET = b"L", b"K"
_ZEROS = bytes(TAR_BLOCK)


def with_hard_links(entries: Sequence[Entry], links: Mapping[int, int]) -> list[Entry]:
    """`links` gives, for the number of an entry, the number of the earlier one that has its content."""
    members = list(entries)
    for number, original in links.items():
        members[number] = entries[number]._replace(kind=HARD_LINK, size=0, target=entries[original].path)
    return members


def header(entry: Entry, mtime: int, root: str = "") -> bytes:
    """`root` goes in front of the entry's path."""
    path, kind, mode, owner, size, _, target = entry[:7]
    name = (f"{root}{path}/" if kind == DIR else root + path).encode("utf-8", "surrogateescape")
    link = os.fsencode(root + target if kind == HARD_LINK else target) if target else b""
    block = _block(name[:_NAME], size, *_constants(mode, owner, mtime, _TYPES[kind], link[:_NAME]))
    if len(name) > _NAME:
        block = _long(_LONG_NAME, name) + block
    return _long(_LONG_TARGET, link) + block if len(link) > _NAME else block


def padding(size: int) -> bytes:
    return _ZEROS[: -size % TAR_BLOCK]


def member_time(entry: Entry, digest: str, epoch: int) -> int:
    """The epoch, except for Python sources.

    Python trusts a .pyc while its source has the same size and time. With one time for all releases, an
    edit that keeps the size would go unnoticed, so a source's time is up to 194 days earlier, by its content.
    """
    if not entry.path.endswith(DATED_BY_CONTENT) or not digest:
        return epoch
    return epoch - int(digest[:6], 16) % (epoch + 1)


def _long(kind: bytes, text: bytes) -> bytes:
    before, after = _around_long(kind, len(text) + 1)
    return before + text + after


@lru_cache(maxsize=1024)
def _around_long(kind: bytes, size: int) -> tuple[bytes, bytes]:
    return _block(b"././@LongLink", size, *_constants(0o644, "root:root", 0, kind, b"")), b"\0" + padding(size)


def _block(name: bytes, size: int, middle: bytes, time: bytes, rest: bytes, checksum: int) -> bytes:
    length = b"%011o\0" % size if size < 8**11 else b"\x80" + size.to_bytes(11, "big")
    # The low half of Adler-32 is 1 plus the sum of the bytes, as long as that stays below 65,521.
    checksum += (zlib.adler32(name + length) & 0xFFFF) - 1
    return b"".join((name.ljust(_NAME, b"\0"), middle, length, time, b"%06o\0 " % checksum, rest))


@lru_cache(maxsize=1024)
def _constants(mode: int, owner: str, mtime: int, kind: bytes, target: bytes) -> tuple[bytes, bytes, bytes, int]:
    """The fields that many members share, and their part of the checksum. The installing user is root."""
    middle, rest = b"%07o\0" % mode, (kind + target).ljust(1 + _NAME, b"\0") + b"ustar  \0"
    for part in owner.split(":"):
        numeric = part.isascii() and part.isdigit() and int(part) < 8**7
        middle += b"%07o\0" % (int(part) if numeric else 0)
        name = "" if numeric else "root" if part in ("$username", "$usergroup") else part
        rest += os.fsencode(name)[:31].ljust(32, b"\0")
    time = b"%011o\0" % mtime
    return middle, time, rest.ljust(_AFTER_CHECKSUM, b"\0"), sum(middle + time + rest) + 8 * ord(" ")
