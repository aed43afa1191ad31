"""Compares the operators of two releases, chip by chip."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from opp_pack.engine.model.errors import raise_all

from .differences import Difference, differences, history_differences
from .model import ANY_CHIP, Catalog, Operator

_Table = dict[str, Operator]

_ADDED = Difference("added", False, "operator added")
_REMOVED = Difference("removed", True, "operator removed")


@dataclass(frozen=True)
class Change:
    """`key` acknowledges the change, on every chip. `chips` is empty for a declaration that names none."""

    operator: str
    chips: tuple[str, ...]
    breaking: bool
    description: str
    key: str


@dataclass(frozen=True)
class OperatorDiff:
    breaking: bool
    changes: tuple[Change, ...]

    @classmethod
    def of(cls, changes: Sequence[Change]) -> Self:
        return cls(any(change.breaking for change in changes), tuple(changes))


def compare(old: Catalog, new: Catalog) -> list[Change]:
    """The changes, breaking ones first. Faults are refused: what could not be read would look removed."""
    raise_all(old.faults + new.faults)
    before, after = _by_chip(old), _by_chip(new)
    found: dict[tuple[str, Difference], list[str]] = defaultdict(list)
    for chip in sorted({*before, *after} - {ANY_CHIP}):
        for name, difference in _compare_tables(_on_chip(before, chip), _on_chip(after, chip)):
            found[name, difference].append(chip)
    # A prototype mostly repeats what the ops-info files say, and each change is told once.
    reported = {(name, difference.key) for name, difference in found}
    on_chips = {operator.name for operator in old.operators + new.operators if operator.chip}
    one_sided = {ANY_CHIP} in (set(before), set(after))
    for name, difference in _compare_tables(before.get(ANY_CHIP, {}), after.get(ANY_CHIP, {})):
        settled_by_chips = name in on_chips and (one_sided or difference in (_ADDED, _REMOVED))
        if (name, difference.key) not in reported and not settled_by_chips:
            found[name, difference] = []
    changes = [
        Change(name, tuple(chips), difference.breaking, difference.words, f"{name}.{difference.key}")
        for (name, difference), chips in found.items()
    ]
    return sorted(changes, key=lambda change: (not change.breaking, change.operator))


def unacknowledged(changes: Sequence[Change], acknowledged: Collection[str]) -> list[Change]:
    """The breaking changes whose keys are not among the acknowledged ones."""
    return [change for change in changes if change.breaking and change.key not in acknowledged]


def _by_chip(catalog: Catalog) -> dict[str, _Table]:
    tables: dict[str, _Table] = {}
    for operator in catalog.operators:
        tables.setdefault(operator.chip, {})[operator.name] = operator
    return tables


def _on_chip(tables: dict[str, _Table], chip: str) -> _Table:
    """A source that names no chip at all, such as a header, speaks for every chip."""
    return tables.get(ANY_CHIP if set(tables) == {ANY_CHIP} else chip, {})


def _compare_tables(old: _Table, new: _Table) -> Iterator[tuple[str, Difference]]:
    for name in sorted({*old, *new}):
        if name not in new:
            found = [_REMOVED]
        elif name not in old:
            # An operator is in use, at version 0, long before its first checkpoint is registered.
            found = [_ADDED, *history_differences(Operator(name, ""), new[name])]
        else:
            found = list(differences(old[name], new[name]))
        yield from ((name, difference) for difference in found)
