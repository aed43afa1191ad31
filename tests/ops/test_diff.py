import json

import pytest
from markdown_it import MarkdownIt

from opp_pack.cli.operators_report import as_markdown
from opp_pack.engine.model.errors import PackError
from opp_pack.ops.catalog import read_source
from opp_pack.ops.diff import Change, compare, unacknowledged

INFO = "op_impl/config/{0}/aic-{0}-ops-info.json"
HEADER = "REG_OP(Cast).INPUT(x, TensorType::ALL()){}.OP_END_FACTORY_REG(Cast)"


def port(name, dtype="float16,float", presence="required", layout="ND"):
    return {"name": name, "dtype": dtype, "format": layout, "paramType": presence}


def cast(**changed):
    axis = {"type": "int", "paramType": "optional", "defaultValue": "1"}
    entry = {"input0": port("x"), "output0": port("y"), "attr": {"list": "axis"}, "attr_axis": axis}
    return {"Cast": {key: value for key, value in (entry | changed).items() if value}}


@pytest.mark.parametrize(
    ("changed", "wanted"),
    [
        ({"input0": port("x", "float16, float32")}, {}),
        ({"input1": port("z", presence="optional")}, {"input.z.added": False}),
        ({"output1": port("z")}, {"output.z.added": True}),
        ({"output0": None}, {"output.y.removed": True}),
        (
            {"input0": port("z", presence="optional"), "input1": port("x")},
            {"input.x.moved": True, "input.z.added": False},
        ),
        ({"input0": port("x", presence="optional")}, {"input.x.optional": False}),
        ({"input0": port("x", presence="dynamic")}, {"input.x.dynamic": True}),
        (
            {"input0": port("x", "float16,int8")},
            {"input.x.dtype.lost.float32": True, "input.x.dtype.gained.int8": False},
        ),
        (
            {"input0": port("x", layout="ND,NZ")},
            {"input.x.format.gained.NZ": False, "combinations.lost": True},
        ),
        ({"output0": port("y", "float,float16")}, {"combinations.lost": True, "combinations.gained": False}),
        ({"attr": None}, {"attribute.axis.removed": True}),
        ({"attr_axis": {"type": "int", "defaultValue": 2}}, {"attribute.axis.default": True}),
        ({"attr_axis": {"type": "listInt", "defaultValue": "[1]"}}, {"attribute.axis.type": True}),
        ({"attr_axis": {"type": "int", "paramType": "required"}}, {"attribute.axis.required": True}),
        ({"attr": {"list": "axis,k"}, "attr_k": {"type": "str"}}, {"attribute.k.added": True}),
        (
            {"attr": {"list": "axis,k"}, "attr_k": {"type": "bool", "defaultValue": "True"}},
            {"attribute.k.added": False},
        ),
    ],
)
def test_each_change_is_classed(catalog, changed, wanted):
    changes = compare(catalog("old.json", cast()), catalog("new.json", cast(**changed)))
    assert {change.key.removeprefix("Cast."): change.breaking for change in changes} == wanted


def test_a_change_is_told_once_with_its_chips(write, tmp_path):
    for chip in ("a", "b", "c"):
        write(f"old/{INFO.format(chip)}", cast())
    for chip in ("a", "b"):
        write(f"new/{INFO.format(chip)}", cast(output1=port("z")))
    write("old/proto.h", HEADER.format(""))
    write("new/proto.h", HEADER.format(".OUTPUT(z, DT_FLOAT).REQUIRED_ATTR(k, Int)"))
    changes = compare(read_source(tmp_path / "old"), read_source(tmp_path / "new"))
    assert [(change.key, change.chips) for change in changes] == [
        ("Cast.output.z.added", ("a", "b")),
        ("Cast.removed", ("c",)),
        ("Cast.attribute.k.added", ()),
    ]
    assert unacknowledged(changes, ["Cast.removed", "Cast.output.z.added"]) == changes[2:]


def test_a_file_that_was_copied_to_another_chip_is_for_that_chip(write, tmp_path):
    for side, chip in [("old", "a"), ("old", "b"), ("new", "a")]:
        write(f"{side}/op_impl/ai_core/tbe/config/{chip}/aic-a-ops-info.json", cast())
    changes = compare(read_source(tmp_path / "old"), read_source(tmp_path / "new"))
    assert [(change.key, change.chips) for change in changes] == [("Cast.removed", ("b",))]


