"""Files to seek in, for readers that need only a few places of a library or a zip file."""

import io
import os
from collections.abc import Buffer, Iterator
from typing import BinaryIO, cast

from opp_pack.engine.archive.contents import read, unpacked_file
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.members import Member

_KEPT_BYTES = 16 << 20


def open_content(entry: Entry) -> BinaryIO:
    if unpacked := unpacked_file(entry):
        return open(os.open(unpacked[1], os.O_RDONLY, dir_fd=unpacked[0]), "rb")
    if is_streamed(entry):
        return cast(BinaryIO, io.BufferedReader(_MemberFile(entry)))
    return open(entry.source, "rb") if isinstance(entry.source, str) else io.BytesIO(read(entry))


def is_streamed(entry: Entry) -> bool:
    """Whether it lies in an archive, and is too large for `open_content` to hold in memory."""
    return isinstance(entry.source, Member) and entry.size > 2 * _KEPT_BYTES


class _Seekable(io.RawIOBase):
    def __init__(self, size: int) -> None:
        self._position, self._size = 0, size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("a position lies before the start of the file")
        self._position = position
        return position


class PositionedFile(_Seekable):
    """An open file, read without the descriptor's own position, which forked workers would share."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(os.fstat(descriptor).st_size)
        self._descriptor = descriptor

    def readinto(self, buffer: Buffer) -> int:
        size = os.preadv(self._descriptor, [buffer], self._position)
        self._position += size
        return size


class _MemberFile(_Seekable):
    """A compressed member, which can be read only from its start.

    Its start and what was read last stay in memory. A library's tables lie at its start, or after patchelf at its end,
    so they are read in one pass.
    """

    def __init__(self, entry: Entry) -> None:
        super().__init__(entry.size)
        self._entry, self._member = entry, cast(Member, entry.source)
        self._start = bytearray()
        self._rewind()

    def readall(self) -> bytes:
        position, self._position = self._position, self._size
        return read(self._entry)[position:]

    def readinto(self, buffer: Buffer) -> int:
        if self._position >= self._size:
            return 0
        if self._position < len(self._start):
            kept, offset = self._start, self._position
        else:
            if self._position < self._end - len(self._recent):
                self._rewind()
            while self._position >= self._end:
                self._advance()
            kept, offset = self._recent, self._position - self._end + len(self._recent)
        target = memoryview(buffer)
        piece = kept[offset : offset + len(target)]
        target[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def _rewind(self) -> None:
        self._chunks: Iterator[memoryview] = self._member.archive.chunks(self._member)
        self._recent, self._end = bytearray(), 0

    def _advance(self) -> None:
        chunk = next(self._chunks, None)
        if chunk is None:
            message = f"the package is damaged: {self._entry.path} is cut short"
            raise PackError(message, where=self._member.archive.path)
        if self._end == len(self._start) < _KEPT_BYTES:
            self._start += chunk
        del self._recent[:-_KEPT_BYTES]
        self._recent += chunk
        self._end += len(chunk)
