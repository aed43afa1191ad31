"""Reads a zip file in place. Only the members that are asked for are inflated."""

import lzma
import os
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from opp_pack.engine.model.entries import FILE
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.members import Archive, Member
from opp_pack.engine.model.paths import MAX_PATH_LENGTH

from .payload import Collector, Payload
from .streams import PositionedFile

_CHUNK = 1 << 18
_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, ValueError, RuntimeError, OSError)


def read_zip(descriptor: int, path: str) -> Payload:
    archive, collector = _Zip(descriptor, path), Collector(path)
    for position, info in enumerate(archive.members):
        mode, member = info.external_attr >> 16, Member(archive, position, info.file_size)
        if info.is_dir():
            mode = stat.S_IFDIR | stat.S_IMODE(mode)
        elif not stat.S_IFMT(mode):  # many tools record only the permissions
            mode |= stat.S_IFREG
        is_link = stat.S_ISLNK(mode) and info.file_size <= MAX_PATH_LENGTH
        target = os.fsdecode(b"".join(archive.chunks(member))) if is_link else ""
        entry = collector.admit(info.filename, mode, info.file_size, target)
        collector.add(entry, member if entry.kind == FILE else None)
    return collector.payload()


class _Zip(Archive):
    def __init__(self, descriptor: int, path: str) -> None:
        super().__init__(path)
        with self._reading():
            self._file = zipfile.ZipFile(PositionedFile(descriptor))
        self.members = self._file.infolist()

    def chunks(self, member: Member) -> Iterator[memoryview]:
        with self._reading(), self._file.open(self.members[member.position]) as file:
            while chunk := file.read(_CHUNK):  # the last read checks the CRC
                yield memoryview(chunk)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            raise PackError(
                f"this wheel is damaged or cut short: {error}",
                "If it was downloaded or copied, compare its size with the original's.",
                where=self.path,
            ) from error
