"""Refuses, before anything is written, a change set that the file system could not take."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from ..archive.contents import read_start
from ..archive.release import ELF_MAGIC, Release
from ..model.entries import FILE, Backup, Entry
from ..model.errors import PackError
from ..model.paths import STATE_DIR
from ..model.text import human_size
from .changes import ChangeSet
from .prefix import Prefix

_RECORDS_FOR_AN_ENTRY = 512  # bytes in the journal and the record, generously
_RESERVE = 64 << 10


def check_feasible(prefix: Prefix, changes: ChangeSet) -> None:
    if not changes.empty:
        _check_mounts(prefix, changes)
        _check_space(prefix, changes)


def check_elf_headers(release: Release, writes: Iterable[Entry]) -> None:
    """Check what a real run would check as the content passes, for a dry run, in which none does."""
    if release.check_elf:
        for entry in writes:
            start = read_start(entry.source) if entry.kind == FILE else b""
            if start[:4] == ELF_MAGIC:
                release.check_elf(entry, memoryview(start))


def _check_mounts(prefix: Prefix, changes: ChangeSet) -> None:
    """Files are renamed into place from `.opp-pack/`, and no rename crosses a mount."""
    root = os.path.realpath(prefix.path).rstrip("/") + "/"
    for mount in (point[len(root) :] for point in _mount_points() if point.startswith(root)):
        paths = (STATE_DIR, *(entry.path for entry in (*changes.writes, *changes.removals)))
        if any(f"{path}/".startswith(mount + "/") for path in paths):
            raise PackError(
                f"{root}{mount} is a mount of its own",
                "A change that spans mounts cannot be made all-or-nothing. Mount the whole prefix instead.",
            )


def _mount_points() -> list[str]:
    # Without /proc, the rename fails instead, and the transaction is undone.
    with suppress(OSError), open("/proc/self/mountinfo", errors="surrogateescape") as table:
        return [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), row.split(" ")[4]) for row in table]
    return []


def _check_space(prefix: Prefix, changes: ChangeSet) -> None:
    place = prefix.path
    while not os.path.exists(place):
        place = os.path.dirname(place)
    disk = os.statvfs(place)
    sizes = [entry.size for entry in changes.writes if not isinstance(entry.source, Backup)]
    if not sizes or not changes.record.entries:  # what only frees space is always worth a try
        return
    # Half a block of slack for each entry is the average; running out all the same is undone like any error.
    needed = sum(sizes) + len(sizes) * min(disk.f_frsize, 4096) // 2
    needed += len(changes.record.entries) * _RECORDS_FOR_AN_ENTRY + _RESERVE
    free = (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize
    advice = "The old files stay until the new ones are in place. `opp-pack prune` frees those kept for rollback."
    if disk.f_blocks and needed > free:
        raise PackError(
            f"not enough disk space in {place}: {human_size(needed)} needed, {human_size(free)} free", advice
        )
    if disk.f_files and len(sizes) > disk.f_favail:
        raise PackError(f"not enough inodes in {place}: {len(sizes):,} needed, {disk.f_favail:,} free", advice)
