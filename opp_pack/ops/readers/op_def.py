"""Reads the operators that `OpDef` classes declare, once for each chip that they add."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

from opp_pack.engine.model.errors import PackError

from ..model import ANY_CHIP, OP_DEF, Attribute, Catalog, Operator, Port, Value
from .ascend_types import attribute_type_name, dtype_name
from .cpp import Token, Tokens, source_text
from .cpp_constants import NAMED_NUMBERS, converted
from .cpp_interpreter import Argument, Builder, Interpreter, Word

OP_ADD = "OP_ADD"
_ESSENTIAL = ("Input", "Output", "Attr", "AddConfig")
_ATTRIBUTE_TYPE = re.compile(r"(List)*(Bool|Float|Int|String)")


@dataclass
class _Part:
    """An input, an output or an attribute: the arguments of each method that was called on it."""

    where: str
    settings: dict[str, Sequence[Argument]] = field(default_factory=dict)

    def call(self, method: Token, arguments: Sequence[Argument]) -> Builder:
        self.settings[method.text] = arguments
        return self

    def __deepcopy__(self, memo: object) -> _Part:
        return _Part(self.where, dict(self.settings))

    def value(self, method: str, position: int = 0) -> object:
        arguments = self.settings.get(method, ())
        return arguments[position].value if position < len(arguments) else None

    def option(self, method: str, default: str) -> str:
        if method not in self.settings:
            return default
        value = self.value(method)
        if not isinstance(value, Word) or value.text not in ("REQUIRED", "OPTIONAL", "DYNAMIC", "VIRTUAL", "IGNORE"):
            raise PackError(f"expected REQUIRED, OPTIONAL or DYNAMIC in {method}()", where=self.where)
        return value.text.lower()

    @property
    def api_version(self) -> int:
        version = self.value("Version")
        return version if isinstance(version, int) else int("Version" in self.settings)


@dataclass
class _Definition:
    """An OpDef, or an OpAICoreConfig, which overrides the ports of an OpDef for a chip."""

    parts: dict[tuple[str, str], _Part] = field(default_factory=dict)
    chips: dict[str, _Definition] = field(default_factory=dict)

    def call(self, method: Token, arguments: Sequence[Argument]) -> Builder | None:
        if method.text not in _ESSENTIAL:
            return self
        name, config, *_ = [argument.value for argument in arguments] + [None, None]
        if not isinstance(name, str):
            return None
        if method.text != "AddConfig":
            return self.parts.setdefault((method.text, name), _Part(method.where))
        if len(arguments) > 1 and not isinstance(config, _Definition):
            return None
        self.chips[name] = deepcopy(config) if isinstance(config, _Definition) else _Definition()
        return self


def read_op_defs(tokens: Tokens) -> Catalog:
    """The classes that OP_ADD registers. C++ that only a compiler could follow is skipped, with a warning."""
    catalog, interpreter = Catalog(), None
    for macro, opener, name in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if (macro.text, opener.text) != (OP_ADD, "("):
            continue
        definition = _Definition()
        try:
            interpreter = interpreter or Interpreter(tokens, {"OpAICoreConfig": _Definition}, _ESSENTIAL)
            skipped = interpreter.construct(name.text, definition)
            operators = [] if skipped is None else list(_operators(name, definition))
        except PackError as fault:
            catalog.faults.append(fault)
        except RecursionError:
            catalog.faults.append(PackError("the calls or brackets are nested too deeply", where=name.where))
        else:
            catalog.operators.extend(operators)
            catalog.warnings.extend(_warnings(name, operators, skipped or []))
    return catalog


def _warnings(name: Token, operators: Sequence[Operator], skipped: Sequence[Tokens]) -> Iterator[str]:
    if not operators:
        yield f"{name.where}: warning: {name.text} is not read, because its constructor is not in this file"
    # CANN's repositories hand each AI CPU operator to a shared function, which sets only how it is loaded.
    if code := next((code for code in skipped if "aicpu" not in code[0].text.lower()), None):
        yield f"{code[0].where}: warning: {name.text} may be incomplete: cannot follow the code that starts here"
    if not all(port.dtypes for each in operators for port in each.inputs + each.outputs):
        yield f"{name.where}: warning: {name.text} has data types that this file does not list, which are not compared"


def _operators(name: Token, definition: _Definition) -> Iterator[Operator]:
    attributes = tuple(_attribute(key[1], part) for key, part in definition.parts.items() if key[0] == "Attr")
    for chip, config in (definition.chips or {ANY_CHIP: _Definition()}).items():
        parts = deepcopy(definition.parts)
        for key, override in config.parts.items():
            settings = parts.setdefault(key, _Part(override.where)).settings
            settings.pop("ParamType", None)  # unlike the rest, a configuration never inherits this
            settings.update(override.settings)
        # The types of a DataTypeList or a FormatList combine freely with all others, so they form no columns.
        free = any({"DataTypeList", "FormatList"} & part.settings.keys() for part in parts.values())
        ports = {key: _port(key[1], part, parts) for key, part in parts.items() if key[0] != "Attr"}
        lengths = {len(cells) for port in ports.values() for cells in (port.dtypes, port.formats)} - {0}
        columns = 0 if free or len(lengths - {1}) > 1 else max(lengths, default=0)
        inputs, outputs = (
            tuple(_widened(port, columns) for key, port in ports.items() if key[0] == side)
            for side in ("Input", "Output")
        )
        yield Operator(name.text, name.where, chip, inputs, outputs, attributes, columns, declared_by=OP_DEF)


def _widened(port: Port, columns: int) -> Port:
    dtypes, formats = (
        cells * columns if columns and len(cells) == 1 else cells for cells in (port.dtypes, port.formats)
    )
    return replace(port, dtypes=dtypes, formats=formats)


def _port(name: str, part: _Part, parts: dict[tuple[str, str], _Part]) -> Port:
    followed = parts.get(("Input", str(part.value("Follow"))), part)
    aspect = part.value("Follow", 1) or Word("ALL")
    typed, formatted = (followed if aspect in (Word("ALL"), Word(own)) else part for own in ("DTYPE", "FORMAT"))
    match part.value("To"):
        case Word() as constant:
            dtypes = _cells((constant,), "DT_")
        case other:
            typed = parts.get(("Input", str(other)), typed)
            dtypes = _cells(typed.value("DataType") or typed.value("DataTypeList"), "DT_")
    formats: tuple[str, ...] = ("ND",)
    if {"Format", "FormatList"} & formatted.settings.keys():
        formats = _cells(formatted.value("Format") or formatted.value("FormatList"), "FORMAT_")
    return Port(
        name,
        part.option("ParamType", "required"),
        tuple(map(dtype_name, dtypes)),
        formats,
        part.option("ValueDepend", ""),
        next((kind for kind in ("Scalar", "ScalarList") if kind in part.settings), ""),
        part.api_version,
    )


def _cells(value: object, prefix: str) -> tuple[str, ...]:
    """Empty unless it is a list of constants with this prefix."""
    items = value if type(value) is tuple else ()
    words = [item.text for item in items if isinstance(item, Word) and item.text.startswith(prefix)]
    return tuple(word.removeprefix(prefix) for word in words) if len(words) == len(items) else ()


def _attribute(name: str, part: _Part) -> Attribute:
    method = next(filter(_ATTRIBUTE_TYPE.fullmatch, part.settings), "")
    kind, required = attribute_type_name(method), part.option("AttrType", "required") == "required"
    default = None
    if part.settings.get(method) and not required:
        value, tokens = part.settings[method][0]
        constant = _constant(value)
        default = None if constant is None else converted(constant, kind)
        default = source_text(tokens) if default is None else default
    return Attribute(name, kind, required, default, part.api_version)


def _constant(value: object) -> Value | None:
    if isinstance(value, Word):
        return NAMED_NUMBERS.get(value.text)
    if isinstance(value, tuple):
        items = [item for item in map(_constant, value) if item is not None]
        return tuple(items) if len(items) == len(value) else None
    return value if isinstance(value, int | float | str) else None
