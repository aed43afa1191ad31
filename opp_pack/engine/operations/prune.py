"""Frees the backups that are kept for a rollback."""

from __future__ import annotations

from ..cann.stock import find_ours
from ..model.feedback import Feedback
from ..transaction.apply import Transaction
from ..transaction.prefix import Access, open_prefix
from .result import PruneResult


def prune(path: str, name: str | None, dry_run: bool, feedback: Feedback) -> PruneResult:
    with open_prefix(path, Access.PREVIEW if dry_run else Access.WRITE, feedback) as prefix:
        state = prefix.state
        keys = [find_ours(prefix, name)] if name else state.packages
        freed = {key: state.kept_size(key) for key in keys if key in state.generations or key in state.takeovers}
        if freed and not dry_run:
            with Transaction(prefix) as transaction:
                for key in freed:
                    transaction.generations.pop(key, None)
                    transaction.takeovers.pop(key, None)
                transaction.commit()
    return PruneResult(tuple(sorted(freed)), sum(freed.values()), bool(freed), dry_run)
