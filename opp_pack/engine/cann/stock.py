"""Packages that CANN's own installers put in a prefix, and what their scripts have done to ours."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ..archive.contents import for_each
from ..model.entries import DIR, FILE, Entry, Identity, machine_arch
from ..model.errors import PackError
from ..model.paths import ancestors, path_error, tree_order
from ..model.selection import INSTALL_TYPES, Selection
from ..state.records import Installed, Layout, Options, Record, Registration
from ..system.tree import stamp
from ..system.users import current_ids, resolve_owners
from ..transaction.neighbours import Neighbours
from ..transaction.prefix import Prefix
from . import registries
from .layout import FILELIST, INFO, INSTALL_INFO, RECORD, SCENE_INFO, VERSION_INFO, info_path, read_settings

INTACT = "installed"
REMOVED = "removed by CANN's scripts"
REPLACED = "replaced by CANN's installer"

_OPERATION, _PATH, _LINKS, _CONFIGURABLE, _HASH = 1, 3, 8, 11, 12  # columns of filelist.csv


class StockPaths(NamedTuple):
    """What a stock package's filelist.csv says that it installed."""

    name: str
    paths: set[str]
    subtrees: set[str]
    configurable: dict[str, str]  # the digest as shipped, by path
    directories: dict[str, bool]  # those that were asked about, and whether they lie in a subtree

    @classmethod
    def read(cls, prefix: Prefix, name: str) -> StockPaths:
        found = cls(name, set(), set(), {}, {})
        real_directories: dict[str, str] = {}

        def real(path: str) -> str:
            directory, _, last = posixpath.normpath(path).rpartition("/")
            if directory not in real_directories:
                real_directories[directory] = prefix.real(directory + "/")
            return "" if path.startswith("/") else real_directories[directory].lstrip("/") + last

        for line in (prefix.text(info_path(name, FILELIST)) or "").splitlines()[1:]:
            row = line.strip().split(",")
            if len(row) <= _HASH:
                continue
            path = real(row[_PATH])
            found.paths.add(path)
            if row[_LINKS] != "NA":
                found.paths.update(real(link) for link in row[_LINKS].split(";") if link)
            if row[_OPERATION] == "copy_entity":
                found.subtrees.add(path)
            if row[_CONFIGURABLE] == "TRUE":
                found.configurable[path] = row[_HASH]
        found.paths.update(real(info_path(name, file)) for file in (FILELIST, RECORD, VERSION_INFO, INSTALL_INFO))
        return found

    def holds(self, path: str) -> bool:
        return path in self.paths or (bool(self.subtrees) and self._in_subtree(path.rpartition("/")[0]))

    def _in_subtree(self, directory: str) -> bool:
        if directory not in self.directories:
            above = directory.rpartition("/")[0]
            self.directories[directory] = bool(directory) and (directory in self.subtrees or self._in_subtree(above))
        return self.directories[directory]


def stock_names(prefix: Prefix) -> list[str]:
    """The directories in share/info that belong to stock packages."""
    ours = {package.identity.share_name: package for package in prefix.state.natives.values()}
    try:
        names = sorted(prefix.tree.names(_info_directory(prefix)))
    except PermissionError:
        return []
    return [
        name
        for name in names
        if (install_status(prefix, ours[name]) == REPLACED if name in ours else _exists(prefix, name, FILELIST))
    ]


def install_status(prefix: Prefix, package: Installed) -> str:
    """Whether stock scripts have removed one of our packages, or installed their own over it."""
    name = package.identity.share_name
    if not package.registration.blocks:  # it has no bookkeeping that they could act on
        return INTACT
    if not _exists(prefix, name, FILELIST) or not _exists(prefix, name, RECORD):
        return REMOVED
    # One changed file is drift. A stock installer writes both its settings and its table.
    settings, table = (prefix.real(info_path(name, file)) for file in (INSTALL_INFO, FILELIST))
    with suppress(OSError):
        if prefix.tree.digest(settings) != package.settings:
            recorded = prefix.record(package).entries.get(table)
            if not recorded or recorded.digest != prefix.tree.digest(table):
                return REPLACED
    return INTACT


