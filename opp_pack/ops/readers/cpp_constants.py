"""Evaluates the C++ constants that serve as defaults."""

import math
import re
from typing import NamedTuple

from ..model import Value
from .ascend_types import DTYPE_NUMBERS
from .cpp import Tokens, read_arguments

_INTEGER = re.compile(r"([-+]?(?:(0x[0-9a-f]{1,16})|(0b[01]{1,64})|(0[0-7]{0,22})|[1-9][0-9]{0,19}))([ul]{0,3})")
_FLOAT = re.compile(r"([-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=e))(?:e[-+]?[0-9]+)?)[fl]?")
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(u[0-9a-fA-F]{4}|U00[01][0-9a-fA-F]{5})|(.))", re.DOTALL)
_LETTER_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_TYPES = {
    "bool": "bool",
    "int": "int",
    "int32_t": "int",
    "int64_t": "long",
    "long": "long",
    "longlong": "long",
    "float": "float",
    "double": "float",
    "string": "string",
    "Scalar": "scalar",
}
NAMED_NUMBERS = DTYPE_NUMBERS | {
    "INT_MIN": -(2**31),
    "INT_MAX": 2**31 - 1,
    "INT32_MIN": -(2**31),
    "INT32_MAX": 2**31 - 1,
    "INT64_MIN": -(2**63),
    "INT64_MAX": 2**63 - 1,
}


class Constant(NamedTuple):
    type: str
    value: Value


def evaluate(tokens: Tokens) -> Constant | None:
    """The value of a literal, a cast of one or a vector of them. Any other expression gives None."""
    if tokens and all(token.kind == "string" for token in tokens):
        return Constant("string", b"".join(_unquote(token.text) for token in tokens).decode(errors="replace"))
    opener = next((index for index, token in enumerate(tokens) if token.text in ("(", "{")), None)
    head = re.sub(r"\w*::", "", "".join(token.text for token in tokens[:opener]))
    if opener is None:
        return _literal(head)
    arguments, end = read_arguments(tokens, opener)
    parts = [part for part in map(evaluate, arguments) if part]
    if end != len(tokens) or len(parts) != len(arguments):
        return None
    return _constructed(re.sub(r"^static_cast<(.*)>$", r"\1", head), parts, braced=tokens[opener].text == "{")


def converted(value: Value, to: str) -> Value | None:
    """The value as one of the model's types, or None if C++ would not convert it."""
    if to.startswith("list["):
        items = [converted(item, to[5:-1]) for item in value] if isinstance(value, tuple) else [None]
        return None if None in items else tuple(item for item in items if item is not None)
    if isinstance(value, str | tuple):
        return value if isinstance(value, str) and to in ("string", "scalar") else None
    if not abs(value) < 1e308:
        return None
    return {
        "bool": bool(value),
        "int": int(value),
        "long": int(value),
        "float": float(value),
        "scalar": value,
    }.get(to)


def _constructed(head: str, parts: list[Constant], braced: bool) -> Constant | None:
    items = tuple(part.value for part in parts)
    if not head:
        return Constant("list", items) if braced else parts[0] if len(parts) == 1 else None
    value: Value
    if vector := re.fullmatch(r"vector<(\w+)>", head):
        to = f"list[{_TYPES[vector[1]]}]" if vector[1] in _TYPES else ""
        # In round brackets a number is a length, and only a list is the content.
        value = items if braced or not items else items[0] if len(items) == 1 else ""
    elif len(items) > 1:
        return None
    else:
        to = _TYPES.get(head, "")
        value = items[0] if items else "" if to == "string" else 0
    result = converted(value, to)
    return None if result is None else Constant(to, result)


def _literal(text: str) -> Constant | None:
    if text in ("true", "false"):
        return Constant("bool", text == "true")
    text = str(NAMED_NUMBERS.get(text, text))
    text = text.lower().replace("'", "") if text[-1:] != "'" else text
    if found := _INTEGER.fullmatch(text):
        number = int(found[1], 16 if found[2] else 2 if found[3] else 8 if found[4] else 10)
        return Constant("long" if "l" in found[5] or not -(2**31) <= number < 2**31 else "int", number)
    if (found := _FLOAT.fullmatch(text)) and math.isfinite(float(found[1])):
        return Constant("float", float(found[1]))
    return None


def _unquote(literal: str) -> bytes:
    prefix, _, rest = literal.partition('"')
    if prefix.endswith("R"):
        fence = rest.index("(")
        return rest[fence + 1 : -fence - 2].encode()
    return _ESCAPE.sub(_unescape, rest[:-1].encode())


def _unescape(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, universal, letter = escape.groups()
    if universal:
        return escape[0].decode("unicode_escape", "replace").encode(errors="replace")
    if letter:
        return b"" if letter == b"\n" else bytes([_LETTER_ESCAPES.get(letter[0], letter[0])])
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])
