"""The files that describe an installed package to CANN's tools. They become entries like any other."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections.abc import Sequence

from ..archive.bundle import script
from ..archive.contents import generated, read
from ..archive.release import Release
from ..model.entries import DIR, FILE, IMPLIED_MODE, Entry, Rank, check_name
from ..model.errors import PackError
from ..state.records import Layout, Options, Registration
from .install_info import install_info
from .layout import DATABASE, FILELIST, FILELIST_NAME, INFO, INSTALL_INFO, RECORD, VENDORS, VERSION_INFO, info_path
from .registries import SHARED_FILES, prereq_checks
from .search import CONFIG, parse_config

UNINSTALLER = "uninstall.sh"
SET_ENV = "bin/set_env.bash"


def complete(
    release: Release,
    chosen: Sequence[Entry],
    options: Options,
    used_at: str,
    is_cross_arch: bool,
    uninstaller: bool = True,
) -> tuple[list[Entry], list[Entry], Registration]:
    """The chosen entries without those that bookkeeping supersedes, the added ones, and the registration.

    A package that dpkg or rpm installs gets no `uninstaller`, since only they may remove it.
    """
    identity = release.identity
    name, shipped = identity.share_name, {entry.path for entry in chosen}
    if is_cross_arch:
        registration = Registration(name, uninstaller=info_path(name, f"opp-pack-{identity.arch}"))
        added = [uninstaller_entry(registration.uninstaller)]
    else:
        root = VENDORS if options.layout == Layout.CANN else posixpath.basename(VENDORS)
        vendors = _by_priority(vendors_of(chosen, root), release)
        scripts = (f"{root}/{vendor}/{SET_ENV}" for vendor in vendors)
        # One that was staged names the directory of its builder.
        added = [generated(path, script("set_env.bash"), 0o550) for path in scripts]
        listed = vendors and options.layout != Layout.LOOSE
        registration = Registration(vendor_list=f"{root}/config.ini", vendors=vendors) if listed else Registration()
    if options.layout == Layout.CANN and not is_cross_arch:
        # A shipped uninstall.sh is the stock one. It stays as it is, but is not what gets called.
        stock_uninstaller = info_path(name, f"script/{UNINSTALLER}")
        stock = [entry for entry in chosen if entry.path == stock_uninstaller] if stock_uninstaller in shipped else []
        directory = info_path(name, "script/opp-pack" if stock else "script")
        blocks = tuple(sorted({entry.scope.block for entry in chosen} - {""} | {name}))
        for block in blocks:
            check_name("a block's name", block)
        checks = prereq_checks(identity, shipped.__contains__)
        registration = registration._replace(
            share_name=name,
            blocks=blocks,
            uninstaller=directory,
            prereq_checks=checks,
            in_stock_subtree=any(entry.scope.rank == Rank.ENTITY for entry in stock),
        )
        added += [Entry(posixpath.dirname(path), DIR, IMPLIED_MODE) for path in checks[:1]]
        added += [uninstaller_entry(directory)] if uninstaller else []
        added += [entry for entry in descriptions(release) if entry.path not in shipped or not _may_ship(entry)]
        added.append(generated(info_path(name, INSTALL_INFO), install_info(release, options, used_at), 0o640))
        added.append(Entry(posixpath.dirname(DATABASE), DIR, IMPLIED_MODE))
        for entry in chosen if added[-1].path in shipped else ():
            if entry.path == added[-1].path and entry.kind == FILE:
                raise PackError(f"{entry.path} is a file, but CANN keeps {DATABASE}", where=entry.scope.origin)
    superseded = {entry.path for entry in added if entry.kind != DIR} | {
        *SHARED_FILES,
        *registration.prereq_checks,
        registration.vendor_list,
    }
    return [entry for entry in chosen if entry.path not in superseded], added, registration


def descriptions(release: Release) -> list[Entry]:
    """A release's attachments, at their places under share/info."""
    places = {FILELIST_NAME: (FILELIST, 0o550), RECORD: (RECORD, 0o550)}
    entries = []
    for entry in release.attachments:
        place, mode = places.get(entry.path, (entry.path, 0o440))
        entries.append(entry._replace(path=info_path(release.identity.share_name, place), mode=mode))
    return entries


def attachment(release: Release, name: str) -> str:
    entries = [entry for entry in release.attachments if entry.path == name]
    return os.fsdecode(read(entries[0], release.package)) if entries else ""


def version_info(release: Release) -> str:
    return attachment(release, VERSION_INFO)


def vendors_of(entries: Sequence[Entry], root: str = VENDORS) -> tuple[str, ...]:
    """The vendors in whose directories a package installs something."""
    start = root + "/"
    inside = {entry.path[len(start) :].rpartition("/")[0] for entry in entries if entry.path.startswith(start)}
    vendors = sorted({path.partition("/")[0] for path in inside} - {""})
    for vendor in vendors:
        check_name("a vendor's name", vendor)
    return tuple(vendors)


def _by_priority(vendors: Sequence[str], release: Release) -> tuple[str, ...]:
    """A wheel may say which of its vendors counts most."""
    listed = parse_config(attachment(release, CONFIG)).names
    return tuple(dict.fromkeys(name for name in (*listed, *vendors) if name in vendors))


def is_vendor_package(release: Release) -> bool:
    """Whether all that it ships lies under opp/vendors, apart from its own description."""
    files = (entry.path for entry in release.declarations if entry.kind != DIR)
    inside = (VENDORS + "/", INFO + "/")
    return all(path.startswith(inside) for path in files) and bool(vendors_of(release.declarations))


def environment_script(release: Release, prefix: str, layout: str) -> str:
    """What users source: a vendor's own script, else CANN's."""
    root = VENDORS if layout == Layout.CANN else posixpath.basename(VENDORS)
    own = (f"{root}/{vendor}/{SET_ENV}" for vendor in vendors_of(release.declarations))
    return shlex.quote(os.path.join(prefix, next(own, "set_env.sh")))


def vendors_only(entries: Sequence[Entry]) -> list[Entry]:
    """What lies under opp/vendors, for a prefix that gets vendors/ directly."""
    cut = len(posixpath.dirname(VENDORS)) + 1
    return [entry._replace(path=entry.path[cut:]) for entry in entries if f"{entry.path}/".startswith(VENDORS + "/")]


def _may_ship(entry: Entry) -> bool:
    return not entry.path.endswith("/" + RECORD) and not entry.path.endswith("/" + FILELIST)


def uninstaller_entry(directory: str) -> Entry:
    return generated(f"{directory}/{UNINSTALLER}", script(UNINSTALLER), 0o550)
