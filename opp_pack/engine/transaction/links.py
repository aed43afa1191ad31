"""Follows the symbolic links that stand in a prefix where a package has directories."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from ..model.entries import DIR, LINK, Entry
from ..model.selection import require_inside, reroute, resolve_collisions
from ..system.tree import kind_of
from .prefix import Prefix


def resolve_links(
    prefix: Prefix, entries: Sequence[Entry], replaceable: Callable[[str], bool]
) -> tuple[Sequence[Entry], set[str]]:
    """Send entries through the links that stand where their directories would, as lib64 does in a CANN tree.

    A link that leaves the prefix, or that is `replaceable`, is not followed. Also returns those of the
    entries' directories that exist.
    """
    directories, detours = {""}, {}
    for entry in entries:
        if entry.kind == DIR and entry.path.rpartition("/")[0] in directories:
            found = prefix.tree.lstat(entry.path)
            if found and kind_of(found) == DIR:
                directories.add(entry.path)
            elif found and kind_of(found) == LINK and not replaceable(entry.path):
                destination = prefix.destination(entry.path)
                # realpath stops at a loop, so a destination may still be a link.
                if destination is not None and not os.path.islink(f"{prefix.path}/{destination}"):
                    detours[entry.path] = destination
    if not detours:
        return entries, directories
    moved = resolve_collisions(reroute([entry for entry in entries if entry.path not in detours], detours))
    require_inside(moved)
    return resolve_links(prefix, moved, replaceable)
