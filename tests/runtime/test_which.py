import json

import pytest

import opp_pack
from tests.checks.binaries import library
from tests.checks.hosts import CONFIG, make_host
from tests.checks.vendors import API, INDEX, KERNEL, OPS_INFO, TBE, api_library, ops_info, vendor_files
from tests.support import NATIVE, write_tree

pytestmark = pytest.mark.usefixtures("plain_shell")


def order(root, name="AddCustom", **options):
    return [(it.vendor, it.wins) for it in opp_pack.which(name, prefix=root, **options).providers]


def problems(root, name="AddCustom"):
    return {it.link: it.problem for it in opp_pack.which(name, prefix=root).providers[0].chain if it.problem}


@pytest.mark.parametrize("name", ["AddCustom", "aclnnAddCustom", "aclnnAddCustomGetWorkspaceSize"])
def test_providers_come_in_the_order_of_the_search(tmp_path, monkeypatch, name):
    make_host(tmp_path, {"b": vendor_files(), "a": vendor_files()}, operator="AddCustom")
    assert order(tmp_path, name) == [("b", True), ("a", False), ("built-in", False)]
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", f"{tmp_path}/opp/vendors/a:")
    assert order(tmp_path, name) == [("a", True), ("b", False), ("built-in", False)]


def test_each_link_names_its_file_and_legacy_counts_least(tmp_path):
    (provider,) = opp_pack.which("Add", prefix=make_host(tmp_path)).providers
    assert [(it.link, it.path.rpartition("/")[2], it.problem) for it in provider.chain] == [
        ("header", "aclnn_add.h", None),
        ("library", "libopapi_math.so", None),
        ("tiling", "libophost_math.so", None),
        ("ops-info", "aic-ascend910b-ops-info-math.json", None),
        ("kernel index", "binary_info_config.json", None),
        ("kernel", "add", None),
    ]


def test_a_chip_decides_who_provides(tmp_path):
    make_host(tmp_path, {"small": vendor_files(chip="ascend310p"), "large": vendor_files()})
    assert order(tmp_path) == [("small", True), ("large", True)]
    assert order(tmp_path, chip="Ascend910B3") == [("large", True)]
    assert "small has it only for ascend310p." in opp_pack.which("AddCustom", prefix=tmp_path, chip="A3").hints


def test_a_library_that_does_not_load_leaves_the_function_to_the_next(tmp_path):
    make_host(tmp_path, {"a": vendor_files({API: api_library(needs=("libgone.so",))}), "b": vendor_files()})
    assert order(tmp_path, "aclnnAddCustom") == [("a", False), ("b", True)]
    assert problems(tmp_path) == {"library": "needs libgone.so, which is not found"}


@pytest.mark.parametrize(
    ("path", "content", "link", "words"),
    [
        (f"{KERNEL}.o", None, "kernel", "1 file missing"),
        (f"{KERNEL}.o", "", "kernel", "1 file empty"),
        (INDEX, "{", "kernel index", "not valid JSON"),
        (API, lambda: api_library()[:200], "library", "damaged ELF"),
    ],
)
def test_a_broken_link_is_marked(tmp_path, path, content, link, words):
    ((name, problem),) = problems(make_host(tmp_path, {"a": vendor_files({path: content})})).items()
    assert name == link and words in problem
    assert "The chain is incomplete in a." in opp_pack.which("AddCustom", prefix=tmp_path).hints[-1]


def test_a_vendor_of_python_sources_has_a_whole_chain(tmp_path):
    make_host(tmp_path, {"a": {OPS_INFO: ops_info("AddCustom"), f"{TBE}/a_impl/add_custom.py": ""}})
    result = opp_pack.which("AddCustom", prefix=tmp_path)
    assert [(it.link, it.problem) for it in result.providers[0].chain] == [("ops-info", None), ("source", None)]
    assert result.hints == ()


def test_vendors_of_one_name_are_told_apart(tmp_path, monkeypatch):
    wheel = write_tree(tmp_path / "wheel/acme", vendor_files())
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(wheel))
    assert opp_pack.which("AddCustom", prefix=make_host(tmp_path)).summary == f"AddCustom comes from {wheel}."


@pytest.mark.parametrize(("chip", "directory"), [("Ascend 910B3", "ascend910b"), ("910C", "ascend910_93")])
def test_a_chip_may_be_written_as_people_say_it(tmp_path, chip, directory):
    make_host(tmp_path, {"a": vendor_files(chip=directory)})
    assert order(tmp_path, chip=chip) == [("a", True)]


def test_a_call_needs_both_of_its_functions(tmp_path):
    make_host(tmp_path, {"a": vendor_files({API: library(NATIVE, functions=("aclnnAddCustom",))})})
    assert problems(tmp_path) == {"library": "does not export aclnnAddCustomGetWorkspaceSize"}
    assert order(tmp_path, "aclnnAddCustom") == [("a", False)]


def test_kernels_of_two_vendors_for_one_chip_can_mix(tmp_path):
    make_host(tmp_path, {"b": vendor_files(), "other": vendor_files(chip="ascend310p"), "a": vendor_files()})
    (hint,) = opp_pack.which("AddCustom", prefix=tmp_path).hints
    assert hint.startswith("The kernels of b and a can mix")


@pytest.mark.parametrize(("line", "winner"), [("load_priority= a,b\n", "b"), ("load_priority=a\r\n", "a")])
def test_a_space_in_the_list_is_part_of_a_name_and_a_windows_line_end_is_not(tmp_path, line, winner):
    make_host(tmp_path, {"a": vendor_files(), "b": vendor_files()}, {CONFIG: line})
    assert [vendor for vendor, wins in order(tmp_path, "aclnnAddCustom") if wins] == [winner]
    assert "config.ini is badly written" in opp_pack.which("AddCustom", prefix=tmp_path).hints[0]


def test_an_operator_of_the_ai_cpu_is_found(tmp_path):
    make_host(tmp_path, {"a": {"op_impl/cpu/config/cust_aicpu_kernel.json": '{"Unique": {}}'}})
    assert order(tmp_path, "Unique", chip="ascend910b") == [("a", True)]


def test_a_miss_names_a_near_name_or_an_unlisted_vendor(tmp_path):
    make_host(tmp_path)
    assert "Did you mean AddCustom?" in opp_pack.which("add_custom", prefix=tmp_path).hints
    (tmp_path / CONFIG).unlink()
    assert "does not list that vendor" in opp_pack.which("AddCustom", prefix=tmp_path).hints[0]


def test_the_command_prints_an_array_and_fails_for_none(cli, tmp_path):
    make_host(tmp_path)
    (found,) = json.loads(cli("which", "AddCustom", "--prefix", tmp_path, "--json").stdout)
    assert (found["vendor"], found["path"]) == ("acme", f"{tmp_path}/opp/vendors/acme")
    assert "1. acme (wins)" in cli("which", "AddCustom", "--prefix", tmp_path).stdout
    assert cli("which", "Nothing", "--prefix", tmp_path, "--json", status=1).stdout == "[]\n"