def test_new_checkpoints_are_classed_by_their_updates(catalog):
    first = 'REGISTER_OP_VERSION(a).AddCheckpoint("", OpVersionDesc().NewInput("X", ""))'
    old = catalog("old.cc", first + ";")
    new = catalog("new.cc", first + '.AddCheckpoint("", OpVersionDesc().NewOutput("Y", "").DeleteInput("X", ""));')
    assert [(change.key, change.breaking) for change in compare(old, new)] == [
        ("a.version.2.DeleteInput.X", True),
        ("a.version.2.NewOutput.Y", False),
    ]
    assert [change.key for change in compare(new, old)] == ["a.version.lowered"]
    rewritten = catalog("new.cc", first.replace("X", "Z") + ";")
    assert [change.key for change in compare(old, rewritten)] == ["a.version.1.rewritten"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (cast(input0=port("x", "int8,int8,int8")), "y lists 2 data types"),
        (cast(input0=port("x", presence="maybe")), "input0.paramType"),
        (cast(attr_axis=None), "there is no attr_axis"),
        (cast(input0="x"), "input0 is not an object"),
        ('{"A": {}, "A": {}}', "'A' is given twice"),
        ([1], "not an ops-info file"),
    ],
)
def test_an_unreadable_declaration_is_an_error_and_not_a_removal(catalog, content, message):
    with pytest.raises(PackError, match=message):
        compare(catalog("old.json", cast()), catalog("new.json", content))


def test_markdown_keeps_names_as_text():
    name = "<b>*a*|`b`_c_[d](e)&amp;~~f~~\\"
    table = as_markdown([Change(name, (), False, "operator added", "key")])
    inline = [token for token in MarkdownIt("js-default", {"html": True}).parse(table) if token.children]
    assert {child.type for token in inline for child in token.children} == {"text"}
    assert name in [token.children[0].content for token in inline]


def test_the_command_fails_only_on_a_break(cli, write):
    write("old.json", cast())
    write("new.json", cast() | {"Other": {}})
    assert "1 operator added" in cli("ops", "diff", "old.json", "new.json").stdout
    report = json.loads(cli("ops", "diff", "new.json", "old.json", "--json", status=1).stdout)
    assert [change["key"] for change in report["changes"]] == ["Other.removed"]


def test_two_sources_without_operators_do_not_pass(cli):
    assert "neither" in cli("ops", "diff", ".", ".", status=1).stderr


def test_list_shows_what_it_could_read_and_fails(cli, write):
    write(INFO.format("ascend910b"), cast())
    write("proto.h", HEADER.format("") + "\nREG_OP(Broken)")
    done = cli("ops", "list", ".", status=1)
    assert done.stdout.count("Cast") == 1 and "ascend910b" in done.stdout and "int, default 1" in done.stdout
    assert "proto.h:2: error:" in done.stderr


def test_a_file_of_another_kind_is_not_taken_for_an_empty_release(catalog):
    with pytest.raises(PackError, match="this kind of file"):
        catalog("notes.txt", "Cast")


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("{DT_FLOAT, DI_UINT16}", "{DT_FLOAT, DI_UINT16}", []),
        ("{DT_FLOAT, DI_UINT16}", "{DT_FLOAT, DT_UINT16}", []),
        ("{DT_FP32}", "{DT_FLOAT}", []),
        ("{DT_FLOAT, DT_INT8}", "OWN_TYPES", []),
        ("{DT_FLOAT, DT_INT8, DI_UINT16}", "{DT_FLOAT, DI_UINT16}", ["A.input.x.dtype.lost.int8"]),
        ("{DT_FLOAT, OTHER_TYPES}", "{DT_FLOAT}", ["A.input.x.dtype.lost.OTHER_TYPES"]),
    ],
)
def test_any_word_may_stand_for_the_types_of_a_port(catalog, old, new, broken):
    header = "#define OWN_TYPES {DT_FLOAT, DT_INT8}\nREG_OP(A).INPUT(x, TensorType(%s)).OP_END_FACTORY_REG(A)"
    changes = compare(catalog("old.h", header % old), catalog("new.h", header % new))
    assert [change.key for change in changes if change.breaking] == broken


@pytest.mark.parametrize(("old", "new"), [("Int, DT_INT8", "Int, 2"), ("Type, ge::DT_INT8", "Type, DT_INT8")])
def test_a_default_is_a_value_and_not_its_spelling(catalog, old, new):
    assert compare(*(catalog("a.h", HEADER.format(f".ATTR(to, {each})")) for each in (old, new))) == []


def test_an_experimental_copy_does_not_hide_a_change(write, tmp_path):
    for side, part in (("old", ".OUTPUT(y, DT_FLOAT)"), ("new", "")):
        write(f"{side}/experimental/cast_proto.h", HEADER.format(""))
        write(f"{side}/math/cast_proto.h", HEADER.format(part))
    changes = compare(read_source(tmp_path / "old"), read_source(tmp_path / "new"))
    assert [change.key for change in changes] == ["Cast.output.y.removed"]
