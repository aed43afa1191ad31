"""The one place that looks at what is on disk, and says how it differs from what should be there."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from ..archive.contents import for_each
from ..model.entries import ABSENT, FILE, LINK, Entry, Ids, ids_of, same_content
from ..model.feedback import Feedback
from ..state.records import Record
from ..state.table import Layer
from ..system.tree import Tree, stamp
from ..system.users import owner_name

EDITED = "edited, which is allowed for a configurable file"
UNREADABLE = "cannot be read by this user"


def observe(
    tree: Tree, statuses: Mapping[str, os.stat_result], records: Iterable[Record], feedback: Feedback
) -> dict[str, Entry]:
    """What is at these paths. A file is hashed unless one of the records has its stamp."""
    described, unknown, records = {}, [], list(records)
    for path, status in statuses.items():
        entry = described[path] = tree.describe(path, status, hashed=False)
        if entry.kind == FILE:
            mark = stamp(status)
            digest = next((record.entries[path].digest for record in records if record.stamps.get(path) == mark), "")
            described[path] = entry._replace(digest=digest)
            if not digest:
                unknown.append(entry)

    def digest_of(entry: Entry) -> str:
        try:
            return tree.digest(entry.path)
        except PermissionError:
            return UNREADABLE

    for entry, digest in for_each(digest_of, unknown, None, feedback, "Comparing"):
        described[entry.path] = entry._replace(digest=digest)
    return described


def lstat_all(tree: Tree, paths: Iterable[str]) -> dict[str, os.stat_result]:
    """The status of those that exist. Tree order is the cheapest."""
    statuses = ((path, tree.lstat(path)) for path in paths)
    return {path: status for path, status in statuses if status}


def is_as_shipped(found: Entry, entry: Entry, ids: Ids) -> bool:
    """A shortcut for the usual case, in which `differences` would find none."""
    return found.mode == entry.mode and same_content(found, entry) and ids_of(found) == ids


def differences(layer: Layer, found: Entry | None) -> list[str]:
    """How what was found on disk differs from a layer, in words."""
    expected = layer.expected
    if expected.kind == ABSENT:
        return []
    if not found:
        return ["missing"]
    if layer._replace(found=found).is_edited:
        return [EDITED]  # editors replace the file, with a mode and owner of their own
    if found.kind != expected.kind:
        return [f"is a {found.kind}, not a {expected.kind}"]
    problems = []
    if not same_content(found, expected):
        problems.append(
            "content differs" if found.kind == FILE else f"points to {found.target}, not to {expected.target}"
        )
    if not layer.has_outsider and found.kind != LINK and found.mode != expected.mode:
        problems.append(f"mode is {found.mode:03o}, not {expected.mode:03o}")
    if not layer.has_outsider and found.owner != expected.owner:
        problems.append(f"owner is {owner_name(ids_of(found))}, not {owner_name(ids_of(expected))}")
    return problems
