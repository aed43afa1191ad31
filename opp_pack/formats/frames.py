"""Writes entries as a tar or cpio stream, cut into frames that all cores read, hash and compress at once.

Where the cuts fall depends on the entries alone, so the bytes do not depend on the number of workers.
"""

import mmap
import threading
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from hashlib import sha256
from typing import BinaryIO, NamedTuple

from opp_pack.engine.archive.decompression import GZIP, ZSTD
from opp_pack.engine.archive.package import TAR_BLOCK
from opp_pack.engine.archive.release import ELF_MAGIC
from opp_pack.engine.model.entries import FILE, Entry
from opp_pack.engine.system.limits import LIGHT_WORKER
from opp_pack.engine.system.workers import parallel

from . import tar
from .compression import compressor
from .job import BuildJob

FRAME = 28 << 20  # malloc reuses blocks below 32 MiB, and maps larger ones afresh each time
_SMALLEST_FRAME, _FEWEST_FRAMES = 4 << 20, 8  # so that a small package keeps several cores busy too
_FRAMES = frozendict({ZSTD: FRAME, GZIP: _SMALLEST_FRAME})  # gzip looks back only 32 KiB
_MANY_ENTRIES = 200_000  # they need the memory that large frames would take
_DIGEST_BYTES = 32
_NO_DIGEST = "00" * _DIGEST_BYTES
_READ = 1 << 20
_HEADERS = 4 * TAR_BLOCK  # what a member usually takes beyond its content


class Container(NamedTuple):
    """What stands around the content of a member."""

    header: Callable[[Entry, int], bytes] = tar.header  # for an entry and its time
    padding: Callable[[int], bytes] = tar.padding  # after content of this size
    digests: bool = True  # whether the files' SHA-256 is wanted


@dataclass
class Stream:
    """What was written: a length, a size and a digest for each frame, an offset and a digest for each entry."""

    frame_lengths: list[int] = field(default_factory=list)
    frame_sizes: list[int] = field(default_factory=list)
    frame_digests: list[str] = field(default_factory=list)
    offsets: array[int] = field(default_factory=lambda: array("Q"))
    digests: bytearray = field(default_factory=bytearray)  # as text they would take four times the memory

    def digest(self, number: int) -> str:
        return self.digests[number * _DIGEST_BYTES : (number + 1) * _DIGEST_BYTES].hex()


class _Members(NamedTuple):
    """Whole members that share a frame."""

    entries: Sequence[Entry]


class _Piece(NamedTuple):
    """A frame's worth of a large file."""

    entry: Entry
    start: int
    length: int


class _Packed(NamedTuple):
    frame: bytes
    frame_digest: str
    size: int
    offsets: list[int]
    digests: list[str]


