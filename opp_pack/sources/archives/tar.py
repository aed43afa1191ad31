"""Reads the members of a tar stream."""

import stat
import tarfile
from collections.abc import Callable, Iterator
from typing import Any, cast

from opp_pack.engine.model.entries import FILE, Entry

from .payload import Collector, owner_text
from .solid import SolidArchive
from .streams import Damaged, Reader

_TYPES = frozendict(
    {
        **dict.fromkeys((tarfile.REGTYPE, tarfile.AREGTYPE, tarfile.CONTTYPE), stat.S_IFREG),
        tarfile.DIRTYPE: stat.S_IFDIR,
        tarfile.SYMTYPE: stat.S_IFLNK,
        tarfile.FIFOTYPE: stat.S_IFIFO,
        tarfile.CHRTYPE: stat.S_IFCHR,
        tarfile.BLKTYPE: stat.S_IFBLK,
    }
)
_MAX_PADDING = 16 << 20


def scan_tar(
    reader: Reader,
    archive: SolidArchive,
    collector: Collector,
    *,
    owners: bool = False,
    divert: Callable[[Entry], bool] = lambda entry: False,
) -> None:
    """Read to the end of the stream. `divert` sees each file first, and may take its content from the reader."""
    for info in _headers(reader):
        if info.islnk():
            collector.add_hard_link(info.name, info.linkname)
            continue
        if info.type not in _TYPES or info.issparse():
            raise Damaged(f"{info.name[:200]} is a sparse file, or a member of an unknown type")
        entry = collector.admit(info.name, _TYPES[info.type] | info.mode & 0o7777, info.size, info.linkname)
        if owners:
            entry = entry._replace(owner=owner_text(info.uname or str(info.uid), info.gname or str(info.gid)))
        if entry.kind != FILE:
            collector.add(entry)
        elif not divert(entry):
            collector.add(entry, *archive.absorb(entry, reader))


def _headers(reader: Reader) -> Iterator[tarfile.TarInfo]:
    """Each is given while the reader stands at the member's content.

    `TarFile.next` takes a broken header for the end of the archive, so this asks `TarInfo` directly.
    """
    tar = tarfile.TarFile(fileobj=cast(Any, _Headers(reader)), mode="w", encoding="utf-8")  # "w" reads nothing yet
    while any(reader.peek(tarfile.BLOCKSIZE)):
        try:
            info = tarfile.TarInfo.fromtarfile(tar)
        except (tarfile.TarError, ValueError, RecursionError, IndexError, OverflowError) as error:
            at_start = reader.position <= tarfile.BLOCKSIZE
            raise Damaged(
                "its content is no tar archive" if at_start else "a member's header cannot be read"
            ) from error
        yield info
        reader.skip_to(tar.offset)
    reader.read(tarfile.BLOCKSIZE)  # without this mark of the end, members may be missing
    end = reader.position
    for chunk in reader.rest():  # the checksums come only at the very end
        if reader.position - end > _MAX_PADDING or bytes(chunk).strip(b"\0"):
            raise Damaged("there is data after its last member")


class _Headers:
    """As much of a file as `tarfile` needs to read headers."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self.read = reader, reader.read

    def tell(self) -> int:
        return self._reader.position
