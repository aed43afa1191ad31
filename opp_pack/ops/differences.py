"""Finds what changed between two declarations of one operator, and whether saved models survive it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opp_pack.engine.model.text import count

from .model import Attribute, Checkpoint, Operator, Port
from .words import attribute_words, update_words, value_words


class Difference(NamedTuple):
    """`key` names it among the operator's differences."""

    key: str
    breaking: bool
    words: str


def differences(old: Operator, new: Operator) -> Iterator[Difference]:
    yield from _ports("input", old.inputs, new.inputs)
    yield from _ports("output", old.outputs, new.outputs)
    yield from _combinations(old, new)
    yield from _attributes(old.attributes, new.attributes)
    yield from history_differences(old, new)


def history_differences(old: Operator, new: Operator) -> Iterator[Difference]:
    before, after = old.version or 0, new.version or 0
    if after < before:
        yield Difference("version.lowered", True, f"version went back from {before} to {after}")
    elif after > before and not new.checkpoints:
        yield Difference("version.raised", False, f"version rose from {before} to {after}")
    for was, now in zip(old.checkpoints, new.checkpoints, strict=False):
        if _substance(was) != _substance(now):
            yield Difference(f"version.{now.version}.rewritten", True, f"checkpoint {now.version} was rewritten")
    for checkpoint in new.checkpoints[before:]:
        key, words = f"version.{checkpoint.version}", f"version {checkpoint.version}"
        if not checkpoint.updates:
            yield Difference(key, False, f"{words}, with no updates")
        for update in checkpoint.updates:
            name = f"{key}.{update.kind}.{update.name}".rstrip(".")
            yield Difference(name, not update.compatible, f"{words}: {update_words(update)}")


def _substance(checkpoint: Checkpoint) -> set[tuple[object, ...]]:
    return {(update.kind, update.name, update.type, update.default) for update in checkpoint.updates}


def _ports(side: str, old: Sequence[Port], new: Sequence[Port]) -> Iterator[Difference]:
    yield from _removed_or_moved(side, [port.name for port in old], [port.name for port in new])
    before = {port.name: port for port in old}
    for port in new:
        key, words = f"{side}.{port.name}", f"{side} {port.name}"
        was = before.get(port.name)
        if was is None:
            yield Difference(f"{key}.added", port.presence != "optional", f"new {port.presence} {words}")
            continue
        if was.presence != port.presence:
            relaxed = (was.presence, port.presence) == ("required", "optional")
            yield Difference(
                f"{key}.{port.presence}",
                not relaxed,
                f"{words} was {was.presence} and is now {port.presence}",
            )
        yield from _support(f"{key}.dtype", words, "data type", was.dtypes, port.dtypes)
        yield from _support(f"{key}.format", words, "format", was.formats, port.formats)


def _removed_or_moved(what: str, old: list[str], new: list[str]) -> Iterator[Difference]:
    removed = [name for name in old if name not in new]
    for name in removed:
        yield Difference(f"{what}.{name}.removed", True, f"{what} {name} was removed")
    # Callers and kernels go by position. A removal shifts the rest too, but that is the same break.
    kept = [name for name in old if name in new]
    for name in kept:
        if new.index(name) not in (old.index(name), kept.index(name)):
            words = f"{what} {name} moved from position {old.index(name)} to {new.index(name)}"
            yield Difference(f"{what}.{name}.moved", True, words)


def _support(key: str, port: str, what: str, old: Sequence[str], new: Sequence[str]) -> Iterator[Difference]:
    if not old or not new:
        return
    for verb, cells in (("lost", set(old) - set(new)), ("gained", set(new) - set(old))):
        if cells:
            words = f"{port} {verb} the {what}{'s' * (len(cells) > 1)} {', '.join(sorted(cells))}"
            yield Difference(f"{key}.{verb}.{'+'.join(sorted(cells))}", verb == "lost", words)


def _combinations(old: Operator, new: Operator) -> Iterator[Difference]:
    """Columns that came or went although each of their cells is, alone, supported by both."""
    if not old.columns or not new.columns:
        return
    before, after = _rows(old), _rows(new)
    shared = [row for row in before if row in after]
    for verb, ours, theirs in (("lost", before, after), ("gained", after, before)):
        their_rows = [theirs[row] for row in shared]
        missing = set(zip(*(ours[row] for row in shared), strict=True)) - set(zip(*their_rows, strict=True))
        columns = sorted(each for each in missing if all(map(tuple.__contains__, their_rows, each, strict=False)))
        if columns:
            cells = zip(shared, columns[0], strict=True)
            example = ", ".join(f"{row[1]}={cell}" for row, cell in cells if len(set(theirs[row])) > 1)
            words = f"{verb} {count(len(columns), 'combination')} of data types and formats, such as {example}"
            yield Difference(f"combinations.{verb}", verb == "lost", words)


def _rows(operator: Operator) -> dict[tuple[str, str, str], tuple[str, ...]]:
    return {
        (side, port.name, what): cells
        for side, ports in (("input", operator.inputs), ("output", operator.outputs))
        for port in ports
        for what, cells in (("dtype", port.dtypes), ("format", port.formats))
        if cells
    }


def _attributes(old: Sequence[Attribute], new: Sequence[Attribute]) -> Iterator[Difference]:
    before = {attribute.name: attribute for attribute in old}
    yield from _removed_or_moved("attribute", list(before), [attribute.name for attribute in new])
    for now in new:
        key, words = f"attribute.{now.name}", f"attribute {now.name}"
        presence = "required" if now.required else "optional"
        was = before.get(now.name)
        if was is None:
            detail = now.type if now.required else attribute_words(now)
            yield Difference(f"{key}.added", now.required, f"new {presence} {words} ({detail})")
            continue
        if was.type != now.type:
            yield Difference(f"{key}.type", True, f"{words} changed its type from {was.type} to {now.type}")
        if was.required != now.required:
            yield Difference(f"{key}.{presence}", now.required, f"{words} is now {presence}")
        elif not now.required and was.type == now.type and was.default != now.default:
            change = f"from {value_words(was.default)} to {value_words(now.default)}"
            yield Difference(f"{key}.default", True, f"{words} changed its default {change}")
