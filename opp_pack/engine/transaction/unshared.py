"""Plans the paths that belong to one package alone and are as its record says.

That is nearly all paths, and for them the result is known without layers. The others are returned as doubtful.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Container, Sequence
from typing import Dict, Optional

from ..model.entries import DIR, FILE, ON_DISK, Entry, same_content
from ..state.records import Record
from ..system.tree import Tree, kind_of, stamp
from .changes import ChangeSet
from .decide import Write
from .directories import Directories

Doubtful = Dict[str, Optional[os.stat_result]]  # with what is on disk there


class Unshared:
    def __init__(
        self, tree: Tree, changes: ChangeSet, key: str, listers: Callable[[str], Sequence[str]] | None
    ) -> None:
        self._tree, self._changes, self._key, self._listers = tree, changes, key, listers
        self._old, self._new = (records.get(key, Record.of()) for records in (changes.before, changes.records))
        self._shared = self._shared_paths()

    def plan_present(self, opened: Container[str]) -> Doubtful:
        """The paths that the package is to have. The modes of the `opened` directories are not their own now."""
        old, new, shared, listers, lstat = self._old, self._new, self._shared, self._listers, self._tree.lstat
        repair, writes = self._changes.wanted[self._key].repair, self._changes.writes
        same_owners = all(old.owners.get(owner, ids) == ids for owner, ids in new.owners.items())
        doubtful: Doubtful = {}
        missing: set[str] = set()  # directories, in which nothing needs to be looked for
        for path, entry in new.entries.items():
            before = old.entries.get(path)
            same = same_owners and before is not None and entry[ON_DISK] == before[ON_DISK]
            if same and not repair:
                new.stamps.update({path: old.stamps[path]} if path in old.stamps else {})
                continue
            found = None if path.rpartition("/")[0] in missing else lstat(path)
            if entry.kind == DIR and not (found and kind_of(found) == DIR):
                missing.add(path)
            if path in shared or entry.configurable or (before and before.configurable):
                doubtful[path] = found
            elif not found:
                if before or (entry.kind == FILE and entry.source is None) or (listers and listers(path)):
                    doubtful[path] = None
                else:
                    writes.append(Write(entry, self._key))
            elif not same or path in opened or not self._has_attributes(found, entry):
                doubtful[path] = found
            elif old.stamps.get(path) == stamp(found):
                new.stamps[path] = old.stamps[path]
            elif not entry.kind == kind_of(found) == DIR:
                doubtful[path] = found
        return doubtful

    def plan_dropped(self, directories: Directories) -> Doubtful:
        """The paths that the package has and is not to have."""
        changes, old, new, listers = self._changes, self._old, self._new, self._listers
        is_staying, given_up = self._key in changes.records, changes.given_up[self._key].entries
        doubtful: Doubtful = {}
        for path, entry in old.entries.items():
            if path in new.entries:
                continue
            found = self._tree.lstat(path)
            if path in self._shared or entry.configurable or not found or (listers and listers(path)):
                doubtful[path] = found
            elif entry.kind == kind_of(found) == DIR:
                directories.remove_if_empty(entry)
            elif entry.kind == kind_of(found) == FILE and (not is_staying or old.stamps.get(path) == stamp(found)):
                changes.removals.append(entry)
                if is_staying:
                    given_up[path] = old.resolved(path)
            else:
                doubtful[path] = found
        return doubtful

    def _shared_paths(self) -> set[str]:
        """The paths of the package, before or after, of which anything else is known."""
        changes, shared = self._changes, set(self._changes.table)
        records = (*changes.before.items(), *changes.records.items())
        for other in {id(record): record for key, record in records if key != self._key}.values():
            shared.update(*(own.entries.keys() & other.entries.keys() for own in (self._old, self._new)))
        kept, entries = changes.wanted[self._key].kept, self._new.entries
        if kept:  # the files that its hook had changed
            shared.update(path for path, was in kept.entries.items() if not same_content(was, entries.get(path, was)))
        return shared

    def _has_attributes(self, found: os.stat_result, entry: Entry) -> bool:
        return found.st_mode & 0o7777 == entry.mode and (found.st_uid, found.st_gid) == self._new.owners[entry.owner]
