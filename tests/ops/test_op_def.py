import pytest

from opp_pack.ops.diff import compare
from opp_pack.ops.model import Attribute, Port

X = 'this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_FLOAT});'


def op_def(body, before="", members=""):
    return f"""#include "register/op_def_registry.h"
namespace ops {{ {before}
class Scale : public OpDef {{
public:
    explicit Scale(const char* name) : OpDef(name) {{ {body} }}
private: {members}
}};
OP_ADD(Scale);
}}"""


def test_a_class_declares_what_its_ops_info_file_will(catalog):
    source = op_def(
        """this->Input("x").DataType(TYPES).Format({ge::FORMAT_ND, ge::FORMAT_FRACTAL_NZ}).AutoContiguous();
        this->Input("axes").ParamType(OPTIONAL).DataType({ge::DT_INT64}).ValueDepend(OPTIONAL);
        this->Output("y").Follow("x");
        this->Attr("to").AttrType(OPTIONAL).Int(ge::DT_INT8);
        this->Attr("limit").AttrType(OPTIONAL).Int(INT64_MAX);
        this->Attr("epsilon").AttrType(OPTIONAL).Float(EPSILON);
        this->Attr("mode").String();
        this->AICore().SetTiling(optiling::Tiling).AddConfig("ascend910b");""",
        "const std::vector<ge::DataType> TYPES = {ge::DT_FLOAT16, ge::DT_BF16}; constexpr float EPSILON = 1e-6f;",
    )
    x = {"name": "x", "dtype": "float16,bfloat16", "format": "ND,FRACTAL_NZ"}
    entry = {
        "input0": x,
        "input1": {
            "name": "axes",
            "paramType": "optional",
            "dtype": "int64",
            "format": "ND",
            "valueDepend": "optional",
        },
        "output0": x | {"name": "y"},
        "attr": {"list": "to,limit,epsilon,mode"},
        "attr_to": {"type": "int", "defaultValue": "2"},
        "attr_limit": {"type": "int", "defaultValue": "9223372036854775807"},
        "attr_epsilon": {"type": "float", "defaultValue": "1e-06"},
        "attr_mode": {"type": "str"},
    }
    built = catalog("aic-ascend910b-ops-info.json", {"Scale": entry})
    assert catalog("scale_def.cpp", source).operators == built.operators


def test_a_configuration_overrides_the_ports_for_its_chips(catalog):
    body = f"""{X} OpAICoreConfig config; this->AICore().AddConfig("a", config);
        config.Input("x").DataType({{ge::DT_INT8}}); OpAICoreConfig copy = config;
        config.Input("x").DataType({{ge::DT_BOOL}}); this->AICore().AddConfig("b", copy).AddConfig("c", Made());"""
    members = 'OpAICoreConfig Made() const { OpAICoreConfig made; made.Input("x").DataType({DT_INT4}); return made; }'
    operators = catalog("scale_def.cpp", op_def(body, members=members)).operators
    assert {each.chip: each.inputs[0].dtypes for each in operators} == {
        "a": ("float16", "float32"),
        "b": ("int8",),
        "c": ("int4",),
    }


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ('Input("x").DataType(TYPES);', "\n#define TYPES \\\n {ge::DT_INT8, ge::DT_INT8}\n"),
        ('Add(*this, "x");', "void Add(OpDef& op, const char* name) { op.Input(name).DataType({DT_INT8, DT_INT8}); }"),
        ("for (auto n : NAMES) { this->Input(n).DataType({DT_INT8, DT_INT8}); }", 'const char* NAMES[] = {"x"};'),
        ('auto add = [this](const char* n) -> void { this->Input(n).DataType({DT_INT8, DT_INT8}); }; add("x");', ""),
        ('std::vector<ge::DataType> types(ND.size(), DT_INT8); Input("x").DataType(types);', "std::array ND{1, 2};"),
        ('if (!Valid()) { return; } auto& x = this->Input("x"); x.DataType({DT_INT8, DT_INT8});', ""),
    ],
)
def test_plain_cpp_is_followed(catalog, body, before):
    found = catalog("scale_def.cpp", op_def(body, before))
    assert found.operators[0].inputs == (Port("x", "required", ("int8", "int8"), ("ND", "ND")),)
    assert not found.warnings and not found.faults


@pytest.mark.parametrize(
    ("body", "warning"),
    [
        ('if (Is950()) { this->Input("z"); }', "may be incomplete"),
        ("AddCommonInputs(*this);", "may be incomplete"),
        ("COMMON_INPUTS(z);", "may be incomplete"),
        ("this->Input(NAME_FROM_A_HEADER);", "may be incomplete"),
        ('this->Input("z").DataType(TYPES_FROM_A_HEADER);', "not compared"),
        ('std::vector<DataType> t = {DT_INT8}; t.push_back(DT_BOOL); this->Input("z").DataType(t);', "not compared"),
    ],
)
def test_what_only_a_compiler_could_follow_is_told_and_not_guessed(catalog, body, warning):
    found = catalog("scale_def.cpp", op_def(X + body))
    assert [warning in each for each in found.warnings] == [True]
    assert [port.name for port in found.operators[0].inputs if port.dtypes] == ["x"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (op_def("Loop();", members="void Loop() { Loop(); }"), "nested too deeply"),
        (op_def("for (int a : N) { for (int b : N) {} }", "std::vector<int> N(9999, 0);"), "too long"),
        (op_def(X + "{"), "not closed"),
        (op_def('Input("x").ParamType(MAYBE);'), "expected REQUIRED"),
        ("".join(f"#define M{n} M{n + 1} M{n + 1} a a a a a a\n" for n in range(40)) + op_def("M0"), "expands too far"),
    ],
)
def test_a_broken_class_is_a_fault(catalog, source, message):
    assert [message in fault.message for fault in catalog("scale_def.cpp", source).faults] == [True]


@pytest.mark.parametrize(
    ("added", "key", "breaks"),
    [
        ('Input("z").ParamType(OPTIONAL);', "input.z.added", ("C callers",)),
        ('Input("z").ParamType(OPTIONAL).Version(1);', "input.z.added", ()),
        ('Attr("k").AttrType(OPTIONAL).Int(1);', "attribute.k.added", ("C callers",)),
        ('Attr("k").Int();', "attribute.k.added", ("C callers", "saved graphs")),
        ('Input("x").ValueDepend(REQUIRED);', "input.x.valueDepend", ("C callers",)),
        ('Input("x").Scalar();', "input.x.scalar", ("C callers",)),
    ],
)
def test_a_change_reaches_the_function_that_a_build_generates(catalog, added, key, breaks):
    [change] = compare(catalog("old.cpp", op_def(X)), catalog("new.cpp", op_def(X + added)))
    assert (change.key, change.breaks) == (f"Scale.{key}", breaks)


def test_a_default_from_another_file_stays_text(catalog):
    [operator] = catalog("a.cpp", op_def('Attr("k").AttrType(OPTIONAL).Int(LIMIT + 1);')).operators
    assert operator.attributes == (Attribute("k", "int", False, "LIMIT + 1"),)
