"""Reads the operators of one chip from an Ascend ops-info JSON file."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from opp_pack.engine.model.errors import PackError

from ..json_file import parse_json
from ..model import ANY_CHIP, OPS_INFO, Attribute, Catalog, Operator, Port, Value
from .ascend_types import attribute_type_name, dtype_name
from .cpp_constants import converted

_PRESENCES = ("required", "optional", "dynamic")


def read_ops_info(data: bytes, path: str) -> Catalog:
    document = parse_json(data, path, object_pairs_hook=_without_repeats)
    if not isinstance(document, dict) or not all(isinstance(entry, dict) for entry in document.values()):
        raise PackError("not an ops-info file, which maps operator names to objects", where=path)
    if "base_code" in document:
        raise PackError("this is a PIR program, which declares no operators", where=path)
    catalog = Catalog()
    for name, entry in document.items():
        try:
            catalog.operators.append(_operator(name, entry, path))
        except ValueError as fault:
            catalog.faults.append(PackError(f"{name}: {fault}", where=path))
    return catalog


def chip_of(ops_info: str) -> str:
    path = PurePath(ops_info)
    if path.parts[-4:-2] == ("tbe", "config"):  # the runtime goes by the directory, whatever the file is called
        return path.parent.name
    if named := re.match(r"aic-(.+?)-ops[-_]info", path.name):
        return named[1]
    return path.parent.name if path.parent.parent.name == "config" else ANY_CHIP


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        raise ValueError(f"the key '{Counter(key for key, _ in pairs).most_common(1)[0][0]}' is given twice")
    return table


def _operator(name: str, entry: dict[str, Any], path: str) -> Operator:
    inputs, outputs = _ports(entry, "input"), _ports(entry, "output")
    columns = max((len(cells) for port in inputs + outputs for cells in (port.dtypes, port.formats)), default=0)
    listed = _cells(entry, "attr", "list") if "attr" in entry else ()
    return Operator(
        name,
        path,
        chip_of(path),
        tuple(_widened(port, columns) for port in inputs),
        tuple(_widened(port, columns) for port in outputs),
        tuple(_attribute(entry, attribute) for attribute in listed),
        columns,
        declared_by=OPS_INFO,
    )


def _ports(entry: dict[str, Any], side: str) -> list[Port]:
    keys = [key for key in entry if re.fullmatch(f"{side}[0-9]+", key)]
    return [
        Port(
            _text(entry, key, "name") or key,
            _presence(entry, key) or "required",
            tuple(map(dtype_name, _cells(entry, key, "dtype"))),
            _cells(entry, key, "format"),
            _text(entry, key, "valueDepend").lower().replace("ignore", ""),
        )
        for key in sorted(keys, key=lambda key: int(key.removeprefix(side)))
    ]


def _widened(port: Port, columns: int) -> Port:
    """The port with a cell in every column: a single type or format holds for all of them."""

    def widen(cells: tuple[str, ...], what: str) -> tuple[str, ...]:
        if len(cells) not in (0, 1, columns):
            raise ValueError(f"{port.name} lists {len(cells)} {what}, but there are {columns} combinations")
        return cells * columns if len(cells) == 1 else cells

    return replace(port, dtypes=widen(port.dtypes, "data types"), formats=widen(port.formats, "formats"))


def _attribute(entry: dict[str, Any], name: str) -> Attribute:
    key = f"attr_{name}"
    if key not in entry:
        raise ValueError(f"attr.list names {name}, but there is no {key}")
    kind = attribute_type_name(_text(entry, key, "type"))
    default = entry[key].get("defaultValue")
    presence = _presence(entry, key) or ("required" if default is None else "optional")
    return Attribute(name, kind, presence == "required", None if default is None else _default(default, kind))


def _default(written: Any, kind: str) -> Value:
    """The default as a value of its type, or as its text if it is none."""
    text = written if isinstance(written, str) else json.dumps(written)
    if kind == "string":
        return text
    try:
        value = converted(_frozen(json.loads(text if "string" in kind else text.lower())), kind)
    except ValueError, RecursionError:
        value = None
    return text if value is None else value


def _frozen(parsed: Any) -> Value:
    if isinstance(parsed, list):
        return tuple(map(_frozen, parsed))
    if not isinstance(parsed, int | float | str):
        raise ValueError(parsed)
    return parsed


def _presence(entry: dict[str, Any], key: str) -> str:
    presence = _text(entry, key, "paramType").lower()
    if presence and presence not in _PRESENCES:
        raise ValueError(f"{key}.paramType is '{presence}', not one of {', '.join(_PRESENCES)}")
    return presence


def _cells(entry: dict[str, Any], key: str, field: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, _text(entry, key, field).split(","))))


def _text(entry: dict[str, Any], key: str, field: str) -> str:
    if not isinstance(entry[key], dict):
        raise ValueError(f"{key} is not an object")
    text = entry[key].get(field, "")
    if not isinstance(text, str):
        raise ValueError(f"{key}.{field} is not a string")
    return text.strip()
