"""Installs a release, which over an installed version is an upgrade or a repair."""

from __future__ import annotations

from typing import NamedTuple

from ..archive.contents import with_digests
from ..archive.release import Release
from ..cann import bookkeeping, cross_arch, hooks, registries, requirements, stock
from ..cann.layout import INSTALL_INFO, info_path
from ..cann.placement import choose
from ..model.entries import DIR, ON_DISK, Entry, Ids, Rank
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..model.selection import Selection, for_all, require_inside, resolve_collisions, unknown_choices
from ..model.versions import parse_version
from ..state.records import Installed, Options, Record
from ..system.users import current_ids, parse_owner, require_grantable, resolve_owners
from ..transaction.apply import Transaction
from ..transaction.backups import give_back, keep_generation, keep_takeover, settle_claims
from ..transaction.changes import ChangeSet, Goal
from ..transaction.comparison import compute_changes
from ..transaction.neighbours import Neighbours
from ..transaction.prefix import Access, Prefix, open_prefix
from ..transaction.preflight import check_elf_headers, check_feasible
from .report import report
from .result import INSTALL, NOTHING, REPAIR, UPGRADE, ChangeResult


class InstallOptions(NamedTuple):
    """What the user asked for. None: as it was installed, or else the default."""

    prefix: str
    type: str | None = None
    chip: str | None = None
    feature: str | None = None
    owner: str | None = None
    for_all: bool | None = None
    for_all_by_default: bool = False  # for a first install; a .run that root calls says so
    dry_run: bool = False
    overwrite: bool = False
    force: bool = False
    hooks: bool = True
    rollback: bool = True  # keep what is replaced
    quiet: bool = False  # passed on to hooks
    upgrade_only: bool = False
    layout: str | None = None
    docker_root: str = ""  # the start of the prefix that will not be there when the tree is used


def install(release: Release, asked: InstallOptions, feedback: Feedback) -> ChangeResult:
    ids = parse_owner(asked.owner, current_ids()) if asked.owner else None
    access = Access.PREVIEW if asked.dry_run else Access.CREATE
    with open_prefix(asked.prefix, access, feedback, ids) as prefix, Transaction(prefix) as transaction:
        identity = release.identity
        key = cross_arch.key_for(prefix, identity)
        is_cross_arch = key != identity.name
        before, old = _predecessor(prefix, key, release, is_cross_arch)
        options = _options(prefix, asked, before, ids)
        # What CANN's scripts have removed is no version to compare with, or to return to.
        removed = before and not before.stock and stock.install_status(prefix, before) == stock.REMOVED
        previous = None if removed else before
        _check_versions(prefix, release, asked, previous, is_cross_arch)
        package, goal = _goal(transaction, release, asked, options, before, key)
        if not asked.dry_run:
            require_grantable(resolve_owners(goal.entries, options.ids).values())
            transaction.open_unreadable_directories(old.entries.values())
        neighbours = stock.neighbours(prefix, key, "" if is_cross_arch else identity.share_name)
        hook = asked.hooks and hooks.is_hook(goal.entries, identity.install_hook, release.package)
        changes = _changes(prefix, old, goal, neighbours, transaction, hook)
        check_feasible(prefix, changes)
        if asked.dry_run:
            check_elf_headers(release, changes.writes)
        action = _action(previous, old, package, changes)
        outcome = report(
            action,
            prefix.path,
            previous and previous.identity,
            identity,
            changes,
            old.owners,
            asked.dry_run,
        )
        if asked.dry_run or (action == NOTHING and not _worth_recording(prefix, key, old, changes, asked)):
            return outcome
        settings = info_path(identity.share_name, INSTALL_INFO)
        hook = hook and action != NOTHING
        transaction.apply(changes, release, hook)
        if hook:
            hooks.run(prefix, identity, identity.install_hook, "upgrade" if previous else "install", asked.quiet)
            hooks.record_edits(prefix, changes)
        transaction.packages[key] = transaction.save(package, changes.record, settings)
        settle_claims(transaction, changes)
        if removed or not asked.rollback:
            transaction.generations.pop(key, None)
        if asked.rollback and changes.displaced:
            keep_takeover(transaction, key, changes.displaced)
        if asked.rollback and (action == UPGRADE or changes.displaced):
            keep_generation(
                transaction, key, transaction.save(previous, old, settings) if previous and previous.stock else previous
            )
        transaction.commit()
    return outcome


def _predecessor(prefix: Prefix, key: str, release: Release, is_cross_arch: bool) -> tuple[Installed | None, Record]:
    """The package that is being replaced, whether ours or CANN's, and its paths."""
    identity, ours = release.identity, prefix.state.packages.get(key)
    record = prefix.record(ours) if ours else Record.of()
    if not is_cross_arch and identity.share_name in stock.stock_names(prefix):
        # A stock table omits these, though its installer wrote them.
        unlisted = [e.path for e in release.declarations if e.scope.rank == Rank.UNLISTED and e.kind != DIR]
        return stock.adopt(prefix, identity, [*unlisted, *(record.entries.keys() - record.foreign)])
    if ours and ours.identity.arch != identity.arch:
        prefix.feedback.message(f"note: this replaces {ours.identity}; install that again to have both")
    return ours, record


