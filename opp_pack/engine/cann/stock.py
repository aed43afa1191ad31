"""The packages in a prefix that opp-pack has no record of, and what CANN's scripts have done to those it has."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress

from ..model.entries import Identity, machine_arch
from ..model.errors import PackError
from ..state.records import Installed, Registration
from ..state.table import EXTERNAL
from ..system.package_managers import package_managers_of
from ..transaction.plan import Outside
from ..transaction.prefix import Prefix
from . import registries
from .bookkeeping import UNINSTALLER
from .filelist import FileList
from .layout import FILELIST, INFO, INSTALL_INFO, RECORD, SCENE_INFO, VERSION_INFO, info_path, read_settings

INTACT = "installed"
REMOVED = "removed by CANN's scripts"
REPLACED = "replaced by CANN's installer"
UNRECORDED = "its record is lost"

LOST_ADVICE = "Install the same package again: that adopts the files that are there."

CANN, OPP_PACK = "CANN", "opp-pack"


def external_names(prefix: Prefix) -> list[str]:
    """The directories in share/info that belong to no package in the state."""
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
    return REPLACED if _has_stock_uninstaller(prefix, package) or _has_stock_table(prefix, package) else INTACT


def _has_stock_uninstaller(prefix: Prefix, package: Installed) -> bool:
    """Whether cann_uninstall.sh now leads to CANN's script. That shows even a stock build of the very same files."""
    directory = info_path(package.identity.share_name, "script")
    with suppress(PermissionError):  # only its owner may read it
        text = prefix.text(f"{directory}/{UNINSTALLER}")
        return bool(text) and not _is_ours(text) and registries.calls_uninstaller(prefix, directory)
    return False


def _has_stock_table(prefix: Prefix, package: Installed) -> bool:
    """One changed file is drift. A stock installer writes its table, and other settings or another version."""
    name, version = package.identity.share_name, package.identity.version
    info, table = (prefix.real(info_path(name, file)) for file in (INSTALL_INFO, FILELIST))
    with suppress(OSError):
        if prefix.tree.digest(info) != package.settings or identity(prefix, name).version != version:
            recorded = prefix.record(package).entries.get(table)
            return not recorded or recorded.digest != prefix.tree.digest(table)
    return False


def _is_ours(uninstaller: str | None) -> bool:
    return "opp-pack" in (uninstaller or "")


def find_ours(prefix: Prefix, name: str) -> str:
    """The key of the package that a user means by `name`."""
    packages = prefix.state.packages
    aliases = {p.identity.share_name: key for key, p in prefix.state.natives.items()}
    if name in packages or name in aliases:
        return name if name in packages else aliases[name]
    for other in external_names(prefix):
        if canonical_name(name) == canonical_name(other):
            installer = installer_of(prefix, other)
            if installer == OPP_PACK:
                raise PackError(f"the record of {name} in {prefix.path} is lost", LOST_ADVICE)
            if installer != CANN:
                raise PackError(f"{name} was installed by {installer}", f"Use {installer} for it.")
            raise PackError(
                f"{name} was installed by CANN's own installer, so opp-pack has no record of its files",
                "Use that installer, or first install the package again with opp-pack.",
            )
    known = f"Installed by opp-pack: {', '.join(sorted(packages)) or 'nothing'}"
    raise PackError(f"{name} is not installed in {prefix.path}", known)


def canonical_name(name: str) -> str:
    return name.replace("_", "-")


def identity(prefix: Prefix, name: str) -> Identity:
    version = settings(prefix, name, VERSION_INFO).get("Version", "0")
    return Identity(name, version, settings(prefix, name, SCENE_INFO).get("arch", machine_arch()), name)


def registration(prefix: Prefix, name: str) -> Registration:
    checks = registries.prereq_checks(identity(prefix, name), lambda path: bool(prefix.tree.lstat(prefix.real(path))))
    return Registration(name, registries.blocks_of(prefix, name), info_path(name, "script"), prereq_checks=checks)


def installed_for_all(prefix: Prefix) -> bool:
    """A CANN 8 tree has no share/info, and only the mode of opp tells."""
    found = prefix.tree.lstat(_info_directory(prefix)) or prefix.tree.lstat("opp")
    return found is not None and found.st_mode & 0o005 == 0o005


def installer_of(prefix: Prefix, name: str) -> str:
    return installers_of(prefix, [name])[name]


def installers_of(prefix: Prefix, names: Sequence[str]) -> dict[str, str]:
    """Who installed each external package: CANN, dpkg, rpm, or opp-pack before the state was lost."""
    lists = {name: f"{prefix.path}/{info_path(name, FILELIST)}" for name in names if not is_unrecorded(prefix, name)}
    managers = package_managers_of(lists.values())
    return {name: managers.get(lists[name], CANN) if name in lists else OPP_PACK for name in names}


def is_unrecorded(prefix: Prefix, name: str) -> bool:
    """Whether opp-pack installed this external package, and has lost its record."""
    recorded = (package.identity.share_name for package in prefix.state.natives.values())
    return name not in recorded and bool(own_uninstaller(prefix, name))


def own_uninstaller(prefix: Prefix, name: str) -> str:
    """The directory of a package's uninstall.sh, if opp-pack wrote that."""
    with suppress(PermissionError):
        for directory in (info_path(name, "script/opp-pack"), info_path(name, "script")):
            if _is_ours(prefix.text(f"{directory}/{UNINSTALLER}")):
                return directory
    return ""


def outside(prefix: Prefix, without: Container[str] = (), unlisted: Mapping[str, set[str]] | None = None) -> Outside:
    """The external packages as holders of paths. `unlisted` has, by package, paths that its table omits."""
    lists = {}
    for name in external_names(prefix):
        with suppress(PermissionError):  # then its files cannot be replaced by this user either
            if name not in without:
                listed = lists[EXTERNAL + name] = FileList.read(prefix, name)
                listed.paths.update((unlisted or {}).get(name, ()))
    described: dict[str, str] = {}

    def listers(path: str) -> list[str]:
        return [holder for holder, listed in lists.items() if listed.holds(path)]

    def describe(holder: str) -> str:
        if holder.startswith(EXTERNAL) and holder not in described:
            name = holder[len(EXTERNAL) :]
            described[holder] = f"{name} (installed by {installer_of(prefix, name)})"
        return described.get(holder, holder)

    return Outside(listers if lists else None, describe)


def _info_directory(prefix: Prefix) -> str:
    return prefix.destination(INFO) or INFO


def _exists(prefix: Prefix, name: str, file: str) -> bool:
    try:
        return prefix.tree.lstat(prefix.real(info_path(name, file))) is not None
    except PermissionError:
        return True


def settings(prefix: Prefix, name: str, file: str) -> dict[str, str]:
    try:
        return read_settings(prefix.text(info_path(name, file)) or "")
    except PermissionError:
        return {}
