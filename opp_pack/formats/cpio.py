"""Member headers of an rpm's payload: cpio's "new ASCII" format, or rpm's own for files that are too large for it."""

import stat
from collections.abc import Mapping

from opp_pack.engine.model.entries import DIR, FILE, LINK, Entry

from .tar import HARD_LINK

MAX_FILE_BYTES = 0xFFFF_FFFF
FILE_TYPES = frozendict({FILE: stat.S_IFREG, HARD_LINK: stat.S_IFREG, DIR: stat.S_IFDIR, LINK: stat.S_IFLNK})

# inode, mode, uid and gid, links, time, size, four device numbers, length of the name, checksum, name
_HEADER = b"070701%08x%08x" + b"0" * 16 + b"%08x%08x%08x" + b"0" * 32 + b"%08x00000000%s\0"


def padding(size: int) -> bytes:
    return bytes(-size % 4)


def header(prefix: str, linked: Mapping[str, tuple[int, int]], entry: Entry, mtime: int) -> bytes:
    """`linked` has the inode and the number of links of each path that is a hard link."""
    name, target = f".{prefix}/{entry.path}".rstrip("/").encode(), entry.target.encode()
    inode, links = linked.get(entry.path, (0, 1))
    mode, size = FILE_TYPES[entry.kind] | entry.mode, entry.size or len(target)
    return _padded(_HEADER % (inode, mode, links, mtime, size, len(name) + 1, name)) + _padded(target)


def stripped_header(numbers: Mapping[str, int], entry: Entry, _mtime: int) -> bytes:
    """Only the entry's number in the rpm's header, which has all the rest."""
    return _padded(b"07070X%08x" % numbers[entry.path]) + _padded(entry.target.encode())


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


END_OF_ARCHIVE = _padded(_HEADER % (0, 0, 1, 0, 0, 11, b"TRAILER!!!"))
