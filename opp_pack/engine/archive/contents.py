"""Reads the content of file entries, wherever it is, and checks it against their size and digest."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from itertools import groupby
from typing import TypeVar

from ..model.entries import FILE, Entry
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..system.tree import file_chunks
from ..system.workers import parallel
from .package import Package

Result = TypeVar("Result")

_ELF_HEADER = 64
_BATCH = 8 << 20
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
        if package:
            raise PackError(f"the package is damaged: {entry.path} does not match its checksum", where=package.path)
        raise changed_while_reading(entry)
    return digest


def changed_while_reading(entry: Entry) -> PackError:
    return PackError(f"{entry.source!s} changed while it was being read", where=entry.scope.origin)


def read(entry: Entry, package: Package | None = None) -> bytes:
    content = bytearray()
    copy_and_hash(entry, package, content.extend)
    return bytes(content)


def read_start(source: object) -> bytes:
    """Enough of a staged or generated file to tell what it is built for."""
    if not isinstance(source, str):
        return source if isinstance(source, bytes) else b""
    descriptor = os.open(source, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.read(descriptor, _ELF_HEADER)
    finally:
        os.close(descriptor)


def with_digests(entries: Sequence[Entry], feedback: Feedback) -> list[Entry]:
    """The same entries, with the staged files among them hashed."""
    unread = [entry for entry in entries if not entry.digest and entry.kind == FILE]
    digests = {
        entry.path: digest
        for entry, digest in for_each(lambda entry: copy_and_hash(entry, None), unread, None, feedback, "Hashing")
    }
    return [entry._replace(digest=digests[entry.path]) if entry.path in digests else entry for entry in entries]


def for_each(
    work: Callable[[Entry], Result],
    entries: Sequence[Entry],
    package: Package | None,
    feedback: Feedback,
    activity: str,
) -> list[tuple[Entry, Result]]:
    """Do `work` for each entry on all cores, so divided that each frame of a package is unpacked once."""
    batches = list(_batches(entries, package))
    sizes = [sum([entry.size for entry in batch]) for batch in batches]
    done, total = 0, sum(sizes)
    results: list[tuple[Entry, Result]] = []
    jobs = 1 if total + len(entries) * _COST_OF_A_FILE < _WORTH_FORKING else 0
    with closing(parallel(lambda batch: list(map(work, batch)), batches, jobs)) as outcomes:
        for outcome, batch, size in zip(outcomes, batches, sizes):
            results += zip(batch, outcome)
            done += size
            feedback.progress(activity, done, total)
    return results


def _chunks(entry: Entry, package: Package | None) -> Iterable[memoryview]:
    source = entry.source
    if isinstance(source, int) and package:
        return package.chunks(source, entry.size)
    if isinstance(source, str):
        return file_chunks(os.open(source, os.O_RDONLY | os.O_NONBLOCK))
    if isinstance(source, bytes):
        return [memoryview(source)]
    raise ValueError(f"{entry.path} has no content")


def _batches(entries: Sequence[Entry], package: Package | None) -> Iterator[list[Entry]]:
    if package:
        packed = sorted([(e.source, n) for n, e in enumerate(entries) if isinstance(e.source, int)])
        for _, members in groupby(packed, lambda member: package.frame_at(member[0])):
            yield [entries[number] for _, number in members]
        entries = [entry for entry in entries if not isinstance(entry.source, int)]
    start = weight = 0
    for end, entry in enumerate(entries, 1):
        weight += entry.size + _COST_OF_A_FILE
        if weight >= _BATCH or end == len(entries):
            yield list(entries[start:end])
            start, weight = end, 0
