"""Removes a package."""

from __future__ import annotations

from ..cann import hooks, stock
from ..model.entries import Entry
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..state.records import Installed, Record
from ..transaction.apply import Transaction
from ..transaction.backups import give_back
from ..transaction.prefix import Access, Prefix, open_prefix
from .report import report
from .restore import carry_out, plan_return
from .result import UNINSTALL, ChangeResult


def uninstall(
    path: str,
    name: str,
    feedback: Feedback,
    dry_run: bool = False,
    run_hooks: bool = True,
    quiet: bool = False,
) -> ChangeResult:
    access = Access.PREVIEW if dry_run else Access.WRITE
    with open_prefix(path, access, feedback) as prefix, Transaction(prefix) as transaction:
        key = stock.find_ours(prefix, name)
        package = prefix.state.packages[key]
        identity, old = package.identity, prefix.record(package)
        if not dry_run:
            transaction.open_unreadable_directories(old.entries.values())
        install_status = stock.install_status(prefix, package)
        successor = stock.registration(prefix, identity.share_name) if install_status == stock.REPLACED else None
        returned = give_back(transaction, key, transaction.takeovers.pop(key, ()), old.entries)
        changes = plan_return(transaction, key, (), {}, successor, returned)
        hook = _hook(prefix, package, old) if run_hooks and not dry_run and install_status == stock.INTACT else None
        if hook:
            transaction.guard(old.entries.values())
            try:
                hooks.run(prefix, identity, hook.path, "uninstall", quiet)
            except PackError as error:
                feedback.message(f"warning: {error.message}; uninstalling all the same")
            changes = plan_return(transaction, key, (), {}, successor, returned)
        if not dry_run:
            carry_out(transaction, key, changes)
            transaction.commit()
    return report(UNINSTALL, prefix.path, identity, None, changes, old.owners, dry_run)


def _hook(prefix: Prefix, package: Installed, record: Record) -> Entry | None:
    hook = record.entries.get(prefix.real(package.identity.uninstall_hook))
    if not hook or not (prefix.tree.read(hook.path) or b"").startswith(b"#!"):
        return None
    if prefix.tree.digest(hook.path) != hook.digest:
        prefix.feedback.message(f"warning: {hook.path} is not as it was installed, so it is not run")
        return None
    return hook
