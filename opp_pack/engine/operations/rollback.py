"""Returns packages to the version before, from the backups that their upgrades kept."""

from __future__ import annotations

from collections.abc import Sequence

from ..archive.contents import for_each
from ..cann import registries, requirements, stock
from ..model.entries import Backup, Entry
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..state.records import KeptFiles
from ..transaction.apply import Transaction
from ..transaction.changes import Wanted
from ..transaction.prefix import Access, Prefix, open_prefix
from .change import Change
from .report import Step, report
from .result import ROLLBACK, ChangeResult
from .uninstall import find_in_dependency_order


def rollback(
    path: str, names: Sequence[str], feedback: Feedback, dry_run: bool = False, docker_root: str = ""
) -> ChangeResult:
    """All in one transaction, whole or refused. No hook runs: the files return as the hook had left them."""
    access = Access.PREVIEW if dry_run else Access.WRITE
    opened = open_prefix(path, access, feedback, docker_root=docker_root)
    with opened as prefix, Transaction(prefix, frees_space=True) as transaction:
        keys = find_in_dependency_order(prefix, names)
        change = Change(transaction)
        steps = [_prepare(change, key, dry_run) for key in keys]
        changes = change.plan()
        returning = [(step.new, "") for step in steps if step.new and step.key == step.new.name]
        for identity, _ in returning:
            requirements.enforce(prefix, identity, "", True, returning)
        if not dry_run:
            change.apply(changes)
            change.commit(changes)
    return report(prefix.path, steps, changes, dry_run)


def _prepare(change: Change, key: str, dry_run: bool) -> Step:
    prefix, package, kept = change.prefix, change.packages.pop(key), change.kept.pop(key, None)
    if not kept:
        raise PackError(
            f"nothing is kept to roll {package.identity.name} {package.identity.version} back to",
            "An upgrade keeps one earlier version, until a rollback or prune uses it up.",
        )
    if stock.install_status(prefix, package) == stock.REPLACED:
        raise PackError(f"CANN's installer has replaced {package.identity} since, so its backup no longer fits")
    if not dry_run:
        change.transaction.open_unreadable_directories(change.records[key].entries.values())
    earlier, (record, files) = kept.package, prefix.database.earlier(key)
    if earlier:
        change.packages[key] = earlier
        record = change.with_current_uninstaller(earlier, record)
    files = _intact(prefix, files)
    # What a newer opp-pack writes differently is not what a hook made of it.
    generated = {path for path, entry in record.entries.items() if entry.source}
    files = files._replace(entries={path: entry for path, entry in files.entries.items() if path not in generated})
    change.wanted[key] = Wanted(record if earlier else None, kept=files, undo_hook=True)
    new = earlier.registration if earlier else change.registration_beneath(package)
    options = (earlier or package).options
    change.updates.append(
        registries.Update(package.registration, new, options.ids, options.for_all, "", kept.vendor_order)
    )
    return Step(key, ROLLBACK, package.identity, earlier.identity if earlier else None)


def _intact(prefix: Prefix, files: KeptFiles) -> KeptFiles:
    """Without the backups that have been deleted, or written to by a program that still had the file open."""
    directory = prefix.writable_directory().tree

    def is_intact(entry: Entry) -> bool:
        try:
            return not isinstance(entry.source, Backup) or directory.digest(entry.source.name) == entry.digest
        except OSError:
            return False

    checked = for_each(is_intact, list(files.entries.values()), None, prefix.feedback, "Checking backups")
    return files._replace(entries={entry.path: entry for entry, intact in checked if intact})
