"""Streams of bytes."""

import io
import os
from collections.abc import Buffer


class FileRange(io.RawIOBase):
    """An open file, read without the descriptor's own position, which forked workers would share."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._position, self._size = descriptor, 0, os.fstat(descriptor).st_size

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

    def readinto(self, buffer: Buffer) -> int:
        size = os.preadv(self._descriptor, [buffer], self._position)
        self._position += size
        return size