def _options(prefix: Prefix, asked: InstallOptions, before: Installed | None, ids: Ids | None) -> Options:
    kept = before.options if before else Options(Selection(), current_ids(), for_all=False)
    selection = kept.selection.overridden(asked.type, asked.chip, asked.feature)
    everyone = (kept.for_all or (asked.for_all_by_default and not before)) if asked.for_all is None else asked.for_all
    if asked.for_all is None and (not before or before.stock) and stock.installed_for_all(prefix):
        prefix.feedback.message(
            "This tree was installed for all users, so this package is too (--no-for-all declines)."
        )
        everyone = True
    return Options(selection, ids or kept.ids, everyone, asked.layout or kept.layout)


def _check_versions(
    prefix: Prefix, release: Release, asked: InstallOptions, before: Installed | None, is_cross_arch: bool
) -> None:
    new = release.identity
    if not before and asked.upgrade_only:
        raise PackError(f"{new.name} is not installed in {prefix.path}", "Install it with --full.")
    older = before and parse_version(new.version).order() < parse_version(before.identity.version).order()
    if before and older and not asked.force:
        raise PackError(
            f"{new.name} {before.identity.version} is installed, and {new.version} is older",
            "--force installs it all the same.",
        )
    if not is_cross_arch:
        requirements.enforce(prefix, new, bookkeeping.version_info(release), asked.force)


def _goal(
    transaction: Transaction,
    release: Release,
    asked: InstallOptions,
    options: Options,
    before: Installed | None,
    key: str,
) -> tuple[Installed, Goal]:
    prefix, identity = transaction.prefix, release.identity
    for warning in unknown_choices(release.declarations, options.selection):
        prefix.feedback.message(warning)
    chosen, added, registration = choose(prefix, release, options, key != identity.name, asked.docker_root)
    registration = registries.without_preexisting_vendors(prefix, registration)
    entries = resolve_collisions([*chosen, *added])
    require_inside(entries)
    if options.for_all:
        entries = for_all(entries)
    outside = registries.edits(prefix, key, before and before.registration, registration, options.ids)
    takeovers = transaction.takeovers.get(key)
    if takeovers:  # what this version no longer ships goes back
        dropped = prefix.record(prefix.state.packages[key]).entries.keys() - {e.path for e in entries}
        outside.update(give_back(transaction, key, takeovers, dropped))
    claims = {entry.path for entry in added}
    owners = resolve_owners([*entries, *filter(None, outside.values())], options.ids)
    return Installed(identity, options, registration), Goal(entries, owners, outside, asked.overwrite, claims)


def _changes(
    prefix: Prefix, old: Record, goal: Goal, neighbours: Neighbours, transaction: Transaction, hook: bool
) -> ChangeSet:
    """A hook may edit any of its package's files in place. So it gets fresh ones, and the old can return."""
    if old.entries and (hook or old.shipped):
        goal = goal._replace(entries=with_digests(goal.entries, prefix.feedback))
        if _same_entries(_as_shipped(old), {entry.path: entry for entry in goal.entries}):
            installed = [entry for path, entry in old.entries.items() if path not in old.offers]
            probe = goal._replace(entries=installed, owners={**old.owners, **goal.owners})
            changes = compute_changes(prefix, old, probe, neighbours, transaction.directories)
            if changes.empty:
                changes.record.shipped.update(old.shipped)
                return changes
    return compute_changes(prefix, old, goal._replace(rewrite=hook), neighbours, transaction.directories)


def _action(before: Installed | None, old: Record, package: Installed, changes: ChangeSet) -> str:
    if not before:
        return INSTALL
    was, now = _as_shipped(old), _as_shipped(changes.record)
    for entries in (was, now):  # it names the prefix, and to have moved that is no upgrade
        entries.pop(info_path(package.identity.share_name, INSTALL_INFO), None)
    same = (before.identity, before.options) == (package.identity, package.options) and not before.stock
    if same and _same_entries(was, now):
        return NOTHING if changes.empty else REPAIR
    return UPGRADE


def _worth_recording(prefix: Prefix, key: str, old: Record, changes: ChangeSet, asked: InstallOptions) -> bool:
    """Whether there are fresh stamps, which spare the next run its hashing, or kept files to free."""
    return changes.record.stamps != old.stamps or (not asked.rollback and key in prefix.state.generations)


def _as_shipped(record: Record) -> dict[str, Entry]:
    entries = {**record.entries, **record.shipped}
    for path in record.offers:
        entries.pop(path, None)
    return entries


def _same_entries(one: dict[str, Entry], other: dict[str, Entry]) -> bool:
    return one.keys() == other.keys() and all(entry[ON_DISK] == other[path][ON_DISK] for path, entry in one.items())
