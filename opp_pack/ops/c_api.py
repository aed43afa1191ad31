"""Compares the aclnn functions of two releases, as headers declare them and as libraries export them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from .differences import C_CALLERS, Difference
from .files import owner_of
from .model import ANY_CHIP, OP_DEF, Catalog, Function, OnChip, Operator, Parameter
from .readers.functions import FIRST_STEP

_SAME_TYPES = {"int": "int32_t", "aclrtStream": "void*"}


class Api:
    """The functions of one release."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._operators = {operator.name.lower(): operator.name for operator in catalog.operators}
        self._declared: dict[str, dict[str, Function]] = defaultdict(dict)
        self._exported: dict[str, set[str]] = defaultdict(set)
        for (name, chip), function in catalog.functions.items():
            self._declared[name][chip] = function
        for name, chip in catalog.exports:
            self._exported[name].add(chip)

    def public(self) -> list[OnChip]:
        """Without aclnnInnerX, which a build generates for a handwritten aclnnX to call."""
        functions = {*self.catalog.functions, *self.catalog.exports}
        names = {name for name, _ in functions}

        def is_inner(name: str) -> bool:
            outer = name.replace("aclnnInner", "aclnn", 1)
            return outer != name and not self.operator_of(name) and bool(outer in names or self.operator_of(outer))

        return sorted((name, chip) for name, chip in functions if not is_inner(name))

    def declaration(self, name: str, chip: str) -> Function | None:
        by_chip = self._declared.get(name, {})
        fallback = by_chip[min(by_chip)] if by_chip and chip == ANY_CHIP else by_chip.get(ANY_CHIP)
        return by_chip.get(chip, fallback)

    def exports(self, name: str, chip: str) -> bool:
        chips = self._exported.get(name, set())
        return bool(chips) if chip == ANY_CHIP else not chips.isdisjoint((chip, ANY_CHIP))

    def operator_of(self, function: str) -> str | None:
        """The operator that a function is named after. Optional `valueDepend` adds aclnnXTensorGetWorkspaceSize."""
        name = function.removeprefix("aclnn").removesuffix(FIRST_STEP).lower()
        return self._operators.get(name) or self._operators.get(name.removesuffix("tensor"))

    def first_step(self, operator: str) -> str:
        """The name of the function that takes an operator's parameters. Its letter case may differ."""
        usual = f"aclnn{operator}{FIRST_STEP}"
        return self._spellings.get(usual.lower(), usual)

    def is_generated(self, operator: Operator) -> bool:
        """Whether a build will make the operator's function from its class, as it does unless one is handwritten."""
        return operator.declared_by == OP_DEF and owner_of(operator.where) not in self._handwritten

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.lower(): name for name in sorted({*self._declared, *self._exported})}

    @cached_property
    def _handwritten(self) -> set[str]:
        return {owner_of(function.where) for function in self.catalog.functions.values()} - {""}


def function_differences(old: Api, new: Api) -> Iterator[tuple[str, str, Difference]]:
    """Each with its function and chip. The two steps of a call are told together, under the name of the second."""
    found: dict[tuple[str, str, str], list[tuple[str, Difference]]] = defaultdict(list)
    for name, chip in old.public():
        if difference := _difference(name, chip, old, new):
            found[name.removesuffix(FIRST_STEP), chip, difference.key].append((name, difference))
    # Sources do not show the functions that their build will generate.
    if old.catalog.built or not new.catalog.built:
        for name, chip in new.public():
            if not old.declaration(name, ANY_CHIP) and not old.exports(name, ANY_CHIP):
                found[name.removesuffix(FIRST_STEP), chip, "added"].append((name, Difference("added", (), "added")))
    for (call, chip, key), steps in found.items():
        first = steps[0][1]
        if len(steps) > 1 and all(difference == first for _, difference in steps):
            steps = [(call, first)]
        words = "; ".join(f"function {name} {difference.words}" for name, difference in steps)
        yield call, chip, first._replace(key=f"{call}.function.{key}", words=words)


def _difference(name: str, chip: str, old: Api, new: Api) -> Difference | None:
    was, now = old.declaration(name, chip), new.declaration(name, chip)
    if old.catalog.built and not new.catalog.built:
        return parameter_difference(was, now) if was and now else None
    exported, still_exported = old.exports(name, chip), new.exports(name, chip)
    if not now and not still_exported:
        # Nobody can have called a function that the library never had.
        return Difference("removed", (C_CALLERS,), "removed") if exported or not old.catalog.exports else None
    if exported and not still_exported and (new.catalog.built or new.catalog.exports):
        return Difference("removed", (C_CALLERS,), "is declared, but no longer exported")
    if was and not now and (new.catalog.built or new.catalog.functions):
        return Difference("undeclared", (C_CALLERS,), "is exported, but no header declares it any more")
    return parameter_difference(was, now) if was and now else None


def parameter_difference(was: Function, now: Function) -> Difference | None:
    """A new name or `const` is none, since a compiled caller passes the same. Two names that swap places are one."""
    if was.parameters == now.parameters:
        return None
    before, after = ([each.name or str(n) for n, each in enumerate(side.parameters)] for side in (was, now))
    moved = any(name in after and after.index(name) != number for number, name in enumerate(before))
    if not moved and list(map(_passed_as, was.parameters)) == list(map(_passed_as, now.parameters)):
        return None
    words = _parameter_words(
        dict(zip(before, was.parameters, strict=True)), dict(zip(after, now.parameters, strict=True))
    )
    return Difference("parameters", (C_CALLERS,), words, alters_parameters=True)


def _passed_as(parameter: Parameter) -> str:
    kind = re.sub(r"\b(?:const|struct)\b|\s", "", parameter.type)
    return _SAME_TYPES.get(kind, kind)


def _parameter_words(old: dict[str, Parameter], new: dict[str, Parameter]) -> str:
    def listed(verb: str, names: Sequence[str]) -> list[str]:
        return [f"{verb} the parameter{'s' * (len(names) > 1)} {', '.join(names)}"] if names else []

    kept = [name for name in old if name in new]
    retyped: dict[str, list[str]] = defaultdict(list)
    for name in kept:
        if _passed_as(old[name]) != _passed_as(new[name]):
            retyped[f"as {new[name].type} instead of {old[name].type}"].append(name)
    changes = [
        *listed("gained", [name for name in new if name not in old]),
        *listed("lost", [name for name in old if name not in new]),
        *(f"takes {', '.join(names)} {change}" for change, names in retyped.items()),
    ]
    if kept != [name for name in new if name in old]:
        changes.append("changed the order of its parameters")
    return " and ".join(changes)
