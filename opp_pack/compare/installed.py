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
from opp_pack.engine.system.users import current_ids
from opp_pack.engine.transaction.links import resolve_links
from opp_pack.engine.transaction.observe import lstat_all, observe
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
    known = {path: entry for path, entry in record.entries.items() if entry.scope.rank != Rank.IMPLIED}
    known |= {entry.path: entry for entry in offered}
    paths = sorted({*known, *all_ancestors(known)}, key=tree_order)
    disk, shared = (
        observe(prefix.tree, lstat_all(prefix.tree, paths), [record], prefix.feedback),
        prefix.database.table(),
    )
    present = [_like(entry, known.get(path, entry), path in shared, prefix) for path, entry in disk.items()]
    return Pair(offered, present, package.identity if package else None)


def _as_installed(
    release: Release, prefix: Prefix, options: Options, record: Record, is_cross_arch: bool
) -> list[Entry]:
    entries = resolve_collisions(choose(prefix, release, options, is_cross_arch)[0])
    placed = resolve_links(prefix, entries, record.entries.__contains__, {})
    return for_all(placed) if options.for_all else list(placed)


def _like(found: Entry, like: Entry, is_shared: bool, prefix: Prefix) -> Entry:
    """What is on disk. What a disk cannot tell, or an install may choose, is taken from `like`."""
    any_mode = found.kind == DIR and (is_shared or like.scope.rank == Rank.IMPLIED)
    return like._replace(
        kind=found.kind,
        mode=like.mode if any_mode else found.mode,
        size=found.size,
        digest=found.digest,
        target=found.target,
        source=os.path.join(prefix.path, found.path) if found.kind == FILE else None,
    )
