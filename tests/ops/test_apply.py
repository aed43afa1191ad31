import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opp_pack.engine.model.errors import PackError
from tests.ops.programs import F32, actions, attr, body, named, op, parameter, program, region

ADD_VALUE = "add_value, object: [0, 0], type: pir::Float32Type"
ONE, TWO = attr("i32", 1), attr("i32", 2)


def pair(*lines):
    return actions("[pd_op.p, pd_op.c]", *lines, section="op_pair_patches", selector="op_pair")


def kind(name, line):
    return actions(name, line, section="attr_patches", selector="attr_name")


def of_type(name, line):
    return actions(name, line, section="type_patches", selector="type_name")


@pytest.mark.parametrize(
    ("old", "to", "wanted"),
    [
        (attr("i32", 5), "Double", attr("f64", 5.0)),
        (attr("f64", -2.9), "Int32", attr("i32", -2)),
        (attr("f64", 0.1), "Float", attr("f32", 0.10000000149011612)),
        (attr("f32", 0.10000000149011612), "Double", attr("f64", 0.10000000149011612)),
        ({"#": "0.a_f32", "VD": "NAN"}, "Double", {"#": "0.a_f64", "VD": "NAN"}),
        (attr("c128", [0.1, 1.0]), "Complex64", attr("c64", [0.10000000149011612, 1.0])),
        (attr("str", "w"), "TensorName", attr("tensorname", "w")),
        (attr("1.a_scalar", ["float32", 1.5]), "Double", attr("f64", 1.5)),
    ],
)
def test_retagging_converts_the_value(migrated, old, to, wanted):
    patch = actions("pd_op.a", f"modify_attr, object: x, type: pir::{to}Attribute")
    assert json.dumps(body(migrated(program(op("1.a", x=old)), patch))) == json.dumps([op("1.a", x=wanted)])


