"""Reads the content of file entries, wherever it is, and checks it against their size and digest."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from operator import attrgetter
from typing import TypeVar

from ..model.entries import FILE, Entry
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..model.members import START_BYTES, Member
from ..system.limits import LIGHT_WORKER
from ..system.tree import file_chunks
from ..system.workers import parallel
from .package import Package

Result = TypeVar("Result")

_MAX_WHOLE_BYTES = 256 << 20  # of a member that is read into memory
_BATCH = 8 << 20
_WORTH_FLUSHING_EARLY = 128 << 10
_WORTH_FORKING = 2 << 20
_COST_OF_A_FILE = 16 << 10  # opening one takes about as long as reading this much


def generated(path: str, content: bytes, mode: int) -> Entry:
    return Entry(path, FILE, mode, size=len(content), digest=sha256(content).hexdigest(), source=content)


def copy_and_hash(entry: Entry, package: Package | None, sink: Callable[[memoryview], object] | None = None) -> str:
    """Hand a file's content to `sink`, chunk by chunk, and return its digest."""
    hasher, size = sha256(), 0
    for chunk in _chunks(entry, package):
        hasher.update(chunk)
        size += len(chunk)
        if sink:
            sink(chunk)
    digest = hasher.hexdigest()
    if size != entry.size or entry.digest not in ("", digest):
        holder = entry.source.archive if isinstance(entry.source, Member) else package
        if holder:
            raise PackError(f"the package is damaged: {entry.path} does not match its checksum", where=holder.path)
        raise changed_while_reading(entry)
    return digest


def copy(entry: Entry, package: Package | None, sink: Callable[[memoryview], object]) -> str:
    """As `copy_and_hash`, but where the compressed frames are hashed, their far larger content is not."""
    if not (package and package.checks_frames and isinstance(entry.source, int)):
        return copy_and_hash(entry, package, sink)
    for chunk in package.chunks(entry.source, entry.size):
        sink(chunk)
    return entry.digest


def changed_while_reading(entry: Entry) -> PackError:
    return PackError(f"{entry.source!s} changed while it was being read", where=entry.scope.origin)


def read(entry: Entry, package: Package | None = None) -> bytes:
    if isinstance(entry.source, Member) and entry.size > _MAX_WHOLE_BYTES:
        message = f"{entry.path} is beyond the limit of {_MAX_WHOLE_BYTES >> 20} MiB for a file of its kind"
        raise PackError(message, where=entry.source.archive.path)
    content = io.BytesIO()  # which hands its bytes over without a copy
    copy_and_hash(entry, package, content.write)
    return content.getvalue()


def read_all(entries: Sequence[Entry], feedback: Feedback) -> dict[str, bytes]:
    """The content of files that fit into memory together, by path."""
    return {entry.path: content for entry, content in for_each(read, entries, None, feedback, "Reading")}


def unpacked_file(entry: Entry) -> tuple[int, str] | None:
    """A scratch file that has the entry's content, already checked, and that may be moved into place."""
    return entry.source.archive.unpacked(entry.source) if isinstance(entry.source, Member) else None


def is_unpacked(entry: Entry) -> bool:
    return unpacked_file(entry) is not None


def write_fully(descriptor: int, chunk: memoryview) -> None:
    while chunk:
        chunk = chunk[os.write(descriptor, chunk) :]


def start_writeback(descriptor: int, size: int) -> None:
    """Start a new file's way to the disk without waiting for it, so that a later sync has less left to do."""
    if size >= _WORTH_FLUSHING_EARLY:
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def read_start(source: object) -> bytes:
    """Enough of a file to tell what it is built for."""
    if isinstance(source, Member):
        return source.archive.start(source)
    if not isinstance(source, str):
        return source if isinstance(source, bytes) else b""
    descriptor = os.open(source, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.read(descriptor, START_BYTES)
    finally:
        os.close(descriptor)


def with_digests(entries: Sequence[Entry], feedback: Feedback) -> list[Entry]:
    """The same entries, with a digest for each file that had none."""
    unread = [entry for entry in entries if not entry.digest and entry.kind == FILE]
    digests = {
        entry.source: digest
        for entry, digest in for_each(lambda entry: copy_and_hash(entry, None), unread, None, feedback, "Hashing")
    }
    return [e._replace(digest=digests[e.source]) if not e.digest and e.kind == FILE else e for e in entries]


def for_each(
    work: Callable[[Entry], Result],
    entries: Sequence[Entry],
    package: Package | None,
    feedback: Feedback,
    activity: str,
) -> list[tuple[Entry, Result]]:
    """Do `work` for each entry on all cores, so divided that each compressed frame or stream is unpacked once."""
    return list(as_done(work, entries, package, feedback, activity))


def as_done(
    work: Callable[[Entry], Result],
    entries: Sequence[Entry],
    package: Package | None,
    feedback: Feedback,
    activity: str,
) -> Generator[tuple[Entry, Result], None, None]:
    """As `for_each`, without holding all results. Closing the generator stops the workers."""
    batches = list(_batches(entries, package))
    sizes = [sum([entry.size for entry in batch]) for batch in batches]
    done, total = 0, sum(sizes)
    jobs = 1 if total + len(entries) * _COST_OF_A_FILE < _WORTH_FORKING else 0
    archives = {batch[0].source.archive for batch in batches if isinstance(batch[0].source, Member)}
    memory = max([package.worker_bytes if package else LIGHT_WORKER, *(each.worker_bytes for each in archives)])
    with closing(parallel(lambda batch: list(map(work, batch)), batches, jobs, memory=memory)) as outcomes:
        for outcome, batch, size in zip(outcomes, batches, sizes):
            yield from zip(batch, outcome)
            done += size
            feedback.progress(activity, done, total)


def _chunks(entry: Entry, package: Package | None) -> Iterable[memoryview]:
    source = entry.source
    if isinstance(source, int) and package:
        return package.chunks(source, entry.size)
    if isinstance(source, str):
        return file_chunks(os.open(source, os.O_RDONLY | os.O_NONBLOCK))
    if isinstance(source, bytes):
        return [memoryview(source)]
    if isinstance(source, Member):
        return source.archive.chunks(source)
    raise ValueError(f"{entry.path} has no content")


def _batches(entries: Sequence[Entry], package: Package | None) -> Iterator[list[Entry]]:
    frames: dict[int, list[Entry]] = {}
    streams: dict[object, list[Entry]] = {}
    loose = []
    for entry in entries:
        source = entry.source
        if package and isinstance(source, int):
            frames.setdefault(package.frame_at(source), []).append(entry)
        elif isinstance(source, Member) and source.archive.stream_of(source) is not None:
            streams.setdefault((source.archive, source.archive.stream_of(source)), []).append(entry)
        else:
            loose.append(entry)
    yield from (sorted(members, key=attrgetter("source")) for members in frames.values())
    yield from (sorted(members, key=attrgetter("source.position")) for members in streams.values())
    start = weight = 0
    for end, entry in enumerate(loose, 1):
        weight += entry.size + _COST_OF_A_FILE
        if weight >= _BATCH or end == len(loose):
            yield loose[start:end]
            start, weight = end, 0
