"""What packages are to be, and the changes that it takes to make them so."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import NamedTuple

from ..archive.release import Release
from ..model.entries import Entry
from ..state.records import KeptFiles, Record
from ..state.table import Table
from .decide import Write


class Wanted(NamedTuple):
    """What one package is to be."""

    record: Record | None  # None: it is to be gone. Entries have their sources
    release: Release | None = None  # has their content
    kept: KeptFiles | None = None  # in a rollback
    repair: bool = True  # False: touch only the paths whose entries differ from the installed ones
    overwrite: bool = False
    cover_untracked: Container[str] = ()  # paths that need no `overwrite` if they belong to no package
    adopt: bool = False
    for_all: bool = False
    undo_hook: bool = False  # put back what its hook has edited


class ChangeSet:
    """What a transaction does, and what a dry run shows. All owners are in numbers, except where a key is given."""

    def __init__(self, wanted: Mapping[str, Wanted], before: Mapping[str, Record], table: Table) -> None:
        self.wanted = wanted
        self.before = before  # the record of every package
        self.records = {key: record for key, record in before.items() if key not in wanted}  # afterwards
        self.table = dict(table)  # afterwards
        self.removals: list[Entry] = []  # deepest first
        self.writes: list[Write] = []  # in tree order
        self.replaced: set[str] = set()  # the writes that take the place of a file or link
        self.adjusted: list[Entry] = []
        self.moved: dict[str, str] = {}  # by their new path, files of users that move aside
        self.needed: set[str] = set()  # files whose present content is to be backed up
        # For each package, the files that it has now and will not have: on disk at their `path`, or in a backup.
        self.given_up: dict[str, KeptFiles] = {key: KeptFiles.empty() for key in wanted}
        self.watched: dict[str, list[str]] = {}  # files that users may edit, with the digests that are no edit
        self.displaced: dict[str, list[str]] = {}  # by path, the packages that take it over
        self.unrestored: dict[str, list[str]] = {}  # by path, the packages whose covered file has no backup left
        self.overwritten: list[str] = []  # files that are not configurable, and had been changed all the same
        self.edited: list[str] = []  # configurable files that stay as a user left them
        self.closed: list[str] = []  # shared directories that keep out users whom a package would let in
        self.untracked: list[str] = []  # what belongs to no package, and stays where a package's path was or would go

    @property
    def changed_paths(self) -> set[str]:
        return {entry.path for entry in (*self.removals, *self.adjusted, *(write.entry for write in self.writes))}
