"""Plans a change to any number of packages. Writes nothing.

For each path: observe the disk, apply the claims to its layers, and decide.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence

from ..archive.contents import with_digests
from ..model.entries import DIR, FILE, Entry, Rank, ids_of, same_content
from ..model.errors import PackError, truncate_lines
from ..model.paths import tree_order
from ..state.records import Record
from ..state.table import (
    NEW_CONFFILE,
    NEW_CONFFILE_SUFFIX,
    PREEXISTING,
    Layer,
    Layers,
    Table,
    is_worth_storing,
    layers_of,
)
from ..system.tree import stamp
from .changes import ChangeSet
from .claims import Claim, Conflict, claims, reconcile
from .decide import Decision, Write, decide
from .directories import Directories
from .journal import Attributes
from .observe import observe
from .prefix import Prefix
from .undo import free_name
from .unshared import Unshared

_NOTHING = Record.of()


class Outside:
    """The packages in a prefix that are not ours, as holders of paths."""

    def __init__(self, listers: Callable[[str], Sequence[str]] | None, describe: Callable[[str], str]) -> None:
        self.listers = listers  # None if there are no such packages
        self.describe = describe


def plan_changes(
    prefix: Prefix,
    changes: ChangeSet,
    outside: Outside,
    shared_files: Mapping[str, Entry | None],
    opened: Mapping[str, Attributes],
) -> None:
    """Complete `changes`, or raise a PackError that lists the conflicts.

    `shared_files` belong to no package, and are simply to hold this entry or to go. `opened` has the true modes of
    the directories that the transaction holds open.
    """
    planner = _Planner(prefix, changes, outside, opened)
    planner.plan_packages()
    planner.directories.finish(shared_files, planner.conflicts)
    if planner.conflicts:
        lines = [f"{path} {why}" for path, why in sorted(planner.conflicts.items())]
        number = "a path is" if len(lines) == 1 else f"{len(lines):,} paths are"
        raise PackError(f"{number} in the way in {prefix.path}", *truncate_lines(lines), *planner.advice())
    if planner.lost:
        raise PackError(
            "the earlier version cannot be restored, because these files are missing or have been changed:",
            *truncate_lines(planner.lost),
            "Install the earlier package with --force.",
            "Or, if the installed version has the same files, install that again to repair them, and then roll back.",
        )


class _Planner:
    def __init__(self, prefix: Prefix, changes: ChangeSet, outside: Outside, opened: Mapping[str, Attributes]) -> None:
        self.prefix, self.changes, self.outside, self.opened = prefix, changes, outside, opened
        self.old_table: Table = dict(changes.table)
        self.directories = Directories(prefix.tree, changes, lambda path: bool(self._listers(path)))
        self.conflicts: dict[str, str] = {}
        self.lost: list[str] = []
        self.sharers: set[str] = set()  # packages that stay as they are, and share a file that is to change

    def plan_packages(self) -> None:
        changes = self.changes
        for key, wanted in changes.wanted.items():
            if wanted.record:
                changes.records[key] = wanted.record._replace(entries=dict(wanted.record.entries), stamps={})
        statuses: dict[str, os.stat_result | None] = {}
        for key in changes.wanted:
            unshared = Unshared(self.prefix.tree, changes, key, self.outside.listers)
            statuses.update(unshared.plan_present(self.opened))
            statuses.update(unshared.plan_dropped(self.directories))
        paths = sorted(statuses, key=tree_order)
        for key, record in changes.records.items():
            if key in changes.wanted:
                doubtful = [record.entries[path] for path in paths if path in record.entries]
                record.entries.update((entry.path, entry) for entry in with_digests(doubtful, self.prefix.feedback))
        disk = self._observe({path: statuses[path] for path in paths})
        for path in paths:
            self._plan_path(path, disk.get(path), statuses[path], *self._claims_on(path))

    def advice(self) -> list[str]:
        """What a user can do about the conflicts."""
        if self.directories.blocked:
            return ["Move it away first."]
        sharers = ", ".join(sorted(self.sharers))
        if any(wanted.kept for wanted in self.changes.wanted.values()):
            return [
                f"Roll back {sharers} in the same command." if sharers else "Uninstall its package, or move it away."
            ]
        together = [f"Packages that share a file change it together: upgrade {sharers} in the same command."]
        return [*(together if sharers else []), "--overwrite takes it over, and rollback returns it."]

    def _observe(self, statuses: Mapping[str, os.stat_result | None]) -> dict[str, Entry]:
        present = {path: status for path, status in statuses.items() if status}
        disk = observe(self.prefix.tree, present, self.changes.before.values(), self.prefix.feedback)
        for path in self.opened.keys() & disk.keys():
            if disk[path].kind == DIR:
                disk[path] = disk[path]._replace(mode=self.opened[path].mode)
        return disk

    def _listers(self, path: str) -> Sequence[str]:
        return self.outside.listers(path) if self.outside.listers else ()

    def _claims_on(self, path: str) -> tuple[list[Claim], list[Write]]:
        """The claims of the packages that have the path before or after, and the content that they bring."""
        changes, wanted_claims, supply = self.changes, [], []
        for key, wanted in changes.wanted.items():
            record = changes.records.get(key, _NOTHING)
            if path in record.entries:
                entry, kept = record.resolved(path), wanted.kept
                backup = kept.entries.get(path) if kept else None
                supply += [Write(each, key) for each in (entry, backup) if each]
                claim = Claim(
                    key,
                    entry._replace(source=None),
                    wanted.overwrite or bool(kept and path in kept.covering),
                    path in wanted.cover_untracked,
                    kept.covered.get(path, ()) if kept else (),
                    wanted.adopt,
                    backup._replace(source=None) if backup and not same_content(backup, entry) else None,
                )
                wanted_claims.append(claim)
            elif path in changes.before.get(key, _NOTHING).entries:
                wanted_claims.append(Claim(key, None))
        return wanted_claims, supply

    def _plan_path(
        self, path: str, disk: Entry | None, status: os.stat_result | None, wanted: list[Claim], supply: list[Write]
    ) -> None:
        changes, listers = self.changes, self._listers(path)
        stored = [self.prefix.without_lost_backup(layer) for layer in layers_of(path, self.old_table, changes.before)]
        before = reconcile(stored, disk, listers)
        layers = list(map(self._without_hook_edit, before))
        moving = [claim for claim in wanted if not self._stays(claim, path, before)]
        shipped = {key: record.resolved(path) for key, record in changes.records.items() if path in record.entries}
        try:
            after = claims(layers, moving, shipped)
        except Conflict as conflict:
            self.conflicts[path] = self._reason(conflict, before)
            if any(conflict.claim.holder in layer.holders for layer in before[-1:]):
                self.sharers.update(set(conflict.layer.packages) - changes.wanted.keys())
            return
        if after and after[-1].packages and listers and (not disk or any(layer.created for layer in before)):
            is_listers = any(name in layer.holders for layer in after for name in listers)
            after[-1] = after[-1]._replace(created=not is_listers)
        arriving = {claim.holder for claim in wanted if claim.entry}
        repair = bool(after) and not arriving.isdisjoint(after[-1].holders)
        decision = decide(after, disk, supply, repair, self.prefix.may_adjust)
        if decision.lost and repair:
            self.lost.append(path)
        elif decision.lost:
            changes.unrestored[path] = decision.layers[-1].packages
        self._record(path, disk, before, decision, supply)
        self._note_given_up(path, disk, before, layers, moving)
        self._note_for_users(path, disk, before, decision, moving, shipped)
        for key in arriving & changes.records.keys():
            if status and disk and disk.kind == FILE and same_content(disk, shipped[key]):
                changes.records[key].stamps[path] = stamp(status)
        self._plan_new_conffile(path, before, decision)

    def _without_hook_edit(self, layer: Layer) -> Layer:
        wanted = self.changes.wanted.get(layer.hooked_by)
        if not wanted or not wanted.undo_hook:
            return layer
        as_hooked = layer.found and same_content(layer.found, layer.expected) and layer.entry.configurable
        return layer._replace(hooked=None, hooked_by="", found=None if as_hooked else layer.found)

    def _stays(self, claim: Claim, path: str, layers: Layers) -> bool:
        """Whether a package keeps its layer. If it is installed again from under another's file, it claims anew."""
        depth = next((number for number, layer in enumerate(layers) if claim.holder in layer.holders), None)
        if depth is None or not claim.entry or claim.hooked or not same_content(claim.entry, layers[depth].entry):
            return False
        wanted = self.changes.wanted.get(claim.holder)
        if not wanted:
            return True
        if claim.entry.configurable != self.changes.before[claim.holder].entries[path].configurable:
            return False
        above = {holder for layer in layers[depth + 1 :] for holder in layer.holders} - self.changes.wanted.keys()
        if wanted.kept:
            return not claim.beneath or bool(above)
        return not above or claim.entry.scope.rank == Rank.PLACEHOLDER

    def _record(
        self, path: str, disk: Entry | None, before: Layers, decision: Decision, supply: Sequence[Write]
    ) -> None:
        """Turn a decision into changes."""
        changes, layers = self.changes, list(decision.layers)
        for number, layer in enumerate(layers[:-1]):
            if disk and layer.found is disk:
                changes.needed.add(path)
            elif not layer.found:
                arriving = (entry for entry, key in supply if entry.source is not None and key in layer.holders)
                found = next((entry for entry in arriving if same_content(entry, layer.expected)), None)
                layers[number] = layer._replace(found=found)  # it arrives covered
        for entry in decision.saved:
            self.directories.save_beside(entry, free_name(self.prefix.tree, path, changes.moved))
        if decision.write:
            self.directories.write(decision.write, disk)
        elif decision.adjust:
            changes.adjusted.append(decision.adjust)
        elif decision.remove and disk:
            self.directories.remove(disk)
        if any(layer.entry.configurable or layer.is_users for layer in (*before, *layers[-1:])):
            known = [each for layer in (*before, *layers) for each in (layer.expected, layer.found) if each]
            changes.watched[path] = sorted({entry.digest or entry.target for entry in known})
        if is_worth_storing(path, layers, changes.records):
            changes.table[path] = layers
        else:
            changes.table.pop(path, None)

    def _note_given_up(
        self, path: str, disk: Entry | None, before: Layers, unhooked: Layers, moving: Sequence[Claim]
    ) -> None:
        """Note what a rollback of each changing package would need."""
        leaving = {claim.holder for claim in moving}
        for depth, layer in enumerate(before):
            for key in self.changes.wanted.keys() & set(layer.holders):
                given_up, expected = self.changes.given_up[key], layer.expected
                if key not in leaving and layer.hooked is unhooked[depth].hooked:
                    continue
                given_up.covering.update([path] if depth else [])
                above = [holder for each in before[depth + 1 :] for holder in each.holders]
                given_up.covered.update({path: above} if above else {})
                if expected.kind == FILE and layer.found and same_content(layer.found, expected):
                    given_up.entries[path] = expected._replace(source=layer.backup)
                elif expected.kind == FILE and layer.is_edited:  # a rollback checks whether that has the content
                    given_up.entries[path] = expected._replace(path=path + NEW_CONFFILE_SUFFIX, source=None)
                elif layer.hooked and expected.kind != FILE:
                    given_up.entries[path] = expected

    def _note_for_users(
        self,
        path: str,
        disk: Entry | None,
        before: Layers,
        decision: Decision,
        moving: Sequence[Claim],
        shipped: Mapping[str, Entry],
    ) -> None:
        changes, layers = self.changes, decision.layers
        was = before[-1] if before else None
        is_changed = was and was.packages and disk and disk.kind == FILE and not same_content(disk, was.expected)
        if is_changed and decision.write and not any(layer.found is disk for layer in layers[:-1]):
            changes.overwritten += [] if path in changes.moved.values() else [path]
        if not layers:
            return
        top = layers[-1]
        if top.is_edited:
            changes.edited.append(path)
        elif top.is_users and was and not was.has_outsider and top.found is disk:
            changes.untracked.append(path)
        arrived = [claim.holder for claim in moving if claim.entry and claim.holder in top.holders]
        covers_anew = any(layer.found is disk and layer.entry.scope.rank != Rank.PLACEHOLDER for layer in layers[:-1])
        if arrived and disk and covers_anew:
            changes.displaced[path] = arrived
        keys = [key for key in top.holders if key in changes.wanted and key in shipped]
        if top.entry.kind == DIR and any(_shuts_out(top.entry, shipped[k], changes.wanted[k].for_all) for k in keys):
            changes.closed.append(path)

    def _plan_new_conffile(self, path: str, before: Layers, decision: Decision) -> None:
        """Beside an edited file goes the shipped one, as NAME.new, unless the user has seen that version."""
        changes, beside = self.changes, path + NEW_CONFFILE_SUFFIX
        top = decision.layers[-1] if decision.layers else None
        edited = top is not None and top.is_edited and bool(top.packages)
        present = any(NEW_CONFFILE in layer.holders for layer in self.old_table.get(beside, ()))
        if top and edited and any(layer.packages and same_content(layer.entry, top.entry) for layer in before[-1:]):
            return
        shipped = decision.shipped if edited else None
        records = (*changes.records.values(), *changes.before.values())
        if (shipped or present) and not any(beside in record.entries for record in records):
            supply = [shipped._replace(entry=shipped.entry._replace(path=beside, configurable=True))] if shipped else []
            status = self.prefix.tree.lstat(beside)
            claim = Claim(NEW_CONFFILE, supply[0].entry._replace(source=None) if supply else None)
            self._plan_path(beside, self._observe({beside: status}).get(beside), status, [claim], supply)

    def _reason(self, conflict: Conflict, before: Layers) -> str:
        layer, entry = conflict.layer, conflict.claim.entry
        assert entry
        if layer.packages and self.changes.wanted.keys() >= set(layer.holders):
            return f"differs between {', '.join(layer.holders)} and {conflict.claim.holder}"
        if not layer.is_users:
            return f"belongs to {', '.join(map(self.outside.describe, _named(layer.holders)))}"
        if layer.is_edited:
            return f"was edited, and a {entry.kind} is to take its place"
        if entry.kind == DIR and layer.entry.target:
            return f"is a link to {layer.entry.target}, not to a directory inside the prefix"
        is_own = any(conflict.claim.holder in each.holders for each in before)
        return "differs, and was not put there by this package" if is_own else "differs, and belongs to no package"


def _named(holders: Collection[str]) -> list[str]:
    return [holder for holder in holders if holder != PREEXISTING]


def _shuts_out(present: Entry, wish: Entry, for_all: bool) -> bool:
    """Whether a directory that is closed to others is meant to be open to them, or to an owner among them."""
    (uid, gid), (wanted_uid, wanted_gid) = ids_of(present), ids_of(wish)
    is_other = wanted_uid not in (0, uid) and wanted_gid != gid
    return not present.mode & 0o001 and bool((for_all and wish.mode & 0o001) or is_other)