def write_members(file: BinaryIO, entries: Sequence[Entry], container: Container, codec: str, job: BuildJob) -> Stream:
    """Write the members, but not the end of the archive."""
    packer, stream = _Packer(container, codec, job), Stream()
    frame = _FRAMES[codec] if len(entries) < _MANY_ENTRIES else min(_FRAMES[codec], FRAME // 2)
    tasks = list(_tasks(entries, frame))
    written, total = 0, sum([entry.size for entry in entries])
    hasher = sha256()  # of the large file whose pieces are arriving; its digest cannot be joined from theirs
    memory = LIGHT_WORKER + frame * 5 // 4  # the frame, and what it is compressed to
    with closing(parallel(packer.pack, tasks, job.workers, ahead=2, memory=memory)) as results:
        for task, packed in zip(tasks, results, strict=True):
            stream.offsets.extend([written + offset for offset in packed.offsets])
            stream.digests += bytes.fromhex("".join(packed.digests))
            if isinstance(task, _Piece) and container.digests:
                for chunk in read_chunks(job, *task):
                    hasher.update(chunk)
                if task.start + task.length == task.entry.size:
                    stream.digests += hasher.digest()
                    hasher = sha256()
            file.write(packed.frame)
            stream.frame_lengths.append(len(packed.frame))
            stream.frame_sizes.append(packed.size)
            stream.frame_digests.append(packed.frame_digest)
            written += packed.size
            job.feedback.progress("Packing", min(written, total), total)
    return stream


def plain_members(entries: Sequence[Entry], container: Container, job: BuildJob) -> Iterator[memoryview]:
    """The members without compression. Each stretch is good until the next is asked for."""
    packer = _Packer(container, ZSTD, job)
    return (packer.fill(task)[0] for task in _tasks(entries, _READ))


def read_chunks(job: BuildJob, entry: Entry, start: int, length: int) -> Iterator[memoryview]:
    """A stretch of a file. Each chunk is good until the next is asked for."""
    buffer, end = memoryview(bytearray(min(length, _READ))), start + length
    for offset in range(start, end, _READ):
        chunk = buffer[: end - offset]
        job.snapshot.read(entry, offset, chunk)
        yield chunk


def _tasks(entries: Sequence[Entry], frame: int) -> Iterator[_Members | _Piece]:
    total = sum([entry.size for entry in entries]) + len(entries) * _HEADERS
    full = min(max(total // _FEWEST_FRAMES, _SMALLEST_FRAME), frame)
    start = filled = 0
    for number, entry in enumerate(entries):
        weight = entry.size + _HEADERS + len(entry.target)
        if filled + weight > full and start < number:
            yield _Members(entries[start:number])
            start, filled = number, 0
        filled += weight
        # A Python source is dated by its digest, so it is kept whole for as long as that can be done.
        if entry.size > (FRAME if entry.path.endswith(tar.DATED_BY_CONTENT) else frame):
            yield from (_Piece(entry, at, min(frame, entry.size - at)) for at in range(0, entry.size, frame))
            start, filled = number + 1, 0
    if start < len(entries):
        yield _Members(entries[start:])


class _Packer(threading.local):
    """Each worker has a buffer and a compressor of its own."""

    def __init__(self, container: Container, codec: str, job: BuildJob) -> None:
        self._container, self._compress = container, compressor(codec)
        self._check_elf, self._epoch, self._snapshot = job.release.check_elf, job.epoch, job.snapshot
        # Room for the longest names. A page costs memory only once it is touched.
        self._buffer = memoryview(mmap.mmap(-1, 8 * FRAME, flags=mmap.MAP_PRIVATE))

    def pack(self, task: _Members | _Piece) -> _Packed:
        content, offsets, digests = self.fill(task)
        frame = self._compress(content)
        return _Packed(frame, sha256(frame).hexdigest(), len(content), offsets, digests)

    def fill(self, task: _Members | _Piece) -> tuple[memoryview, list[int], list[str]]:
        size, offsets, digests = self._members(task.entries) if isinstance(task, _Members) else self._piece(*task)
        return self._buffer[:size], offsets, digests

    def _members(self, entries: Sequence[Entry]) -> tuple[int, list[int], list[str]]:
        (header, padding, hashed), put, epoch, end = self._container, self._put, self._epoch, 0
        offsets, digests = [], []
        for entry in entries:
            start, digest = end, _NO_DIGEST
            offset = end = put(start, header(entry, epoch))
            if entry.kind == FILE:
                content = self._read(entry, 0, offset, entry.size)
                dated = entry.path.endswith(tar.DATED_BY_CONTENT)
                if hashed or dated:
                    digest = entry.digest or sha256(content).hexdigest()
                if dated:
                    put(start, header(entry, tar.member_time(entry, digest, epoch)))
                end = put(end + entry.size, padding(entry.size))
            offsets.append(offset)
            digests.append(digest)
        return end, offsets, digests

    def _piece(self, entry: Entry, start: int, length: int) -> tuple[int, list[int], list[str]]:
        offset = 0 if start else self._put(0, self._container.header(entry, self._epoch))
        self._read(entry, start, offset, length)
        return self._put(offset + length, self._container.padding(length)), [] if start else [offset], []

    def _put(self, offset: int, data: bytes) -> int:
        end = offset + len(data)
        self._buffer[offset:end] = data
        return end

    def _read(self, entry: Entry, start: int, offset: int, length: int) -> memoryview:
        content = self._buffer[offset : offset + length]
        self._snapshot.read(entry, start, content)
        if self._check_elf and not start and content[:4] == ELF_MAGIC:
            self._check_elf(entry, content)
        return content
