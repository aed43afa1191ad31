"""Reads an operator's version history from a `REGISTER_OP_VERSION` statement."""

import math

from opp_pack.engine.model.errors import PackError

from ..floats import float32
from ..model import (
    BEHAVIOUR_CHANGE,
    COMPATIBLE_UPDATES,
    INCOMPATIBLE_UPDATES,
    REGISTRATION,
    Checkpoint,
    Operator,
    Update,
    Value,
)
from .cpp import Call, Tokens, identifier, read_chain, source_text
from .cpp_constants import evaluate

_UPDATES = COMPATIBLE_UPDATES + INCOMPATIBLE_UPDATES


def read_registration(calls: list[Call], following: Tokens) -> Operator:
    name = identifier(calls[0].take("operator")[0])
    if not following or following[0].text != ";":
        where = following[0].where if following else calls[-1].where
        raise PackError(f"expected .AddCheckpoint or ';' in the registration of {name}", where=where)
    checkpoints = tuple(_checkpoint(version, call) for version, call in enumerate(calls[1:], 1))
    return Operator(name, calls[0].where, version=len(checkpoints), checkpoints=checkpoints, declared_by=REGISTRATION)


def _checkpoint(version: int, call: Call) -> Checkpoint:
    if call.name != "AddCheckpoint":
        raise call.error(f"expected AddCheckpoint, not {call.name}")
    note, description = call.take("note", "OpVersionDesc()")
    start = 0
    while start + 1 < len(description) and "::" in (description[start].text, description[start + 1].text):
        start += 1
    if description[start].text != "OpVersionDesc":
        raise PackError(f"expected OpVersionDesc(), not '{description[start].text}'", where=description[start].where)
    calls, end = read_chain(description, start)
    if end < len(description):
        raise PackError(f"expected an update at '{description[end].text}'", where=description[end].where)
    return Checkpoint(version, _string(note), tuple(map(_update, calls[1:])))


def _update(call: Call) -> Update:
    if call.name not in _UPDATES:
        raise call.error(f"unknown update {call.name}", f"Known: {', '.join(_UPDATES)}")
    if call.name == BEHAVIOUR_CHANGE:
        return Update(call.name, "", _string(call.take("remark")[0]))
    if call.name not in ("NewAttr", "ModifyAttr"):
        name, remark = call.take("name", "remark")
        return Update(call.name, _string(name), _string(remark))
    if len(call.arguments) > 3 and all(call.arguments) and any(token.text == "<" for token in call.arguments[2]):
        # The commas of a template's arguments are in no bracket.
        text = ", ".join(map(source_text, call.arguments[2:]))
        return Update(call.name, _string(call.arguments[0]), _string(call.arguments[1]), "expression", text)
    name, remark, default = call.take("name", "remark", "default")
    return Update(call.name, _string(name), _string(remark), *typed_default(default))


def typed_default(tokens: Tokens) -> tuple[str | None, Value | None]:
    if "".join(token.text for token in tokens).endswith("paddle::none"):
        return None, None
    constant = evaluate(tokens)
    if constant is None or constant.type == "list":
        return "expression", source_text(tokens)
    return constant.type, _narrowed(constant.value)


def _narrowed(value: Value) -> Value:
    if isinstance(value, tuple):
        return tuple(map(_narrowed, value))
    return float32(value) if isinstance(value, float) and math.isfinite(float32(value)) else value


def _string(tokens: Tokens) -> str:
    constant = evaluate(tokens)
    if constant is None or not isinstance(constant.value, str):
        raise PackError(f"expected a string literal, not '{source_text(tokens)[:60]}'", where=tokens[0].where)
    return constant.value
