"""Reads a zip file in place. Only the members that are asked for are inflated."""

import os
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from opp_pack.engine.model.entries import FILE
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.members import START_BYTES, Archive, Member
from opp_pack.engine.model.paths import MAX_PATH_LENGTH
from opp_pack.seekable import PositionedFile

from .payload import Allowance, Collector, Payload

_CHUNK = 1 << 18
_MAX_DIRECTORY_BYTES = 32 << 20  # about 150,000 members with the long names of kernels
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile sets no bound on what the others expand to
_FAULTS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, RuntimeError, OSError)


def read_zip(descriptor: int, path: str) -> Payload:
    archive, collector = _Zip(descriptor, path), Collector(path, Allowance(path))
    for position, info in enumerate(archive.members):
        mode, member = info.external_attr >> 16, Member(archive, position, info.file_size)
        if info.compress_type not in _METHODS or info.flag_bits & 1:
            raise PackError(
                f"the member {info.filename[:200]} is encrypted, or not compressed with deflate", where=path
            )
        if info.filename.endswith("/"):
            mode = stat.S_IFDIR | stat.S_IMODE(mode)
        elif not stat.S_IFMT(mode):  # many tools record only the permissions
            mode |= stat.S_IFREG
        is_link = stat.S_ISLNK(mode) and info.file_size <= MAX_PATH_LENGTH
        target = os.fsdecode(b"".join(archive.chunks(member))) if is_link else ""
        entry = collector.admit(info.filename, mode, info.file_size, target)
        collector.add(entry, member if entry.kind == FILE else None)
    return collector.payload()


class _File(PositionedFile):
    """zipfile takes the list of members in one read, and parses all of it before it can be counted."""

    def __init__(self, descriptor: int, path: str) -> None:
        super().__init__(descriptor)
        self._path = path

    def read(self, size: int = -1, /) -> bytes:
        if size > _MAX_DIRECTORY_BYTES:
            limit = f"{_MAX_DIRECTORY_BYTES >> 20} MiB"
            raise PackError(f"this wheel's list of members is beyond the limit of {limit}", where=self._path)
        return super().read(size)


class _Zip(Archive):
    def __init__(self, descriptor: int, path: str) -> None:
        super().__init__(path)
        with self._reading():
            self._file = zipfile.ZipFile(_File(descriptor, path))
        self.members = self._file.infolist()

    def chunks(self, member: Member) -> Iterator[memoryview]:
        with self._reading(), self._file.open(self.members[member.position]) as file:
            while chunk := file.read(_CHUNK):  # the last read checks the CRC
                yield memoryview(chunk)

    def start(self, member: Member) -> bytes:
        with self._reading(), self._file.open(self.members[member.position]) as file:
            return file.read(START_BYTES)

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
