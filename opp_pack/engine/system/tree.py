"""A directory tree that is walked one name at a time, so that no link in it can redirect what is done."""

from __future__ import annotations

import errno
import os
import stat
import threading
from collections.abc import Iterator
from hashlib import sha256
from typing import List, Tuple

from ..model.entries import DIR, FILE, LINK, SPECIAL, Entry, Ids
from ..model.errors import PackError

ABSENT = (FileNotFoundError, NotADirectoryError)

_O_PATH = 0o10000000  # `os` lacks it in a Python that was built for old systems, as conda's are
_WALK = _O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW
_LIST = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_KINDS = {stat.S_IFREG: FILE, stat.S_IFDIR: DIR, stat.S_IFLNK: LINK}


class _Buffer(threading.local):
    def __init__(self) -> None:
        self.view = memoryview(bytearray(1 << 18))  # stays in the processor's cache between reading and hashing


_BUFFER = _Buffer()


def file_chunks(descriptor: int) -> Iterator[memoryview]:
    """All that an open file holds. Each chunk is good until the next is asked for. Closes the file."""
    view = _BUFFER.view
    try:
        for size in iter(lambda: os.readv(descriptor, [view]), 0):
            yield view[:size]
    finally:
        os.close(descriptor)


def kind_of(found: os.stat_result) -> str:
    return _KINDS.get(stat.S_IFMT(found.st_mode), SPECIAL)


def stamp(found: os.stat_result) -> int:
    """A number that changes when the file does. One that differs means "look again", never "modified"."""
    return hash((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))


class _OpenDirectories(List[Tuple[str, int]]):
    """The path and descriptor of each directory from the root, which is not its own, down to the last one used."""

    def close(self) -> None:
        while len(self) > 1:
            os.close(self.pop()[1])

    __del__ = close  # when a worker thread ends


class _Position(threading.local):
    """Where in a tree the current thread is."""

    def __init__(self, root: int) -> None:
        self.trail = _OpenDirectories([("", root)])


class Tree:
    """Paths are relative to the root, which is "". Visiting them in tree order is cheapest."""

    def __init__(self, root: int) -> None:
        self.root = root
        self._position = _Position(root)

    def close(self) -> None:
        self._position.trail.close()
        os.close(self.root)

    def at(self, path: str) -> tuple[int, str]:
        """The open directory that holds a path, good until the next call, and the path's name in it."""
        directory, _, name = path.rpartition("/")
        trail = self._position.trail
        if trail[-1][0] != directory:
            inside = directory + "/"
            while len(trail) > 1 and not inside.startswith(trail[-1][0] + "/"):
                os.close(trail.pop()[1])
            while len(trail[-1][0]) < len(directory):
                above, descriptor = trail[-1]
                start = len(above) + 1 if above else 0
                end = inside.index("/", start)
                trail.append((directory[:end], os.open(directory[start:end], _WALK, dir_fd=descriptor)))
        return trail[-1][1], name or "."

    def subtree(self, path: str) -> Tree:
        return Tree(self._open(path, _LIST))

    def private_directory(self, name: str) -> Tree:
        """Make a directory at the root that only this user can enter, and be sure that it is what we hold."""
        os.mkdir(name, 0o700, dir_fd=self.root)
        if os.geteuid():  # the umask may have shut its owner out
            os.chmod(name, 0o700, dir_fd=self.root)
        directory = self.subtree(name)
        if os.fstat(directory.root).st_uid == os.geteuid():
            set_attributes(directory.root, 0o700, None)
            if not directory.names(""):
                return directory
        directory.close()
        raise PackError(f"the new directory {name} was swapped for another, or this file system changes owners")

    def lstat(self, path: str) -> os.stat_result | None:
        """What is at a path, or None. There is nothing below a link."""
        try:
            directory, name = self.at(path)
            return os.lstat(name, dir_fd=directory)
        except ABSENT:
            return None
        except OSError as error:
            error.filename = path
            raise

    def names(self, path: str) -> list[str]:
        """The names in a directory, or none if it is no directory."""
        try:
            descriptor = self._open(path, _LIST)
        except ABSENT:
            return []
        try:
            return os.listdir(descriptor)
        finally:
            os.close(descriptor)

    def walk(self, path: str) -> Iterator[str]:
        """All below a directory, each directory before what it holds."""
        for name in self.names(path):
            yield f"{path}/{name}"
            yield from self.walk(f"{path}/{name}")

    def read(self, path: str) -> bytes | None:
        """A regular file's content, or None if there is no such file."""
        found = self.lstat(path)
        if not found or kind_of(found) != FILE:
            return None
        with open(self.open(path), "rb") as file:
            return file.read()

    def digest(self, path: str) -> str:
        hasher = sha256()
        for chunk in file_chunks(self.open(path)):
            hasher.update(chunk)
        return hasher.hexdigest()

    def describe(self, path: str, found: os.stat_result, hashed: bool = True) -> Entry:
        """What `lstat` found, as an entry whose owner is in numbers."""
        kind, size, digest, target = kind_of(found), 0, "", ""
        if kind == FILE:
            size, digest = found.st_size, self.digest(path) if hashed else ""
        elif kind == LINK:
            directory, name = self.at(path)
            target = os.readlink(name, dir_fd=directory)
        return Entry(path, kind, found.st_mode & 0o7777, f"{found.st_uid}:{found.st_gid}", size, digest, target)

    def open(self, path: str) -> int:
        """A descriptor to read a file or directory."""
        return self._open(path, _READ)

    def set_attributes(self, path: str, mode: int, ids: Ids | None = None) -> None:
        """Give a file or directory its mode and owner."""
        try:
            descriptor = self.open(path)
        except PermissionError:
            # Not root, then, so there is no privilege to lend to a link that has just been put here.
            directory, name = self.at(path)
            os.chmod(name, mode | 0o500, dir_fd=directory)
            descriptor = self.open(path)
        try:
            set_attributes(descriptor, mode, ids)
        except OSError as error:
            error.filename = path
            raise
        finally:
            os.close(descriptor)

    def rename(self, path: str, new_path: str) -> None:
        directory, name = self.at(path)
        source = os.dup(directory)  # the next walk may close it
        try:
            directory, new_name = self.at(new_path)
            os.rename(name, new_name, src_dir_fd=source, dst_dir_fd=directory)
        finally:
            os.close(source)

    def delete(self, path: str) -> None:
        """Remove a path with all below it. Only for opp-pack's own directories."""
        directory, name = self.at(path)
        try:
            os.unlink(name, dir_fd=directory)
        except FileNotFoundError:
            pass
        except IsADirectoryError:
            try:
                os.rmdir(name, dir_fd=directory)
            except OSError as error:
                if error.errno != errno.ENOTEMPTY:
                    raise
                self.set_attributes(path, 0o700)
                for inner in self.names(path):
                    self.delete(f"{path}/{inner}")
                self.delete(path)

    def _open(self, path: str, flags: int) -> int:
        try:
            directory, name = self.at(path)
            return os.open(name, flags, dir_fd=directory)
        except OSError as error:
            error.filename = path
            raise


def set_attributes(descriptor: int, mode: int, ids: Ids | None) -> os.stat_result:
    """Give an open file or directory its mode and owner where they differ, and return its status."""
    found = os.fstat(descriptor)
    if ids and ids != (found.st_uid, found.st_gid):
        os.fchown(descriptor, *ids)  # first, since it clears the setuid bit
    elif found.st_mode & 0o7777 == mode:
        return found
    os.fchmod(descriptor, mode)
    return os.fstat(descriptor)
