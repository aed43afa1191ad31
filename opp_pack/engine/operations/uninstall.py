"""Removes packages."""

from __future__ import annotations

from collections.abc import Sequence

from ..cann import registries, requirements, stock
from ..cann.adoption import successors_unlisted, without_orphaned_placeholders
from ..model.feedback import Feedback
from ..transaction.apply import Transaction
from ..transaction.changes import Wanted
from ..transaction.prefix import Access, Prefix, open_prefix
from .change import Change
from .hooks import run_uninstall_hook
from .report import Step, report
from .result import UNINSTALL, ChangeResult


def uninstall(
    path: str,
    names: Sequence[str],
    feedback: Feedback,
    dry_run: bool = False,
    run_hooks: bool = True,
    quiet: bool = False,
    docker_root: str = "",
) -> ChangeResult:
    """All in one transaction. Each hook runs before those of the packages that its package requires."""
    access = Access.PREVIEW if dry_run else Access.WRITE
    opened = open_prefix(path, access, feedback, docker_root=docker_root)
    with opened as prefix, Transaction(prefix, frees_space=True) as transaction:
        keys = find_in_dependency_order(prefix, names)[::-1]
        change, steps, hooked = Change(transaction), [], []
        change.table = without_orphaned_placeholders(prefix, change.table)
        for key in keys:
            package = change.packages.pop(key)
            if not dry_run:
                transaction.open_unreadable_directories(change.records[key].entries.values())
            status, successor = stock.install_status(prefix, package), change.registration_beneath(package)
            if status == stock.REPLACED:
                name = package.identity.share_name
                successor = stock.registration(prefix, name)
                change.unlisted[name] = successors_unlisted(prefix, package, change.records[key])
            elif status == stock.INTACT and run_hooks and not dry_run:
                hooked.append((change.records[key], package.identity))
            change.kept.pop(key, None)
            change.wanted[key] = Wanted(None)
            change.updates.append(registries.Update(package.registration, successor, package.options.ids))
            steps.append(Step(key, UNINSTALL, package.identity, None))
        changes = change.plan()  # what would be refused is refused before a hook runs
        ran = [run_uninstall_hook(transaction, change.table, record, identity, quiet) for record, identity in hooked]
        changes = change.plan() if any(ran) else changes
        if not dry_run:
            change.apply(changes)
            change.commit(changes)
    return report(prefix.path, steps, changes, dry_run)


def remove_empty_state(path: str, feedback: Feedback) -> None:
    """Delete `.opp-pack/` if it has nothing left to tell. CANN's uninstallers leave no trace in a tree either."""
    with open_prefix(path, Access.WRITE, feedback) as prefix:
        if prefix.state_directory and not prefix.state.packages:
            prefix.state_directory.delete_lone_state()


def find_in_dependency_order(prefix: Prefix, names: Sequence[str]) -> list[str]:
    """The keys of the packages that a user names, each after those that it requires."""
    keys = list(dict.fromkeys(stock.find_ours(prefix, name) for name in names))
    identities = [prefix.state.packages[key].identity for key in keys]
    described = [(each, requirements.installed_version_info(prefix, each.share_name)) for each in identities]
    return [keys[number] for number in requirements.in_dependency_order(described)]
