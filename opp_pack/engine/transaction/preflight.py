"""Refuses, before anything is written, a change set that the file system could not take."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from ..archive.contents import is_unpacked, read_start
from ..archive.release import ELF_MAGIC
from ..model.entries import FILE, Backup
from ..model.errors import PackError
from ..model.paths import STATE_DIR
from ..model.text import human_size
from .changes import ChangeSet
from .prefix import Prefix

_RECORDS_FOR_AN_ENTRY = 512  # bytes in the journal and the record, generously
_RESERVE = 64 << 10


def check_feasible(prefix: Prefix, changes: ChangeSet) -> None:
    if changes.writes or changes.removals:
        _check_mounts(prefix, changes)
        _check_space(prefix, changes)


def check_elf_headers(changes: ChangeSet) -> None:
    """Check what a real run would check as the content passes, for a dry run, in which none does."""
    for key, wanted in changes.wanted.items():
        check_elf = wanted.release.check_elf if wanted.release else None
        for entry, holder in changes.writes:
            if check_elf and holder == key and entry.kind == FILE and read_start(entry.source)[:4] == ELF_MAGIC:
                check_elf(entry, memoryview(read_start(entry.source)))


def _check_mounts(prefix: Prefix, changes: ChangeSet) -> None:
    """Files are renamed into place from `.opp-pack/`, and no rename crosses a mount."""
    root = os.path.realpath(prefix.path).rstrip("/") + "/"
    for mount in (point[len(root) :] for point in _mount_points() if point.startswith(root)):
        paths = (STATE_DIR, *changes.changed_paths)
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
    sizes = [
        entry.size for entry, _ in changes.writes if not isinstance(entry.source, Backup) and not is_unpacked(entry)
    ]
    installed = [key for key, wanted in changes.wanted.items() if wanted.release]
    if not sizes or not installed:  # what only frees space is always worth a try
        return
    # Half a block of slack for each entry is the average; running out all the same is undone like any error.
    needed = sum(sizes) + len(sizes) * min(disk.f_frsize, 4096) // 2
    needed += sum(len(changes.records[key].entries) for key in installed) * _RECORDS_FOR_AN_ENTRY + _RESERVE
    free = (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize
    advice = "The old files stay until the new ones are in place. `opp-pack prune` frees those kept for rollback."
    if disk.f_blocks and needed > free:
        raise PackError(
            f"not enough disk space in {place}: {human_size(needed)} needed, {human_size(free)} free", advice
        )
    if disk.f_files and len(sizes) > disk.f_favail:
        raise PackError(f"not enough inodes in {place}: {len(sizes):,} needed, {disk.f_favail:,} free", advice)
