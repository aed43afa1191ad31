"""Lists what a source installs."""

import os
from dataclasses import dataclass

from opp_pack.engine.cann.layout import FILELIST_NAME
from opp_pack.engine.model import selection
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.engine.model.listing import ListedEntry, list_entry
from opp_pack.project import find_project
from opp_pack.sources.opening import open_source
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.source import Source
lazy from opp_pack.engine.cann.bookkeeping import attachment

from .context import pack_errors


@dataclass(frozen=True)
class Listing:
    title: str  # what the entries belong to, in words
    entries: tuple[ListedEntry, ...]


@pack_errors()
def list_entries(
    path: str | None,
    given: SourceOptions,
    choice: selection.Selection,
    owner: str | None,
    for_all: bool,
    feedback: Feedback,
) -> Listing:
    with open_source(path, given._replace(chip=choice.chip), find_project().for_source(path), feedback) as source:
        _note_absent(source, feedback)
        declarations = source.releases[0].declarations if len(source.releases) == 1 else source.declarations()
    for warning in selection.unknown_choices(declarations, choice):
        feedback.message(warning)
    entries = selection.resolve_collisions(selection.select(declarations, choice))
    entries = _with_owner(selection.for_all(entries) if for_all else entries, owner)
    return Listing(str(source), tuple(map(list_entry, entries)))


@pack_errors()
def filelist(path: str | None, given: SourceOptions, feedback: Feedback) -> bytes:
    """CANN's filelist.csv."""
    with open_source(path, given, find_project().for_source(path), feedback) as source:
        _note_absent(source, feedback)
        if source.plan:
            return source.plan.filelist(as_written=True).table()
        tables = [table for release in source.releases if (table := attachment(release, FILELIST_NAME))]
    if len(tables) != 1:
        raise PackError(f"this has {'more than one' if tables else 'no'} {FILELIST_NAME}", where=source.path)
    return os.fsencode(tables[0])


def _note_absent(source: Source, feedback: Feedback) -> None:
    for absent in source.plan.absent if source.plan else ():
        feedback.message(f"{absent.rule.where}: note: optional {absent.path} is absent")


def _with_owner(entries: list[Entry], owner: str | None) -> list[Entry]:
    if not owner:
        return entries
    user, _, group = owner.partition(":")
    return [
        entry._replace(owner=entry.owner.replace("$username", user).replace("$usergroup", group or "$usergroup"))
        for entry in entries
    ]
