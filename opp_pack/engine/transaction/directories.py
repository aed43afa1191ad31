"""Completes a plan with what it means for directories: which must be made, and which end up empty."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping

from ..model.entries import DIR, IMPLIED_MODE, Entry, with_attributes
from ..model.paths import all_ancestors, parent, tree_order
from ..system.tree import Tree, kind_of
from .changes import ChangeSet
from .decide import Write

BYTECODE = "__pycache__"


class Directories:
    def __init__(self, tree: Tree, changes: ChangeSet, is_external: Callable[[str], bool]) -> None:
        self.blocked = False  # by a conflict that --overwrite does not settle
        self._tree, self._changes, self._is_external = tree, changes, is_external
        self._emptied: list[Entry] = []
        self._giving_way: list[Entry] = []  # to a file or link

    def write(self, write: Write, disk: Entry | None) -> None:
        self._changes.writes.append(write)
        if disk and disk.kind == DIR:
            self._giving_way.append(disk)
        elif disk and write.entry.kind == DIR:
            self._changes.removals.append(disk)
        elif disk:
            self._changes.replaced.add(disk.path)

    def remove(self, disk: Entry) -> None:
        (self._emptied if disk.kind == DIR else self._changes.removals).append(disk)

    def remove_if_empty(self, directory: Entry) -> None:
        self._emptied.append(directory)

    def save_beside(self, entry: Entry, path: str) -> None:
        self._changes.moved[path] = entry.path
        self._changes.writes.append(Write(entry._replace(path=path)))

    def finish(self, shared_files: Mapping[str, Entry | None], conflicts: dict[str, str]) -> None:
        changes = self._changes
        for path, entry in shared_files.items():
            status = self._tree.lstat(path)
            disk = self._tree.describe(path, status, hashed=False) if status else None
            if entry:
                self.write(Write(entry), disk)
                changes.watched[path] = [entry.digest]
            elif disk:
                changes.removals.append(disk)
        self._remove_bytecode()
        needed = all_ancestors([write.entry.path for write in changes.writes])
        gone = {entry.path for entry in changes.removals}
        for directory in sorted(self._emptied, key=lambda entry: tree_order(entry.path), reverse=True):
            left = self._left_in(directory.path, gone)
            changes.untracked += [path for path in left if path not in shared_files and self._is_untracked(path)]
            if not left and directory.path not in needed:
                changes.removals.append(directory)
                gone.add(directory.path)
        for directory in self._giving_way:
            changes.removals.append(directory)
            for path in self._left_in(directory.path, gone)[:1]:
                conflicts[directory.path] = f"is a directory that must give way, but it holds {path}"
                self.blocked = True
        if not conflicts:
            self._make_parents(needed, conflicts)
        changes.writes.sort(key=lambda write: tree_order(write.entry.path))
        changes.removals.sort(key=lambda entry: tree_order(entry.path), reverse=True)

    def _remove_bytecode(self) -> None:
        """Python would go on importing a module from what it has compiled of it, or of its earlier version."""
        changes = self._changes
        modules: dict[str, set[str]] = {}
        for path in (*changes.replaced, *(entry.path for entry in changes.removals)):
            if path.endswith(".py"):
                directory, _, name = path.rpartition("/")
                modules.setdefault(f"{directory}/{BYTECODE}".lstrip("/"), set()).add(name[:-3])
        for cache in sorted(modules, key=tree_order):
            status = self._tree.lstat(cache)
            if not status or kind_of(status) != DIR or os.geteuid() not in (0, status.st_uid):
                continue
            names = [name for name in self._tree.names(cache) if name.endswith(".pyc")]
            for path in (f"{cache}/{name}" for name in names if name.partition(".")[0] in modules[cache]):
                found = self._tree.lstat(path)
                if found and kind_of(found) != DIR and self._is_untracked(path):
                    changes.removals.append(self._tree.describe(path, found, hashed=False))
            if self._is_untracked(cache):
                self._emptied.append(self._tree.describe(cache, status))

    def _make_parents(self, needed: set[str], conflicts: dict[str, str]) -> None:
        """A file that returns from a backup needs its directories, even if a user has deleted them."""
        written = {write.entry.path: write.entry.kind for write in self._changes.writes}
        for path in sorted(needed, key=tree_order):
            status = None if path in written else self._tree.lstat(path)
            if written.get(path, kind_of(status) if status else DIR) != DIR:
                conflicts[path] = "is not a directory, and a file must be written below it"
                self.blocked = True
            elif not status and path not in written:
                above = self._tree.lstat(parent(path))
                ids = (above.st_uid, above.st_gid) if above and not os.geteuid() else (os.geteuid(), os.getegid())
                self._changes.writes.append(Write(with_attributes(Entry(path, DIR, 0), IMPLIED_MODE, ids)))

    def _left_in(self, directory: str, gone: set[str]) -> list[str]:
        return sorted({f"{directory}/{name}" for name in self._tree.names(directory)} - gone)

    def _is_untracked(self, path: str) -> bool:
        changes = self._changes
        records = (*changes.before.values(), *changes.records.values())
        is_ours = path in changes.table or path in changes.edited or any(path in record.entries for record in records)
        return not is_ours and not self._is_external(path)
