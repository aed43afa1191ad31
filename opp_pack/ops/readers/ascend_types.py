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

# ge::DataType in the order of its numbers. None has the number 5.
_DATA_TYPES = """FLOAT FLOAT16 INT8 INT32 UINT8 5 INT16 UINT16 UINT32 INT64 UINT64 DOUBLE BOOL STRING DUAL_SUB_INT8
    DUAL_SUB_UINT8 COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE STRING_REF DUAL VARIANT BF16
    UNDEFINED INT4 UINT1 INT2 UINT2 COMPLEX32 HIFLOAT8 FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E8M0 FLOAT6_E3M2 FLOAT6_E2M3
    FLOAT4_E2M1 FLOAT4_E1M2 HIFLOAT4"""
DTYPE_NUMBERS = {f"DT_{name}": number for number, name in enumerate(_DATA_TYPES.split()) if not name.isdigit()}
DTYPE_CONSTANTS = {number: name for name, number in DTYPE_NUMBERS.items()}
# The members of ge::Format that kernels are built for.
FORMAT_NAMES = {
    0: "NCHW",
    1: "NHWC",
    2: "ND",
    3: "NC1HWC0",
    4: "FRACTAL_Z",
    16: "HWCN",
    27: "NDHWC",
    29: "FRACTAL_NZ",
    30: "NCDHW",
    32: "NDC1HWC0",
    33: "FRACTAL_Z_3D",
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
