"""What a prefix remembers about each package. No part of it is an absolute path."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..model.entries import Entry, Identity, Ids, with_attributes
from ..model.selection import Selection


class Layout:
    """What kind of directory a prefix is."""

    CANN = "cann"  # a version directory, which gets opp/ and the bookkeeping
    OPP = "opp"  # an opp directory on its own: vendors/, with its config.ini
    LOOSE = "loose"  # any directory: vendors/, and nothing else


class Options(NamedTuple):
    """The choices of an install, which an upgrade keeps."""

    selection: Selection
    ids: Ids
    for_all: bool
    layout: str = Layout.CANN


class Registration(NamedTuple):
    """A package's lines in the files that all packages of a prefix share."""

    share_name: str = ""
    blocks: tuple[str, ...] = ()
    uninstaller: str = ""  # the directory of its uninstall.sh
    vendor_list: str = ""  # the path of config.ini
    vendors: tuple[str, ...] = ()
    prereq_checks: tuple[str, ...] = ()  # the paths of the shared scripts that call its own
    in_stock_subtree: bool = False  # whether CANN's scripts would delete `uninstaller` with the directory above it


class Installed(NamedTuple):
    """One version of a package in a prefix."""

    identity: Identity
    options: Options
    registration: Registration
    record: str = ""  # the name of the file that has its `Record`
    files: int = 0
    size: int = 0
    settings: str = ""  # the digest of its ascend_install.info, which a stock installer would rewrite
    stock: bool = False  # put there by CANN's own installer
    hook_skipped: bool = False
    stored: Any = None  # the JSON that it was read from, for the sake of fields that a later release added


class Record(NamedTuple):
    """What one version of a package ships. What became of a path in the prefix is in the path table."""

    entries: dict[str, Entry]  # in tree order
    owners: dict[str, Ids]
    stamps: dict[str, int]  # of the files that were seen to have their entries' content
    stored: Any = None

    @classmethod
    def of(cls, entries: Iterable[Entry] = (), owners: Mapping[str, Ids] | None = None) -> Record:
        return cls({entry.path: entry for entry in entries}, dict(owners or {}), {})

    def resolved(self, path: str) -> Entry:
        """The entry of a path, with its owner in numbers."""
        entry = self.entries[path]
        return with_attributes(entry, entry.mode, self.owners[entry.owner])


class KeptVersion(NamedTuple):
    """What a rollback returns to."""

    package: Installed | None  # None for a first install that took files over
    backups: str = ""  # the name of the file that has its `KeptFiles`
    directories: Sequence[str] = ()  # that hold those files
    size: int = 0
    vendor_order: Sequence[str] = ()  # all that config.ini listed at the time
    stored: Any = None


class KeptFiles(NamedTuple):
    """What a rollback needs beyond the record of the kept version."""

    # What is no longer on disk, as it was there, which is after its hook. The source of a file is a `Backup`.
    entries: dict[str, Entry]
    covering: set[str]  # paths at which it lay over another's file
    covered: dict[str, list[str]]  # by path, the holders whose files lay over it

    @classmethod
    def empty(cls) -> KeptFiles:
        return cls({}, set(), {})


class State(NamedTuple):
    """Packages are keyed by name; a build for another architecture beside the native one, by `name:arch`."""

    transaction: int
    packages: Mapping[str, Installed]
    kept: Mapping[str, KeptVersion]
    table: str = ""  # the name of the file that has the path table, unless that is empty
    stored: Any = None

    @property
    def natives(self) -> dict[str, Installed]:
        """The packages that are not beside another of their name."""
        return {key: package for key, package in self.packages.items() if key == package.identity.name}
