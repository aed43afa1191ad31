"""The rules for who holds a path. Pure: layers and claims go in, and layers come out."""

from __future__ import annotations

from collections.abc import Collection, Container, Mapping, Sequence
from typing import NamedTuple

from ..model.entries import DIR, FILE, Entry, Rank, same_attributes, same_content
from ..state.table import EXTERNAL, PREEXISTING, Layer, Layers, is_outsider


class Claim(NamedTuple):
    """What a package wants at a path from now on."""

    holder: str
    entry: Entry | None  # with its owner in numbers; None if the package leaves the path
    overwrite: bool = False  # it may cover whatever is there
    cover_untracked: bool = False  # it may cover what belongs to no package
    beneath: Collection[str] = ()  # in a rollback, the holders that had covered it, and do so again
    adopt: bool = False  # what is there and is the same was the package's own, before its record was lost
    hooked: Entry | None = None  # in a rollback, what its hook had made of the file


class Conflict(Exception):
    """Other content is in the way."""

    def __init__(self, claim: Claim, layer: Layer) -> None:
        super().__init__()
        self.claim, self.layer = claim, layer


def reconcile(layers: Layers, disk: Entry | None, listers: Collection[str]) -> Layers:
    """The layers with what has happened outside opp-pack. `listers` are the external packages that list the path."""
    layers = [*layers[:-1], layers[-1]._replace(found=disk)] if layers else []
    gone = {holder for layer in layers for holder in layer.holders if holder.startswith(EXTERNAL)} - set(listers)
    layers = _without(layers, gone)
    if not disk:
        return layers
    if not layers or layers[-1].found is not disk:
        return [*layers, Layer(disk, tuple(listers) or (PREEXISTING,), disk)]
    *lower, top = layers
    if not top.packages:
        holders = tuple(listers) if listers and not lower else top.holders
        return [*lower, top._replace(entry=disk._replace(configurable=top.entry.configurable), holders=holders)]
    if same_content(disk, top.expected) or top.is_edited:
        known = {holder for layer in layers for holder in layer.holders}
        top = top._replace(holders=(*top.holders, *(name for name in listers if name not in known and not top.created)))
        if top.has_outsider and not top.is_edited:
            top = top._replace(entry=top.entry._replace(mode=disk.mode, owner=disk.owner))
        return [*lower, top]
    # Where someone else has a right to the path, other content is theirs, and not damage to ours.
    takers = tuple(listers) or tuple(filter(is_outsider, top.holders))
    takers = takers or ((PREEXISTING,) if _is_placeholder(top.entry) else ())
    if not takers:
        return layers
    top = top._replace(holders=tuple(top.packages), found=None, created=False)
    return [*_without(lower, listers), top, Layer(disk, takers, disk)]


def claims(before: Layers, wanted: Sequence[Claim], shipped: Mapping[str, Entry]) -> Layers:
    """The layers after these claims. `shipped` has the entry of each package that then holds the path."""
    depth = {holder: number for number, layer in enumerate(before) for holder in layer.holders}
    layers = list(before)
    for claim in wanted:  # a file that is edited as it becomes configurable counts as edited
        if claim.holder in depth and claim.entry and claim.entry.configurable:
            layers[depth[claim.holder]] = _configurable(layers[depth[claim.holder]])
    layers = [each for layer in layers for each in _left(layer, {claim.holder for claim in wanted})]
    for claim in sorted(wanted, key=lambda claim: depth.get(claim.holder, len(before))):
        if claim.entry:
            own = depth.get(claim.holder)
            covered = {holder for layer in before[: own or 0] for holder in layer.holders}
            layers = _arrive(layers, claim, claim.entry, {*covered, PREEXISTING} if own == len(before) - 1 else covered)
    return [_agreed(layer, shipped) for layer in layers]


def _left(layer: Layer, leaving: Container[str]) -> Layers:
    """What remains of a layer when these holders go. What a user put there always remains."""
    holders = tuple(holder for holder in layer.holders if holder not in leaving)
    if holders == layer.holders or set(holders) - {PREEXISTING}:
        return [layer._replace(holders=holders)]
    found = layer.found
    if found and (holders or layer.is_edited or found.kind != layer.expected.kind):
        return [Layer(found._replace(configurable=layer.is_edited, source=None), (PREEXISTING,), found)]
    return []


def _arrive(layers: Layers, claim: Claim, entry: Entry, covered_before: Container[str]) -> Layers:
    new = Layer(entry, (claim.holder,), None, claim.hooked, claim.holder if claim.hooked else "")
    if not layers:
        return [new]
    *lower, top = layers
    if same_content(top.entry, entry):
        if claim.adopt and top.is_users:
            return [*lower, new._replace(found=top.found)]
        scope = entry.scope if _is_placeholder(top.entry) else top.entry.scope
        joined = top.entry._replace(configurable=entry.configurable or top.entry.configurable, scope=scope)
        top = top._replace(hooked=new.hooked, hooked_by=new.hooked_by) if new.hooked else top
        return [*lower, top._replace(entry=joined, holders=(*top.holders, claim.holder))]
    if _is_placeholder(entry):
        same = next((number for number, layer in enumerate(lower) if same_content(layer.entry, entry)), None)
        return [new, *layers] if same is None else [*_arrive(layers[: same + 1], claim, entry, ()), *layers[same + 1 :]]
    depth = next((number for number, layer in enumerate(layers) if _covers(layer, claim, layer is top)), None)
    if depth is not None:
        return [*_arrive(layers[:depth], claim._replace(overwrite=True), entry, ()), *layers[depth:]]
    was_above = all(holder in covered_before for holder in top.holders)
    if top.is_users and entry.kind == FILE and top.entry.kind != DIR:
        is_visible_edit = top.is_edited and not top.backup
        if is_visible_edit or (entry.configurable and (top.is_edited or not was_above)):
            return [*lower, _configurable(new)._replace(found=top.found)]  # the user's version stays on disk
    if top.is_users and top.is_edited and not top.backup:
        was_above = False
    if claim.overwrite or was_above or _is_placeholder(top.entry) or (claim.cover_untracked and top.is_users):
        return [*layers, new]
    raise Conflict(claim, top)


def _covers(layer: Layer, claim: Claim, is_last: bool) -> bool:
    return any(holder in claim.beneath and (is_last or holder != PREEXISTING) for holder in layer.holders)


def _agreed(layer: Layer, shipped: Mapping[str, Entry]) -> Layer:
    """Mode and owner stay as they are until all holders want the same."""
    wishes = [shipped[holder] for holder in layer.holders if holder in shipped]
    if layer.has_outsider or not wishes or not all(same_attributes(wish, wishes[0]) for wish in wishes):
        return layer
    return layer._replace(entry=layer.entry._replace(mode=wishes[0].mode, owner=wishes[0].owner))


def _without(layers: Layers, holders: Container[str]) -> Layers:
    rest = (layer._replace(holders=tuple(name for name in layer.holders if name not in holders)) for layer in layers)
    return [layer for layer in rest if layer.holders]


def _configurable(layer: Layer) -> Layer:
    return layer._replace(entry=layer.entry._replace(configurable=True))


def _is_placeholder(entry: Entry) -> bool:
    return entry.scope.rank == Rank.PLACEHOLDER
