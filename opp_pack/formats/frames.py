"""Writes entries as a tar stream, cut into frames that all cores read, hash and compress at once.

Where the cuts fall depends on the entries alone, so the bytes do not depend on the number of workers.
"""

import mmap
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from typing import BinaryIO, NamedTuple

from opp_pack.engine.archive.contents import changed_while_reading
from opp_pack.engine.archive.decompression import ZSTD
from opp_pack.engine.archive.package import TAR_BLOCK
from opp_pack.engine.archive.release import ELF_MAGIC
from opp_pack.engine.model.entries import FILE, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.system.tree import stamp
from opp_pack.engine.system.workers import parallel

from . import tar
from .compression import compressor
from .job import BuildJob

FRAME = 28 << 20  # malloc reuses blocks below 32 MiB, and maps larger ones afresh each time
_SMALLEST_FRAME, _FEWEST_FRAMES = 4 << 20, 8  # so that a small package keeps several cores busy too
_READ = 1 << 20
_HEADERS = 4 * TAR_BLOCK  # what a member usually takes beyond its content


@dataclass
class Stream:
    """What was written: a length and a size for each frame, an offset and a digest for each entry."""

    frame_lengths: list[int] = field(default_factory=list)
    frame_sizes: list[int] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)


class _Members(NamedTuple):
    """Whole members that share a frame."""

    entries: Sequence[Entry]


class _Piece(NamedTuple):
    """A frame's worth of a large file."""

    entry: Entry
    start: int


class _Packed(NamedTuple):
    frame: bytes
    size: int
    offsets: list[int]
    digests: list[str]


def write_members(file: BinaryIO, entries: Sequence[Entry], codec: str, job: BuildJob) -> Stream:
    """Write the members, but not the end of the archive."""
    packer, stream = _Packer(codec, job), Stream()
    tasks = list(_tasks(entries))
    written, total = 0, sum([entry.size for entry in entries])
    # A large file is read twice, for its pieces and its digest, and both must see the same file.
    large = {task.entry: _digest_in_steps(task.entry) for task in tasks if isinstance(task, _Piece)}
    with unchanged(list(large)), closing(parallel(packer.pack, tasks, job.workers, ahead=2)) as results:
        for task, (frame, size, offsets, digests) in zip(tasks, results, strict=True):
            stream.offsets += [written + offset for offset in offsets]
            stream.digests += next(large[task.entry]) if isinstance(task, _Piece) else digests
            file.write(frame)
            stream.frame_lengths.append(len(frame))
            stream.frame_sizes.append(size)
            written += size
            job.feedback.progress("Packing", min(written, total), total)
    return stream


def plain_members(entries: Sequence[Entry], job: BuildJob) -> Iterator[memoryview]:
    """The members without compression or digests. Each stretch is good until the next is asked for."""
    packer = _Packer(ZSTD, job, hashed=False)
    with unchanged([entry for entry in entries if entry.size > FRAME]):
        yield from (packer.fill(task)[0] for task in _tasks(entries))


@contextmanager
def unchanged(entries: Sequence[Entry]) -> Iterator[None]:
    """Refuse staged files that change while the block reads them more than once."""
    stamps = list(map(_stamp, entries))
    yield
    for entry, before in zip(entries, stamps, strict=True):
        if _stamp(entry) != before:
            raise changed_while_reading(entry)


