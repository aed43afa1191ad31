"""Disk space that is held back in `.opp-pack/`, so that the commands that free space can run on a full disk.

Even an uninstall writes a journal and a new state before it can delete anything.
"""

from __future__ import annotations

import os
from contextlib import closing, suppress

from .directory import StateDirectory

RESERVE = "reserve"  # made only after a commit

_INODES = 16
_BASE = 256 << 10


def release_reserve(directory: StateDirectory) -> None:
    directory.tree.delete(RESERVE)


def fill_reserve(directory: StateDirectory) -> None:
    """As much as the records take, which is more than a journal of all their paths. If there is no room, less."""
    with suppress(OSError):
        statuses = [directory.tree.lstat(name) for name in directory.numbered_names() if name.endswith(".json")]
        size = _BASE + sum(found.st_size for found in statuses if found)
        held = directory.tree.lstat(f"{RESERVE}/0")
        if held and size <= held.st_size <= 2 * size:
            return
        release_reserve(directory)
        with closing(directory.tree.private_directory(RESERVE)) as reserve:
            directory.give_to_owner(reserve)
            os.fchmod(reserve.root, 0o755)  # so that every user can copy the prefix
            for number in reversed(range(_INODES)):
                descriptor = os.open(str(number), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=reserve.root)
                try:
                    if number == 0:
                        os.posix_fallocate(descriptor, 0, size + size // 4)
                finally:
                    os.close(descriptor)
