import os
import socket
import tracemalloc

import pytest

from opp_pack.engine.archive.contents import read
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.selection import Selection, for_all, require_inside, resolve_collisions, select
from opp_pack.manifest.extras import Extras
from tests.conventions.wheels import wheel
from tests.support import DIRECTORY, Link, config, plan_of, write_tree

COPY_ALL = "<copy_all>Yes</copy_all>"


def files(*attributes, around=""):
    return f"<file_info {around}>{''.join(f'<file {each}/>' for each in attributes)}</file_info>"


def shipped(entries):
    return {entry.path: entry.target or f"{entry.mode:o}" for entry in entries}


def test_a_directory_brings_all_that_it_holds(tmp_path):
    body = files(
        'value="x/a" install_mod="440" subdir_mod="510"',
        'value="b" install_mod="555" subdir_mod="510" entity="true"',
        around='install_path="to"',
    )
    stage = {"a/sub/f": "", "a/empty": DIRECTORY, "a/l": Link("sub"), "b/sub/f": "", "unlisted": ""}
    assert shipped(plan_of(tmp_path, config(body), stage).entries) == {
        "to": "750",
        "to/a": "510",
        "to/a/empty": "510",
        "to/a/l": "sub",
        "to/a/sub": "510",
        "to/a/sub/f": "440",
        "to/b": "555",
        "to/b/sub": "555",
        "to/b/sub/f": "555",
    }


def test_dereference_follows_links(tmp_path):
    stage = {"a/l": Link("../real"), "real/f": "text"}
    entries = plan_of(tmp_path, config(files('value="a" dereference=""')), stage).entries
    assert [(entry.path, entry.kind) for entry in entries] == [
        ("a", "dir"),
        ("a/l", "dir"),
        ("a/l/f", "file"),
    ]


def test_a_renamed_file_is_found_under_either_name(tmp_path):
    body = files('value="a" rename="new-a"', 'value="b" rename="new-b"')
    entries = plan_of(tmp_path, config(body), {"new-a": "new", "a": "old", "b": "old"}).entries
    assert {entry.path: read(entry) for entry in entries} == {"new-a": b"new", "new-b": b"old"}


@pytest.mark.parametrize(("switch", "expected"), [("true", {"a.so", "*.so"}), ("no", {"*.so"})])
def test_a_star_is_a_pattern_only_with_the_switch(tmp_path, switch, expected):
    xml = config(files('value="*.so" exclude="b.so; c.so"'), f"<expand_asterisk>{switch}</expand_asterisk>")
    stage = dict.fromkeys(["a.so", "b.so", "c.so", ".hidden.so", "*.so", "a.txt"], "")
    assert set(shipped(plan_of(tmp_path, xml, stage).entries)) == expected


def test_copy_all_ships_the_unlisted_whatever_is_chosen_and_the_listed_only_when_chosen(tmp_path):
    body = files('value="h" dst_path="ignored" install_path="inc" install_type="devel"')
    body += '<pkg_softlink><path value="x/link" src_path="inc/h"/></pkg_softlink>'
    plan = plan_of(tmp_path, config(body, COPY_ALL), {"inc/h": "", "x/unlisted": ""})
    assert shipped(resolve_collisions(select(plan.declarations, Selection("run")))) == {
        "x": "750",
        "x/link": "../inc/h",
        "x/unlisted": "644",
    }
    assert shipped(plan.entries)["inc/h"] == "550"
    assert "x/link" not in shipped(plan_of(tmp_path, config(body.replace("ignored", "inc"))).entries)


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (Selection(), "abcd"),
        (Selection("run"), "acd"),
        (Selection("devel"), "bcd"),
        (Selection(chip="X"), "abc"),
        (Selection(feature="f"), "cd"),
        (Selection(feature="other"), "c"),
    ],
)
def test_a_part_is_chosen_by_type_chip_and_feature(tmp_path, selection, expected):
    body = files(
        'value="a" install_type="run"',
        'value="b" install_type="devel" chip="X;Y"',
        'value="c" feature="comm"',
        'value="d" feature="f" chip="Y"',
    )
    plan = plan_of(tmp_path, config(body), dict.fromkeys("abcd", ""))
    assert "".join(shipped(select(plan.declarations, selection))) == expected


