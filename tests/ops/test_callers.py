"""What callers of a built vendor see: its headers, its library and its kernels."""

import json
import shutil
import subprocess

import pytest

from opp_pack.ops.catalog import read_source
from opp_pack.ops.diff import compare, unacknowledged
from tests.support import tool

TBE = "op_impl/ai_core/tbe"
C, GRAPHS, BOTH = ("C callers",), ("saved graphs",), ("C callers", "saved graphs")
NUMBERS = {"float32": 0, "float16": 1, "int8": 2}
STEPS = ("aclnnScale", "aclnnScaleGetWorkspaceSize")
X = "const aclTensor *x, int64_t axis"


@pytest.fixture
def vendor(write):
    def run(top, dtypes=("float16", "float32"), kernels=None, parameters=X, exports=None, chip="a", **entry):
        port = {"name": "x", "dtype": ",".join(dtypes), "format": "ND"}
        write(f"{top}/{TBE}/config/{chip}/aic-{chip}-ops-info.json", {"Scale": {"input0": port} | entry})
        listed = [
            {"simplifiedKey": [f"Scale/d=0,p=0/{NUMBERS[dtype]},2"], "binPath": f"{chip}/scale/{dtype}.o"}
            for dtype in (dtypes if kernels is None else kernels)
        ]
        index = {"Scale": {"simplifiedKeyMode": 0, "params": {"inputs": [{"name": "x"}]}, "binaryList": listed}}
        write(f"{top}/{TBE}/kernel/config/{chip}/binary_info_config.json", index)
        for kernel in listed:
            write(f"{top}/{TBE}/kernel/{kernel['binPath']}", "kernel")
        header = f"aclnnStatus {STEPS[1]}({parameters});\naclnnStatus {STEPS[0]}(void *workspace);"
        api = write(f"{top}/op_api/include/aclnn_scale.h", header).parents[1]
        if exports is not None:
            (api / "lib").mkdir()
            source = "".join(f"void {name}(void) {{}}" for name in exports)
            command = [tool("gcc"), "-shared", "-nostdlib", "-xc", "-", "-o", api / "lib/libcust_opapi.so"]
            subprocess.run(command, input=source, text=True, check=True)
        return api.parent

    return run


@pytest.fixture
def changes(tmp_path):
    return lambda: compare(read_source(tmp_path / "old"), read_source(tmp_path / "new"))


def breaks(changes):
    return {change.key: change.breaks for change in changes if change.breaking}


def test_a_renamed_vendor_has_the_same_operators(vendor, changes):
    vendor("old/vendors/acme", exports=STEPS)
    vendor("new/vendors/zenith", exports=STEPS)
    assert changes() == []


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ("aclTensor* input, const int64_t dim", None),
        (f"{X}, bool keep", "gained the parameter keep"),
        ("const aclTensor *x", "lost the parameter axis"),
        ("const aclIntArray *x, int64_t axis", "takes x as const aclIntArray* instead of const aclTensor*"),
        ("const aclTensor *axis, int64_t x", "changed the order"),
    ],
)
def test_parameters_count_as_a_compiled_caller_passes_them(vendor, changes, parameters, words):
    vendor("old")
    vendor("new", parameters=parameters)
    found = [(each.operator, each.key, each.breaks, words in each.description) for each in changes()]
    assert found == ([("Scale", "aclnnScale.function.parameters", C, True)] if words else [])


@pytest.mark.parametrize(("parameters", "broken"), [(X, False), (f"const aclTensor *bias, {X}", True)])
def test_a_new_optional_input_breaks_c_callers_if_the_header_has_it(vendor, changes, parameters, broken):
    vendor("old")
    vendor("new", parameters=parameters, input1={"name": "bias", "paramType": "optional"})
    assert breaks(changes()) == ({"Scale.input.bias.added": C, "aclnnScale.function.parameters": C} if broken else {})
    assert not unacknowledged(changes(), ["Scale.input.bias.added"])


def test_a_library_without_headers_shows_that_an_operator_has_a_function(vendor, changes):
    for top in vendor("old", exports=STEPS), vendor("new", exports=STEPS, input1={"paramType": "optional"}):
        shutil.rmtree(top / "op_api/include")
    assert breaks(changes()) == {"Scale.input.input1.added": C}


def test_a_new_default_breaks_only_saved_graphs(vendor, changes):
    for side, default in (("old", 1), ("new", 2)):
        vendor(side, attr={"list": "axis"}, attr_axis={"type": "int", "defaultValue": default})
    assert breaks(changes()) == {"Scale.attribute.axis.default": GRAPHS}


@pytest.mark.parametrize("exports", [STEPS[:1], None])
def test_a_function_that_is_no_longer_exported_is_gone(vendor, changes, exports):
    vendor("old", exports=STEPS)
    vendor("new", exports=exports)
    assert [change.key for change in unacknowledged(changes(), [])] == ["aclnnScale.function.removed"]


def test_exports_count_without_a_header_unless_they_are_internal(vendor, changes):
    vendor("old", exports=(*STEPS, "aclnnInnerScale", "aclnnInnerProduct", "helper"))
    vendor("new", exports=STEPS)
    assert breaks(changes()) == {"aclnnInnerProduct.function.removed": C}