@pytest.mark.parametrize(
    ("old", "to"),
    [
        (ONE, "StrAttribute"),
        (ONE, "BoolAttribute"),
        (attr("i64", 2**40), "Int32Attribute"),
        ({"#": "0.a_f32", "VD": "INF"}, "Int64Attribute"),
        (ONE, "ArrayAttribute, data: [type: pir::Int64Attribute]"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(migrated, old, to):
    with pytest.raises(PackError, match=r"(?s)2\.yaml:4: .*operator 1 \(pd_op\.a\)"):
        migrated(program(op("1.a", x=old)), actions("pd_op.a", f"modify_attr, object: x, type: pir::{to}"))


SET_TWO = "object: x, type: pir::Int32Attribute, data: 2"


@pytest.mark.parametrize(
    ("before", "lines", "after"),
    [
        ({"x": ONE}, [f"add_attr, {SET_TWO}"], {"x": ONE}),
        ({}, [f"modify_attr, {SET_TWO}"], {}),
        ({}, ["delete_attr, object: x", f"add_attr, {SET_TWO}"], {}),
        ({"x": ONE}, ["delete_attr, object: x", f"modify_attr, {SET_TWO}"], {"x": TWO}),
        ({"x": ONE}, ["modify_output_attr, object: x"], {}),
        ({"x": ONE}, [f"delete_attr, {SET_TWO}"], {"x": TWO}),
        ({"x": {"#": "0.a_f32", "VD": "INF"}}, [f"modify_attr, {SET_TWO}"], {"x": TWO}),
        ({"x": ONE}, ["modify_attr_name, object: x, data: y", "delete_attr, object: y"], {"y": ONE}),
        ({"x": ONE, "y": TWO}, ["modify_attr_name, object: y, data: x"], {"x": ONE}),
        ({"x": ONE}, ["modify_attr_name, object: x, data: stop_gradient"], {"stop_gradient": ONE}),
        ({}, [f"add_output_attr, {SET_TWO}"], {"x": TWO}),
        (
            {"x": attr("array", [ONE, TWO])},
            ["modify_attr, object: x, type: pir::ArrayAttribute, data: [type: pir::Int64Attribute]"],
            {"x": attr("array", [attr("i64", 1), attr("i64", 2)])},
        ),
    ],
)
def test_attribute_actions_combine_in_paddles_order(migrated, before, lines, after):
    assert body(migrated(program(op("1.a", **before)), actions("pd_op.a", *lines))) == [op("1.a", **after)]


def test_a_program_for_inference_gets_no_output_attributes(migrated):
    bare = {"#": "1.a", "A": [], "I": [], "O": [], "unknown": 1}
    patch = actions("pd_op.a", "add_output_attr, object: stop_gradient, type: pir::ArrayAttribute, data: []")
    assert body(migrated(program(bare, trainable=False), patch)) == [bare]


def test_entries_join_within_a_file_and_files_follow_each_other(migrated):
    rename = actions("pd_op.a", "modify_name, data: other.b")
    add = actions("pd_op.a", f"add_attr, {SET_TWO}").removeprefix("op_patches:\n")
    too_early = actions("other.b", "delete_attr, object: x").removeprefix("op_patches:\n")
    later = actions("other.b", "modify_attr_name, object: x, data: y")
    assert body(migrated(program(op("1.a")), {2: rename + add + too_early, 3: later})) == [op("other.b", y=TWO)]


def test_a_new_output_leaves_users_alone_at_every_depth(migrated):
    old = program(
        op("1.a", [], [1]),
        op("1.if", [1], [2], [region(op("1.a", [-1], [3]), op("2.yield", [1, 3, 0]), args=[-1])]),
    )
    new = migrated(old, actions("pd_op.a", "add_output, object: 1, type: pir::Float32Type"))
    inner = region(op("1.a", [-1], [4, 5]), op("2.yield", [1, 4, 0]), args=[-1])
    assert body(new) == [op("1.a", [], [1, 2]), op("1.if", [1], [3], [inner])]


def test_a_pair_is_joined_once_to_the_last_producer(migrated):
    old = program(op("1.c"), op("1.p"), op("1.p"), op("1.if", regions=[region(op("1.c"))]), op("1.c"))
    assert body(migrated(old, pair(ADD_VALUE))) == [
        *(op("1.c", [0]), op("1.p", [], [1]), op("1.p", [], [2])),
        *(op("1.if", regions=[region(op("1.c", [2]))]), op("1.c", [2])),
    ]


def test_insertions_come_before_deletions_whatever_the_written_order(migrated):
    old = program(op("1.p", [], [1]), op("1.c", [1]))
    new = migrated(old, pair("delete_value, object: [1, 1]", ADD_VALUE.replace("Float32", "Bool")))
    assert body(new) == [op("1.p") | {"O": [{"%": 1, "TT": {"#": "0.t_bool"}}]}, op("1.c", [1])]


@pytest.mark.parametrize(
    ("ops", "patch", "message"),
    [
        (
            [op("1.p", [], [1]), op("1.if", regions=[region(op("1.x", [1]))])],
            pair("delete_value, object: [0, 0]"),
            "still used",
        ),
        ([op("1.if", regions=[region(op("1.p"))]), op("1.c")], pair(ADD_VALUE), "undefined in this block"),
        ([op("1.p", regions=[region(op("1.c"))])], pair(ADD_VALUE), "undefined in this block"),
        ([op("1.a")], actions("pd_op.a", "delete_input, object: 0"), "out of range"),
        ([op("1.a")], actions("pd_op.a", "add_output, object: 1, type: pir::BoolType"), "out of range"),
        ([op("1.a", x=ONE)], kind("pir::Int32Attribute", "delete_attr"), "still uses it"),
        ([op("1.a", [], [1])], of_type("pir::Float32Type", "delete_type"), "still uses it"),
        (
            [op("1.a", [], [1])],
            of_type("pir::Float32Type", "modify_name, type: pir::VectorType"),
            "lacks the parts",
        ),
        ([parameter(1)], actions("builtin.parameter", f"add_attr, {SET_TWO}"), "cannot take"),
        ([parameter(1)], actions("builtin.parameter", f"modify_attr, {SET_TWO}"), "cannot reach"),
    ],
)
def test_a_patch_that_would_break_the_program_is_refused(migrated, ops, patch, message):
    with pytest.raises(PackError, match=rf"2\.yaml:4: error: .*{message}"):
        migrated(program(*ops), patch)


def test_kinds_are_retagged_once_and_only_at_the_outermost_tag(migrated):
    patch = kind("pir::Int32Attribute", "modify_name, type: pir::Int64Attribute")
    patch += kind("pir::Int64Attribute", "modify_name, type: pir::IndexAttribute").removeprefix("attr_patches:\n")
    array = attr("array", [ONE])
    new = migrated(program(op("1.a", x=ONE, y=array), parameter(1) | {"QA": named({"q": ONE})}), patch)
    assert body(new) == [
        op("1.a", x=attr("i64", 1), y=array),
        parameter(1) | {"QA": named({"q": attr("i64", 1)})},
    ]


def test_types_are_retagged_on_outputs_parameters_and_block_arguments(migrated):
    vector = op("1.a") | {"O": [{"%": 2, "TT": attr("0.t_vec", [F32])}]}
    old = program(parameter(1), vector, op("1.while", [], [3], [region(args=[-1])]))
    new = json.dumps(migrated(old, of_type("pir::Float32Type", "modify_name, type: pir::Float16Type")))
    assert (new.count("0.t_f16"), new.count("0.t_f32")) == (3, 1)


def test_a_parameter_takes_only_changes_to_its_slots(migrated):
    patch = actions(
        "builtin.parameter",
        "modify_attr, object: parameter_name, type: pir::StrAttribute, data: v",
        "modify_output_attr, object: trainable, type: pir::BoolAttribute, data: no",
        "modify_attr, object: need_clip, type: pir::Int32Attribute, data: 0",
        "delete_attr, object: need_clip",
        "modify_name, data: pd_op.a",
        "add_output, object: 0, type: pir::BoolType",
    )
    wanted = parameter(1) | {"A": [0, 1, 1, "v"], "OA": [1, 0, 0]}
    assert json.dumps(body(migrated(program(parameter(1)), patch))) == json.dumps([wanted])


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("pcx"), st.integers(0, 99)), max_size=12))
def test_deleting_a_pair_undoes_adding_it(migrated, shapes):
    old = program(*(op(f"1.{name}", [pick % (n + 1)], [n + 1]) for n, (name, pick) in enumerate(shapes)))
    assert body(migrated(old, {2: pair(ADD_VALUE), 3: pair("delete_value, object: [0, 0]")})) == body(old)
