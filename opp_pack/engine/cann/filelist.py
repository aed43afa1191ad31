"""Reads the filelist.csv of a package that someone else installed: the only record of what it owns."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from ..model.paths import all_ancestors
from ..transaction.prefix import Prefix
from .layout import DATABASE, FILELIST, INSTALL_INFO, RECORD, VERSION_INFO, info_path

_OPERATION, _PATH, _LINKS, _CONFIGURABLE, _HASH = 1, 3, 8, 11, 12  # columns of filelist.csv


class FileList(NamedTuple):
    """What a package installed, with the links in the prefix followed."""

    paths: set[str]
    subtrees: set[str]
    configurable: dict[str, str]  # the digest as shipped, by path
    directories: dict[str, bool]  # those that were asked about, and whether they lie in a subtree

    @classmethod
    def read(cls, prefix: Prefix, name: str) -> FileList:
        found = cls(set(), set(), {}, {})
        real_directories: dict[str, str] = {}

        def real(path: str) -> str:
            directory, _, last = posixpath.normpath(path).rpartition("/")
            if directory not in real_directories:
                real_directories[directory] = prefix.real(directory + "/")
            return "" if path.startswith("/") else real_directories[directory].lstrip("/") + last

        for line in (prefix.text(info_path(name, FILELIST)) or "").splitlines()[1:]:
            row = line.strip().split(",")
            if len(row) <= _HASH:
                continue
            path = real(row[_PATH])
            found.paths.add(path)
            if row[_LINKS] != "NA":
                found.paths.update(real(link) for link in row[_LINKS].split(";") if link)
            if row[_OPERATION] == "copy_entity":
                found.subtrees.add(path)
            if row[_CONFIGURABLE] == "TRUE":
                found.configurable[path] = row[_HASH]
        found.paths.update(real(info_path(name, file)) for file in (FILELIST, RECORD, VERSION_INFO, INSTALL_INFO))
        found.paths.update(all_ancestors([*found.paths, real(DATABASE)]))
        return found

    def holds(self, path: str) -> bool:
        return path in self.paths or (bool(self.subtrees) and self._in_subtree(path.rpartition("/")[0]))

    def _in_subtree(self, directory: str) -> bool:
        if directory not in self.directories:
            above = directory.rpartition("/")[0]
            self.directories[directory] = bool(directory) and (directory in self.subtrees or self._in_subtree(above))
        return self.directories[directory]
