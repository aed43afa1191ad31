"""Compares the entries of two releases, and sums the changes by directory."""

from collections import defaultdict
from collections.abc import Sequence

from opp_pack.engine.model.entries import DIR, FILE, LINK, ON_DISK, Entry, Rank
from opp_pack.engine.model.listing import list_entry
from opp_pack.engine.model.paths import parent, tree_order
from opp_pack.engine.model.text import human_size

from .result import ComparedEntry, DirectorySum, PathChange, Sum

ADDED, REMOVED, CHANGED = "added", "removed", "changed"


def compare_entries(old: Sequence[Entry], new: Sequence[Entry]) -> tuple[PathChange, ...]:
    """Each side has one entry for a path, and its files have digests. The changes come in tree order."""
    before, after = ({entry.path: entry for entry in entries} for entries in (old, new))
    # Only a manifest says which install types, chips and features have an entry. A wheel or a deb does not.
    selectable = all(any(entry.scope.rank < Rank.UNLISTED for entry in entries) for entries in (old, new))
    changes = [
        PathChange(path, REMOVED, (), _size(entry), _compared(entry), None)
        for path, entry in before.items()
        if path not in after
    ]
    for path, entry in after.items():
        if path not in before:
            changes.append(PathChange(path, ADDED, (), _size(entry), None, _compared(entry)))
        elif aspects := _aspects(before[path], entry, selectable):
            details = ", ".join(_describe(aspect, before[path], entry) for aspect in aspects)
            changes.append(PathChange(path, CHANGED, aspects, details, _compared(before[path]), _compared(entry)))
    return tuple(sorted(changes, key=lambda change: tree_order(change.path)))


def total(changes: Sequence[PathChange]) -> Sum:
    kinds = [change.change for change in changes]
    growth = sum(change.growth for change in changes)
    return Sum(kinds.count(ADDED), kinds.count(REMOVED), kinds.count(CHANGED), growth)


def by_directory(changes: Sequence[PathChange]) -> tuple[DirectorySum, ...]:
    """A directory that is wholly new or gone has one sum for all below it. The prefix itself is "."."""
    whole = {change.path for change in changes if change.is_directory and change.change != CHANGED}
    groups = defaultdict(list)
    for change in changes:
        directory = change.path if change.is_directory else parent(change.path)
        while (above := parent(directory)) in whole:
            directory = above
        groups[directory].append(change)
    return tuple(
        DirectorySum(**vars(total(groups[path])), folder=path or ".") for path in sorted(groups, key=tree_order)
    )


def _selection(entry: Entry) -> dict[str, list[str]]:
    """The choices at install time that select an entry."""
    scope = entry.scope
    return {"type": sorted(scope.types), "chip": sorted(scope.chips), "feature": sorted(scope.features)}


def _aspects(old: Entry, new: Entry, selectable: bool) -> tuple[str, ...]:
    if old[ON_DISK] == new[ON_DISK] and old.scope == new.scope:
        return ()
    if old.kind != new.kind:
        return ("kind",)
    differs = {
        "content": old.digest != new.digest,
        "target": old.target != new.target,
        "mode": old.mode != new.mode and old.kind != LINK,
        "owner": old.owner != new.owner,
        "configurable": old.configurable != new.configurable,
        # A directory comes with whatever is selected inside it.
        "selection": selectable and old.kind != DIR and _selection(old) != _selection(new),
    }
    return tuple(aspect for aspect, found in differs.items() if found)


def _compared(entry: Entry) -> ComparedEntry:
    return ComparedEntry(*list_entry(entry), entry.digest or None)


def _size(entry: Entry) -> str:
    return human_size(entry.size) if entry.kind == FILE else ""


def _describe(aspect: str, old: Entry, new: Entry) -> str:
    if aspect == "content":
        return "content" if old.size == new.size else f"content, {old.size:,} to {new.size:,} bytes"
    if aspect == "mode":
        return f"mode {old.mode:03o} to {new.mode:03o}"
    if aspect == "configurable":
        return "now configurable" if new.configurable else "no longer configurable"
    if aspect == "selection":
        before, after = _selection(old), _selection(new)
        return ", ".join(
            f"{key} {';'.join(before[key]) or 'none'} to {';'.join(after[key]) or 'none'}"
            for key in before
            if before[key] != after[key]
        )
    return f"{aspect} {getattr(old, aspect)} to {getattr(new, aspect)}"