def _tasks(entries: Sequence[Entry]) -> Iterator[_Members | _Piece]:
    total = sum([entry.size for entry in entries]) + len(entries) * _HEADERS
    full = min(max(total // _FEWEST_FRAMES, _SMALLEST_FRAME), FRAME)
    start = filled = 0
    for number, entry in enumerate(entries):
        weight = entry.size + _HEADERS + len(entry.target)
        if filled + weight > full and start < number:
            yield _Members(entries[start:number])
            start, filled = number, 0
        filled += weight
        if entry.size > FRAME:
            yield from (_Piece(entry, offset) for offset in range(0, entry.size, FRAME))
            start, filled = number + 1, 0
    if start < len(entries):
        yield _Members(entries[start:])


def _digest_in_steps(entry: Entry) -> Iterator[list[str]]:
    """A step for each piece, of which the last gives the digest. It cannot be joined from the pieces' own."""
    hasher = sha256()
    for start in range(0, entry.size, FRAME):
        if isinstance(entry.source, str):
            with open(entry.source, "rb", buffering=0) as file:
                for offset in range(start, min(start + FRAME, entry.size), _READ):
                    hasher.update(os.pread(file.fileno(), _READ, offset))
        yield [entry.digest or hasher.hexdigest()] if start + FRAME >= entry.size else []


def _stamp(entry: Entry) -> int:
    return stamp(os.stat(entry.source)) if isinstance(entry.source, str) else 0


class _Packer(threading.local):
    """Each worker has a buffer and a compressor of its own."""

    def __init__(self, codec: str, job: BuildJob, hashed: bool = True) -> None:
        self._compress, self._hashed = compressor(codec), hashed
        self._check_elf, self._epoch = job.release.check_elf, job.epoch
        # Room for the longest names. A page costs memory only once it is touched.
        self._buffer = memoryview(mmap.mmap(-1, 8 * FRAME, flags=mmap.MAP_PRIVATE))

    def pack(self, task: _Members | _Piece) -> _Packed:
        content, offsets, digests = self.fill(task)
        return _Packed(self._compress(content), len(content), offsets, digests)

    def fill(self, task: _Members | _Piece) -> tuple[memoryview, list[int], list[str]]:
        size, offsets, digests = self._members(task.entries) if isinstance(task, _Members) else self._piece(*task)
        return self._buffer[:size], offsets, digests

    def _members(self, entries: Sequence[Entry]) -> tuple[int, list[int], list[str]]:
        buffer, epoch, end = self._buffer, self._epoch, 0
        offsets, digests = [], []
        for entry in entries:
            start, digest = end, ""
            offset = end = self._put(start, tar.header(entry, epoch))
            if entry.kind == FILE:
                self._read(entry, 0, offset, entry.size)
                end += entry.size
                dated = entry.path.endswith(tar.DATED_BY_CONTENT)
                if self._hashed or dated:
                    digest = entry.digest or sha256(buffer[offset:end]).hexdigest()
                if dated:
                    self._put(start, tar.header(entry, tar.member_time(entry, digest, epoch)))
                end = self._put(end, tar.padding(entry.size))
            offsets.append(offset)
            digests.append(digest)
        return end, offsets, digests

    def _piece(self, entry: Entry, start: int) -> tuple[int, list[int], list[str]]:
        offset = 0 if start else self._put(0, tar.header(entry, self._epoch))
        length = min(FRAME, entry.size - start)
        self._read(entry, start, offset, length)
        return self._put(offset + length, tar.padding(length)), [] if start else [offset], []

    def _put(self, offset: int, data: bytes) -> int:
        end = offset + len(data)
        self._buffer[offset:end] = data
        return end

    def _read(self, entry: Entry, start: int, offset: int, length: int) -> None:
        source, buffer = entry.source, self._buffer
        if isinstance(source, bytes):
            buffer[offset : offset + length] = memoryview(source)[start : start + length]
        elif isinstance(source, str):
            try:
                descriptor = os.open(source, os.O_RDONLY | os.O_NONBLOCK)
            except OSError as error:
                raise PackError(f"{source} cannot be read: {error.strerror}", where=entry.scope.origin) from None
            try:
                last = start + length == entry.size  # then one byte more shows if the file has grown
                if os.preadv(descriptor, [buffer[offset : offset + length + last]], start) != length:
                    raise changed_while_reading(entry)
            finally:
                os.close(descriptor)
        if self._check_elf and not start and length >= 4 and buffer[offset : offset + 4] == ELF_MAGIC:
            self._check_elf(entry, buffer[offset : offset + length])
