"""Follows the symbolic links that stand in a prefix where a package has directories."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence

from ..model.entries import DEFAULT_OWNER, DIR, LINK, Entry
from ..model.paths import follow
from ..model.selection import require_inside, reroute, resolve_collisions
from ..state.records import Record
from ..state.table import Table, layers_of
from ..system.tree import kind_of
from ..system.users import current_ids
from .changes import Wanted
from .prefix import Prefix


def resolve_all_links(
    prefix: Prefix, wanted: Mapping[str, Wanted], records: Mapping[str, Record], table: Table
) -> dict[str, Wanted]:
    """The packages with their paths as they will meet the path table: through the links that there will be."""

    def is_leaving(path: str) -> bool:
        layers = layers_of(path, table, records)
        return bool(layers) and layers[-1].expected.kind != DIR and wanted.keys() >= set(layers[-1].holders)

    links = {
        key: {path: entry.target for path, entry in each.record.entries.items() if entry.kind == LINK}
        for key, each in wanted.items()
        if each.record and len(wanted) > 1
    }
    resolved = dict(wanted)
    for key, each in wanted.items():
        if each.record:
            arriving = {path: target for other in links.keys() - {key} for path, target in links[other].items()}
            entries = list(each.record.entries.values())
            moved = resolve_links(prefix, entries, is_leaving, arriving)
            if moved is not entries:
                owners = {DEFAULT_OWNER: current_ids(), **each.record.owners}  # for the parents that this implies
                resolved[key] = each._replace(
                    record=each.record._replace(entries={e.path: e for e in moved}, owners=owners)
                )
    return resolved


def resolve_links(
    prefix: Prefix, entries: Sequence[Entry], is_leaving: Callable[[str], bool], arriving: Mapping[str, str]
) -> Sequence[Entry]:
    """Send entries through the links that stand where their directories would, as lib64 does in a CANN tree.

    `arriving` has the targets of the links that other packages bring in the same transaction. A link on disk that
    `is_leaving`, or that leads out of the prefix, is not followed.
    """
    directories, detours = {""}, {}
    for entry in entries:
        path = entry.path
        if entry.kind == DIR and path in arriving:
            detours[path] = follow(path, arriving)
        elif entry.kind == DIR and path.rpartition("/")[0] in directories:
            found = prefix.tree.lstat(path)
            if found and kind_of(found) == DIR:
                directories.add(path)
            elif found and kind_of(found) == LINK and not is_leaving(path):
                destination = prefix.destination(path)
                # realpath stops at a loop, so a destination may still be a link.
                if destination is not None and not os.path.islink(f"{prefix.path}/{destination}"):
                    detours[path] = destination
    if not detours:
        return entries
    moved = resolve_collisions(reroute([entry for entry in entries if entry.path not in detours], detours))
    require_inside(moved)
    # A link that leads back here would be followed for ever.
    return resolve_links(prefix, moved, is_leaving, {path: to for path, to in arriving.items() if path not in detours})
