"""Lists what a manifest or a package installs."""

import os
from dataclasses import dataclass

from opp_pack.engine.archive.release import release_of
from opp_pack.engine.cann.layout import FILELIST_NAME
from opp_pack.engine.model import selection
from opp_pack.engine.model.entries import Entry, Identity
from opp_pack.engine.model.feedback import Feedback
from opp_pack.engine.model.listing import ListedEntry, list_entry
from opp_pack.project import find_project
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.package import is_package, open_package
lazy from opp_pack.engine.cann.bookkeeping import attachment
lazy from opp_pack.manifest.plan import Plan
lazy from opp_pack.sources.manifest import open_manifest, open_plan

from .context import pack_errors


@dataclass(frozen=True)
class Listing:
    identity: Identity
    entries: tuple[ListedEntry, ...]


@pack_errors()
def list_entries(
    source: str | None,
    given: SourceOptions,
    choice: selection.Selection,
    owner: str | None,
    for_all: bool,
    feedback: Feedback,
) -> Listing:
    if source and is_package(source):
        with open_package(source, given, feedback) as package:
            identity, declarations = package.identity, package.declarations
    else:
        plan = _plan(source, given, feedback)
        identity, declarations = plan.identity, plan.declarations
    for warning in selection.unknown_choices(declarations, choice):
        feedback.message(warning)
    entries = selection.resolve_collisions(selection.select(declarations, choice))
    entries = _with_owner(selection.for_all(entries) if for_all else entries, owner)
    return Listing(identity, tuple(map(list_entry, entries)))


@pack_errors()
def filelist(source: str | None, given: SourceOptions, feedback: Feedback) -> bytes:
    """CANN's filelist.csv."""
    if source and is_package(source):
        with open_package(source, given, feedback) as package:
            return os.fsencode(attachment(release_of(package), FILELIST_NAME))
    return _plan(source, given, feedback).filelist(as_written=True).table()


def _plan(source: str | None, given: SourceOptions, feedback: Feedback) -> Plan:
    project = find_project().for_source(source)
    plan = open_plan(open_manifest(source, given, project), project)
    for absent in plan.absent:
        feedback.message(f"{absent.rule.where}: note: optional {absent.path} is absent")
    return plan


def _with_owner(entries: list[Entry], owner: str | None) -> list[Entry]:
    if not owner:
        return entries
    user, _, group = owner.partition(":")
    return [
        entry._replace(owner=entry.owner.replace("$username", user).replace("$usergroup", group or "$usergroup"))
        for entry in entries
    ]
