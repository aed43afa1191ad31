"""Installs releases, which over an installed version is an upgrade or a repair."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..archive.contents import with_digests
from ..archive.release import Release
from ..cann import bookkeeping, cross_arch, hooks, registries, requirements, search, stock
from ..cann.adoption import adopt, stock_placeholders, with_adopted
from ..cann.layout import INSTALL_INFO, info_path
from ..cann.placement import choose
from ..model.entries import DIR, ON_DISK, Entry, Ids, machine_arch, same_content
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..model.selection import Selection, for_all, require_inside, resolve_collisions, unknown_choices
from ..model.versions import parse_version
from ..state.records import Installed, Layout, Options, Record, Registration
from ..state.table import EXTERNAL, PREEXISTING, renamed
from ..system.users import current_ids, parse_owner, require_grantable, resolve_owners, user_name
from ..transaction.apply import Transaction
from ..transaction.changes import ChangeSet, Wanted
from ..transaction.links import resolve_all_links
from ..transaction.prefix import Access, Prefix, open_prefix
from ..transaction.preflight import check_elf_headers
from .change import Change
from .hooks import prepare_for_install_hook, run_install_hook
from .report import Step, report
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


class _Arrival(NamedTuple):
    """One release on its way into the prefix."""

    key: str
    release: Release
    previous: Installed | None  # the version that it replaces
    package: Installed
    has_hook: bool
    can_keep: bool  # whether a rollback could return to `previous`


def install(releases: Sequence[Release], asked: InstallOptions, feedback: Feedback) -> ChangeResult:
    """All in one transaction. Each hook runs after those of the packages that its package requires."""
    ids = parse_owner(asked.owner, current_ids()) if asked.owner else None
    described = [(release.identity, bookkeeping.version_info(release)) for release in releases]
    releases = [releases[number] for number in requirements.in_dependency_order(described)]
    access = Access.PREVIEW if asked.dry_run else Access.CREATE
    with open_prefix(asked.prefix, access, feedback, ids, tolerate_damage=True) as prefix, Transaction(
        prefix
    ) as transaction:
        change = Change(transaction)
        keys = _keys(prefix, releases)
        arrivals = [_prepare(change, key, release, asked, ids) for key, release in zip(keys, releases)]
        _check_requirements(prefix, arrivals, asked)
        change.wanted = resolve_all_links(prefix, change.wanted, change.records, change.table)
        changes = change.plan()
        steps = [_step(change, changes, arrival, asked) for arrival in arrivals]
        hooked = [
            each for each, step in zip(arrivals, steps) if each.has_hook and asked.hooks and step.action != NOTHING
        ]
        changes = _without_hook_edits(
            change, changes, {*(each.key for each in hooked), *(s.key for s in steps if s.action == UPGRADE)}
        )
        for arrival, step in zip(arrivals, steps):
            _update_state(change, changes, arrival, step, asked)
        if asked.dry_run:
            check_elf_headers(changes)
        elif _is_worth_committing(change, changes, steps):
            for arrival in hooked:
                prepare_for_install_hook(transaction, changes, arrival.key)
            change.apply(changes)
            for key, release, previous, *_ in hooked:
                run_install_hook(
                    transaction, changes, key, release.identity, "upgrade" if previous else "install", asked.quiet
                )
            change.commit(changes)
    notes = [] if asked.dry_run else _hidden_operators(prefix, arrivals, steps)
    return report(prefix.path, steps, changes, asked.dry_run, notes)


def _keys(prefix: Prefix, releases: Sequence[Release]) -> list[str]:
    """A build for another architecture goes beside the native one, also if that comes in the same transaction."""
    natives = {release.identity.name for release in releases if release.identity.arch == machine_arch()}
    keys = []
    for identity in (release.identity for release in releases):
        if identity.name in natives and identity.arch != machine_arch():
            raise PackError(
                f"{identity.name} is given for two architectures",
                "Install the native package first, and then the other.",
            )
        key = cross_arch.key_for(prefix, identity)
        if key in keys:
            raise PackError(f"{identity.name} is given twice")
        keys.append(key)
    return keys


def _prepare(change: Change, key: str, release: Release, asked: InstallOptions, ids: Ids | None) -> _Arrival:
    """Say in `change` what this release is to be."""
    prefix, identity = change.prefix, release.identity
    is_cross_arch = key != identity.name
    ours = prefix.state.packages.get(key)
    before, installer = (ours, "") if is_cross_arch else _predecessor(change, key, release)
    # What CANN's scripts have removed is no version to compare with, or to return to.
    is_removed = before is not None and not before.stock and stock.install_status(prefix, before) == stock.REMOVED
    previous = None if is_removed else before
    if is_removed or installer == stock.OPP_PACK:
        change.kept.pop(key, None)
    _check_version(prefix, release, asked, previous)
    options = _options(prefix, asked, before, ids, is_stock=installer == stock.CANN)
    for warning in unknown_choices(release.declarations, options.selection):
        prefix.feedback.message(warning)
    chosen, added, registration = choose(prefix, release, options, is_cross_arch, asked.docker_root)
    registration = (
        registries.without_preexisting_vendors(prefix, registration) if installer != stock.OPP_PACK else registration
    )
    entries = resolve_collisions([*chosen, *added])
    require_inside(entries)
    entries = for_all(entries) if options.for_all else entries
    entries = with_digests(entries, prefix.feedback) if before else entries
    owners = resolve_owners(entries, options.ids)
    if not asked.dry_run:
        require_grantable(owners.values())
        change.transaction.open_unreadable_directories(change.records.get(key, Record.of()).entries.values())
    replaceable = {
        prefix.real(path)
        for path in (*(entry.path for entry in added if entry.kind != DIR), *stock_placeholders(prefix, entries))
    }
    is_lost = not ours and (installer == stock.OPP_PACK or _is_ours_already(prefix, added))
    record = Record.of(entries, owners)._replace(stored=change.records[key].stored if ours else None)
    change.wanted[key] = Wanted(record, release, overwrite=asked.overwrite, cover_untracked=replaceable, adopt=is_lost)
    used_at = prefix.path[len(asked.docker_root) :] if asked.docker_root else ""
    for old in dict.fromkeys(each.registration for each in (ours, before) if each) or [Registration()]:
        change.updates.append(registries.Update(old, registration, options.ids, options.for_all, used_at))
    package = change.packages[key] = Installed(identity, options, registration, stored=ours and ours.stored)
    has_hook = hooks.is_hook(entries, identity.install_hook, release.package)
    return _Arrival(key, release, previous, package, has_hook, not is_removed and not is_lost)


def _predecessor(change: Change, key: str, release: Release) -> tuple[Installed | None, str]:
    """The package that is being replaced. If it had to be adopted, also who had installed it."""
    prefix, identity = change.prefix, release.identity
    name, ours = identity.share_name, prefix.state.packages.get(key)
    installer = stock.installer_of(prefix, name) if name in stock.external_names(prefix) else ""
    if installer not in (stock.CANN, stock.OPP_PACK):  # the files of dpkg and rpm are conflicts, like any others
        if ours and ours.identity.arch != identity.arch:
            prefix.feedback.message(f"note: this replaces {ours.identity}; install that again to have both")
        return ours, ""
    listers = stock.outside(prefix, [name]).listers
    others = [record for other, record in change.records.items() if other != key]
    package, record = adopt(
        prefix,
        identity,
        release.declarations,
        lambda path: bool(listers and listers(path)) or any(path in other.entries for other in others),
    )
    change.table = with_adopted(change.table, change.records, key, name, record)
    change.records[key] = record
    change.adopted.add(name)
    return package, installer


def _is_ours_already(prefix: Prefix, added: Sequence[Entry]) -> bool:
    """Whether a vendor that has no bookkeeping was installed by opp-pack, whose set_env.bash it has."""
    scripts = [entry for entry in added if entry.path.endswith(bookkeeping.SET_ENV)]
    known = [record.entries for record in prefix.database.records().values()]
    return any(
        prefix.tree.read(e.path) == e.source and not any(e.path in entries for entries in known) for e in scripts
    )


def _options(
    prefix: Prefix, asked: InstallOptions, before: Installed | None, ids: Ids | None, is_stock: bool
) -> Options:
    """An upgrade keeps the choices of the install. In another user's prefix, root installs for that user."""
    kept = before.options if before else Options(Selection(), prefix.owner or current_ids(), for_all=False)
    if not before and not ids and prefix.owner:
        prefix.feedback.message(
            f"The prefix belongs to {user_name(kept.ids[0])}, and so will the files (--owner overrides that)."
        )
    everyone = kept.for_all if asked.for_all is None else asked.for_all
    if asked.for_all is None and (not before or is_stock):
        everyone = asked.for_all_by_default or stock.installed_for_all(prefix)
        if everyone and not asked.for_all_by_default:
            prefix.feedback.message(
                "This tree was installed for all users, so this package is too (--no-for-all declines)."
            )
    selection = kept.selection.overridden(asked.type, asked.chip, asked.feature)
    return Options(selection, ids or kept.ids, everyone, asked.layout or kept.layout)


