"""Checks each release that is to be installed, and tells the change which entries it brings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..archive.contents import with_digests
from ..archive.release import Release
from ..cann import bookkeeping, cross_arch, hooks, registries, requirements, stock
from ..cann.adoption import adopt, stock_placeholders, with_adopted
from ..cann.placement import choose
from ..model.entries import DIR, Entry, Ids, machine_arch
from ..model.errors import PackError
from ..model.selection import for_all, require_inside, resolve_collisions, unknown_choices
from ..model.versions import parse_version
from ..state.records import Installed, Layout, Record, Registration
from ..system.users import require_grantable, resolve_owners
from ..transaction.changes import Wanted
from ..transaction.links import resolve_all_links
from ..transaction.prefix import Prefix
from .change import Change
from .options import InstallOptions, options_for


class Arrival(NamedTuple):
    """One release on its way into the prefix."""

    key: str
    release: Release
    previous: Installed | None  # the version that it replaces
    package: Installed
    has_hook: bool
    can_keep: bool  # whether a rollback could return to `previous`


def prepare_arrivals(
    change: Change, releases: Sequence[Release], asked: InstallOptions, ids: Ids | None
) -> list[Arrival]:
    prefix = change.prefix
    arrivals = [_prepare(change, key, release, asked, ids) for key, release in zip(_keys(prefix, releases), releases)]
    _check_requirements(prefix, arrivals, asked)
    change.wanted = resolve_all_links(prefix, change.wanted, change.records, change.table)
    return arrivals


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


def _prepare(change: Change, key: str, release: Release, asked: InstallOptions, ids: Ids | None) -> Arrival:
    prefix, identity = change.prefix, release.identity
    is_cross_arch = key != identity.name
    ours = prefix.state.packages.get(key)
    before, installer = (ours, "") if is_cross_arch else _predecessor(change, key, release)
    # What CANN's scripts have removed is no version to compare with, or to return to.
    is_removed = before is not None and not before.stock and stock.install_status(prefix, before) == stock.REMOVED
    previous = None if is_removed else before
    if is_removed or installer == stock.OPP_PACK:
        change.kept.pop(key, None)
    if ours and not is_removed:
        _require_same_package(ours, change.records[key], release)
    _check_version(prefix, release, asked, previous)
    options = options_for(prefix, asked, before, ids, is_stock=installer == stock.CANN)
    for warning in unknown_choices(release.declarations, options.selection):
        prefix.feedback.message(warning)
    chosen, added, registration = choose(prefix, release, options, is_cross_arch, asked.docker_root)
    if installer != stock.OPP_PACK:
        registration = registries.without_preexisting_vendors(prefix, registration)
    entries = resolve_collisions([*chosen, *added])
    require_inside(entries)
    entries = for_all(entries) if options.for_all else entries
    entries = with_digests(entries, prefix.feedback) if before else entries
    owners = resolve_owners(entries, options.ids)
    if not asked.dry_run:
        require_grantable(owners.values())
        change.transaction.open_unreadable_directories(change.records.get(key, Record.of()).entries.values())
    bookkept = [entry.path for entry in added if entry.kind != DIR]
    replaceable = set(map(prefix.real, [*bookkept, *stock_placeholders(prefix, entries)]))
    is_lost = not ours and (installer == stock.OPP_PACK or _is_ours_already(prefix, added))
    record = Record.of(entries, owners)._replace(stored=change.records[key].stored if ours else None)
    change.wanted[key] = Wanted(
        record, release, overwrite=asked.overwrite, cover_untracked=replaceable, adopt=is_lost, for_all=options.for_all
    )
    used_at = prefix.path[len(asked.docker_root) :] if asked.docker_root else ""
    for old in dict.fromkeys(each.registration for each in (ours, before) if each) or [Registration()]:
        change.updates.append(registries.Update(old, registration, options.ids, options.for_all, used_at))
    package = change.packages[key] = Installed(identity, options, registration, stored=ours and ours.stored)
    has_hook = hooks.is_hook(entries, identity.install_hook, release.package)
    return Arrival(key, release, previous, package, has_hook, not is_removed and not is_lost)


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


def _require_same_package(ours: Installed, record: Record, release: Release) -> None:
    """A vendor or a wheel may happen to have the name of one of CANN's packages, and is no upgrade of that."""
    if ours.identity.share_name == release.identity.share_name or ours.options.layout != Layout.CANN:
        return
    if bool(bookkeeping.vendors_of(list(record.entries.values()))) != bool(
        bookkeeping.vendors_of(release.declarations)
    ):
        raise PackError(
            f"{ours.identity} is installed, and only one of these two packages of that name is a vendor",
            "They are different packages, so neither replaces the other. Uninstall it first, or choose another prefix.",
        )


def _check_version(prefix: Prefix, release: Release, asked: InstallOptions, before: Installed | None) -> None:
    new = release.identity
    if not before and asked.upgrade_only:
        raise PackError(f"{new.name} is not installed in {prefix.path}", "Install it with --full.")
    is_older = before and parse_version(new.version).order() < parse_version(before.identity.version).order()
    if before and is_older and not asked.force:
        raise PackError(
            f"{new.name} {before.identity.version} is installed, and {new.version} is older",
            "--force installs it all the same.",
        )
    if new.arch == machine_arch() and not asked.force and not asked.docker_root:  # an image has a glibc of its own
        requirements.require_glibc(release)


def _check_requirements(prefix: Prefix, arrivals: Sequence[Arrival], asked: InstallOptions) -> None:
    natives = [each.release for each in arrivals if each.key == each.release.identity.name]
    described = [(release.identity, bookkeeping.version_info(release)) for release in natives]
    for identity, text in described:
        requirements.enforce(prefix, identity, text, asked.force, described)