def test_for_all_gives_others_the_groups_read_and_execute_bits(tmp_path):
    body = files(*(f'value="{mode}" install_mod="{mode}"' for mode in ("500", "550", "660")))
    plan = plan_of(tmp_path, config(body), dict.fromkeys(["500", "550", "660"], ""))
    assert shipped(for_all(plan.entries)) == {"500": "500", "550": "555", "660": "664"}


def test_collisions_are_settled_by_rank_then_by_order_in_a_block_then_by_mode(tmp_path):
    body = files('value="copied" install_mod="500"', 'value="unit" entity="true" install_mod="500"', 'value="f"')
    body += """<dir_info><path value="copied" install_mod="755"/><path value="unit" install_mod="755"/>
        <path value="twice" install_mod="755"/><path value="twice" install_mod="500"/>
        <path value="across" install_mod="755" install_softlink="f"/></dir_info>
        <block_info><block name="A"/></block_info>"""
    block = '<block><dir_info><path value="across" install_mod="550"/></dir_info></block>'
    plan = plan_of(tmp_path, config(body), {"copied": DIRECTORY, "unit": DIRECTORY, "f": ""}, blocks={"A": block})
    assert shipped(plan.entries) == {
        "across": "550",
        "copied": "755",
        "f": "across",
        "twice": "755",
        "unit": "755",
    }


def test_what_lies_below_a_link_goes_where_the_link_leads(tmp_path):
    body = '<dir_info><path value="arch/lib" install_softlink="lib"/></dir_info>'
    body += files('value="a" install_path="lib"', 'value="b" install_softlink="lib/b"')
    entries = shipped(plan_of(tmp_path, config(body), {"a": "", "b": ""}).entries)
    assert (entries["lib"], entries["arch/lib/a"], entries["arch/lib/b"]) == ("arch/lib", "550", "../../b")


def test_all_missing_files_are_reported_at_once_with_where_they_may_be(tmp_path):
    body = files('value="a.so" dst_path="lib/$(ARCH)"', 'value="b.so"', 'value="c.so" optional="true"')
    with pytest.raises(PackError) as faults:
        plan_of(tmp_path, config(body), {"lib/x86_64/a.so": "", "elsewhere/b.so": ""}, arch="aarch64")
    assert str(faults.value).replace(f"{tmp_path}/", "").splitlines() == [
        "ops.xml:3: error: a.so is not staged",
        "  looked for  stage/lib/aarch64/a.so",
        "  found       stage/lib/x86_64/a.so",
        "  Did you mean --arch x86_64?",
        "ops.xml:3: error: b.so is not staged",
        "  looked for  stage/b.so",
        "  found       stage/elsewhere/b.so",
    ]


@pytest.mark.parametrize(
    ("body", "stage", "message"),
    [
        (
            files('value="a" dst_path="x"', 'value="a" dst_path="y"'),
            {"x/a": "1", "y/a": "2"},
            "a has two sources",
        ),
        (files('value="a" dst_path="x"', 'value="a"'), {"x/a/b": "", "a": ""}, "a has two sources"),
        (files('value="a"', 'value="b" install_path="a"'), {"a": "", "b": ""}, "a is a file, but a/b lies"),
        (files('value="a" install_path="x/../.."'), {"a": ""}, "leaves the prefix"),
        (files('value="a" install_path="/etc"'), {"a": ""}, "/etc/a leaves the prefix"),
        (files('value="a" install_path=".opp-pack"'), {"a": ""}, "opp-pack's own records"),
        (files('value="a" install_softlink="../b"'), {"a": ""}, "../b leaves the prefix"),
        (files('value="ops.xml" dst_path=".."'), {}, "leaves the staging tree"),
        (files('value="a"'), {"a": Link("/etc/passwd")}, "the link a -> /etc/passwd leaves the prefix"),
        (
            files('value="d"'),
            {"d/up": Link(".."), "d/out": Link("up/..")},
            "d/out -> up/.. leaves the prefix",
        ),
        (files('value="d"'), {"d/a": Link("b"), "d/b": Link("a")}, "loop of links"),
        (files('value="d" dereference=""'), {"d/a": Link(".")}, "loop of links"),
        (files('value="d" dereference=""'), {"d/a": Link("a")}, "loop of links"),
        (files('value="d" dereference=""'), {"d/a": Link("none")}, "is a link to nothing"),
    ],
)
def test_what_cannot_be_installed_is_refused_at_its_line(tmp_path, body, stage, message):
    with pytest.raises(PackError) as fault:
        require_inside(plan_of(tmp_path, config(body), stage).entries)
    assert message in str(fault.value) and fault.value.where == f"{tmp_path}/ops.xml:3"