def _check_version(prefix: Prefix, release: Release, asked: InstallOptions, before: Installed | None) -> None:
    new = release.identity
    if not before and asked.upgrade_only:
        raise PackError(f"{new.name} is not installed in {prefix.path}", "Install it with --full.")
    if (
        before
        and not asked.force
        and parse_version(new.version).order() < parse_version(before.identity.version).order()
    ):
        raise PackError(
            f"{new.name} {before.identity.version} is installed, and {new.version} is older",
            "--force installs it all the same.",
        )
    if new.arch == machine_arch() and not asked.force and not asked.docker_root:  # an image has a glibc of its own
        requirements.require_glibc(release)


def _check_requirements(prefix: Prefix, arrivals: Sequence[_Arrival], asked: InstallOptions) -> None:
    natives = [each.release for each in arrivals if each.key == each.release.identity.name]
    described = [(release.identity, bookkeeping.version_info(release)) for release in natives]
    for identity, text in described:
        requirements.enforce(prefix, identity, text, asked.force, described)


def _step(change: Change, changes: ChangeSet, arrival: _Arrival, asked: InstallOptions) -> Step:
    key, before, package = arrival.key, arrival.previous, arrival.package
    if not before:
        return Step(key, INSTALL, None, package.identity)
    was, now = _comparable(change, before, changes.before[key]), _comparable(change, package, changes.records[key])
    same = not before.stock and (before.identity, before.options) == (package.identity, package.options)
    if not (
        same and was.keys() == now.keys() and all(entry[ON_DISK] == now[path][ON_DISK] for path, entry in was.items())
    ):
        return Step(key, UPGRADE if arrival.can_keep else REPAIR, before.identity, package.identity)
    theirs = set().union(
        *(changes.records[other].entries.keys() - now.keys() for other in change.wanted if other != key)
    )
    lacks_hook = before.hook_skipped and asked.hooks
    return Step(
        key, REPAIR if lacks_hook or changes.changed_paths - theirs else NOTHING, before.identity, package.identity
    )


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


