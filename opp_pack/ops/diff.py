"""Compares the operators of two releases, chip by chip, as their callers see them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from opp_pack.engine.model.errors import raise_all

from .c_api import Api, function_differences, parameter_difference
from .differences import C_CALLERS, EVERYONE, SAVED_GRAPHS, Difference, differences, history_differences
from .kernels import kernel_differences
from .model import ANY_CHIP, Catalog, Operator

type _Table = dict[str, Operator]


@dataclass(frozen=True)
class Change:
    """`key` acknowledges the change, on every chip. `chips` is empty for a declaration that names none.

    `breaks` says whom it breaks. A change that `follows` from others is acknowledged by their keys.
    """

    operator: str
    chips: tuple[str, ...]
    breaking: bool
    description: str
    key: str
    breaks: tuple[str, ...] = ()
    follows: tuple[str, ...] = ()


@dataclass(frozen=True)
class OperatorDiff:
    breaking: bool
    changes: tuple[Change, ...]

    @classmethod
    def of(cls, changes: Sequence[Change]) -> Self:
        return cls(any(change.breaking for change in changes), tuple(changes))


class _Found(NamedTuple):
    operator: str
    chip: str
    difference: Difference  # with its whole key
    follows: tuple[str, ...] = ()


def compare(old: Catalog, new: Catalog) -> list[Change]:
    """The changes, breaking ones first. Faults are refused: what could not be read would look removed."""
    raise_all(old.faults + new.faults)
    apis = Api(old), Api(new)
    declared = list(_declaration_changes(*apis))
    causes: dict[str, list[_Found]] = defaultdict(list)
    for found in declared:
        causes[found.operator].append(found)
    chips: dict[tuple[str, Difference, tuple[str, ...]], list[str]] = defaultdict(list)
    for found in (*declared, *_function_changes(*apis, causes), *_kernel_changes(old, new, causes)):
        chips[found.operator, found.difference, found.follows] += filter(None, [found.chip])
    changes = [
        Change(name, tuple(on), bool(difference.breaks), difference.words, difference.key, difference.breaks, follows)
        for (name, difference, follows), on in chips.items()
    ]
    return sorted(changes, key=lambda change: (not change.breaking, change.operator))


def unacknowledged(changes: Sequence[Change], acknowledged: Collection[str]) -> list[Change]:
    """The breaking changes that need a key, and whose keys are not among the acknowledged ones."""
    return [change for change in changes if change.breaking and not change.follows and change.key not in acknowledged]


def _declaration_changes(old: Api, new: Api) -> Iterator[_Found]:
    before, after = _by_chip(old.catalog), _by_chip(new.catalog)
    reported = set()
    for chip in sorted({*before, *after} - {ANY_CHIP}):
        for found in _compare_tables(_on_chip(before, chip), _on_chip(after, chip), chip, old, new):
            reported.add(found.difference.key)
            yield found
    # A prototype mostly repeats what the ops-info files say, and each change is told once.
    on_chips = {operator.name for operator in old.catalog.operators + new.catalog.operators if operator.chip}
    one_sided = {ANY_CHIP} in (set(before), set(after))
    for found in _compare_tables(before.get(ANY_CHIP, {}), after.get(ANY_CHIP, {}), ANY_CHIP, old, new):
        settled_by_chips = found.operator in on_chips and (one_sided or _is(found, "added", "removed"))
        if found.difference.key not in reported and not settled_by_chips:
            yield found


def _function_changes(old: Api, new: Api, causes: dict[str, list[_Found]]) -> Iterator[_Found]:
    for call, chip, difference in function_differences(old, new):
        operator = old.operator_of(call) or new.operator_of(call) or call
        related = _on(chip, causes.get(operator, []))
        if not difference.breaks:
            if not any(_is(found, "added") for found in related):
                yield _Found(operator, chip, difference)
            continue
        if difference.alters_parameters:
            related = [found for found in related if found.difference.alters_parameters]
        elif call.lower() == f"aclnn{operator}tensor".lower():
            related = [each for each in related if _is(each, "removed") or each.difference.key.endswith(".valueDepend")]
        else:
            gone = chip != ANY_CHIP or not new.operator_of(call)
            related = [found for found in related if gone and _is(found, "removed")]
        yield _Found(operator, chip, difference, _breaking_keys(related))


def _kernel_changes(old: Catalog, new: Catalog, causes: dict[str, list[_Found]]) -> Iterator[_Found]:
    before, after = _by_chip(old), _by_chip(new)
    for (name, chip), entries in sorted(old.kernels.items()) if new.built else ():
        related = _on(chip, causes.get(name, []))
        if any(_is(found, "removed") for found in related):
            continue
        narrowed = [
            each for each in related if _is(each, "combinations.lost") or ".format.lost." in each.difference.key
        ]
        remaining = new.kernels.get((name, chip), ())
        was, now = (_dtypes(_on_chip(tables, chip).get(name)) for tables in (before, after))
        dropped = {port: was[port] - now[port] for port in was if now.get(port)}
        for difference in kernel_differences(entries, remaining, dropped):
            follows = _breaking_keys(narrowed) if remaining else ()
            yield _Found(name, chip, difference._replace(key=f"{name}.{difference.key}"), follows)


def _dtypes(operator: Operator | None) -> dict[str, set[str]]:
    return {port.name: set(port.dtypes) for port in (*operator.inputs, *operator.outputs)} if operator else {}


def _is(found: _Found, *endings: str) -> bool:
    return found.difference.key.removeprefix(f"{found.operator}.") in endings


def _on(chip: str, changes: Sequence[_Found]) -> list[_Found]:
    return [found for found in changes if chip == ANY_CHIP or found.chip in (chip, ANY_CHIP)]


def _breaking_keys(changes: Sequence[_Found]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(found.difference.key for found in changes if C_CALLERS in found.difference.breaks))


def _by_chip(catalog: Catalog) -> dict[str, _Table]:
    tables: dict[str, _Table] = {}
    for operator in catalog.operators:
        tables.setdefault(operator.chip, {})[operator.name] = operator
    return tables


def _on_chip(tables: dict[str, _Table], chip: str) -> _Table:
    """A source that names no chip at all, such as a header, speaks for every chip."""
    return tables.get(ANY_CHIP if set(tables) == {ANY_CHIP} else chip, {})


def _compare_tables(before: _Table, after: _Table, chip: str, old: Api, new: Api) -> Iterator[_Found]:
    for name in sorted({*before, *after}):
        if name not in after:
            # Paddle's operators, which alone have versions, have no C functions.
            found = [
                Difference("removed", EVERYONE if before[name].version is None else (SAVED_GRAPHS,), "operator removed")
            ]
        elif name not in before:
            # An operator is in use, at version 0, long before its first checkpoint is registered.
            found = [Difference("added", (), "operator added"), *history_differences(Operator(name, ""), after[name])]
        else:
            found = [
                _for_c_callers(each, before[name], chip, old, new) for each in differences(before[name], after[name])
            ]
        yield from (_Found(name, chip, each._replace(key=f"{name}.{each.key}")) for each in found)


def _for_c_callers(difference: Difference, operator: Operator, chip: str, old: Api, new: Api) -> Difference:
    """Settle whether a change to the parameters reaches C callers. Headers are the best evidence."""
    if not difference.alters_parameters:
        return difference
    name = old.first_step(operator.name)
    was, now = old.declaration(name, chip), new.declaration(name, chip)
    if was and now:
        reaches = bool(parameter_difference(was, now))
        if difference.key.endswith(".valueDepend") and not reaches:
            tensor_step = old.first_step(f"{operator.name}Tensor")
            reaches = bool(old.declaration(tensor_step, chip)) and not new.declaration(tensor_step, chip)
    elif was or old.exports(name, chip) or old.is_generated(operator):
        reaches = True
    else:
        shows_functions = old.catalog.functions or old.catalog.exports
        reaches = C_CALLERS in difference.breaks or (bool(difference.breaks) and not shows_functions)
    others = tuple(who for who in difference.breaks if who != C_CALLERS)
    return difference._replace(breaks=(C_CALLERS,) * reaches + others)
