"""Reads a package in place: its index at once, its frames as they are needed."""

from __future__ import annotations

import hashlib
import json
import os
import stat
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, filterfalse
from typing import Any

from ..model import columns
from ..model.entries import FILE, LINK, SPECIAL, Entry, Identity, check_name
from ..model.errors import PackError
from ..model.paths import invalid_paths, path_error
from ..system.limits import LIGHT_WORKER
from .decompression import MAX_FRAME_BYTES, Decompress, decompressor, working_memory
from .locator import LOCATOR_BYTES, find_locator

MAX_INDEX_BYTES = 1 << 30
TAR_BLOCK = 512

_MAX_ENVELOPE_BYTES = 64 << 20


def envelope_digest(head: bytes, tail: bytes) -> str:
    """Of what lies before the first frame and after the index, with zeros in place of the locator."""
    return hashlib.sha256(head + tail).hexdigest()


class _CurrentFrame(threading.local):
    """The frame that this thread unpacked last."""

    number = -1
    content = memoryview(b"")
    decompress: Decompress | None = None


class Package:
    """An open .tar.zst, .tar.gz or .run file. All reads go through the one descriptor that was opened."""

    def __init__(self, path: str, descriptor: int | None = None) -> None:
        """Given a `descriptor`, the package takes it over, and `path` is only its name in messages."""
        self.path = path
        self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK) if descriptor is None else descriptor
        self._current = _CurrentFrame()
        try:
            if not stat.S_ISREG(os.fstat(self.descriptor).st_mode):
                raise PackError("a package must be a regular file", where=path)
            with columns.parsing("the package", path):
                self.locator = find_locator(self.descriptor, path)
                self._parse(self._read_index())
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        os.close(self.descriptor)
        self._current = _CurrentFrame()

    def frame_at(self, offset: int) -> int:
        return bisect_right(self._offsets, offset) - 1

    def chunks(self, offset: int, size: int) -> Iterator[memoryview]:
        """A stretch of the tar stream. Each chunk is good until the next is asked for."""
        while size:
            number = self.frame_at(offset)
            start = offset - self._offsets[number]
            chunk = self.frame(number)[start : start + size]
            offset += len(chunk)
            size -= len(chunk)
            yield chunk

    @property
    def frame_count(self) -> int:
        return len(self._offsets) - 1

    @property
    def checks_frames(self) -> bool:
        """Whether `frame` finds all damage, so that a file's content needs no check of its own."""
        return self._frame_digests is not None

    @property
    def worker_bytes(self) -> int:
        """The memory of a worker that reads frames."""
        return LIGHT_WORKER + working_memory(self.locator.codec, self._largest_frame)

    def check_envelope(self) -> None:
        """Raise if what surrounds the frames and the index is damaged, such as the installer of a .run."""
        if self._envelope is None:  # release 0.1.0 did not record it
            return
        locator = self.locator
        head = os.pread(self.descriptor, min(locator.start, _MAX_ENVELOPE_BYTES), 0)
        tail = os.pread(self.descriptor, _MAX_ENVELOPE_BYTES, locator.index_position + locator.index_length)
        if envelope_digest(head, tail.replace(locator.line(), bytes(LOCATOR_BYTES))) != self._envelope:
            raise PackError("the package is damaged: its start or end does not match its checksum", where=self.path)

    def frame(self, number: int) -> memoryview:
        current = self._current
        if current.number != number:
            current.number, current.content = -1, memoryview(b"")  # so that two frames are never held at once
            position, end = self._positions[number : number + 2]
            with columns.parsing("the package", self.path):
                frame = os.pread(self.descriptor, end - position, position)
                if self._frame_digests and hashlib.sha256(frame).hexdigest() != self._frame_digests[number]:
                    raise ValueError("a frame does not match its checksum")
                current.content = self._expand(frame, self._offsets[number + 1] - self._offsets[number])
            current.number = number
        return current.content

    def _expand(self, frame: bytes, size: int) -> memoryview:
        current = self._current
        current.decompress = current.decompress or decompressor(self.locator.codec)
        content = memoryview(current.decompress(frame, size))
        if len(content) != size:
            raise ValueError("a frame has the wrong size")
        return content

    def _read_index(self) -> Any:
        locator = self.locator
        if max(locator.index_size, locator.index_length) > MAX_INDEX_BYTES:
            raise PackError("the package's index is beyond the limit of 1 GiB", where=self.path)
        frame = os.pread(self.descriptor, locator.index_length, locator.index_position)
        if hashlib.sha256(frame).hexdigest() != locator.index_digest:
            raise ValueError("its index does not match its checksum")
        text = str(self._expand(frame, locator.index_size)[TAR_BLOCK:], "ascii")
        self._current = _CurrentFrame()  # frees the buffer, which each worker would otherwise copy
        return json.JSONDecoder().raw_decode(text)[0]  # the archive's padding follows

    def _parse(self, index: Any) -> None:
        lengths, sizes = index["frame_lengths"], index["frame_sizes"]
        for column in (lengths, sizes):
            columns.require_column(column, int, len(sizes))
            if not all(0 < number <= MAX_FRAME_BYTES for number in column):
                raise ValueError("a frame is empty, or beyond the limit of 64 MiB")
        self._largest_frame = max(sizes, default=0)
        # A package of release 0.1.0 has none of these three.
        self._frame_digests: list[str] | None = index.get("frame_digests")
        self._envelope: str | None = index.get("envelope")
        self.glibc: str = index.get("glibc", "")  # the oldest version that its libraries run on
        if self._frame_digests is not None:
            columns.require_column(self._frame_digests, str, len(sizes))
        if self.glibc != "" and not all(map(str.isdecimal, self.glibc.split("."))):
            raise ValueError("the glibc that it requires is no version")
        self._positions = list(accumulate([self.locator.start, *lengths]))
        self._offsets = list(accumulate([0, *sizes]))
        if self._positions[-1] != self.locator.index_position:
            raise ValueError("its frames do not add up")
        identity = Identity(**index["identity"])
        for name in (identity.name, identity.version, identity.arch, identity.share_name):
            check_name("part of a package's name", name, self.path)
        self.identity = identity
        self.declarations: Sequence[Entry] = self._entries(index["entries"])
        self.attachments = self._entries(index["attachments"])

    def _entries(self, table: Any) -> list[Entry]:
        entries = columns.decode(table, table["offset"])
        columns.require_column(table["offset"], int, len(table["path"]))
        for path in invalid_paths(table["path"]):
            raise PackError(f"{path[:200]} {path_error(path)}", where=self.path)
        for name in filterfalse(str.isascii, chain(table["path"], table["target"])):
            os.fsencode(name)  # raises for a name that no file can have
        if max(map(int.__add__, table["offset"], table["size"]), default=0) > self._offsets[-1]:
            raise ValueError("a file lies beyond its end")
        for entry in entries:
            if entry.kind == FILE:
                if len(entry.digest) != 64:
                    raise ValueError("a file has no checksum")
            elif entry.kind == SPECIAL or (entry.kind == LINK and (not entry.target or "\0" in entry.target)):
                raise ValueError("an entry is neither a file, a directory nor a link")
        return entries
