"""Decides what to do on disk so that a path shows its last layer. Pure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..model.entries import ABSENT, DIR, FILE, LINK, Entry, same_attributes, same_content
from ..state.table import Layers


class Write(NamedTuple):
    entry: Entry
    holder: str = ""  # the package whose release has the content


class Decision(NamedTuple):
    layers: Layers  # as they will be
    write: Write | None = None
    adjust: Entry | None = None  # the content stays, and gets this mode and owner
    remove: bool = False
    lost: bool = False  # the content that the path should have is nowhere to be had
    saved: Sequence[Entry] = ()  # files of users that can have neither the path nor a layer, and go beside it
    shipped: Write | None = None  # what the path would get if a user had not edited it


def decide(
    layers: Layers,
    disk: Entry | None,
    supply: Sequence[Write],
    repair: bool,
    may_adjust: Callable[[Entry, Entry], bool],
) -> Decision:
    """`supply` is the content that the changing packages bring. Without `repair`, damage is left as it is."""
    layers, saved, uncovered = _without_buried_files(layers)
    if not layers:
        return Decision(layers, remove=disk is not None)
    *lower, top = layers
    decision = Decision(layers, saved=saved)
    if top.is_edited or not top.packages:
        shipped = _source(top.expected, uncovered, supply) if top.packages else None
        if top.found is disk:
            return decision._replace(shipped=shipped)
        restored = _source(top.found, top.found, ()) if top.found else None
        if not restored:  # its backup was pruned
            return decide(lower, disk, supply, repair, may_adjust)._replace(saved=saved)
        return decision._replace(write=restored, shipped=shipped)
    wanted = top.expected
    if wanted.kind == ABSENT:
        return decision._replace(remove=disk is not None and top.found is not disk)
    if disk and same_content(disk, wanted):
        if top.has_outsider or same_attributes(disk, wanted):
            return decision
        if wanted.kind != LINK and may_adjust(disk, wanted):
            return decision._replace(adjust=wanted)
        write = _source(wanted, None, supply) if repair and wanted.kind != DIR else None
        if write:
            return decision._replace(write=write)
        as_it_is = top.entry._replace(mode=disk.mode, owner=disk.owner)
        return decision._replace(layers=[*lower, top._replace(entry=as_it_is)])
    if not repair and top.found is disk:
        return decision
    write = _source(wanted, top.found, supply)
    if not write and top.hooked:  # the hook's work is gone, so the file is as shipped again
        unhooked = [*lower, top._replace(hooked=None, hooked_by="")]
        return decide(unhooked, disk, supply, repair, may_adjust)._replace(saved=saved)
    if not write and top.backup and top.found:  # it was damaged before it was covered
        write = Write(top.found)
    return decision._replace(
        write=write, lost=not write, remove=not write and disk is not None and top.found is not disk
    )


def _without_buried_files(layers: Layers) -> tuple[Layers, list[Entry], Entry | None]:
    """When the last package over a layer goes and leaves a user's file behind, nothing would ever uncover that layer.

    Also returns what goes beside the path instead, and the backup of a package's file that gives way to an edit.
    """
    saved: list[Entry] = []
    uncovered = None
    while len(layers) > 1 and layers[-1].is_users and (layers[-1].is_edited or layers[-2].is_users):
        *lower, below, top = layers
        if below.is_edited or below.is_users:
            saved += [below.found] if below.found and (below.backup or below.found.kind == LINK) else []
        if below.is_users:
            layers = [*lower, top]
        elif below.entry.kind == FILE:
            uncovered = below.found
            layers = [*lower, below._replace(entry=below.entry._replace(configurable=True), found=top.found)]
        else:
            saved += [top.found] if top.found else []
            layers = [*lower, below]
    return layers, saved, uncovered


def _source(wanted: Entry, found: Entry | None, supply: Sequence[Write]) -> Write | None:
    """An entry that can be written, with this content, mode and owner."""
    if wanted.kind in (DIR, LINK):
        return Write(wanted._replace(source=None))
    for entry, holder in (*supply, *([Write(found)] if found else [])):
        if entry.source is not None and same_content(entry, wanted):
            return Write(entry._replace(mode=wanted.mode, owner=wanted.owner), holder)
    return None
