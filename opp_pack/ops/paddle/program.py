"""Loads a saved PIR program, and writes it as Paddle would."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opp_pack.engine.model.errors import PackError

from ..json_file import parse_json
from . import kinds
from .kinds import Json

# The blocks around an operator, outermost first: the index of each one's owner, and a number of its own.
Scope = tuple[tuple[int, int], ...]

# What reading JSON of the wrong shape raises.
MALFORMED = (KeyError, IndexError, TypeError, AttributeError)

_OUTPUT_ATTRIBUTES = frozenset(("stop_gradient", "persistable"))


@dataclass(frozen=True)
class Program:
    """The parsed file, which is changed in place, with flat views of what is nested in it.

    `ops` are in file order, each before its regions, and `scopes` runs parallel to them.
    """

    path: str
    document: Json
    version: int
    trainable: bool
    ops: list[Json]
    scopes: list[Scope]
    arguments: list[Json]

    def describe(self, index: int) -> str:
        name = kinds.operator_name(str(self.ops[index].get("#", "unnamed")))
        return f"operator {index + 1:,} ({name}) of {self.path}"

    def malformed(self, index: int, cause: Exception) -> PackError:
        return PackError(f"{self.describe(index)} is malformed: {_fault(cause)}")


def load_program(path: Path) -> Program:
    data = path.read_bytes()
    # A hook slows parsing by half, and few programs need it.
    hook = _plain_scalar if kinds.SCALAR.encode() in data else None
    document = parse_json(data, str(path), object_hook=hook)
    try:
        header = document["base_code"]
        if header["magic"] != "pir":
            raise PackError(f"not a PIR program: its magic is '{header['magic']}'", where=str(path))
        if type(header["version"]) is not int or header["version"] < 0:
            raise PackError(f"the version {header['version']!r} is not a whole number", where=str(path))
        program = Program(str(path), document, header["version"], header["trainable"], [], [], [])
        _flatten(program, document["program"]["regions"], ())
        arguments = {argument["#"]: argument["TT"]["#"] for argument in program.arguments}
        if not all(isinstance(tag, str) for tag in arguments.values()):
            raise TypeError
    except MALFORMED as cause:
        raise PackError(f"not a PIR program: {_fault(cause)}", where=str(path)) from None
    _check_and_settle(program, arguments)
    return program


def dump_program(program: Program, version: int) -> bytes:
    program.document["base_code"]["version"] = version
    _renumber(program)
    text = json.dumps(program.document, separators=(",", ":"), ensure_ascii=False, check_circular=False)
    return text.encode(errors="backslashreplace")


def outputs(op: Json) -> list[Json]:
    return [op["O"]] if op["#"] == kinds.PARAMETER else op["O"]


def named_attributes(op: Json) -> Iterator[Json]:
    for key in ("DA", "QA") if op["#"] == kinds.PARAMETER else ("A", "OA"):
        yield from op.get(key, ())


def settle_attributes(op: Json, attributes: Iterable[Json], trainable: bool) -> None:
    """Store the first attribute of each name, in the list that the name belongs to."""
    seen = set()
    plain: list[Json] = []
    of_outputs: list[Json] = []
    for named in attributes:
        name = named["N"]
        if name not in seen:
            seen.add(name)
            (of_outputs if name in _OUTPUT_ATTRIBUTES else plain).append(named)
    op["A"] = plain
    if trainable or "OA" in op:
        op["OA"] = of_outputs


def _flatten(program: Program, regions: list[Json], outer: Scope) -> None:
    owner = len(program.ops) - 1
    for block in (block for region in regions for block in region["blocks"]):
        scope = (*outer, (owner, id(block)))
        program.arguments.extend([*block.get("args", ()), *block.get("kwargs", ())])
        for op in block["ops"]:
            program.ops.append(op)
            program.scopes.append(scope)
            if nested := op.get("regions"):
                _flatten(program, nested, scope)


def _check_and_settle(program: Program, arguments: Iterable[int]) -> None:
    defined = {0, *arguments}
    index = 0
    try:
        for index, op in enumerate(program.ops):
            if op["#"].__class__ is not str:
                raise TypeError
            if op["#"] != kinds.PARAMETER:
                settle_attributes(op, op["A"] + op.get("OA", []), program.trainable)
                for use in op["I"]:
                    if use["%"] not in defined:
                        raise PackError(f"{program.describe(index)} uses the undefined value {use['%']}")
            for output in outputs(op):
                if output["%"] in defined:
                    raise PackError(f"{program.describe(index)} defines value {output['%']} a second time")
                defined.add(output["%"])
    except MALFORMED as cause:
        raise program.malformed(index, cause) from None


def _renumber(program: Program) -> None:
    moved = {}
    number = 0
    for op in program.ops:
        for output in outputs(op):
            number += 1
            if output["%"] != number:
                moved[output["%"]] = number
                output["%"] = number
        if moved:
            for use in op.get("I", ()):
                use["%"] = moved.get(use["%"], use["%"])


def _plain_scalar(node: Json) -> Json:
    """Paddle loads a scalar attribute as the plain one of its data type."""
    match node:
        case {"#": kinds.SCALAR, "D": [str(dtype), *parts]} if parts and dtype in kinds.SCALAR_TAGS:
            payload: Any = parts[0] if len(parts) == 1 else parts
            try:
                return {"#": kinds.SCALAR_TAGS[dtype], "D": kinds.fitted(payload, kinds.SCALAR_TAGS[dtype])}
            except kinds.Misfit as misfit:
                raise ValueError(f"in a scalar attribute, {misfit}") from None
    return node


def _fault(cause: Exception) -> str:
    return f"the key {cause} is missing" if isinstance(cause, KeyError) else "a part has the wrong shape"
