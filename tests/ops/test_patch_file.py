import json

import pytest

from opp_pack.engine.model.errors import PackError
from opp_pack.ops.paddle.patch_file import read_patch
from tests.ops.programs import F32, actions, attr, body, op, program

DIALECT = "paddle::dialect::"


@pytest.mark.parametrize(
    ("kind", "data", "wanted"),
    [
        ("pir::BoolAttribute", '"false"', attr("bool", False)),
        ("pir::BoolAttribute", "Y", attr("bool", True)),
        ("pir::Int32Attribute", "-0x10", attr("i32", -16)),
        ("pir::Int64Attribute", "010", attr("i64", 8)),
        ("pir::IndexAttribute", '"+7"', attr("index", 7)),
        ("pir::FloatAttribute", "0.1", attr("f32", 0.10000000149011612)),
        ("pir::DoubleAttribute", "3", attr("f64", 3.0)),
        ("pir::DoubleAttribute", "2e-3", attr("f64", 0.002)),
        ("pir::FloatAttribute", ".nan", {"#": "0.a_f32", "VD": "NaN"}),
        ("pir::DoubleAttribute", ".inf", {"#": "0.a_f64", "VD": "INF"}),
        ("pir::Complex128Attribute", "[0.1, 2]", attr("c128", [0.1, 2.0])),
        ("pir::StrAttribute", "2.50", attr("str", "2.50")),
        ("pir::TensorNameAttribute", "no", attr("tensorname", "no")),
        ("pir::ArrayAttribute", "[]", attr("array", [])),
        (
            "pir::ArrayAttribute",
            "[{type: pir::BoolAttribute, data: on}]",
            attr("array", [attr("bool", True)]),
        ),
        (
            "pir::TypeAttribute",
            "{type: pir::VectorType, data: [pir::Float32Type]}",
            attr("type", attr("0.t_vec", [F32])),
        ),
        (
            "pir::TypeAttribute",
            "{type: pir::DenseTensorType, data: [pir::Float32Type, [-1, 4], NHWC, [[0, 2]], 8]}",
            attr("type", attr("0.t_dtensor", [F32, [-1, 4], "NHWC", [[0, 2]], 8])),
        ),
        (DIALECT + "IntArrayAttribute", "[1, -1]", attr("1.a_intarray", [1, -1])),
        (DIALECT + "PlaceAttribute", "[9, 1, npu]", attr("1.a_place", [9, 1, "npu"])),
        (DIALECT + "DataTypeAttribute", "phi::DataType::FLOAT8_E5M2", attr("1.a_dtype", "float8_e5m2")),
        (DIALECT + "DataTypeAttribute", "other", attr("1.a_dtype", "Undefined(ALL_DTYPE)")),
        (DIALECT + "DataLayoutAttribute", "phi::DataLayout::kMKLDNN", attr("1.a_layout", "ONEDNN")),
        (
            DIALECT + "ScalarAttribute",
            "[{type: phi::DataType::COMPLEX128, data: [1, 2]}]",
            attr("c128", [1.0, 2.0]),
        ),
    ],
)
def test_data_is_converted_from_its_text_by_its_type(migrated, kind, data, wanted):
    patch = actions("pd_op.a", f"add_attr, object: x, type: {kind}, data: {data}")
    added = body(migrated(program(op("1.a")), patch))[0]["A"]
    assert json.dumps(added) == json.dumps([{"AT": wanted, "N": "x"}])


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("add_input, object: 0", "unknown action 'add_input'"),
        ("modify_atr, object: x", "Did you mean modify_attr?"),
        ("add_attr, object: x, type: pir::Bool, data: y", "unknown attribute type"),
        ("add_output, object: 0, type: pir::Float8Type", "unknown type"),
        ("add_output, object: 0, type: pir::DenseTensorType", "needs 'data'"),
        ("add_output, object: 0, type: pir::DenseTensorType, data: [pir::BoolType]", "lod, offset"),
        ("add_attr, object: x, type: pir::BoolAttribute", "'data' is missing"),
        ("add_attr, object: x, type: pir::BoolAttribute, default: y", "old spelling"),
        (
            "add_attr, object: x, type: pir::ArrayAttribute, data: [type: pir::BoolAttribute]",
            "'data' is missing",
        ),
        ("modify_attr, object: x, data: 1", "'type' is missing"),
        ("modify_attr, object: x, type: pir::BoolAttribute, data: 1", "not a bool"),
        ("modify_attr, object: x, type: pir::Int32Attribute, data: 1.5", "not an integer"),
        ("modify_attr, object: x, type: pir::Int32Attribute, data: 08", "not an integer"),
        ("modify_attr, object: x, type: pir::Int32Attribute, data: 2147483648", "does not fit"),
        ("modify_attr, object: x, type: pir::FloatAttribute, data: 1e39", "does not fit"),
        (f"modify_attr, object: x, type: {DIALECT}DataLayoutAttribute, data: NCHW", "unknown layout"),
        (
            f"add_attr, object: x, type: {DIALECT}ScalarAttribute, data: [{{type: phi::DataType::INT8, data: 1}}]",
            "unknown scalar type",
        ),
        ("delete_attr, object: ''", "name is empty"),
        ("delete_input, object: -1", "out of range"),
        ("delete_input, object: 0, object: 1", "given twice"),
        ("modify_name, data: relu", "not a full operator name"),
        ("modify_name, data: builtin.parameter", "a form of its own"),
        ("modify_name, data: !!python/name:os.getcwd ''", "is not allowed"),
        ("modify_name, data: ]", "not valid YAML"),
    ],
)
def test_a_bad_action_is_refused_with_its_line(write, action, message):
    with pytest.raises(PackError) as refusal:
        read_patch(write("2.yaml", actions("pd_op.a", action)))
    assert "2.yaml:4: error:" in str(refusal.value) and message in str(refusal.value)


def test_all_bad_actions_are_reported_at_once(write):
    with pytest.raises(PackError, match=r"(?s)2\.yaml:4:.*2\.yaml:5:"):
        read_patch(write("2.yaml", actions("pd_op.a", "one", "two")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- &a [*a]", "contains itself"),
        ("- &n0 [x, x]\n" + "".join(f"- &n{n + 1} [*n{n}, *n{n}]\n" for n in range(40)), "expands to more"),
        ("#" * 1_000_001, "at most"),
    ],
    ids=["cycle", "aliases", "size"],
)
def test_a_file_without_bounds_is_refused(write, text, message):
    with pytest.raises(PackError, match=message):
        read_patch(write("2.yaml", text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_applies(migrated, encoding):
    patch = actions("pd_op.a", "modify_name, data: cf.b").replace("\n", "\r\n").encode(encoding)
    assert body(migrated(program(op("1.a")), patch))[0]["#"] == "2.b"
