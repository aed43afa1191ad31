"""Runs hooks inside a transaction, so that what they do to their package is recorded, or undone."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from ..cann import hooks
from ..model.entries import ABSENT, DIR, FILE, Entry, Identity, Rank, same_attributes, same_content
from ..model.errors import PackError
from ..model.paths import parent
from ..state.records import Record
from ..state.table import Table, layers_of
from ..system.tree import kind_of, stamp
from ..transaction.apply import Transaction
from ..transaction.changes import ChangeSet
from ..transaction.directories import BYTECODE
from ..transaction.journal import Attributes, set_all
from ..transaction.observe import lstat_all, observe
from ..transaction.prefix import Prefix


def prepare_for_install_hook(transaction: Transaction, changes: ChangeSet, key: str) -> None:
    """Call this before the changes are applied. A file that they write anew needs no protection."""
    entries = changes.records[key].entries
    unwritten = entries.keys() - {write.entry.path for write in changes.writes}
    transaction.prepare_for_hook(unwritten | _bytecode_directories(entries))


def run_install_hook(
    transaction: Transaction, changes: ChangeSet, key: str, identity: Identity, stage: str, quiet: bool
) -> None:
    prefix, record = transaction.prefix, changes.records[key]
    transaction.note_listings(_own_directories(record, changes.table))
    hooks.run(prefix, identity, identity.install_hook, stage, quiet)
    if hooks.is_canns_own(prefix, identity.install_hook):
        _restore_modes(prefix, changes, key)
    statuses = lstat_all(prefix.tree, record.entries)
    disk = observe(prefix.tree, statuses, [record], prefix.feedback)
    for path in record.entries.keys() - set(changes.edited):
        *lower, top = layers_of(path, changes.table, {key: record})
        found = disk.get(path, Entry(path, ABSENT, 0, "0:0"))
        record.stamps.pop(path, None)
        if found.kind == FILE and same_content(found, record.entries[path]):
            record.stamps[path] = stamp(statuses[path])
        # The mode of a directory is set afterwards.
        has_attributes = found.kind in (DIR, ABSENT) or top.has_outsider or same_attributes(found, top.expected)
        if key in top.holders and not (same_content(found, top.expected) and has_attributes):
            changes.table[path] = [*lower, top._replace(hooked=found, hooked_by=key)]
            if top.expected.kind == FILE and path in changes.before.get(key, Record.of()).entries:
                changes.given_up[key].entries.setdefault(path, top.expected._replace(source=None))


def _restore_modes(prefix: Prefix, changes: ChangeSet, key: str) -> None:
    """CANN's installer sets the manifest's modes after a hook. So a chmod in a hook takes no notice of --for-all."""
    record, files = changes.records[key], {}
    listed = (path for path, entry in record.entries.items() if entry.kind == FILE and entry.scope.rank < Rank.UNLISTED)
    for path, status in lstat_all(prefix.tree, listed).items():
        top = layers_of(path, changes.table, {key: record})[-1]
        if kind_of(status) == FILE and key in top.holders and not top.has_outsider and path not in changes.edited:
            files[path] = Attributes(top.entry.mode, status.st_uid, status.st_gid)
    set_all(files, prefix.tree, prefix.owner[0] if prefix.owner else None)


def run_uninstall_hook(transaction: Transaction, table: Table, record: Record, identity: Identity, quiet: bool) -> bool:
    """Whether it ran. Its failure does not stop the uninstall."""
    prefix = transaction.prefix
    hook = record.entries.get(prefix.real(identity.uninstall_hook))
    if not hook or not (prefix.tree.read(hook.path) or b"").startswith(b"#!"):
        return False
    if prefix.tree.digest(hook.path) != hook.digest:
        prefix.feedback.message(f"warning: {hook.path} is not as it was installed, so it is not run")
        return False
    transaction.prepare_for_hook(record.entries.keys() | _bytecode_directories(record.entries))
    transaction.note_listings(_own_directories(record, table))
    try:
        hooks.run(prefix, identity, hook.path, "uninstall", quiet)
    except PackError as error:
        for line in error.details:
            prefix.feedback.message(line)
        prefix.feedback.message(f"warning: {error.message}; uninstalling all the same")
    return True


def _bytecode_directories(paths: Iterable[str]) -> set[str]:
    """A hook that runs pip must be able to empty them, and a stock installer may have made them read-only."""
    return {posixpath.join(parent(path), BYTECODE) for path in paths if path.endswith(".py")}


def _own_directories(record: Record, table: Table) -> list[str]:
    directories = (path for path, entry in record.entries.items() if entry.kind == DIR)
    return [path for path in directories if path not in table or not table[path][-1].has_outsider]
