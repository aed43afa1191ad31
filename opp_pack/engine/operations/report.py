"""Describes a change set to users."""

from __future__ import annotations

from ..model.entries import DIR, Entry, Identity, Ids
from ..model.errors import truncate_lines
from ..model.paths import tree_order
from ..model.results import LazyTuple
from ..model.text import count, human_size
from ..system.users import owner_name
from ..transaction.changes import NEW_CONFFILE_SUFFIX, ChangeSet
from .result import INSTALL, NOTHING, REPAIR, ROLLBACK, UNINSTALL, UPGRADE, ChangeResult, PathAction

_SENTENCES = {
    INSTALL: ("Installed", "Would install", "{new} in {prefix}"),
    UPGRADE: ("Replaced", "Would replace", "{old} with {version} in {prefix}"),
    REPAIR: ("Repaired", "Would repair", "{new} in {prefix}"),
    UNINSTALL: ("Uninstalled", "Would uninstall", "{old} from {prefix}"),
    ROLLBACK: ("Rolled back", "Would roll back", "{old} to {version} in {prefix}"),
}


def report(
    action: str,
    prefix: str,
    old: Identity | None,
    new: Identity | None,
    changes: ChangeSet,
    old_owners: dict[str, Ids],
    dry_run: bool,
) -> ChangeResult:
    package = new or old
    return ChangeResult(
        action,
        action != NOTHING,
        dry_run,
        prefix,
        package.name if package else None,
        package.arch if package else None,
        new.version if new else None,
        old.version if old else None,
        _summary(action, prefix, old, new, changes, dry_run),
        _notes(changes, dry_run),
        tuple(changes.edited),
        tuple(changes.untracked),
        LazyTuple(lambda: [row for row in _paths(changes, old_owners) if dry_run or row.action != "keep"]),
    )


def _summary(
    action: str, prefix: str, old: Identity | None, new: Identity | None, changes: ChangeSet, dry_run: bool
) -> str:
    if action == NOTHING:
        return f"{new} is already installed in {prefix}; nothing to do."
    done, planned, what = _SENTENCES[action if new else UNINSTALL]
    written = [entry.size for entry in changes.writes if entry.kind != DIR]
    removed = sum(entry.kind != DIR for entry in changes.removals)
    parts = [f"{count(len(written), 'file')} written ({human_size(sum(written))})"] if new else []
    parts += [f"{count(removed, 'file')} removed"] if removed or not new else []
    parts += [f"{count(len(changes.adjusted), 'directory')} changed"] if changes.adjusted else []
    version = new if not new or (old and old.arch != new.arch) else new.version
    what = what.format(old=old, new=new, version=version, prefix=prefix)
    return f"{planned if dry_run else done} {what}: {', '.join(parts)}."


def _notes(changes: ChangeSet, dry_run: bool) -> tuple[str, ...]:
    shipped = {path: f"; the shipped version is {path}" for path in changes.record.offers}
    closed = "warning: the shared directory {} keeps its mode and owner, which shut some users out"
    return (
        *(f"Kept {path}, which was edited{shipped.get(path + NEW_CONFFILE_SUFFIX, '')}" for path in changes.edited),
        *truncate_lines([f"Kept {path}, which is not part of the package" for path in changes.untracked], 100),
        *truncate_lines(list(map(closed.format, changes.closed)), 5),
        *truncate_lines([f"Took over {path}" for path in changes.displaced if not dry_run]),
    )


def _paths(changes: ChangeSet, old_owners: dict[str, Ids]) -> list[PathAction]:
    record = changes.record

    def row(action: str, entry: Entry) -> PathAction:
        ids = (old_owners if action == "remove" else record.owners).get(entry.owner)
        if action == "keep" and (entry.path in record.guests or entry.path in changes.edited):
            return PathAction(action, entry.path, entry.kind, None, None, entry.target or None)
        owner = owner_name(ids) if ids else entry.owner
        return PathAction(action, entry.path, entry.kind, f"{entry.mode:03o}", owner, entry.target or None)

    taken = {entry.path for entry in changes.removals} | changes.replaced
    rows = {path: ("keep", entry) for path, entry in record.entries.items()}
    rows.update({entry.path: ("remove", entry) for entry in changes.removals})
    rows.update({entry.path: ("adjust", entry) for entry in changes.adjusted})
    for entry in changes.writes:
        action = "replace" if entry.path in taken else "add"
        rows[entry.path] = ("take-over" if entry.path in changes.displaced else action, entry)
    return [row(*rows[path]) for path in sorted(rows, key=tree_order)]
