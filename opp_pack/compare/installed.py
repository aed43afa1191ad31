"""Makes a package comparable with what a prefix holds of it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann import cross_arch
from opp_pack.engine.cann.placement import choose
from opp_pack.engine.model.entries import DIR, FILE, Entry, Identity, Rank
from opp_pack.engine.model.paths import all_ancestors, tree_order
from opp_pack.engine.model.selection import Selection, for_all, resolve_collisions
from opp_pack.engine.state.records import Options, Record
from opp_pack.engine.system.tree import stamp
from opp_pack.engine.system.users import current_ids
from opp_pack.engine.transaction.links import resolve_links
from opp_pack.engine.transaction.prefix import Prefix


@dataclass(frozen=True)
class Pair:
    """Neither side has CANN's bookkeeping, which describes an install and is no part of a package."""

    offered: Sequence[Entry]  # the package, as an upgrade would put it there
    present: Sequence[Entry]
    installed: Identity | None  # None if opp-pack has no record of the package


def pair_with_prefix(release: Release, prefix: Prefix) -> Pair:
    key = cross_arch.key_for(prefix, release.identity)
    package = prefix.state.packages.get(key)
    record = prefix.record(package) if package else Record.of()
    options = package.options if package else Options(Selection(), current_ids(), for_all=False)
    offered = _as_installed(release, prefix, options, record, is_cross_arch=key != release.identity.name)
    known = {
        path: entry
        for path, entry in record.entries.items()
        if entry.scope.rank != Rank.IMPLIED and path not in record.offers
    }
    known |= {entry.path: entry for entry in offered}
    paths = sorted({*known, *all_ancestors(known)}, key=tree_order)
    present = [entry for path in paths if (entry := _on_disk(path, prefix, record, known.get(path)))]
    return Pair(offered, present, package.identity if package else None)


def _as_installed(
    release: Release, prefix: Prefix, options: Options, record: Record, is_cross_arch: bool
) -> list[Entry]:
    entries = resolve_collisions(choose(prefix, release, options, is_cross_arch)[0])
    placed, _ = resolve_links(prefix, entries, record.entries.__contains__)
    return for_all(placed) if options.for_all else list(placed)


def _on_disk(path: str, prefix: Prefix, record: Record, like: Entry | None) -> Entry | None:
    """What is at a path now. What a disk cannot tell, or an install may choose, is taken from `like`."""
    found = prefix.tree.lstat(path)
    if not found:
        return None
    untouched = record.stamps.get(path) == stamp(found)
    entry = prefix.tree.describe(path, found, hashed=not untouched)
    like = like or entry
    shared = entry.kind == DIR and (path in record.guests or like.scope.rank == Rank.IMPLIED)
    return like._replace(
        kind=entry.kind,
        mode=like.mode if shared else entry.mode,
        size=entry.size,
        digest=record.entries[path].digest if untouched else entry.digest,
        target=entry.target,
        source=os.path.join(prefix.path, path) if entry.kind == FILE else None,
    )
