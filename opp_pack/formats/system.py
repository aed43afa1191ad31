"""What a deb and an rpm have in common: name, place, entries and scripts."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from opp_pack.engine.archive.contents import read
from opp_pack.engine.cann import bookkeeping, hooks
from opp_pack.engine.cann.layout import DATABASE, ROOT_INSTALL_PATH, info_path
from opp_pack.engine.model.entries import Entry, Identity
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.selection import Selection, for_all, resolve_collisions
from opp_pack.engine.state.records import Options, Registration
from opp_pack.rendering import render

from .job import BuildJob
from .relations import Dependency, dependencies, package_name, package_version

_UPGRADE_NOTE = ".opp-pack-upgrade"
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
    registration: Registration
    install_hook: Sequence[str]  # its path and the words that start it, or nothing
    uninstall_hook: Sequence[str]

    def script(self, template: str) -> str:
        note = info_path(self.identity.share_name, _UPGRADE_NOTE)
        return render(template, **vars(self), database=DATABASE, note=note)


def system_package(job: BuildJob) -> SystemPackage:
    release, identity = job.release, job.release.identity
    name, version = package_name(identity.name), package_version(identity.version)
    prefix = _prefix(job)
    options = Options(Selection(), (0, 0), for_all=True)
    chosen, added, registration = bookkeeping.complete(
        release, release.declarations, options, prefix, is_cross_arch=False, uninstaller=False
    )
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
        entries,
        registration,
        _hook(entries, identity.install_hook),
        _hook(entries, identity.uninstall_hook),
    )


def refuse_names(entries: Sequence[Entry], forbidden: re.Pattern[str], what: str) -> None:
    for entry in entries:
        if forbidden.search(entry.path + entry.target):
            shown = f"{entry.path} -> {entry.target}" if entry.target else entry.path
            raise PackError(f"{shown} has {what}", "A tar.zst, tar.gz or run can hold it.", where=entry.scope.origin)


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
