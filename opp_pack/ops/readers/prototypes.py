"""Reads an operator's interface from a `REG_OP` prototype."""

from opp_pack.engine.model.errors import PackError

from ..model import ANY_CHIP, PROTOTYPE, Attribute, Operator, Port
from .ascend_types import DTYPE_CONSTANTS, DTYPE_GROUPS, DTYPE_NUMBERS, attribute_type_name, dtype_name
from .cpp import Call, Tokens, identifier, source_text
from .cpp_constants import converted, evaluate

_END = "OP_END_FACTORY_REG"
_INPUTS = {"INPUT": "required", "OPTIONAL_INPUT": "optional", "DYNAMIC_INPUT": "dynamic"}
_OUTPUTS = {"OUTPUT": "required", "OPTIONAL_OUTPUT": "optional", "DYNAMIC_OUTPUT": "dynamic"}
_GRAPHS = {"GRAPH": "graph", "DYNAMIC_GRAPH": "list[graph]"}
_DTYPES = frozenset(map(dtype_name, DTYPE_NUMBERS))
_TYPE_WORDS = ("ge", "TensorType", "ListTensorType", "OrderedTensorTypeList", "DataType", "Promote")


def read_prototype(calls: list[Call], following: Tokens) -> Operator:
    first, *body = calls
    name = identifier(first.take("operator")[0])
    if not body or body[-1].name != _END:
        where = following[0].where if following else calls[-1].where
        raise PackError(f"expected the prototype of {name} to go on, up to .{_END}({name})", where=where)
    last = body.pop()
    if (closed := identifier(last.take("operator")[0])) != name:
        raise last.error(f"the prototype of {name} ends with the name {closed}")
    symbols = _type_symbols([call for call in body if call.name == "DATATYPE"])
    inputs, outputs, attributes = [], [], []
    for call in body:
        if call.name in _INPUTS:
            inputs.append(_port(call, _INPUTS[call.name], symbols))
        elif call.name in _OUTPUTS:
            outputs.append(_port(call, _OUTPUTS[call.name], symbols))
        elif call.name in ("ATTR", "REQUIRED_ATTR"):
            attributes.append(_attribute(call))
        elif call.name in _GRAPHS:
            attributes.append(Attribute(identifier(call.take("name")[0]), _GRAPHS[call.name], required=True))
        elif call.name != "DATATYPE":
            raise call.error(f"unknown part .{call.name} in the prototype of {name}")
    return Operator(
        name, first.where, ANY_CHIP, tuple(inputs), tuple(outputs), tuple(attributes), declared_by=PROTOTYPE
    )


def _type_symbols(calls: list[Call]) -> dict[str, set[str]]:
    symbols: dict[str, set[str]] = {}
    # A promotion refers to other symbols, which may be declared after it.
    for call in sorted(calls, key=lambda call: any("Promote" in source_text(part) for part in call.arguments)):
        name, types = call.take("symbol", "types")
        symbols[identifier(name)] = _dtypes(types, symbols)
    return symbols


def _port(call: Call, presence: str, symbols: dict[str, set[str]]) -> Port:
    name, *types = call.arguments if len(call.arguments) > 2 and call.arguments[0] else call.take("name", "types")
    dtypes = _dtypes([token for part in types for token in part], symbols)
    return Port(identifier(name), presence, tuple(sorted(dtypes)))


def _dtypes(tokens: Tokens, symbols: dict[str, set[str]]) -> set[str]:
    dtypes: set[str] = set()
    for token in tokens:
        if token.kind == "string":
            # A symbol without a DATATYPE only says that ports share a type.
            dtypes |= symbols.get(token.text.strip('"'), set())
        elif token.text.startswith("DT_") and dtype_name(token.text) in _DTYPES:
            dtypes.add(dtype_name(token.text))
        elif token.text in DTYPE_GROUPS:
            dtypes |= DTYPE_GROUPS[token.text]
        elif token.kind == "name" and token.text not in _TYPE_WORDS:
            # The compiler drops this argument, so a misspelling or an undefined macro may stand here.
            dtypes.add(token.text)
    return dtypes


def _attribute(call: Call) -> Attribute:
    required = call.name == "REQUIRED_ATTR"
    name, spelling, *default = call.take("name", "type", *["default"] * (not required))
    kind = attribute_type_name(identifier(spelling))
    if required:
        return Attribute(identifier(name), kind, required)
    constant = evaluate(default[0])
    if kind == "type" and constant and isinstance(constant.value, int):
        return Attribute(identifier(name), kind, required, DTYPE_CONSTANTS.get(constant.value, constant.value))
    value = converted(constant.value, kind) if constant else None
    return Attribute(identifier(name), kind, required, source_text(default[0]) if value is None else value)
