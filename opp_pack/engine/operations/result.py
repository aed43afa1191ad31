"""What the operations return."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

INSTALL, UPGRADE, REPAIR = "install", "upgrade", "repair"
UNINSTALL, ROLLBACK, NOTHING = "uninstall", "rollback", "nothing"


class PathAction(NamedTuple):
    """What happens to one path. Mode and owner are None where they are not the package's to decide."""

    action: str  # add, replace, take-over, adjust, remove or keep
    path: str
    kind: str
    mode: str | None
    owner: str | None
    target: str | None


class PackageChange(NamedTuple):
    """What happens to one package."""

    action: str
    name: str
    arch: str
    version: str | None
    previous_version: str | None
    summary: str


class ChangeResult(NamedTuple):
    """What an install, uninstall or rollback did, or would do. Name, architecture and versions are for one package."""

    action: str  # of several packages, the first that is not "nothing"
    changed: bool
    dry_run: bool
    prefix: str
    name: str | None
    arch: str | None
    version: str | None
    previous_version: str | None
    summary: str
    notes: tuple[str, ...]
    edited: tuple[str, ...]  # configurable files that stay as their administrator left them
    not_ours: tuple[str, ...]  # untracked paths that keep a directory from being removed
    paths: Sequence[PathAction]  # those that change; in a dry run, all
    packages: tuple[PackageChange, ...]


class Difference(NamedTuple):
    package: str
    path: str
    problem: str
    fault: bool  # False for an edited configurable file


class VerifyResult(NamedTuple):
    """What `verify` found: in a prefix, or else in a package file."""

    ok: bool
    summary: str
    prefix: str | None = None
    packages: tuple[str, ...] = ()
    paths: int = 0
    differences: tuple[Difference, ...] = ()
    package: str | None = None
    files: int | None = None
    signer: str | None = None


class PackageStatus(NamedTuple):
    name: str
    version: str
    arch: str
    installer: str  # opp-pack, CANN, dpkg or rpm; for a vendor that belongs to no package, unknown
    state: str
    files: int | None = None
    size: int | None = None
    can_roll_back: bool = False
    rollback_version: str | None = None
    kept_size: int = 0


class PathOwners(NamedTuple):
    path: str  # relative to the prefix
    owners: tuple[str, ...]


class PruneResult(NamedTuple):
    packages: tuple[str, ...]
    size: int
    changed: bool
    dry_run: bool
    last_copies: tuple[str, ...]  # the paths of those backups that no package had shipped
