"""Compares what a package should be with what is in the prefix, and decides each path. Writes nothing."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from ..archive.contents import for_each, generated, with_digests
from ..model.entries import DIR, FILE, LINK, ON_DISK, Entry, Ids, same_content
from ..model.errors import PackError, truncate_lines
from ..model.paths import all_ancestors, tree_order
from ..state.records import Record
from ..system.tree import kind_of, stamp
from ..system.users import ids_on_disk
from .changes import NEW_CONFFILE_SUFFIX, ChangeSet, Goal
from .journal import Attributes
from .links import resolve_links
from .neighbours import Neighbours, Wish
from .prefix import Prefix


def compute_changes(
    prefix: Prefix, old: Record, goal: Goal, neighbours: Neighbours, opened: Mapping[str, Attributes]
) -> ChangeSet:
    """Raises a PackError that lists the conflicts. `opened` has the true modes of directories held open."""
    return _Comparison(prefix, old, goal, neighbours, opened).run()


class _Comparison:
    def __init__(
        self,
        prefix: Prefix,
        old: Record,
        goal: Goal,
        neighbours: Neighbours,
        opened: Mapping[str, Attributes],
    ) -> None:
        self.prefix, self.tree = prefix, prefix.tree
        self.old, self.goal, self.neighbours, self.opened = old, goal, neighbours, opened
        self.record = Record.of((), goal.owners)
        self.changes = ChangeSet(self.record, [], [], set(), [], [], {}, [], [], [])
        self.over_directories: list[Entry] = []  # files and links that need the place of a directory
        self.conflicts: dict[str, str] = {}
        self.blocked = False  # by a conflict that --overwrite does not settle

    def run(self) -> ChangeSet:
        entries, directories = resolve_links(self.prefix, self.goal.entries, self._ours_to_replace)
        if self.old.entries:
            entries = with_digests(entries, self.prefix.feedback)
        self.record.entries.update([(entry.path, entry) for entry in entries])
        self._decide(entries, directories)
        self._decide([self.record.entries[path] for path in sorted(self.record.offers)], directories)
        self.record.newcomers.update(self.old.newcomers & self.record.entries.keys())
        self._drop()
        if self.conflicts:
            raise self._refusal()
        self.changes.writes.sort(key=lambda entry: tree_order(entry.path))
        self.changes.removals.sort(key=lambda entry: tree_order(entry.path), reverse=True)
        return self.changes

    def _ours_to_replace(self, link: str) -> bool:
        before = self.old.entries.get(link)
        if not before or before.kind == DIR:
            return False
        return link not in self.old.foreign and not self.neighbours.hold(link)

    def _decide(self, entries: Sequence[Entry], directories: set[str]) -> None:
        old, record, lstat = self.old, self.record, self.tree.lstat
        trust_stamps = not self.goal.rewrite and all(
            old.owners.get(owner, ids) == ids for owner, ids in self.goal.owners.items()
        )
        absent: list[Entry] = []
        doubtful: list[tuple[Entry, os.stat_result]] = []
        for entry in entries:
            path = entry.path
            found = lstat(path) if path.rpartition("/")[0] in directories else None
            if found is None:
                absent.append(entry)
            elif (
                trust_stamps
                and old.stamps.get(path) == stamp(found)
                and entry[ON_DISK] == old.entries[path][ON_DISK]
                and path not in old.foreign
                and path not in old.guests
            ):
                record.stamps[path] = old.stamps[path]
            else:
                doubtful.append((entry, found))
        self._add(absent)
        wanted = with_digests([entry for entry, _ in doubtful], self.prefix.feedback)
        present = self._describe({entry.path: found for entry, found in doubtful})
        for entry, (_, found) in zip(wanted, doubtful):
            record.entries[entry.path] = entry
            disk = present[entry.path]
            if same_content(entry, disk):
                self._reuse(entry, disk, found)
            elif self._is_edited(entry, disk):
                self._keep_edit(entry, disk)
            else:
                self._replace(entry, disk)

    def _describe(self, found: Mapping[str, os.stat_result]) -> dict[str, Entry]:
        """What is on disk, hashing only the files whose stamp is not as recorded."""
        described, unknown = {}, []
        for path, status in found.items():
            disk = self.tree.describe(path, status, hashed=False)
            if path in self.opened:
                disk = disk._replace(mode=self.opened[path].mode)
            elif self.old.stamps.get(path) == stamp(status):
                disk = disk._replace(digest=self.old.entries[path].digest)
            elif disk.kind == FILE:
                unknown.append(disk)
            described[path] = disk
        for disk, digest in for_each(self._hash, unknown, None, self.prefix.feedback, "Comparing"):
            described[disk.path] = disk._replace(digest=digest)
        return described

    def _hash(self, disk: Entry) -> str:
        try:
            return self.tree.digest(disk.path)
        except PermissionError:
            return "unreadable"

    def _add(self, entries: list[Entry]) -> None:
        neighbours, shared = self.neighbours, {}
        claimed = [e for record in neighbours.records.values() for e in entries if e.path in record.entries]
        for entry in with_digests(claimed, self.prefix.feedback):
            if self._rivals(entry):
                self._take_over(entry.path, "differs")
            else:
                shared[entry.path] = self._as_shared(entry)
        self.changes.writes.extend([shared.get(entry.path, entry) for entry in entries] if shared else entries)
        if neighbours.stock_tables:
            self.record.newcomers.update(
                e.path for e in entries if e.path not in self.old.entries and neighbours.stock(e.path)
            )

    def _as_shared(self, entry: Entry) -> Entry:
        """An entry that is to be written, with the mode and owner of the package that decides those."""
        decided = self.neighbours.wishes(entry.path, guests=False) - {self._wish(entry)}
        if not decided:
            return entry
        self.record.guests.add(entry.path)
        return self._with_attributes(entry, *min(decided))

    def _with_attributes(self, entry: Entry, mode: int, ids: Ids) -> Entry:
        owner = "{}:{}".format(*ids)
        self.record.owners[owner] = ids
        return entry._replace(mode=mode, owner=owner)

    def _wish(self, entry: Entry) -> Wish:
        return entry.mode, self.goal.owners[entry.owner]

    def _reuse(self, entry: Entry, disk: Entry, found: os.stat_result) -> None:
        """The content is right. Mode and owner are mended only if they are this package's to decide."""
        path, record, ids = entry.path, self.record, (found.st_uid, found.st_gid)
        if path in self.old.foreign if path in self.old.entries else not self.neighbours.created(path):
            record.foreign.add(path)
        in_charge = path not in record.foreign and self._in_charge(entry)
        right = (entry.mode if entry.kind == LINK else disk.mode, ids) == self._wish(entry)
        if not in_charge and (entry.kind == DIR or not right):
            record.guests.add(path)
        if entry.kind == DIR:
            if in_charge and not right:
                self.changes.adjusted.append(entry)
            elif not right and _shuts_out(disk.mode, ids, *self._wish(entry)):
                self.changes.closed.append(path)
        elif in_charge and not right:
            self._write_over(entry, disk)
        elif entry.kind == FILE and self.goal.rewrite and os.geteuid() in (0, found.st_uid):
            self._write_over(self._with_attributes(entry, disk.mode, ids), disk)
        elif entry.kind == FILE:
            record.stamps[path] = stamp(found)

    def _in_charge(self, entry: Entry) -> bool:
        """A package keeps deciding what it decided. It decides anew only what no other owner objects to."""
        path, before = entry.path, self.old.entries.get(entry.path)
        if not before:
            return False
        if path not in self.old.guests and self._wish(entry) == (before.mode, self.old.owners[before.owner]):
            return True
        return self.neighbours.wishes(path) <= {self._wish(entry)} and not self.neighbours.stock(path)

    def _is_edited(self, entry: Entry, disk: Entry) -> bool:
        before = self.old.entries.get(entry.path)
        if entry.kind != FILE or disk.kind == DIR or not (entry.configurable or (before and before.configurable)):
            return False
        if entry.source is None:  # a rollback that has nothing else to put there
            return True
        return not same_content(before, disk) if before else not self._rivals(entry)

    def _keep_edit(self, entry: Entry, disk: Entry) -> None:
        """Leave the file, and offer the shipped one beside it if the administrator has not seen that."""
        path, offer = entry.path, entry.path + NEW_CONFFILE_SUFFIX
        self.changes.edited.append(path)
        content = self.tree.read(path) if self.goal.rewrite else None
        if content is not None:  # the hook gets a copy
            copy = generated(path, content, disk.mode)
            self._write_over(self._with_attributes(copy, disk.mode, ids_on_disk(disk)), disk)
        self.record.entries[path] = entry._replace(configurable=True)
        seen = self.old.shipped.get(path) or self.old.entries.get(path)
        seen = seen or next(iter(self.neighbours.ours(path).values()), None)
        if seen and seen.digest == entry.digest:
            wanted = offer in self.old.offers and self.tree.lstat(offer) is not None
        else:
            wanted = entry.source is not None
        if wanted and offer not in self.record.entries:
            self.record.entries[offer] = entry._replace(path=offer, configurable=False)
            self.record.offers.add(offer)

    def _replace(self, entry: Entry, disk: Entry) -> None:
        """The content differs. That is a conflict unless the path is this package's alone."""
        path, before = entry.path, self.old.entries.get(entry.path)
        if entry.kind == DIR and disk.kind == LINK and not self._ours_to_replace(path):
            self._take_over(path, f"is a link to {disk.target}, not to a directory inside the prefix")
        elif self._rivals(entry):
            self._take_over(path, "differs")
        elif before and before.configurable and not same_content(before, disk) and disk.kind != DIR:
            self._take_over(path, f"was edited, and a {entry.kind} is to take its place")
        elif self.neighbours.ours(path):  # shared, and drifted
            entry = self._as_shared(entry)
        elif not before or path in self.old.foreign:
            # A file that was there first, and was just like the package's, follows it but is not lost.
            followed = before is not None and same_content(before, disk)
            self._take_over(path, "differs", allowed=followed or path in self.goal.claims)
        self._write_over(entry, disk)

    def _rivals(self, entry: Entry) -> bool:
        """Whether another package wants something else at this path."""
        others = self.neighbours.ours(entry.path).values()
        if any(not same_content(entry, other) for other in others):
            return True
        return bool(self.tree.lstat(entry.path) and self.neighbours.stock(entry.path))

    def _take_over(self, path: str, why: str, allowed: bool = False) -> None:
        if self.goal.overwrite or allowed or path in self.goal.retake:
            self.changes.displaced[path] = list(self.neighbours.ours(path))
        elif self.neighbours.holders(path):
            self.conflicts[path] = f"belongs to {', '.join(self.neighbours.holders(path))}"
        else:
            self.conflicts[path] = why if path in self.old.entries else f"{why}, and belongs to no package"

    def _write_over(self, entry: Entry, disk: Entry) -> None:
        self.changes.writes.append(entry)
        if disk.kind == DIR:
            self.over_directories.append(disk)
        elif entry.kind == DIR:
            self.changes.removals.append(disk)
        else:
            self.changes.replaced.add(entry.path)

    def _drop(self) -> None:
        """Remove what the package no longer has, and deal with the paths outside it."""
        changes, outside = self.changes, self.goal.outside
        dropped = [entry for path, entry in self.old.entries.items() if path not in self.record.entries]
        emptied = [entry for entry in dropped if self._give_up(entry)]
        for path, entry in outside.items():
            found = self.tree.lstat(path)
            disk = found and self.tree.describe(path, found, hashed=False)
            if path in changes.edited:
                continue
            if entry and disk:
                self._write_over(entry, disk)
            elif entry:
                changes.writes.append(entry)
            elif disk:
                changes.removals.append(disk)
        needed = all_ancestors([path for path, entry in outside.items() if entry])
        gone = {entry.path for entry in changes.removals}
        for directory in sorted(emptied, key=lambda entry: tree_order(entry.path), reverse=True):
            left = self._left_in(directory.path, gone)
            changes.untracked.extend(filter(self._is_untracked, left))
            if not left and directory.path not in needed:
                changes.removals.append(directory)
                gone.add(directory.path)
        for directory in self.over_directories:
            changes.removals.append(directory)
            left = self._left_in(directory.path, gone)
            if left:
                self.conflicts[directory.path] = f"is a directory that must give way, but it holds {left[0]}"
                self.blocked = True

    def _give_up(self, entry: Entry) -> bool:
        """Decide a dropped path. True for a directory, which goes only if it ends up empty."""
        path, changes = entry.path, self.changes
        found = self.tree.lstat(path)
        if not found:
            return False
        if path in self.old.foreign or self.neighbours.hold(path):
            if kind_of(found) == FILE:
                changes.spared.append(path)
        elif entry.configurable and not same_content(entry, self._describe({path: found})[path]):
            changes.edited.append(path)
        elif path in self.goal.outside:
            pass
        elif kind_of(found) != entry.kind:
            changes.untracked.append(path)
        elif entry.kind == DIR:
            return True
        else:
            changes.removals.append(entry)
        return False

    def _left_in(self, directory: str, gone: set[str]) -> list[str]:
        return sorted({f"{directory}/{name}" for name in self.tree.names(directory)} - gone)

    def _is_untracked(self, path: str) -> bool:
        return path not in self.old.entries and path not in self.goal.outside and not self.neighbours.hold(path)

    def _refusal(self) -> PackError:
        lines = [f"{path} {why}" for path, why in sorted(self.conflicts.items())]
        advice = "Move it away first." if self.blocked else self.goal.advice
        number = "a path is" if len(lines) == 1 else f"{len(lines):,} paths are"
        return PackError(f"{number} in the way in {self.prefix.path}", *truncate_lines(lines), advice)


def _shuts_out(mode: int, ids: Ids, wanted_mode: int, wanted_ids: Ids) -> bool:
    """Whether a directory that is closed to others is meant to be open to them, or to an owner among them."""
    stranger = wanted_ids[0] not in (0, ids[0]) and wanted_ids[1] != ids[1]
    return not mode & 0o001 and bool(wanted_mode & 0o001 or stranger)
