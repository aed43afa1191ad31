"""What an uninstall and a rollback have in common: a package goes back to an earlier state, or to none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..cann import registries, stock
from ..model.entries import Entry, Ids
from ..state.records import Registration
from ..system.users import resolve_owners
from ..transaction.apply import Transaction
from ..transaction.backups import keep_takeover, once_taken, settle_claims
from ..transaction.changes import ChangeSet, Goal
from ..transaction.comparison import compute_changes
from ..transaction.preflight import check_feasible


def plan_return(
    transaction: Transaction,
    key: str,
    entries: Sequence[Entry],
    owners: Mapping[str, Ids],
    registration: Registration | None,
    returned: Mapping[str, Entry],
) -> ChangeSet:
    """The changes after which the package has these entries, and the `returned` files are back."""
    prefix = transaction.prefix
    package, own = prefix.state.packages[key], {entry.path for entry in entries}
    outside: dict[str, Entry | None] = {path: entry for path, entry in returned.items() if path not in own}
    outside.update(registries.edits(prefix, key, package.registration, registration, package.options.ids))
    owners = {**resolve_owners(filter(None, outside.values()), package.options.ids), **owners}
    goal = Goal(
        entries,
        owners,
        outside,
        retake=once_taken(transaction, key),
        advice="Uninstall its package, or move it away.",
    )
    changes = compute_changes(
        prefix, prefix.record(package), goal, stock.neighbours(prefix, key), transaction.directories
    )
    check_feasible(prefix, changes)
    return changes._replace(spared=[])  # nothing is kept of the state that is being left


def carry_out(transaction: Transaction, key: str, changes: ChangeSet) -> None:
    """Apply the changes, and drop the package and its generation from the state."""
    transaction.apply(changes)
    del transaction.packages[key]
    transaction.generations.pop(key, None)
    settle_claims(transaction, changes)
    if changes.displaced:
        keep_takeover(transaction, key, changes.displaced)
