"""What a package is to be, and the changes that it takes to make it so."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from ..model.entries import Entry, Ids
from ..state.records import Record

NEW_CONFFILE_SUFFIX = ".new"


class Goal(NamedTuple):
    """What a package is to be. No entries: it is to be gone."""

    entries: Sequence[Entry]  # settled
    owners: Mapping[str, Ids]
    # Paths that are no part of the package, and are simply to hold this entry, or (None) to go.
    outside: Mapping[str, Entry | None]
    overwrite: bool = False
    claims: Container[str] = ()  # paths that need no `overwrite` if they belong to nobody
    retake: Container[str] = ()  # paths that need none at all, because they were taken over before
    rewrite: bool = False  # write even the files that are right already, because a hook may edit them
    advice: str = "--overwrite takes it over, and rollback returns it."  # on a conflict


class ChangeSet(NamedTuple):
    """What a transaction does, and what a dry run shows."""

    record: Record  # of the package afterwards
    removals: list[Entry]  # deepest first
    writes: list[Entry]  # in tree order
    replaced: set[str]  # the writes that take the place of a file or link
    adjusted: list[Entry]  # directories that get another mode or owner
    spared: list[str]  # files that the package gives up, but that stay for others
    displaced: dict[str, list[str]]  # the paths that are taken over, and which of our packages had them
    edited: list[str]  # configurable files that stay as their administrator left them
    closed: list[str]  # shared directories that keep out users whom the package would let in
    untracked: list[str]  # what is not the package's, and stays in a directory that would otherwise go

    @property
    def empty(self) -> bool:
        return not (self.removals or self.writes or self.adjusted)
