import json
import os

import pytest

from opp_pack.engine.cann.search import TBE, format_config, hiding_notes, in_search_order, parse_config, search_order


@pytest.fixture(autouse=True)
def no_cann(monkeypatch):
    for name in ("ASCEND_CUSTOM_OPP_PATH", "ASCEND_OPP_PATH", "ASCEND_HOME_PATH"):
        monkeypatch.delenv(name, raising=False)


def declare(provider, *operators, chip="ascend910b"):
    path = provider / TBE / "config" / chip / f"aic-{chip}-ops-info.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({name: {} for name in operators}))
    return path


@pytest.mark.parametrize(
    ("text", "names", "fault"),
    [
        ("load_priority=b,a\n", ["b", "a"], None),
        ("load_priority=b,,a,b", ["b", "a"], None),
        ("\ufeffload_priority=b\n", ["b"], "torch_npu"),
        ("load_priority=b\r\n", ["b"], "Windows"),
        ("load_priority=b\nload_priority=a\n", ["b"], None),
        ("#load_priority=old\nload_priority=b\n", ["b"], "first line"),
        ("load_priority=b, a\n", ["b", "a"], "spaces"),
        ("load_priority=b,a  # ours, then theirs\n", ["b", "a"], "a comment"),
        ('load_priority="b,a"\n', ["b", "a"], "quotation marks"),
        ("LOAD_PRIORITY=b\n", ["b"], "lower case"),
        ("load_priority=\n", [], "empty"),
        ("load_priority=b\n".encode("utf-16-le").decode(), [], "UTF-16"),
        ("", [], "no load_priority"),
    ],
)
def test_config_is_read_as_the_runtime_reads_it(text, names, fault):
    found = parse_config(text)
    assert found.names == names
    assert [fault in each for each in found.faults] == ([True] if fault else [])
    assert parse_config(format_config(["x"], found.other_lines)) == (["x"], found.other_lines, [])


def test_paths_are_ordered_by_priority_then_built_in_with_legacy_last():
    expected = [
        "opp/vendors/zeta/a.json",
        "opp/vendors/alpha/a.json",
        "opp/vendors/absent/a.json",
        "opp/built-in/aic-ops-info-nn.json",
        "opp/built-in/aic-ops-info-cv.json",
        "opp/built-in/aic-ops-info-other.json",
        "opp/built-in/aic-ops-info-legacy.json",
    ]
    configs = {"opp/vendors/config.ini": "load_priority=zeta,alpha"}
    assert in_search_order(sorted(expected), configs.pop) == expected


def test_the_variable_comes_first_and_opp_latest_replaces_built_in(tmp_path):
    for name in ("opp/vendors/a", "opp/vendors/b", "opp/built-in", "opp_latest/built-in"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "opp/vendors/config.ini").write_text("load_priority=a,gone,b")
    order = search_order(f"{tmp_path}/opp", str(tmp_path), f":{tmp_path}/stale:{tmp_path}/opp/vendors/b/")
    assert [each.name for each in order] == ["b", "a", "built-in"]
    assert order[-1].directory == f"{tmp_path}/opp_latest/built-in"


def test_notes_name_both_directions_and_only_for_one_chip(tmp_path):
    declare(tmp_path / "vendors/first", "Mul", "Div")
    declare(tmp_path / "vendors/ours", "Add", "Mul", "Sub")
    declare(tmp_path / "built-in", "Add", "Div")
    declare(tmp_path / "built-in", "Sub", chip="ascend310p")
    (tmp_path / "vendors/config.ini").write_text("load_priority=first,ours")
    assert hiding_notes(str(tmp_path), ["ours"]) == [
        "warning: the vendor first hides operators of ours: Mul",
        "note: ours hides operators of CANN (built-in): Add",
    ]


def test_a_vendor_outside_cann_is_compared_with_the_cann_in_use(tmp_path, monkeypatch):
    declare(tmp_path / "own/vendors/ours", "Add")
    declare(tmp_path / "opp/built-in", "Add")
    monkeypatch.setenv("ASCEND_OPP_PATH", f"{tmp_path}/opp")
    assert hiding_notes(f"{tmp_path}/own", ["ours"]) == ["note: ours hides operators of CANN (built-in): Add"]


@pytest.mark.parametrize("content", [b"", b"[1]", b"\xff{", b"[" * 200_000, None], ids=range(5))
def test_a_damaged_tree_gives_no_note(tmp_path, content):
    declare(tmp_path / "vendors/ours", "Add")
    (tmp_path / "vendors/config.ini").write_bytes(b"load_priority=ours,\0,\xff")
    path = declare(tmp_path / "built-in", "Add")
    path.unlink()
    os.mkfifo(path) if content is None else path.write_bytes(content)
    assert hiding_notes(str(tmp_path), ["ours", "gone"]) == []
