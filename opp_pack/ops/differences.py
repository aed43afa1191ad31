"""Finds what changed between two declarations of one operator, and whom that breaks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opp_pack.engine.model.text import count

from .floats import float32
from .model import OP_DEF, PROTOTYPE, Attribute, Checkpoint, Operator, Port, Value
from .words import attribute_words, update_words, value_words

C_CALLERS, SAVED_GRAPHS = "C callers", "saved graphs"
EVERYONE = (C_CALLERS, SAVED_GRAPHS)
_GRAPHS = (SAVED_GRAPHS,)


class Difference(NamedTuple):
    """`key` names it among the operator's differences.

    One that `alters_parameters` also breaks C callers, if the operator's function is made from its declaration.
    """

    key: str
    breaks: tuple[str, ...]
    words: str
    alters_parameters: bool = False


def differences(old: Operator, new: Operator) -> Iterator[Difference]:
    # A build leaves the existing functions as they are for a parameter of a later `Version`.
    parameters: list[Port | Attribute] = [*old.inputs, *old.outputs, *old.attributes]
    api_version = max((each.api_version for each in parameters), default=0)
    yield from _ports("input", old.inputs, new.inputs, api_version)
    yield from _ports("output", old.outputs, new.outputs, api_version)
    yield from _passing(old, new)
    yield from _combinations(old, new)
    yield from _attributes(old.attributes, new.attributes, api_version)
    yield from history_differences(old, new)


def history_differences(old: Operator, new: Operator) -> Iterator[Difference]:
    before, after = old.version or 0, new.version or 0
    if after < before:
        yield Difference("version.lowered", _GRAPHS, f"version went back from {before} to {after}")
    elif after > before and not new.checkpoints:
        yield Difference("version.raised", (), f"version rose from {before} to {after}")
    for was, now in zip(old.checkpoints, new.checkpoints, strict=False):
        if _substance(was) != _substance(now):
            yield Difference(f"version.{now.version}.rewritten", _GRAPHS, f"checkpoint {now.version} was rewritten")
    for checkpoint in new.checkpoints[before:]:
        key, words = f"version.{checkpoint.version}", f"version {checkpoint.version}"
        if not checkpoint.updates:
            yield Difference(key, (), f"{words}, with no updates")
        for update in checkpoint.updates:
            name = f"{key}.{update.kind}.{update.name}".rstrip(".")
            yield Difference(name, () if update.compatible else _GRAPHS, f"{words}: {update_words(update)}")


def _substance(checkpoint: Checkpoint) -> set[tuple[object, ...]]:
    return {(update.kind, update.name, update.type, update.default) for update in checkpoint.updates}


def _ports(side: str, old: Sequence[Port], new: Sequence[Port], api_version: int) -> Iterator[Difference]:
    yield from _removed_or_moved(side, [port.name for port in old], [port.name for port in new])
    before = {port.name: port for port in old}
    for port in new:
        key, words = f"{side}.{port.name}", f"{side} {port.name}"
        was = before.get(port.name)
        if was is None:
            breaks = () if port.presence == "optional" else _GRAPHS
            yield Difference(f"{key}.added", breaks, f"new {port.presence} {words}", port.api_version <= api_version)
            continue
        if was.presence != port.presence:
            relaxed = (was.presence, port.presence) == ("required", "optional")
            yield Difference(
                f"{key}.{port.presence}",
                () if relaxed else EVERYONE,
                f"{words} was {was.presence} and is now {port.presence}",
                alters_parameters="dynamic" in (was.presence, port.presence),
            )
        yield from _support(f"{key}.dtype", words, "data type", was.dtypes, port.dtypes)
        yield from _support(f"{key}.format", words, "format", was.formats, port.formats)


def _passing(old: Operator, new: Operator) -> Iterator[Difference]:
    """Inputs that a C caller now passes as another type. A prototype does not say, and only a class has `Scalar`."""
    forms = {old.declared_by, new.declared_by}
    before = {port.name: port for port in old.inputs}
    for port in () if PROTOTYPE in forms else new.inputs:
        was = before.get(port.name, port)
        if was.value_depend != port.value_depend:
            change = f"from {was.value_depend or 'none'} to {port.value_depend or 'none'}"
            # Optional keeps the function that takes an array, and adds one that takes a tensor.
            alters = (was.value_depend, port.value_depend) != ("required", "optional")
            words = f"input {port.name} changed its valueDepend {change}"
            yield Difference(f"input.{port.name}.valueDepend", (C_CALLERS,) * alters, words, alters)
        if was.scalar != port.scalar and forms == {OP_DEF}:
            words = f"input {port.name} was a {was.scalar or 'tensor'} and is now a {port.scalar or 'tensor'}"
            yield Difference(f"input.{port.name}.scalar", (C_CALLERS,), words, alters_parameters=True)


def _removed_or_moved(what: str, old: list[str], new: list[str]) -> Iterator[Difference]:
    removed = [name for name in old if name not in new]
    for name in removed:
        yield Difference(f"{what}.{name}.removed", _GRAPHS, f"{what} {name} was removed", alters_parameters=True)
    # Callers and kernels go by position. A removal shifts the rest too, but that is the same break.
    kept = [name for name in old if name in new]
    for name in kept:
        if new.index(name) not in (old.index(name), kept.index(name)):
            words = f"{what} {name} moved from position {old.index(name)} to {new.index(name)}"
            yield Difference(f"{what}.{name}.moved", _GRAPHS, words, alters_parameters=True)


def _support(key: str, port: str, what: str, old: Sequence[str], new: Sequence[str]) -> Iterator[Difference]:
    if not old or not new:
        return
    lost, gained = set(old) - set(new), set(new) - set(old)
    # Data types are in lower case. Any other word is a misspelling or a macro, which what was gained may replace.
    replaced = what == "data type" and bool(gained) and not any(map(str.islower, lost))
    for verb, cells, breaks in (("lost", lost, () if replaced else EVERYONE), ("gained", gained, ())):
        if cells:
            words = f"{port} {verb} the {what}{'s' * (len(cells) > 1)} {', '.join(sorted(cells))}"
            yield Difference(f"{key}.{verb}.{'+'.join(sorted(cells))}", breaks, words)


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
            yield Difference(f"combinations.{verb}", EVERYONE if verb == "lost" else (), words)


def _rows(operator: Operator) -> dict[tuple[str, str, str], tuple[str, ...]]:
    return {
        (side, port.name, what): cells
        for side, ports in (("input", operator.inputs), ("output", operator.outputs))
        for port in ports
        for what, cells in (("dtype", port.dtypes), ("format", port.formats))
        if cells
    }


def _attributes(old: Sequence[Attribute], new: Sequence[Attribute], api_version: int) -> Iterator[Difference]:
    before = {attribute.name: attribute for attribute in old}
    yield from _removed_or_moved("attribute", list(before), [attribute.name for attribute in new])
    for now in new:
        key, words = f"attribute.{now.name}", f"attribute {now.name}"
        presence = "required" if now.required else "optional"
        was = before.get(now.name)
        if was is None:
            detail = now.type if now.required else attribute_words(now)
            alters = now.api_version <= api_version
            yield Difference(f"{key}.added", _GRAPHS * now.required, f"new {presence} {words} ({detail})", alters)
            continue
        if was.type != now.type:
            change = f"from {was.type} to {now.type}"
            yield Difference(f"{key}.type", _GRAPHS, f"{words} changed its type {change}", alters_parameters=True)
        if was.required != now.required:
            yield Difference(f"{key}.{presence}", _GRAPHS * now.required, f"{words} is now {presence}")
        elif not now.required and was.type == now.type and _stored(was.default) != _stored(now.default):
            change = f"from {value_words(was.default)} to {value_words(now.default)}"
            yield Difference(f"{key}.default", _GRAPHS, f"{words} changed its default {change}")


def _stored(default: Value | None) -> object:
    """An attribute holds 32 bits, however many digits its declaration has."""
    if isinstance(default, tuple):
        return tuple(map(_stored, default))
    return float32(default) if isinstance(default, float) else default
