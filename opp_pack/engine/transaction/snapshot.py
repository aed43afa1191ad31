"""Notes how a package's files and directories are before a hook runs, so that the hook can be undone."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress

from ..archive.release import ELF_MAGIC, ELF_NPU
from ..model.entries import DIR
from ..model.paths import parent
from ..system.tree import Tree, kind_of, set_attributes
from ..system.users import may_grant
from .journal import open_directories
from .observe import lstat_all

_FICLONE = 0x40049409  # shares the blocks, on file systems that can
_E_MACHINE = slice(18, 20)


def copy_file(tree: Tree, path: str, directory: Tree, name: str) -> bool:
    """A hard link would show what the hook writes into the file.

    False if it needs no copy: we could not write to it, or it is a kernel, which no tool on a host edits.
    """
    try:
        source = tree.open(path)
    except PermissionError:
        return False
    try:
        found, start = os.fstat(source), os.pread(source, _E_MACHINE.stop, 0)
        is_kernel = start.startswith(ELF_MAGIC) and int.from_bytes(start[_E_MACHINE], "little") == ELF_NPU
        if is_kernel or not may_grant((found.st_uid, found.st_gid)):
            return False
        copy = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory.root)
        try:
            try:
                fcntl.ioctl(copy, _FICLONE, source)
            except OSError:
                while os.sendfile(copy, source, None, 1 << 30):
                    pass
            set_attributes(copy, found.st_mode & 0o7777, (found.st_uid, found.st_gid))
            os.utime(copy, ns=(found.st_atime_ns, found.st_mtime_ns))
        finally:
            os.close(copy)
    finally:
        os.close(source)
    return True


class Listings:
    """What directories held before a hook. A new name in one is the hook's own file, or a user's that it has moved."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._directories: list[str] = []
        self._before: dict[str, os.stat_result] = {}
        self._start = 0

    def note(self, directories: Iterable[str], now: int) -> None:
        """`now` is an mtime, since a file system has a clock of its own."""
        self._start = self._start or now
        for directory in sorted(set(directories).difference(self._directories)):
            self._directories.append(directory)
            self._before.update(self._inside(directory))

    def restore(self, journalled: Container[str]) -> list[str]:
        """Delete what the hooks wrote, and move back what they moved. Returns what had to stay where it is."""
        tree, before = self._tree, self._before
        origins = {_identity(found): path for path, found in before.items()}
        unprotected = {found.st_ino for path, found in before.items() if path not in journalled}

        def is_newcomer(path: str, found: os.stat_result) -> bool:
            if path not in before:
                return path not in journalled
            was_moved_here = _identity(found) != _identity(before[path]) and _identity(found) in origins
            return was_moved_here or kind_of(found) != kind_of(before[path])

        def tidy(path: str, found: os.stat_result) -> Iterator[str]:
            origin, is_directory = origins.get(_identity(found)), kind_of(found) == DIR
            if is_directory:
                open_directories([path], tree)
            if origin and tree.lstat(parent(origin)) and not tree.lstat(origin):
                tree.rename(path, origin)
            elif is_directory and not origin:
                for inner in self._inside(path).items():
                    yield from tidy(*inner)
                if not tree.names(path):
                    tree.delete(path)
            elif origin and origin in journalled and not is_directory:  # the undo has a copy
                tree.delete(path)
            elif origin or found.st_mtime_ns < self._start or found.st_ino in unprotected:
                yield path
            else:
                tree.delete(path)

        for _ in range(2):  # the first round may clear the place to which something must return
            left: list[str] = []
            for directory in self._directories:
                with suppress(OSError):
                    open_directories([directory], tree)
                    for path, found in self._inside(directory).items():
                        if is_newcomer(path, found):
                            left += tidy(path, found)
        return sorted(left)

    def _inside(self, directory: str) -> dict[str, os.stat_result]:
        return lstat_all(self._tree, [f"{directory}/{name}" for name in self._tree.names(directory)])


def _identity(found: os.stat_result) -> tuple[int, int]:
    """What a rename keeps. The inode alone may be that of a deleted file, used again."""
    return found.st_ino, found.st_mtime_ns
