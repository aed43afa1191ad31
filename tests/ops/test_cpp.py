import pytest

from opp_pack.ops.model import Attribute, Port, Update


def registration(updates):
    return f'REGISTER_OP_VERSION(scale)\n.AddCheckpoint("note", compatible::OpVersionDesc()\n{updates});\n'


@pytest.mark.parametrize(
    ("source", "kind", "value"),
    [
        ("false", "bool", False),
        ("- 3", "int", -3),
        ("0x1F", "int", 31),
        ("5LL", "long", 5),
        ("static_cast<std::int64_t>(7)", "long", 7),
        ("0.1f", "float", 0.10000000149011612),
        ("-4.", "float", -4.0),
        (r'"a\x41\101\n" /* ) */ "\"b"', "string", 'aAA\n"b'),
        ('std::string{"x"}', "string", "x"),
        ("std::vector<float>{1, 0.5f,}", "list[float]", (1.0, 0.5)),
        ("std::vector<int64_t>()", "list[long]", ()),
        ("std::vector<int>({1, 2})", "list[int]", (1, 2)),
        ('std::vector<std::string>{"a,b", "c"}', "list[string]", ("a,b", "c")),
        ("std::vector<paddle::experimental::Scalar>{}", "list[scalar]", ()),
        ("paddle::none", None, None),
        ("std::vector<int>(3)", "expression", "std::vector<int>(3)"),
        ("kLimit  +  1", "expression", "kLimit + 1"),
        ("std::map<int, int>()", "expression", "std::map<int, int>()"),
    ],
)
def test_defaults_are_typed(catalog, source, kind, value):
    [operator] = catalog("a.cc", registration(f'.NewAttr("x", "why", {source})')).operators
    assert repr(operator.checkpoints[0].updates) == repr((Update("NewAttr", "x", "why", kind, value),))


def test_only_real_registrations_count(catalog):
    source = """// REGISTER_OP_VERSION(commented);
#define WRAPPER(op) \\
  REGISTER_OP_VERSION(op);
#if 0
REGISTER_OP_VERSION(disabled);
#endif
MY_REGISTER_OP_VERSION(tail); auto text = "REGISTER_OP_VERSION(quoted);"; char quote = '"';
REGISTER_OP_VERSION(bare);
REGISTER_OP_VERSION(scale).AddCheckpoint(R"ROC(a "(
b)ROC", OpVersionDesc().DeleteInput("X", "gone")) // why
  .AddCheckpoint("", ::a::OpVersionDesc());
"""
    found = catalog("a.cc", b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode())
    assert [(operator.name, operator.version) for operator in found.operators] == [("bare", 0), ("scale", 2)]
    assert found.operators[1].checkpoints[0].note == 'a "(\nb'
    assert not found.faults
    assert ["a.cc:2" in warning and "WRAPPER" in warning for warning in found.warnings] == [True]


def test_a_prototype_gives_ports_and_attributes(catalog):
    [operator] = catalog(
        "a.h",
        """REG_OP(Pad)
        .INPUT(x, "T").OPTIONAL_INPUT(fill, ge::TensorType({DT_FLOAT, ge::DT_BF16}))
        .DYNAMIC_OUTPUT(y, TensorType::IndexNumberType()).DATATYPE(T, TensorType({DT_INT8}))
        .ATTR(pads, ListListInt, {{0, 1}, {}}).ATTR(value, Float, 0).ATTR(to, Type, DT_FLOAT)
        .REQUIRED_ATTR(mode, String).OP_END_FACTORY_REG(Pad)""",
    ).operators
    assert operator.inputs == (
        Port("x", "required", ("int8",)),
        Port("fill", "optional", ("bfloat16", "float32")),
    )
    assert operator.outputs == (Port("y", "dynamic", ("int32", "int64")),)
    assert operator.attributes == (
        Attribute("pads", "list[list[int]]", False, ((0, 1), ())),
        Attribute("value", "float", False, 0.0),
        Attribute("to", "type", False, "DT_FLOAT"),
        Attribute("mode", "string", True),
    )


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        (registration('.Improve("x")'), 3, "unknown update Improve"),
        (registration('.NewInput("x")'), 3, "expected NewInput(name, remark)"),
        (registration('.NewAttr("x", , a<b, c>())'), 3, "expected NewAttr(name, remark, default)"),
        (registration('.NewInput(kName, "")'), 3, "expected a string literal"),
        (registration("#ifdef X\n#endif\n"), 3, "preprocessor line"),
        (registration('.NewInput("x", ""'), 2, "not closed"),
        ("REGISTER_OP_VERSION(a)\nint x;", 2, "expected .AddCheckpoint or ';'"),
        ("REGISTER_OP_VERSION(a);\nREGISTER_OP_VERSION(a);", 2, "registered twice"),
        ("REG_OP(A)\n.SIDEWAYS(x).OP_END_FACTORY_REG(A)", 2, "unknown part"),
        ("REG_OP(A)\n.OP_END_FACTORY_REG(B)", 2, "ends with the name B"),
        ("REG_OP(A).INPUT(x, DT_INT8)\n", 2, "up to .OP_END_FACTORY_REG(A)"),
    ],
)
def test_what_is_not_understood_is_reported_and_the_rest_is_read(catalog, source, line, message):
    found = catalog("a.cc", source + "REGISTER_OP_VERSION(good);")
    [fault] = found.faults
    assert fault.where.endswith(f"a.cc:{line}") and message in fault.message
    assert "good" in [operator.name for operator in found.operators]


@pytest.mark.parametrize(
    ("source", "message"),
    [("/* open\nREG_OP(A)", "never ends"), ("REG_OP(A)".encode("utf-16"), "UTF-16")],
)
def test_a_file_that_would_hide_its_operators_is_reported(catalog, source, message):
    assert message in catalog("a.h", source).faults[0].message