def test_two_equal_files_for_one_path_are_one(tmp_path):
    body = files('value="a" dst_path="x"', 'value="a" dst_path="y" install_mod="440"')
    assert shipped(plan_of(tmp_path, config(body), {"x/a": "1", "y/a": "1"}).entries) == {"a": "440"}


def test_sockets_pipes_and_devices_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path / "stage", {"c/null": Link("/dev/null"), "a": DIRECTORY, "b": DIRECTORY}))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("a/s")
    os.mkfifo("b/p")
    with pytest.raises(PackError) as faults:
        plan_of(tmp_path, config(files('value="a"', 'value="b"', 'value="c" dereference=""')))
    assert [error.message.rpartition("stage/")[2] for error in faults.value.errors] == [
        "a/s is a socket",
        "b/p is a named pipe",
        "c/null is a device",
    ]


def test_a_generated_file_replaces_a_stale_one_in_a_shipped_directory(tmp_path):
    body = '<generate_info value="info" dst_path="d" install_path="d"><a>1</a><b/></generate_info>'
    plan = plan_of(tmp_path, config(body + files('value="d"')), {"d/info": "stale"})
    assert read(plan.entries[1]) == b"a=1\nb=" and (tmp_path / "stage/d/info").read_text() == "stale"


@pytest.mark.parametrize(
    ("version", "text", "prerelease", "rest"),
    [
        ("9.1.0", "9.1.0", "", ""),
        ("9.1.0-beta.2+build", "9.1.0-beta.2", "beta.2", " - 200 + 2"),
        ("9.1.0-rc1", "9.1.0-rc1", "rc1", " - 100 + 1"),
        ("9.1.0.alpha003", "9.1.0.alpha003", "alpha003", " - 300 + 3"),
        ("9.1.0-dev.4", "9.1.0-dev.4", "dev.4", " - 400 + 4"),
    ],
)
def test_the_version_header(tmp_path, version, text, prerelease, rest):
    keys = "<OPS_VERSION>$(VERSION)</OPS_VERSION><OPS_TAG>7</OPS_TAG>"
    body = f'<generate_info value="ops_version.h" generator="version_header">{keys}</generate_info>'
    assert read(plan_of(tmp_path, config(body), version=version).entries[0]).decode().split("\n") == [
        *("#ifndef OPS_VERSION_H", "#define OPS_VERSION_H", ""),
        f'#define OPS_VERSION_STR "{text}"',
        *("#define OPS_MAJOR 9", "#define OPS_MINOR 1", "#define OPS_PATCH 0"),
        f'#define OPS_PRERELEASE "{prerelease}"',
        f"#define OPS_VERSION_NUM ((9 * 10000000) + (1 * 100000) + (0 * 1000){rest})",
        *("#define OPS_TAG 7", "", "#endif /* OPS_VERSION_H */", ""),
    ]
    with pytest.raises(PackError, match="which is no version"):
        plan_of(tmp_path, config(body), version="1")


def test_wheels_and_empty_files_become_entries(tmp_path):
    staged = {"es-1.0-py3-none-any.whl": wheel("es", {"es/__init__.py": "code"})}
    extras = Extras(("es-*.whl",), ("impl/$(ARCH)/__init__.py", "python/site-packages/es/__init__.py"))
    plan = plan_of(tmp_path, config(), staged, arch="aarch64", extras=extras)
    assert {entry.path: read(entry) for entry in plan.entries if entry.path.endswith(".py")} == {
        "impl/aarch64/__init__.py": b"",
        "python/site-packages/es/__init__.py": b"code",
    }
    with pytest.raises(PackError, match=r"the wheel other-\*.whl is not staged"):
        plan_of(tmp_path, config(), extras=Extras(("other-*.whl",)))


@pytest.mark.parametrize("value", ['value="a"', 'value="*" dst_path="a"'])
def test_too_many_entries_are_refused_before_they_are_made(tmp_path, value):
    body = "".join(files(value, around=f'install_path="d{number}"') for number in range(2100))
    xml = config(body, "<expand_asterisk>true</expand_asterisk>")
    write_tree(tmp_path / "stage", {f"a/{number}": "" for number in range(1000)})
    tracemalloc.start()
    try:
        with pytest.raises(PackError, match="beyond the limit of 2,000,000 entries"):
            plan_of(tmp_path, xml)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
