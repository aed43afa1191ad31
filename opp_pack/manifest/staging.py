"""Reads a staging tree, with its device archives as if they were unpacked. Nothing here writes to it."""

import errno
import os
import posixpath
import stat
from collections.abc import Container, Iterator
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from opp_pack.conventions.device import DEVICE_ARCHIVE, unpack_device_archive
from opp_pack.engine.archive.contents import copy_and_hash
from opp_pack.engine.model import paths
from opp_pack.engine.model.entries import ARCHITECTURES, DIR, FILE, LINK, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import MAX_DEPTH, MAX_ENTRIES, ancestors, parent, tree_order

_SPECIAL = {stat.S_IFSOCK: "a socket", stat.S_IFIFO: "a named pipe"}


class Staged(NamedTuple):
    path: str  # relative to the staging tree
    kind: str
    mode: int
    size: int = 0
    target: str = ""


def require_within_limit(entries: int, where: str) -> None:
    if entries > MAX_ENTRIES:
        raise PackError(f"this is beyond the limit of {MAX_ENTRIES:,} entries", where=where)


class Stage:
    def __init__(self, root: str, shipped: Container[str] = ()) -> None:
        """A device archive whose name is in `shipped` stays an ordinary file."""
        if not os.path.isdir(root):
            raise PackError(f"the staging tree {root} is not a directory", "--from names it.")
        self.root = os.path.join(root, "")
        self._archives: set[str] = set()
        self._unpacked: dict[str, Staged] = {}
        self.contents: dict[str, bytes] = {}  # of the files that are in a device archive, and so not on disk
        for name in self.names(""):
            if DEVICE_ARCHIVE.fullmatch(name) and name not in shipped and os.path.isfile(self.root + name):
                self._unpack(name)

    def keep_out(self, directory: str, option: str) -> None:
        """Refuse a directory that is to be written to, if it lies in the staging tree."""
        root = os.path.realpath(self.root)
        if os.path.commonpath([root, os.path.realpath(directory)]) == root:
            raise PackError(f"{directory} is inside the staging tree", f"Choose another directory with {option}.")

    def find(self, path: str, follow: bool, where: str) -> Staged | None:
        """What is staged at a path. With `follow`, a link stands for what it points to."""
        try:
            status = os.lstat(self.root + path)
        except FileNotFoundError, NotADirectoryError:
            return self._find_unpacked(path, follow, where)
        except OSError as error:
            raise self._unreadable(path, error, where) from error
        return self._describe(path, status, follow, where)

    def walk(self, directory: str, follow: bool, where: str, skip: Container[str] = ()) -> list[Staged]:
        """All below a directory, in tree order, except what is at or below a path in `skip`."""
        if not self._archives:
            return self._walk_disk(directory, follow, where, skip)
        on_disk = [] if directory in self._unpacked else self._walk_disk(directory, follow, where, skip)
        start = directory + "/" if directory else ""
        inside = (path for path in self._unpacked if path.startswith(start))
        wanted = (path for path in inside if not any(each in skip for each in (path, *ancestors(path))))
        unpacked = [staged for path in wanted if (staged := self._find_unpacked(path, follow, where))]
        found = [staged for staged in on_disk if staged.path not in self._archives] + unpacked
        return sorted(found, key=lambda staged: tree_order(staged.path))

    def _walk_disk(self, directory: str, follow: bool, where: str, skip: Container[str]) -> list[Staged]:
        make = Staged._make

        def visit(directory: str, above: tuple[tuple[int, int], ...], found: list[Staged]) -> None:
            start = directory + "/" if directory else ""
            try:
                descriptor = os.open(self.root + directory, os.O_RDONLY | os.O_DIRECTORY)
            except OSError as error:
                raise self._unreadable(directory, error, where) from error
            try:
                itself = os.fstat(descriptor)
                above += ((itself.st_dev, itself.st_ino),)
                if above[-1] in above[:-1]:
                    raise PackError(f"{self.root}{directory} leads into a loop of links", where=where)
                if len(above) > MAX_DEPTH:
                    raise PackError(f"{self.root}{directory} is beyond the limit of {MAX_DEPTH} levels", where=where)
                require_within_limit(len(found), where)
                for child in sorted(os.scandir(descriptor), key=attrgetter("name")):
                    path = start + child.name
                    if path in skip:
                        continue
                    if child.is_dir(follow_symlinks=False):
                        staged = make((path, DIR, 0, 0, ""))
                    elif stat.S_ISREG((status := child.stat(follow_symlinks=False)).st_mode):
                        staged = make((path, FILE, status.st_mode & 0o7777, status.st_size, ""))
                    else:
                        staged = self._describe(path, status, follow, where)
                    found.append(staged)
                    if staged.kind == DIR:
                        visit(path, above, found)
            except OSError as error:
                raise self._unreadable(directory, error, where) from error
            finally:
                os.close(descriptor)

        everything: list[Staged] = []  # passed on, or the cycle that `visit` forms with itself would keep it alive
        visit(directory, (), everything)
        return everything

    def names(self, directory: str) -> list[str]:
        try:
            found = set(os.listdir(self.root + directory))
        except FileNotFoundError, NotADirectoryError:
            found = set()
        top = "" if directory == "." else directory
        found.update(posixpath.basename(path) for path in self._unpacked if parent(path) == top)
        return sorted(found if top else found - self._archives)

    def source(self, path: str) -> str | bytes:
        """Where the content of a staged file is."""
        return self.contents.get(path, self.root + path)

    def near_misses(self, path: str, arch: str) -> list[str]:
        """Details for a message that `path` is not staged: where it was sought, and where it may be."""
        details = [f"looked for  {self.root}{path}"]
        for other in ARCHITECTURES:
            swapped = (self.root + path).replace(arch, other)
            if other != arch and os.path.lexists(swapped):
                return [*details, f"found       {swapped}", f"Did you mean --arch {other}?"]
        return details + [f"found       {self.root}{found}" for found in self.namesakes(path)[:3]]

    def namesakes(self, path: str) -> list[str]:
        """The staged paths that end in the same name, in any letter case. The most alike come first."""
        found = self._by_name.get(path.rpartition("/")[2].lower(), [])
        return sorted(found, key=lambda other: (-len(set(other.split("/")) & set(path.split("/"))), other))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self._paths():
            index.setdefault(path.rpartition("/")[2].lower(), []).append(path)
        return index

    def _unpack(self, name: str) -> None:
        """As CANN's packager does, refuse a member that would replace a staged file."""
        archive = self.root + name
        for path, member in unpack_device_archive(archive).items():
            staged = self.find(path, False, archive)
            if staged is None:
                mode = 0 if member.kind == DIR else member.mode
                self._unpacked[path] = Staged(path, member.kind, mode, member.size, member.target)
                if isinstance(member.source, bytes):
                    self.contents[path] = member.source
            elif not self._is_same(staged, member):
                hint = "Remove the staged one if an earlier build left it."
                raise PackError(f"{path} is in this archive, and another {path} is staged", hint, where=archive)
        self._archives.add(name)

    def _is_same(self, staged: Staged, member: Entry) -> bool:
        if member.kind == DIR:
            return staged.kind == DIR or os.path.isdir(self.root + staged.path)
        if (staged.kind, staged.size, staged.target) != (member.kind, member.size, member.target):
            return False
        unread = member._replace(source=self.source(staged.path), digest="")
        return member.kind == LINK or copy_and_hash(unread, None) == member.digest

    def _find_unpacked(self, path: str, follow: bool, where: str) -> Staged | None:
        staged = self._unpacked.get(path)
        if not (staged and follow and staged.kind == LINK):
            return staged
        links = {link.path: link.target for link in self._unpacked.values() if link.kind == LINK}
        real = paths.follow(path, links, where)
        if real not in self.contents:
            raise PackError(f"{path} in a device archive is no link to a file of that archive", where=where)
        self.contents[path] = self.contents[real]
        return self._unpacked[real]._replace(path=path)

    def _paths(self) -> Iterator[str]:
        yield from self._unpacked
        for directory, directories, files in os.walk(self.root):
            yield from (os.path.join(directory, name)[len(self.root) :] for name in directories + files)

    def _describe(self, path: str, status: os.stat_result, follow: bool, where: str) -> Staged:
        if stat.S_ISLNK(status.st_mode):
            if not follow:
                return Staged(path, LINK, 0o777, target=os.readlink(self.root + path))
            try:
                status = os.stat(self.root + path)
            except OSError as error:
                raise self._unreadable(path, error, where) from error
        if stat.S_ISDIR(status.st_mode):
            return Staged(path, DIR, 0)
        if stat.S_ISREG(status.st_mode):
            return Staged(path, FILE, status.st_mode & 0o7777, status.st_size)
        what = _SPECIAL.get(stat.S_IFMT(status.st_mode), "a device")
        raise PackError(f"{self.root}{path} is {what}", "A package holds files, directories and links.", where=where)

    def _unreadable(self, path: str, error: OSError, where: str) -> PackError:
        reasons = {errno.ELOOP: "leads into a loop of links", errno.ENOENT: "is a link to nothing"}
        reason = reasons.get(error.errno or 0, f"cannot be read: {error.strerror}")
        return PackError(f"{self.root}{path} {reason}", where=where)
