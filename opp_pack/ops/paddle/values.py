"""Turns a patch's `type` and `data` into the attributes and types of a program.

A value is converted from its text by its `type`. YAML's own typing of `1.50` or `"false"` plays no part.
"""

import math
import re
from typing import Any

from . import kinds
from .kinds import Json, Misfit
from .nodes import Node


def _spellings(*words: str) -> list[str]:
    return [spelling for word in words for spelling in (word, word.title(), word.upper())]


_BOOLS = dict.fromkeys(_spellings("true", "yes", "on", "y"), True)
_BOOLS |= dict.fromkeys(_spellings("false", "no", "off", "n"), False)
_NON_FINITE = dict.fromkeys(_spellings(".inf", "+.inf"), "INF") | dict.fromkeys(_spellings("-.inf"), "-INF")
_NON_FINITE |= dict.fromkeys([*_spellings(".nan"), ".NaN"], "NaN")
_INTEGER = re.compile(r"[-+]?(?:(0[xX][0-9a-fA-F]{1,99})|(0[0-7]{0,99})|([1-9][0-9]{0,99}))")
_FLOAT = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


def attribute_tag(name: Node) -> str:
    return kinds.ATTRIBUTE_TAGS[name.choice(kinds.ATTRIBUTE_TAGS, "attribute type")]


def type_tag(name: Node) -> str:
    return kinds.TYPE_TAGS[name.choice(kinds.TYPE_TAGS, "type")]


def attribute(tag: str, data: Node, warnings: list[str]) -> Json:
    if tag == kinds.SCALAR:
        scalar = data.items("{type, data}")[0].fields("type", "data")
        dtypes = [name for name, dtype in kinds.DTYPES.items() if dtype in kinds.SCALAR_TAGS]
        dtype = kinds.DTYPES[scalar["type"].choice(dtypes, "scalar type")]
        return attribute(kinds.SCALAR_TAGS[dtype], scalar["data"], warnings)
    if tag in (kinds.FLOAT, kinds.DOUBLE) and data.text() in _NON_FINITE:
        return {"#": tag, "VD": _NON_FINITE[data.text()]}
    return {"#": tag, "D": _payload(tag, data, warnings)}


def value_type(name: Node, data: Node | None) -> Json:
    tag = type_tag(name)
    if tag not in (kinds.VECTOR, kinds.DENSE_TENSOR):
        return {"#": tag}
    if data is None:
        raise name.error(f"{name.text()} needs 'data'")
    if tag == kinds.VECTOR:
        return {"#": tag, "D": [_nested_type(member) for member in data.items()]}
    element, dims, layout, lod, offset = data.items("element type", "dims", "layout", "lod", "offset")
    levels = [_integers(level) for level in lod.items()]
    return {"#": tag, "D": [_nested_type(element), _integers(dims), layout.text(), levels, integer(offset)]}


def integer(node: Node, tag: str = kinds.INT64) -> int:
    found = _INTEGER.fullmatch(node.text())
    if not found:
        raise node.error(f"'{node.text()}' is not an integer")
    return int(_fitted(node, int(found[0], 16 if found[1] else 8 if found[2] else 10), tag))


def _payload(tag: str, data: Node, warnings: list[str]) -> Any:
    if tag in kinds.INTEGER_BITS:
        return integer(data, tag)
    if tag in kinds.COMPLEX_PARTS:
        return [_float(part, kinds.COMPLEX_PARTS[tag]) for part in data.items("real", "imaginary")]
    match tag:
        case kinds.BOOL:
            if data.text() not in _BOOLS:
                raise data.error(f"'{data.text()}' is not a bool", "Write true or false.")
            return _BOOLS[data.text()]
        case kinds.FLOAT | kinds.DOUBLE:
            return _float(data, tag)
        case kinds.ARRAY:
            elements = [element.fields("type", "data") for element in data.items()]
            return [attribute(attribute_tag(each["type"]), each["data"], warnings) for each in elements]
        case kinds.TYPE:
            return _nested_type(data)
        case kinds.INT_ARRAY:
            return _integers(data)
        case kinds.PLACE:
            kind, device, device_type = data.items("kind", "device id", "device type")
            return [integer(kind), integer(device), device_type.text()]
        case kinds.DTYPE:
            if data.text() not in kinds.DTYPES:
                warnings.append(
                    f"{data.where}: warning: '{data.text()}' is not a data type such as "
                    f"phi::DataType::FLOAT32, so it becomes {kinds.UNDEFINED_DTYPE}"
                )
            return kinds.DTYPES.get(data.text(), kinds.UNDEFINED_DTYPE)
        case kinds.LAYOUT:
            return kinds.LAYOUTS[data.choice(kinds.LAYOUTS, "layout")]
    return data.text()


def _nested_type(node: Node) -> Json:
    if isinstance(node.value, str):
        return value_type(node, None)
    fields = node.fields("type", optional=("data",))
    return value_type(fields["type"], fields.get("data"))


def _integers(node: Node) -> list[int]:
    return [integer(item) for item in node.items()]


def _float(node: Node, tag: str) -> float:
    if not _FLOAT.fullmatch(node.text()) or math.isinf(float(node.text())):
        raise node.error(f"'{node.text()}' is not a finite number")
    return float(_fitted(node, float(node.text()), tag))


def _fitted(node: Node, number: float, tag: str) -> Any:
    try:
        return kinds.fitted(number, tag)
    except Misfit as misfit:
        raise node.error(str(misfit)) from None
