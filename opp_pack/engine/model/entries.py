"""The vocabulary that manifests, packages and prefixes share: entries, and the identity of a package."""

from __future__ import annotations

import os
from typing import NamedTuple, Tuple

from .errors import PackError, UsageError
from .members import Member

FILE, DIR, LINK = "file", "dir", "link"
SPECIAL = "special file"  # a socket, pipe or device; found on disk, never shipped
ABSENT = "nothing"  # what is expected where a hook has deleted a file

DEFAULT_OWNER = "$username:$usergroup"
IMPLIED_MODE = 0o750
LINK_MODE = 0o777

Ids = Tuple[int, int]  # a user and a group

ARCHITECTURES = ("aarch64", "x86_64")
_ARCH_ALIASES = {"arm64": "aarch64", "amd64": "x86_64"}


class Rank:
    """Which of several declarations of one path decides. The lowest wins."""

    SOFTLINK, DIRECTORY, ENTITY, FILE, UNLISTED, IMPLIED = range(6)
    PLACEHOLDER = 6  # a file that stands in until another package brings the real one


class Scope(NamedTuple):
    """Who declares an entry, and which choices at install time select it."""

    rank: int = Rank.IMPLIED
    block: str = ""
    types: tuple[str, ...] = ()
    chips: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    origin: str = ""  # `file:line` in the manifest; for messages, and never stored


class Backup(NamedTuple):
    """A file that a transaction saved: its path under `.opp-pack/`, or its name in an open directory."""

    name: str
    directory: int = -1  # that directory's descriptor


class Entry(NamedTuple):
    """One path of a package. A tuple, not a dataclass, because there may be a million."""

    path: str
    kind: str
    mode: int
    owner: str = DEFAULT_OWNER
    size: int = 0
    digest: str = ""  # SHA-256 of a file; empty for a staged file that has not been read yet
    target: str = ""
    configurable: bool = False
    # Where a file's content is: at a staged path, at an offset in a package, right here, in a backup or archive.
    source: str | int | bytes | Backup | Member | None = None
    scope: Scope = Scope()


# `entry[ON_DISK]` is all that shows in an installed tree.
ON_DISK = slice(0, Entry._fields.index("source"))


class Identity(NamedTuple):
    """What a package is called, and where its hooks are installed."""

    name: str
    version: str
    arch: str
    share_name: str  # its directory under share/info
    product: str = ""
    chip: str = ""
    install_hook: str = ""
    uninstall_hook: str = ""

    def __str__(self) -> str:
        return f"{self.name} {self.version} ({self.arch})"


def same_content(one: Entry, other: Entry) -> bool:
    return one.kind == other.kind and one.digest == other.digest and one.target == other.target


def with_attributes(entry: Entry, mode: int, ids: Ids) -> Entry:
    """An entry whose owner is in numbers, as it is for all that describes a disk."""
    return entry._replace(mode=mode, owner=f"{ids[0]}:{ids[1]}")


def ids_of(entry: Entry) -> Ids:
    """The owner of an entry that has it in numbers."""
    uid, gid = entry.owner.split(":")
    return int(uid), int(gid)


def same_attributes(one: Entry, other: Entry) -> bool:
    return one.owner == other.owner and (one.mode == other.mode or one.kind == LINK)


def check_name(what: str, name: str, where: str = "") -> None:
    """Refuse a name that cannot be a file's name, or a field in CANN's package database."""
    if name in ("", ".", "..") or not name.isprintable() or set(name) & set("/,|"):
        raise PackError(f'"{name}" cannot be {what}', "It must be one line, and hold none of / , |", where=where)


def normal_arch(name: str) -> str:
    arch = _ARCH_ALIASES.get(name.lower(), name.lower())
    if arch not in ARCHITECTURES:
        raise UsageError(f'unknown architecture "{name}"', "Use aarch64 (arm64) or x86_64 (amd64).")
    return arch


def machine_arch() -> str:
    return os.uname().machine
