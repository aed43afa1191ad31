"""Returns a package to the version before, from the files that its upgrade set aside."""

from __future__ import annotations

from ..cann import requirements, stock
from ..cann.layout import INSTALL_INFO, info_path
from ..model.entries import FILE, Backup, Entry
from ..model.errors import PackError, truncate_lines
from ..model.feedback import Feedback
from ..model.paths import tree_order
from ..state.records import Record
from ..transaction.apply import Transaction
from ..transaction.backups import earlier_files, give_back
from ..transaction.changes import NEW_CONFFILE_SUFFIX, ChangeSet
from ..transaction.prefix import Access, open_prefix
from .report import report
from .restore import carry_out, plan_return
from .result import ROLLBACK, ChangeResult


def rollback(path: str, name: str, feedback: Feedback, dry_run: bool = False) -> ChangeResult:
    access = Access.PREVIEW if dry_run else Access.WRITE
    with open_prefix(path, access, feedback) as prefix, Transaction(prefix) as transaction:
        key = stock.find_ours(prefix, name)
        package, generation = prefix.state.packages[key], prefix.state.generations.get(key)
        if not generation:
            raise PackError(
                f"nothing is kept to roll {package.identity.name} {package.identity.version} back to",
                "An upgrade keeps one earlier version, until a rollback or prune uses it up.",
            )
        before, old = generation.before, prefix.record(package)
        earlier = prefix.record(before) if before else Record.of()
        if not dry_run:
            transaction.open_unreadable_directories(old.entries.values())
        takeovers = transaction.takeovers.pop(key, ())
        older = [takeover for takeover in takeovers if takeover.number != generation.kept]
        if older:
            transaction.takeovers[key] = older
        returned = give_back(transaction, key, set(takeovers) - set(older), old.entries)
        entries = _with_sources(earlier, earlier_files(transaction, generation, earlier))
        changes = plan_return(transaction, key, entries, earlier.owners, before and before.registration, returned)
        _require_sources(changes)
        if before and key in prefix.state.natives:
            requirements.enforce(prefix, before.identity, "", force=True)
        if not dry_run:
            carry_out(transaction, key, changes)
            if before and not before.stock:
                record = changes.record
                record.shipped.update(earlier.shipped)
                record.foreign.update(earlier.foreign)
                record.guests.update(earlier.guests & {entry.path for entry in changes.writes})
                transaction.packages[key] = transaction.save(
                    before, record, info_path(before.identity.share_name, INSTALL_INFO)
                )
            transaction.commit()
    return report(ROLLBACK, prefix.path, package.identity, before and before.identity, changes, old.owners, dry_run)


def _with_sources(earlier: Record, kept: dict[str, Backup]) -> list[Entry]:
    # What was offered beside an edited file is that file as it was shipped.
    kept = {**{path[: -len(NEW_CONFFILE_SUFFIX)]: kept[path] for path in earlier.offers & kept.keys()}, **kept}
    paths = sorted(earlier.entries.keys() - earlier.offers, key=tree_order)
    entries = map(earlier.entries.__getitem__, paths)
    return [entry._replace(source=kept[entry.path]) if entry.path in kept else entry for entry in entries]


def _require_sources(changes: ChangeSet) -> None:
    lost = [entry.path for entry in changes.writes if entry.kind == FILE and entry.source is None]
    if lost:
        raise PackError(
            "the earlier version cannot be restored, because these files are missing or have been changed:",
            *truncate_lines(lost),
            "Install the earlier package with --force. If the current one has the same files, installing",
            "that again repairs them, and the rollback can then go ahead.",
        )
