"""Gives Ascend's types one spelling, so that an ops-info file and a header can be compared."""

import re

_DTYPE_ALIASES = {"float": "float32", "double": "float64", "bf16": "bfloat16"}
_ATTRIBUTE_ALIASES = {"str": "string"}

_SIGNED = {"int8", "int16", "int32", "int64"}
_UNSIGNED = {"uint8", "uint16", "uint32", "uint64"}
_COMPLEX = {"complex32", "complex64", "complex128"}
_QUANTIFIED = {"qint8", "qint16", "qint32", "quint8", "quint16"}
_FLOATS = {"bfloat16", "float16", "float32", "float64"}
_REAL = _SIGNED | _UNSIGNED | _FLOATS

# The static members of ge::TensorType.
DTYPE_GROUPS = {
    "ALL": _REAL | _COMPLEX | _QUANTIFIED | {"bool", "resource", "string"},
    "BasicType": _REAL | _COMPLEX | _QUANTIFIED,
    "ComplexDataType": _COMPLEX,
    "FLOAT": _FLOATS - {"float64"},
    "FloatingDataType": _FLOATS - {"bfloat16"},
    "IndexNumberType": {"int32", "int64"},
    "IntegerDataType": _SIGNED | _UNSIGNED,
    "NumberType": _REAL | _COMPLEX | {"qint8", "qint32", "quint8"},
    "OrdinaryType": _REAL | _COMPLEX | {"bool"},
    "QuantifiedType": _QUANTIFIED,
    "RealNumberType": _REAL,
    "SignedDataType": _SIGNED,
    "UnaryDataType": _FLOATS | _COMPLEX,
    "UnsignedDataType": _UNSIGNED,
}


def dtype_name(spelling: str) -> str:
    """`DT_FLOAT`, `float` and `float32` are all float32."""
    name = spelling.lower().removeprefix("dt_")
    return _DTYPE_ALIASES.get(name, name)


def attribute_type_name(spelling: str) -> str:
    """`ListInt`, `listInt` and `list_int` are all list[int]."""
    name = spelling.lower().replace("_", "")
    element = re.sub("^(list)+", "", name)
    depth = (len(name) - len(element)) // len("list")
    return "list[" * depth + _ATTRIBUTE_ALIASES.get(element, element) + "]" * depth