def _update_state(change: Change, changes: ChangeSet, arrival: _Arrival, step: Step, asked: InstallOptions) -> None:
    key, before = arrival.key, arrival.previous
    is_same_version = step.action in (NOTHING, REPAIR) and before is not None and not before.stock
    skipped = before.hook_skipped if before and is_same_version else True
    change.packages[key] = arrival.package._replace(hook_skipped=arrival.has_hook and not asked.hooks and skipped)
    # Once its list is covered, nothing tells any more what dpkg or rpm has here.
    changes.table = (
        renamed(changes.table, EXTERNAL + arrival.package.identity.share_name, PREEXISTING)
        if key == arrival.package.identity.name
        else changes.table
    )
    if not asked.rollback:
        change.kept.pop(key, None)
    elif step.action == INSTALL and any(key in takers for takers in changes.displaced.values()):
        change.to_keep[key] = None
    elif step.action == UPGRADE and not (key in change.kept and _only_options_differ(change, changes, arrival)):
        change.to_keep[key] = before


def _only_options_differ(change: Change, changes: ChangeSet, arrival: _Arrival) -> bool:
    before, package = arrival.previous, arrival.package
    if not before or before.stock or before.identity != package.identity or before.options == package.options:
        return False
    was, now = (
        _comparable(change, before, changes.before[arrival.key]),
        _comparable(change, package, changes.records[arrival.key]),
    )
    same_paths = was.keys() == now.keys() or before.options.selection != package.options.selection
    return same_paths and all(same_content(was[path], now[path]) for path in was.keys() & now.keys())


def _is_worth_committing(change: Change, changes: ChangeSet, steps: Sequence[Step]) -> bool:
    """Even with nothing to do, there may be backups to free, or fresh stamps, which spare the next run its hashing."""
    if (
        changes.changed_paths
        or change.kept != change.prefix.state.kept
        or any(step.action != NOTHING for step in steps)
    ):
        return True
    return any(changes.records[step.key].stamps != changes.before[step.key].stamps for step in steps)


def _hidden_operators(prefix: Prefix, arrivals: Sequence[_Arrival], steps: Sequence[Step]) -> list[str]:
    changed = [each for each, step in zip(arrivals, steps) if step.action != NOTHING]
    vendors = [name for each in changed for name in bookkeeping.vendors_of(each.release.declarations)]
    is_cann = bool(changed) and changed[0].package.options.layout == Layout.CANN
    paths = (entry.path for each in changed for entry in each.release.declarations)
    return search.hiding_notes(f"{prefix.path}/opp" if is_cann else prefix.path, vendors, paths)
