"""What a deb and an rpm have in common: name, place, entries and scripts."""

import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opp_pack.engine.archive.contents import read
from opp_pack.engine.cann import bookkeeping, hooks
from opp_pack.engine.cann.layout import DATABASE, INFO, ROOT_INSTALL_PATH, info_path
from opp_pack.engine.model.entries import DIR, FILE, LINK, Entry, Identity
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.selection import Selection, for_all, resolve_collisions
from opp_pack.engine.state.records import Options, Registration
from opp_pack.rendering import render
from opp_pack.sources.system_layout import LAYOUT, records_directory, with_records

from .job import BuildJob
from .relations import Dependency, dependencies, package_name, package_version

_UPGRADE_NOTE = ".opp-pack-upgrade"
_FOUND_NOTE = ".opp-pack-found"
_DROPPED_NOTE = ".opp-pack-dropped"
_SHELLS = ("bash", "csh", "fish")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")


@dataclass(frozen=True)
class SystemPackage:
    """A release as the system's package manager gets it."""

    identity: Identity
    name: str
    version: str
    summary: str
    provides: Sequence[str]
    depends: Sequence[Dependency]
    prefix: str  # absolute
    # A prefix that the builder names is often a link, as /usr/local/Ascend/cann is. If it were one of the
    # package's directories, dpkg and rpm would delete that link with the package.
    owns_prefix: bool
    entries: Sequence[Entry]  # below the prefix, with the *for all* modes
    links: Sequence[Entry]  # the symbolic links among them
    checks: Mapping[str, str]  # the path of its prereq_check script, for each shell that it has one for
    registration: Registration
    install_hook: Sequence[str]  # its path and the words that start it, or nothing
    uninstall_hook: Sequence[str]

    def script(self, template: str, **values: object) -> str:
        paths = {
            "database": DATABASE,
            "info": INFO,
            "note": info_path(self.identity.share_name, _UPGRADE_NOTE),
            "found": f"{_FOUND_NOTE}-{self.name}",
            "dropped": f"{_DROPPED_NOTE}-{self.name}",
            "layout": f"{records_directory(self.identity)}/{LAYOUT}",
            "shared_checks": _shared_checks(self.identity),
        }
        return render(template, **vars(self), **paths, **values)


def system_package(job: BuildJob) -> SystemPackage:
    release, identity = job.release, job.release.identity
    name, version = package_name(identity.name), package_version(identity.version)
    prefix = _prefix(job)
    options = Options(Selection(), (0, 0), for_all=True)
    chosen, added, registration = bookkeeping.complete(
        release, release.declarations, options, prefix, is_cross_arch=False, uninstaller=False
    )
    scripts = {info_path(identity.share_name, f"bin/prereq_check.{shell}"): shell for shell in _SHELLS}
    checks = {scripts[entry.path]: entry.path for entry in chosen if entry.path in scripts and entry.kind == FILE}
    if checks:
        added = [*added, Entry(_shared_checks(identity), DIR, 0o750)]
    entries = for_all(resolve_collisions([*chosen, *added]))
    refuse_names(entries, _CONTROL_CHARACTER, "a control character, which a deb or rpm cannot hold")
    for key, text in job.metadata._asdict().items():
        if not text.isprintable():
            raise PackError(f'the {key} "{text}" is not one line of text')
    # Requirements name a package by either of its names.
    alias = package_name(identity.share_name)
    return SystemPackage(
        identity,
        name,
        version,
        job.metadata.summary.strip() or f"{identity.name} for Ascend AI processors",
        [alias] if alias != name else [],
        dependencies(bookkeeping.version_info(release)),
        prefix,
        job.prefix is None,
        with_records(entries, identity, job.snapshot.glibc),
        [entry for entry in entries if entry.kind == LINK],
        checks,
        registration,
        _hook(entries, identity.install_hook),
        _hook(entries, identity.uninstall_hook),
    )


def refuse_names(entries: Sequence[Entry], forbidden: re.Pattern[str], what: str) -> None:
    for entry in entries:
        if forbidden.search(entry.path + entry.target):
            shown = f"{entry.path} -> {entry.target}" if entry.target else entry.path
            raise PackError(f"{shown} has {what}", "A tar.zst, tar.gz or run can hold it.", where=entry.scope.origin)


def _shared_checks(identity: Identity) -> str:
    """The directory of the scripts that call the prereq_check scripts of all packages."""
    return f"{identity.arch}-linux/bin"


def _prefix(job: BuildJob) -> str:
    given = f"{ROOT_INSTALL_PATH}/cann-{job.release.identity.version}" if job.prefix is None else job.prefix
    prefix = "/" + posixpath.normpath(given).lstrip("/")
    if not given.startswith("/") or prefix == "/" or not prefix.isprintable():
        raise PackError(
            f'"{given}" cannot be the prefix of a deb or rpm',
            f"It must be an absolute path to a directory, such as {ROOT_INSTALL_PATH}/cann.",
        )
    return prefix


def _hook(entries: Sequence[Entry], path: str) -> list[str]:
    return [path, *hooks.interpreter(_text(entries, path))] if hooks.is_hook(entries, path, None) else []


def _text(entries: Sequence[Entry], path: str) -> str:
    return os.fsdecode(read(next(entry for entry in entries if entry.path == path)))