def find_ours(prefix: Prefix, name: str) -> str:
    """The key of the package that a user means by `name`."""
    packages = prefix.state.packages
    aliases = {p.identity.share_name: key for key, p in prefix.state.natives.items()}
    if name in packages or name in aliases:
        return name if name in packages else aliases[name]
    if any(canonical_name(name) == canonical_name(other) for other in stock_names(prefix)):
        raise PackError(
            f"{name} was installed by CANN's own installer, so opp-pack has no record of its files",
            "Use that installer, or install a build by opp-pack over it first.",
        )
    known = f"Installed by opp-pack: {', '.join(sorted(packages)) or 'nothing'}"
    raise PackError(f"{name} is not installed in {prefix.path}", known)


def canonical_name(name: str) -> str:
    return name.replace("_", "-")


def identity(prefix: Prefix, name: str) -> Identity:
    version = _settings(prefix, name, VERSION_INFO).get("Version", "0")
    return Identity(name, version, _settings(prefix, name, SCENE_INFO).get("arch", machine_arch()), name)


def registration(prefix: Prefix, name: str) -> Registration:
    return Registration(name, registries.blocks_of(prefix, name), info_path(name, "script"))


def installed_for_all(prefix: Prefix) -> bool:
    found = prefix.tree.lstat(_info_directory(prefix))
    return found is not None and found.st_mode & 0o005 == 0o005


def adopt(prefix: Prefix, new: Identity, more: Iterable[str]) -> tuple[Installed, Record]:
    """A stock package as if it were ours, so that it can be upgraded and rolled back to.

    `more` are paths that count as its own although its table lacks them.
    """
    name, tree = new.share_name, prefix.tree
    listed = StockPaths.read(prefix, name)
    own = (prefix.real(posixpath.dirname(info_path(name, file))) for file in (FILELIST, RECORD))
    paths = {path for path in (*listed.paths, *own, *more) if not path_error(path)}
    paths.update(inner for directory in listed.subtrees & paths for inner in tree.walk(directory))
    paths -= set(registries.SHARED_FILES)
    statuses = {path: tree.lstat(path) for path in sorted(paths, key=tree_order)}
    found = {path: status for path, status in statuses.items() if status}
    entries = [tree.describe(path, status, hashed=False) for path, status in found.items()]
    record = Record.of(entries, resolve_owners(entries, current_ids()))

    def digest(entry: Entry) -> str:
        return listed.configurable.get(entry.path) or tree.digest(entry.path)

    files = [entry for entry in entries if entry.kind == FILE]
    for entry, hashed in for_each(digest, files, None, prefix.feedback, "Reading the stock package"):
        configurable = entry.path in listed.configurable
        record.entries[entry.path] = entry._replace(digest=hashed, configurable=configurable)
        if not configurable:
            record.stamps[entry.path] = stamp(found[entry.path])
    # A parent that the table omits is there all the same, and must be for a rollback.
    for directory in {above for path in found for above in ancestors(path)} - found.keys():
        record.entries[directory] = Entry(directory, DIR, 0o750, entries[0].owner)
        record.foreign.add(directory)
    settings = _settings(prefix, name, INSTALL_INFO)
    types = [value for key, value in settings.items() if key.upper().endswith("_INSTALL_TYPE")]
    table = found.get(prefix.real(info_path(name, FILELIST)))
    options = Options(
        Selection(next((value for value in types if value in INSTALL_TYPES), "full")),
        (table.st_uid, table.st_gid) if table else current_ids(),
        installed_for_all(prefix),
        Layout.CANN,
    )
    adopted = identity(prefix, name)._replace(name=new.name)
    return Installed(adopted, options, registration(prefix, name), stock=True), record


def _info_directory(prefix: Prefix) -> str:
    return prefix.destination(INFO) or INFO


def _exists(prefix: Prefix, name: str, file: str) -> bool:
    try:
        return prefix.tree.lstat(prefix.real(info_path(name, file))) is not None
    except PermissionError:
        return True


def _settings(prefix: Prefix, name: str, file: str) -> dict[str, str]:
    try:
        return read_settings(prefix.text(info_path(name, file)) or "")
    except PermissionError:
        return {}


def neighbours(prefix: Prefix, without: str = "", without_stock: str = "") -> Neighbours:
    names = [name for name in stock_names(prefix) if name != without_stock]
    return Neighbours(prefix, lambda: [(name, StockPaths.read(prefix, name).holds) for name in names], without)
