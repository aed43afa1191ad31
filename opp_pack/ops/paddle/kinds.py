"""The names and tags of PIR's operators, attributes and types, and what payload each tag can hold."""

import json
import math
import sys
from typing import Any

from ..floats import float32

Json = dict[str, Any]

PARAMETER = "p"
BOOL, STRING, ARRAY, TYPE = "0.a_bool", "0.a_str", "0.a_array", "0.a_type"
INT32, INT64, FLOAT, DOUBLE = "0.a_i32", "0.a_i64", "0.a_f32", "0.a_f64"
INT_ARRAY, PLACE, DTYPE, LAYOUT, SCALAR = "1.a_intarray", "1.a_place", "1.a_dtype", "1.a_layout", "1.a_scalar"
VECTOR, DENSE_TENSOR = "0.t_vec", "0.t_dtensor"

INTEGER_BITS = {INT32: 32, INT64: 64, "0.a_index": 64}
COMPLEX_PARTS = {"0.a_c64": FLOAT, "0.a_c128": DOUBLE}
STRINGS = (STRING, "0.a_tensorname")

ATTRIBUTE_TAGS = {
    "pir::BoolAttribute": BOOL,
    "pir::Int32Attribute": INT32,
    "pir::Int64Attribute": INT64,
    "pir::IndexAttribute": "0.a_index",
    "pir::FloatAttribute": FLOAT,
    "pir::DoubleAttribute": DOUBLE,
    "pir::Complex64Attribute": "0.a_c64",
    "pir::Complex128Attribute": "0.a_c128",
    "pir::StrAttribute": STRING,
    "pir::TensorNameAttribute": "0.a_tensorname",
    "pir::ArrayAttribute<pir::DoubleAttribute>": ARRAY,
    "pir::ArrayAttribute": ARRAY,
    "pir::TypeAttribute": TYPE,
    "paddle::dialect::IntArrayAttribute": INT_ARRAY,
    "paddle::dialect::PlaceAttribute": PLACE,
    "paddle::dialect::DataTypeAttribute": DTYPE,
    "paddle::dialect::DataLayoutAttribute": LAYOUT,
    "paddle::dialect::ScalarAttribute": SCALAR,
}
TYPE_TAGS = {
    "pir::BoolType": "0.t_bool",
    "pir::IndexType": "0.t_index",
    "pir::UInt8Type": "0.t_ui8",
    **{f"pir::Int{bits}Type": f"0.t_i{bits}" for bits in (8, 16, 32, 64)},
    "pir::BFloat16Type": "0.t_bf16",
    **{f"pir::Float{bits}Type": f"0.t_f{bits}" for bits in (16, 32, 64)},
    **{f"pir::Complex{bits}Type": f"0.t_c{bits}" for bits in (64, 128)},
    "pir::StackType": "2.t_stack",
    "pir::InletType": "2.t_inlet",
    "pir::OutletType": "2.t_outlet",
    "pir::VectorType": VECTOR,
    "pir::DenseTensorType": DENSE_TENSOR,
}
NAMES = {tag: name for name, tag in (ATTRIBUTE_TAGS | TYPE_TAGS).items()}

# A scalar is stored as the plain attribute of its data type.
SCALAR_TAGS = {
    "bool": BOOL,
    "int32": INT32,
    "int64": INT64,
    "float32": FLOAT,
    "float64": DOUBLE,
    "complex64": "0.a_c64",
    "complex128": "0.a_c128",
}
UNDEFINED_DTYPE = "Undefined(ALL_DTYPE)"
DTYPES = {
    f"phi::DataType::{name.upper()}": name
    for name in (
        *SCALAR_TAGS,
        *("int8", "int16", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "pstring"),
    )
} | {"phi::DataType::UNDEFINED": UNDEFINED_DTYPE}
LAYOUTS = {
    **{f"phi::DataLayout::k{name}": name for name in ("NCHW", "NHWC", "NCDHW", "NDHWC")},
    **{f"phi::DataLayout::{name}": name for name in ("SPARSE_COO", "SPARSE_CSR", "STRIDED", "PSTRING_UNION")},
    "phi::DataLayout::kAnyLayout": "Undefined(AnyLayout)",
    "phi::DataLayout::kMKLDNN": "ONEDNN",
}

_DIALECT_CODES = {
    "builtin": "0",
    "pd_op": "1",
    "cf": "2",
    "custom_op": "3",
    "pd_dist": "4",
    "test": "-1",
    "test1": "-2",
}
_DIALECT_NAMES = {code: name for name, code in _DIALECT_CODES.items()}


class Misfit(Exception):
    """A value cannot be held by the kind that it is given. The caller knows which patch asked for it."""


def operator_tag(name: str) -> str:
    dialect, dot, rest = name.partition(".")
    return PARAMETER if name == "builtin.parameter" else _DIALECT_CODES.get(dialect, dialect) + dot + rest


def operator_name(tag: str) -> str:
    code, dot, rest = tag.partition(".")
    return "builtin.parameter" if tag == PARAMETER else _DIALECT_NAMES.get(code, code) + dot + rest


def retag_attribute(old: Json, tag: str) -> Json:
    """The attribute's value as one of another kind."""
    if old["#"] == tag or (tag == SCALAR and old["#"] in SCALAR_TAGS.values()):
        return old
    if "VD" in old and tag in (FLOAT, DOUBLE):
        return {"#": tag, "VD": old["VD"]}
    if "D" not in old:
        raise Misfit(f"{old.get('VD', 'an absent value')} does not fit {NAMES[tag]}")
    return {"#": tag, "D": fitted(old["D"], tag)}


def retag_elements(old: Json, tag: str) -> Json:
    if old["#"] != ARRAY:
        raise Misfit(f"it is {NAMES.get(old['#'], old['#'])}, not an array")
    return {"#": ARRAY, "D": [retag_attribute(element, tag) for element in old["D"]]}


def retag_type(old: Json, tag: str) -> Json:
    if old["#"] == tag:
        return old
    if tag in (VECTOR, DENSE_TENSOR):
        raise Misfit(f"{NAMES[old['#']]} lacks the parts of {NAMES[tag]}")
    return {"#": tag}


def fitted(payload: Any, tag: str) -> Any:
    """The payload converted as Paddle does when it loads it under this tag."""
    if type(payload) in (int, float) and abs(payload) <= sys.float_info.max:
        if tag in INTEGER_BITS:
            limit = 1 << (INTEGER_BITS[tag] - 1)
            if -limit <= int(payload) < limit:
                return int(payload)
        elif tag == DOUBLE:
            return float(payload)
        elif tag == FLOAT and math.isfinite(rounded := float32(payload)):
            return rounded
    elif tag in COMPLEX_PARTS and isinstance(payload, list) and len(payload) == 2:
        return [fitted(part, COMPLEX_PARTS[tag]) for part in payload]
    elif _holds_unchanged(tag, payload):
        return payload
    raise Misfit(f"{json.dumps(payload)[:60]} does not fit {NAMES[tag]}")


def _holds_unchanged(tag: str, payload: Any) -> bool:
    if isinstance(payload, str):
        return tag in STRINGS or payload in {DTYPE: DTYPES, LAYOUT: LAYOUTS}.get(tag, {}).values()
    if isinstance(payload, list):
        shape = [type(element) for element in payload]
        wanted = {ARRAY: [dict] * len(shape), INT_ARRAY: [int] * len(shape), PLACE: [int, int, str]}
        return shape == wanted.get(tag)
    return tag == BOOL and isinstance(payload, bool)
