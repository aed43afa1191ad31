"""Installs releases, which over an installed version is an upgrade or a repair."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ..archive.contents import read
from ..archive.release import Release
from ..cann import bookkeeping, requirements, search
from ..cann.layout import INSTALL_INFO, info_path
from ..model.entries import FILE, ON_DISK, Entry, same_content
from ..model.feedback import Feedback
from ..model.paths import STATE_DIR
from ..state.engine_copy import ENGINE, is_whole
from ..state.records import Installed, Layout, Record
from ..state.table import EXTERNAL, PREEXISTING, renamed
from ..system.users import current_ids, parse_owner
from ..transaction.apply import Transaction
from ..transaction.changes import ChangeSet
from ..transaction.prefix import Access, Prefix, open_prefix
from ..transaction.preflight import check_elf_headers
from .arrivals import Arrival, prepare_arrivals
from .change import Change
from .hooks import prepare_for_install_hook, run_install_hook
from .options import InstallOptions
from .report import Step, report
from .result import INSTALL, NOTHING, REPAIR, UPGRADE, ChangeResult


def install(releases: Sequence[Release], asked: InstallOptions, feedback: Feedback) -> ChangeResult:
    """All in one transaction. Each hook runs after those of the packages that its package requires."""
    ids = parse_owner(asked.owner, current_ids()) if asked.owner else None
    described = [(release.identity, bookkeeping.version_info(release)) for release in releases]
    releases = [releases[number] for number in requirements.in_dependency_order(described)]
    access = Access.PREVIEW if asked.dry_run else Access.CREATE
    opened = open_prefix(asked.prefix, access, feedback, ids, tolerate_damage=True, docker_root=asked.docker_root)
    with opened as prefix, Transaction(prefix) as transaction:
        change = Change(transaction)
        arrivals = prepare_arrivals(change, releases, asked, ids)
        changes = change.plan()
        steps = [_step(change, changes, arrival, asked) for arrival in arrivals]
        changed = [arrival for arrival, step in zip(arrivals, steps) if step.action != NOTHING]
        hooked = [arrival for arrival in changed if arrival.has_hook and asked.hooks]
        upgraded = {step.key for step in steps if step.action == UPGRADE}
        changes = _without_hook_edits(change, changes, upgraded.union(arrival.key for arrival in hooked))
        for arrival, step in zip(arrivals, steps):
            _update_state(change, changes, arrival, step, asked)
        if asked.dry_run:
            check_elf_headers(changes)
        elif changed or _is_worth_committing(change, changes):
            _carry_out(change, changes, hooked, asked.quiet)
    disk = _planned_disk(prefix, changes) if asked.dry_run else search.Disk()
    notes = _hidden_operators(prefix, changed, disk) if changed else []
    return report(prefix.path, steps, changes, asked.dry_run, notes)


def _carry_out(change: Change, changes: ChangeSet, hooked: Sequence[Arrival], quiet: bool) -> None:
    for arrival in hooked:
        prepare_for_install_hook(change.transaction, changes, arrival.key)
    change.apply(changes)
    for key, release, previous, *_ in hooked:
        stage = "upgrade" if previous else "install"
        run_install_hook(change.transaction, changes, key, release.identity, stage, quiet)
    change.commit(changes)


def _step(change: Change, changes: ChangeSet, arrival: Arrival, asked: InstallOptions) -> Step:
    key, before, package = arrival.key, arrival.previous, arrival.package
    if not before:
        return Step(key, INSTALL, None, package.identity)
    was, now = _comparable(change, before, changes.before[key]), _comparable(change, package, changes.records[key])
    same_package = not before.stock and (before.identity, before.options) == (package.identity, package.options)
    if same_package and was.keys() == now.keys() and all(e[ON_DISK] == now[path][ON_DISK] for path, e in was.items()):
        others = [changes.records[other].entries for other in change.wanted if other != key]
        drifted = any(path in now or not any(path in entries for entries in others) for path in changes.changed_paths)
        action = REPAIR if drifted or (before.hook_skipped and asked.hooks) else NOTHING
    else:
        action = UPGRADE if arrival.can_keep or before.identity.version != package.identity.version else REPAIR
    return Step(key, action, before.identity, package.identity)


def _comparable(change: Change, package: Installed, record: Record) -> dict[str, Entry]:
    """Without what differs when the prefix has moved or opp-pack is newer, since neither is an upgrade."""
    entries = dict(change.with_current_uninstaller(package, record).entries)
    entries.pop(change.prefix.real(info_path(package.identity.share_name, INSTALL_INFO)), None)
    return entries


def _without_hook_edits(change: Change, changes: ChangeSet, keys: set[str]) -> ChangeSet:
    """A new version, and a hook that runs again, start from the files as they were shipped."""
    edited_by = {layer.hooked_by for layers in change.table.values() for layer in layers}
    for key in keys & edited_by:
        change.wanted[key] = change.wanted[key]._replace(undo_hook=True)
    return change.plan() if keys & edited_by else changes


def _update_state(change: Change, changes: ChangeSet, arrival: Arrival, step: Step, asked: InstallOptions) -> None:
    key, before = arrival.key, arrival.previous
    is_same_version = step.action in (NOTHING, REPAIR) and before is not None and not before.stock
    skipped = before.hook_skipped if before and is_same_version else True
    change.packages[key] = arrival.package._replace(hook_skipped=arrival.has_hook and not asked.hooks and skipped)
    if key == arrival.package.identity.name:
        # Once its list is covered, nothing tells any more what dpkg or rpm has here.
        changes.table = renamed(changes.table, EXTERNAL + arrival.package.identity.share_name, PREEXISTING)
    is_upgrade = step.action == UPGRADE and arrival.can_keep
    if not asked.rollback:
        change.kept.pop(key, None)
    elif step.action == INSTALL and any(key in takers for takers in changes.displaced.values()):
        change.to_keep[key] = None
    elif is_upgrade and not (key in change.kept and _only_options_differ(change, changes, arrival)):
        change.to_keep[key] = before


def _only_options_differ(change: Change, changes: ChangeSet, arrival: Arrival) -> bool:
    before, package = arrival.previous, arrival.package
    if not before or before.stock or before.identity != package.identity or before.options == package.options:
        return False
    was = _comparable(change, before, changes.before[arrival.key])
    now = _comparable(change, package, changes.records[arrival.key])
    same_paths = was.keys() == now.keys() or before.options.selection != package.options.selection
    return same_paths and all(same_content(was[path], now[path]) for path in was.keys() & now.keys())


def _is_worth_committing(change: Change, changes: ChangeSet) -> bool:
    """Even with nothing to do, there may be backups to free, or fresh stamps, which spare the next run its hashing."""
    if change.needs_engine and not is_whole(change.prefix.tree.read(f"{STATE_DIR}/{ENGINE}")):
        change.prefix.feedback.message(f"Restoring {STATE_DIR}/{ENGINE}, which uninstall.sh needs.")
        return True
    if changes.changed_paths or change.kept != change.prefix.state.kept:
        return True
    return any(changes.records[key].stamps != changes.before[key].stamps for key in change.wanted)


def _planned_disk(prefix: Prefix, changes: ChangeSet) -> search.Disk:
    texts = {entry.path: b"" for entry in changes.removals if search.decides_hiding(entry.path)}
    for entry, holder in changes.writes:
        if entry.kind == FILE and search.decides_hiding(entry.path):
            release = changes.wanted[holder].release if holder in changes.wanted else None
            texts[entry.path] = read(entry, release.package if release else None)
    return search.Disk({f"{prefix.path}/{path}": os.fsdecode(text) for path, text in texts.items()})


def _hidden_operators(prefix: Prefix, changed: Sequence[Arrival], disk: search.Disk) -> list[str]:
    vendors = [name for each in changed for name in bookkeeping.vendors_of(each.release.declarations)]
    is_cann = changed[0].package.options.layout == Layout.CANN
    paths = (entry.path for each in changed for entry in each.release.declarations)
    return search.hiding_notes(f"{prefix.path}/opp" if is_cann else prefix.path, vendors, paths, disk)
