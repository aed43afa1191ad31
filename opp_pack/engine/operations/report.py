"""Describes a change set to users."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from ..model.entries import DIR, Entry, Identity, ids_of
from ..model.errors import truncate_lines
from ..model.paths import tree_order
from ..model.results import LazyTuple
from ..model.text import count, human_size
from ..state.table import NEW_CONFFILE_SUFFIX
from ..system.users import owner_name
from ..transaction.changes import ChangeSet
from .result import INSTALL, NOTHING, REPAIR, ROLLBACK, UNINSTALL, UPGRADE, ChangeResult, PackageChange, PathAction

_SENTENCES = {
    INSTALL: ("Installed", "Would install", "{new} in {prefix}"),
    UPGRADE: ("Replaced", "Would replace", "{old} with {version} in {prefix}"),
    REPAIR: ("Repaired", "Would repair", "{new} in {prefix}"),
    UNINSTALL: ("Uninstalled", "Would uninstall", "{old} from {prefix}"),
    ROLLBACK: ("Rolled back", "Would roll back", "{old} to {version} in {prefix}"),
}


class Step(NamedTuple):
    key: str
    action: str
    old: Identity | None
    new: Identity | None


def report(
    prefix: str, steps: Sequence[Step], changes: ChangeSet, dry_run: bool, notes: Sequence[str] = ()
) -> ChangeResult:
    packages = tuple(_package(prefix, step, changes, dry_run, is_alone=len(steps) == 1) for step in steps)
    changed = [package for package in packages if package.action != NOTHING]
    only = packages[0] if len(packages) == 1 else None
    together = f"{'Would change' if dry_run else 'Changed'} {count(len(changed), 'package')} in one transaction."
    return ChangeResult(
        changed[0].action if changed else NOTHING,
        bool(changed),
        dry_run,
        prefix,
        only.name if only else None,
        only.arch if only else None,
        only.version if only else None,
        only.previous_version if only else None,
        only.summary if only else together if changed else "Nothing to do.",
        (*_notes(changes, dry_run), *notes),
        tuple(changes.edited),
        tuple(changes.untracked),
        LazyTuple(lambda: _paths(steps, changes, dry_run)),
        packages,
    )


def _package(prefix: str, step: Step, changes: ChangeSet, dry_run: bool, is_alone: bool) -> PackageChange:
    key, action, old, new = step
    identity = new or old
    assert identity
    if action == NOTHING:
        summary = f"{new} is already installed in {prefix}; nothing to do."
    else:
        own = (
            None
            if is_alone
            else set().union(*(each[key].entries for each in (changes.before, changes.records) if key in each))
        )
        done, planned, what = _SENTENCES[action if new else UNINSTALL]
        version = new if not new or (old and old.arch != new.arch) else new.version
        what = what.format(old=old, new=new, version=version, prefix=prefix)
        summary = f"{planned if dry_run else done} {what}: {_counts(changes, own, bool(new))}."
    return PackageChange(
        action, identity.name, identity.arch, new.version if new else None, old.version if old else None, summary
    )


def _counts(changes: ChangeSet, own: Container[str] | None, is_installed: bool) -> str:
    written = [entry.size for entry, _ in changes.writes if entry.kind != DIR and (own is None or entry.path in own)]
    removed = sum(entry.kind != DIR and (own is None or entry.path in own) for entry in changes.removals)
    adjusted = sum(own is None or entry.path in own for entry in changes.adjusted)
    parts = [f"{count(len(written), 'file')} written ({human_size(sum(written))})"] if is_installed else []
    parts += [f"{count(removed, 'file')} removed"] if removed or not is_installed else []
    parts += [f"mode or owner of {count(adjusted, 'path')} changed"] if adjusted else []
    return ", ".join(parts)


def _notes(changes: ChangeSet, dry_run: bool) -> list[str]:
    def shipped(path: str) -> str:
        beside = path + NEW_CONFFILE_SUFFIX
        if beside in changes.edited:
            return shipped(beside)
        return f"; the shipped version is {beside}" if beside in changes.table else ""

    closed = "warning: the shared directory {} keeps its mode and owner, which shut some users out"
    unrestored = "warning: {} has no backup to be restored from. Install {} again."
    return [
        *truncate_lines([unrestored.format(path, ", ".join(keys)) for path, keys in changes.unrestored.items()]),
        *(f"Kept {path}, which was edited{shipped(path)}" for path in changes.edited),
        *truncate_lines([f"{path} had been changed, and is replaced" for path in changes.overwritten], 5),
        *(f"Another version of {path} is kept as {saved}" for saved, path in changes.moved.items()),
        *truncate_lines([f"Kept {path}, which is not part of the package" for path in changes.untracked], 100),
        *truncate_lines(list(map(closed.format, changes.closed)), 5),
        *truncate_lines([f"Took over {path}" for path in changes.displaced if not dry_run]),
    ]


def _paths(steps: Sequence[Step], changes: ChangeSet, with_kept: bool) -> list[PathAction]:
    rows: dict[str, PathAction] = {}

    def add(action: str, entry: Entry, key: str = "", is_stated: bool = True) -> None:
        owners = [
            each[name].owners for each in (changes.records, changes.before) for name in each if name == key or not key
        ]
        ids = next((each[entry.owner] for each in owners if entry.owner in each), None) or ids_of(entry)
        mode, owner = (f"{entry.mode:03o}", owner_name(ids)) if is_stated else (None, None)
        rows[entry.path] = PathAction(action, entry.path, entry.kind, mode, owner, entry.target or None)

    for key in (step.key for step in steps if with_kept and step.key in changes.records):
        for path, entry in changes.records[key].entries.items():
            top = changes.table[path][-1] if path in changes.table else None
            add("keep", top.entry if top else entry, key, path not in changes.edited and not (top and top.has_outsider))
    for entry in changes.removals:
        add(
            "remove",
            entry,
            next((step.key for step in steps if step.old and entry.path in changes.before[step.key].entries), ""),
        )
    for entry in changes.adjusted:
        add("adjust", entry)
    taken = changes.replaced.union(entry.path for entry in changes.removals)
    for entry, key in changes.writes:
        add("take-over" if entry.path in changes.displaced else "replace" if entry.path in taken else "add", entry, key)
    return [rows[path] for path in sorted(rows, key=tree_order)]
