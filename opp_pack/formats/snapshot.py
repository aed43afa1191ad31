"""The staged files as they are when a build starts. Every later read is held against that."""

import os
from collections.abc import Sequence
from contextlib import closing
from itertools import batched
from typing import NamedTuple

from opp_pack.engine.archive.contents import changed_while_reading, read_start
from opp_pack.engine.archive.release import Release
from opp_pack.engine.model.entries import FILE, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.system.tree import stamp
from opp_pack.engine.system.workers import parallel
from opp_pack.sources.glibc import glibc_of, may_link, newest_glibc

from .tar import DATED_BY_CONTENT

_BATCH = 2000
_WORTH_LINKING = 4096  # a smaller file takes hardly more room than a link's header

type _Inode = tuple[int, int]


class Snapshot(NamedTuple):
    stamps: dict[str, int]  # by staged path
    inodes: dict[str, _Inode]  # of the staged paths that are hard links
    glibc: str  # the oldest version that the libraries run on

    def read(self, entry: Entry, start: int, into: memoryview) -> None:
        """Fill `into` with a stretch of a file."""
        source = entry.source
        if isinstance(source, bytes):
            into[:] = memoryview(source)[start : start + len(into)]
            return
        descriptor = _open(entry)
        try:
            if os.preadv(descriptor, [into], start) != len(into):
                raise changed_while_reading(entry)
            self._compare(entry, os.fstat(descriptor))
        finally:
            os.close(descriptor)

    def require_unchanged(self, entries: Sequence[Entry]) -> None:
        """For files that were read in another way."""
        for entry in entries:
            if entry.kind == FILE and isinstance(entry.source, str):
                self._compare(entry, os.stat(entry.source))

    def hard_links(self, entries: Sequence[Entry]) -> dict[int, int]:
        """For each entry that can be a hard link to an earlier one, both their numbers."""
        first: dict[tuple[_Inode, int, str], int] = {}
        links = {}
        for number, entry in enumerate(entries if self.inodes else ()):
            inode = self.inodes.get(entry.source) if isinstance(entry.source, str) else None
            if inode and not entry.configurable and not entry.path.endswith(DATED_BY_CONTENT):
                original = first.setdefault((inode, entry.mode, entry.owner), number)
                if original != number:
                    links[number] = original
        return links

    def _compare(self, entry: Entry, found: os.stat_result) -> None:
        if stamp(found) != self.stamps[str(entry.source)]:
            raise changed_while_reading(entry)


def take_snapshot(release: Release, workers: int) -> Snapshot:
    arch = release.identity.arch

    def survey(files: Sequence[Entry]) -> tuple[list[int], dict[str, _Inode], set[str]]:
        stamps, inodes, versions = [], {}, set()
        for entry in files:
            try:
                found = os.stat(str(entry.source))
                if may_link(entry.path):
                    versions.add(glibc_of(entry, read_start(entry.source), arch))
            except OSError as error:
                raise _unreadable(entry, error) from None
            if found.st_size != entry.size:
                raise changed_while_reading(entry)
            stamps.append(stamp(found))
            if found.st_nlink > 1 and entry.size >= _WORTH_LINKING:
                inodes[str(entry.source)] = (found.st_dev, found.st_ino)
        return stamps, inodes, versions

    files = [entry for entry in (*release.declarations, *release.attachments) if entry.kind == FILE]
    batches = list(batched([entry for entry in files if isinstance(entry.source, str)], _BATCH, strict=False))
    versions = {glibc_of(entry, entry.source, arch) for entry in files if isinstance(entry.source, bytes)}
    snapshot = Snapshot({}, {}, "")
    with closing(parallel(survey, batches, workers)) as results:
        for batch, (stamps, inodes, needed) in zip(batches, results, strict=True):
            snapshot.stamps.update(zip([str(entry.source) for entry in batch], stamps, strict=True))
            snapshot.inodes.update(inodes)
            versions |= needed
    return snapshot._replace(glibc=newest_glibc(versions))


def _open(entry: Entry) -> int:
    try:
        return os.open(str(entry.source), os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise _unreadable(entry, error) from None


def _unreadable(entry: Entry, error: OSError) -> PackError:
    return PackError(f"{entry.source!s} cannot be read: {error.strerror}", where=entry.scope.origin)
