"""Deletes backups: kept versions, and the files that packages have covered."""

from __future__ import annotations

from ..cann.stock import find_ours
from ..model.entries import Rank
from ..model.feedback import Feedback
from ..state.table import PREEXISTING, Layer, Table
from ..transaction.apply import Transaction
from ..transaction.prefix import Access, Prefix, open_prefix
from .change import Change
from .result import PruneResult


def prune(path: str, name: str | None, dry_run: bool, feedback: Feedback) -> PruneResult:
    access = Access.PREVIEW if dry_run else Access.WRITE
    with open_prefix(path, access, feedback) as prefix, Transaction(prefix, frees_space=True) as transaction:
        keys = [find_ours(prefix, name)] if name else list(prefix.state.packages)
        table = prefix.database.table()
        freed = _covered(table, keys if name else None)
        packages = [key for key in keys if key in prefix.state.kept or _covered(table, [key])]
        size = sum(prefix.state.kept[key].size for key in keys if key in prefix.state.kept)
        size += sum(layer.found.size for _, layer in freed if layer.found)
        last_copies = [path for path, layer in freed if layer.is_edited or PREEXISTING in layer.holders]
        if (packages or freed) and not dry_run:
            change = Change(transaction)
            change.kept = {key: kept for key, kept in change.kept.items() if key not in keys}
            change.table = dict(table)
            for covered, layer in freed:
                layers = [
                    each._replace(found=None) if each is layer else each
                    for each in change.table[covered]
                    if not (each is layer and each.is_users)
                ]
                change.table[covered] = layers
            transaction.thinned.update(transaction.directory.numbered_names())
            changes = change.plan()
            change.apply(changes)
            change.commit(changes)
    return PruneResult(tuple(sorted(packages)), size, bool(packages or freed), dry_run, tuple(sorted(last_copies)))


def backup_size(prefix: Prefix, key: str) -> int:
    """What `prune` would free for one package."""
    kept = prefix.state.kept.get(key)
    covered = sum(layer.found.size for _, layer in _covered(prefix.database.table(), [key]) if layer.found)
    return covered + (kept.size if kept else 0)


def _covered(table: Table, keys: list[str] | None) -> list[tuple[str, Layer]]:
    """The layers with a backup that lie directly beneath these packages, or beneath anything."""
    return [
        (path, lower)
        for path, layers in table.items()
        for lower, upper in zip(layers, layers[1:])
        if lower.backup
        and lower.entry.scope.rank != Rank.PLACEHOLDER
        and (keys is None or set(keys) & set(upper.holders))
    ]