def test_a_lost_header_breaks_the_callers_that_are_compiled_again(vendor, changes):
    vendor("old", exports=STEPS)
    shutil.rmtree(vendor("new", exports=STEPS) / "op_api/include")
    assert breaks(changes()) == {"aclnnScale.function.undeclared": C}


def test_each_chip_of_a_wheel_has_its_own_functions(vendor, changes):
    for side in ("old", "new"):
        vendor(f"{side}/A2/vendors/v", chip="a")
        vendor(f"{side}/A5/vendors/v", chip="b", parameters=X if side == "old" else "int x")
    assert [change.chips for change in changes()] == [("b",)]


def test_a_removed_operator_needs_one_key(vendor, changes, write):
    vendor("old", exports=STEPS)
    write(f"new/{TBE}/config/a/aic-a-ops-info.json", {})
    assert breaks(changes()) == {"Scale.removed": BOTH, "aclnnScale.function.removed": C}
    assert not unacknowledged(changes(), ["Scale.removed"])


@pytest.mark.parametrize(
    ("gone", "key"),
    [
        ("a/scale/float16.o", "Scale.kernel.combinations.lost"),
        ("a/scale/*", "Scale.kernel.lost"),
        ("config/a/*", "Scale.kernel.lost"),
    ],
)
def test_a_lost_kernel_breaks(vendor, changes, gone, key):
    vendor("old")
    for path in (vendor("new") / TBE / "kernel").glob(gone):
        path.unlink()
    assert [(change.key, change.chips, change.breaks) for change in changes()] == [(key, ("a",), BOTH)]


def test_a_lost_kernel_is_seen_in_a_package_of_cann_whose_index_lies_one_level_down(vendor, changes):
    for side in ("old", "new"):
        kernels = vendor(side) / TBE / "kernel"
        for chip in (kernels / "a", kernels / "config/a"):
            chip.rename(kernels / "moved")
            chip.mkdir()
            (kernels / "moved").rename(chip / "ops_nn")
    next(kernels.rglob("*float16*.o")).unlink()
    assert [change.key for change in changes()] == ["Scale.kernel.combinations.lost"]


def test_an_acknowledged_data_type_does_not_hide_another_lost_kernel(vendor, changes):
    vendor("old", NUMBERS)
    vendor("new", ["float16", "float32"], kernels=["float32"])
    [change] = unacknowledged(changes(), ["Scale.input.x.dtype.lost.int8"])
    assert change.description.endswith("1 combination of types, such as x=float16")


def test_another_vendor_may_take_a_kernel_over(vendor, changes):
    vendor("old/vendors/one")
    vendor("new/vendors/one", kernels=["float16"])
    vendor("new/vendors/two", kernels=["float32"])
    assert changes() == []


def test_a_lone_declaration_says_nothing_of_functions_and_kernels(vendor):
    top = vendor("old", exports=STEPS)
    assert compare(read_source(top), read_source(next(top.rglob("*ops-info.json")))) == []


def test_vendors_count_by_load_priority_and_legacy_last(vendor, write, tmp_path):
    def winner():
        catalog = read_source(tmp_path / "opp")
        return catalog.operators[0].inputs[0].dtypes, [each.parameters for each in catalog.functions.values()][:1]

    for name, dtype in (("legacy", "bool"), ("nn", "int32")):
        write(f"opp/built-in/{TBE}/config/a/aic-a-ops-info-{name}.json", {"Scale": {"input0": {"dtype": dtype}}})
    assert winner() == (("int32",), [])
    vendor("opp/vendors/alpha", ["int8"])
    vendor("opp/vendors/zeta", ["float16"], parameters="void")
    write("opp/vendors/config.ini", "load_priority=zeta,alpha\n")
    assert winner() == (("float16",), [()])


def test_the_links_of_a_cann_8_and_of_a_vendor_are_followed_once(vendor, tmp_path):
    vendor("8.0/opp/built-in")
    vendor("work/acme", ["int8"])
    vendor("unrelated", chip="b")
    links = {"latest/opp": "8.0/opp", "latest/build": "unrelated"}
    links |= {"8.0/opp/vendors/acme": "work/acme", "8.0/opp/vendors/loop": "latest", "8.0/opp/vendors/above": "."}
    for link, target in links.items():
        (tmp_path / link).parent.mkdir(exist_ok=True)
        (tmp_path / link).symlink_to(tmp_path / target)
    catalog = read_source(tmp_path / "latest")
    assert [operator.inputs[0].dtypes for operator in catalog.operators] == [("int8",)]
    assert len(catalog.warnings) == 1


def test_the_commands_see_a_kernel_that_a_package_lost(cli, packages, vendor, tmp_path):
    vendor("stage/opp/vendors/acme")
    stage = tmp_path / "stage"
    files = {str(path.relative_to(stage)): path.read_bytes() for path in stage.rglob("*") if path.is_file()}
    old = packages.build(files)
    new = packages.build({path: data for path, data in files.items() if "float16" not in path}, version="2.0.0")
    assert "breaks C callers and saved graphs" in cli("ops", "diff", old, new, status=1).stdout
    report = json.loads(cli("diff", old, new, "--json", status=1).stdout)
    assert [change["key"] for change in report["operators"]["changes"]] == ["Scale.kernel.combinations.lost"]
