import pytest

from opp_pack.conventions.additions import may_read
from opp_pack.engine.archive.contents import read
from opp_pack.engine.model.entries import DIR, Rank
from opp_pack.engine.model.selection import Selection, select
from tests.conventions.wheels import wheel
from tests.support import config, plan_of

COPY_ALL = "<copy_all>true</copy_all>"
IMPL = "opp/built-in/op_impl/ai_core/tbe/impl"


def shipped(entries):
    return {entry.path: entry for entry in entries if entry.kind != DIR}


def test_wheels_are_installed_and_only_the_one_in_site_packages_stays(tmp_path):
    files = {
        "ops_x/es_packages/whl/es_x-1.0-py3-none-any.whl": wheel("es_x", {"es_x.py": ""}),
        "python/site-packages/more-1.0-py3-none-any.whl": wheel("more", {"more.py": ""}),
        "tools/other-1.0-py3-none-any.whl": wheel("other", {"other.py": ""}),
    }
    entries = plan_of(tmp_path, config(info=COPY_ALL, name="ops_x"), files).entries
    assert [path for path in shipped(entries) if "dist-info" not in path] == [
        "python/site-packages/es_x.py",
        "python/site-packages/more-1.0-py3-none-any.whl",
        "python/site-packages/more.py",
        "tools/other-1.0-py3-none-any.whl",
    ]
    assert "ops_x" not in {entry.path for entry in entries}
    assert all(map(may_read, files)) and not may_read("tools/other.so")


@pytest.mark.parametrize("neighbour, expected", [("install_common_parser.sh", ["a.py", "b.py"]), ("other.sh", [])])
def test_the_wheels_that_a_hook_of_canns_gives_to_pip_are_entries(tmp_path, neighbour, expected):
    hook = '#!/bin/sh\npip3 install "$PWD/lib/a-1.0-py3-none-any.whl" lib/b-*.whl\n# lib/c-1.0-py3-none-any.whl'
    files = {f"lib/{name}-1.0-py3-none-any.whl": wheel(name, {f"{name}.py": ""}) for name in "abc"}
    files |= {"s/ops_custom_install.sh": hook, f"s/{neighbour}": ""}
    paths = shipped(plan_of(tmp_path, config(info=f"{COPY_ALL}<install_script>s/i</install_script>"), files).entries)
    assert [path.removeprefix("python/site-packages/") for path in paths if path.endswith(".py")] == expected
    assert paths.keys() >= files.keys()


def test_a_listed_file_beside_the_wheels_stays(tmp_path):
    files = {"x/es_packages/whl/es-1.0-py3-none-any.whl": wheel("es", {}), "x/notes": ""}
    entries = plan_of(tmp_path, config('<file_info><file value="x"/></file_info>'), files).entries
    assert [entry.path for entry in entries if entry.path.startswith("x")] == ["x", "x/notes"]


@pytest.mark.parametrize(
    ("name", "staged", "added"),
    [
        ("ops_cv", "ops_cv/dynamic/a.py", ["ops_cv/__init__.py", "ops_cv/dynamic/__init__.py"]),
        ("ops_cv", "ops_cv/ascendc/a.cpp", ["ops_cv/__init__.py"]),
        ("ops_cv", "ops_cv/__init__.py", []),
        ("ops_cv", "ops_cv2/a.py", []),
        ("other", "other/a.py", []),
    ],
)
def test_the_sources_of_an_ops_package_become_a_python_package(tmp_path, name, staged, added):
    entries = plan_of(tmp_path, config(info=COPY_ALL, name=name), {f"{IMPL}/{staged}": "code"}).entries
    contents = {path.removeprefix(f"{IMPL}/"): read(entry) for path, entry in shipped(entries).items()}
    assert contents == {staged: b"code", **dict.fromkeys(added, b"")}


def test_a_listed_stub_of_the_own_architecture_is_linked_and_selected_with_its_link(tmp_path):
    listed = ("aarch64/liba.so", "aarch64/libb.a", "aarch64/libc.so.1", "x86_64/libd.so")
    stubs = "aarch64-linux/devlib/linux"
    body = "".join(
        f'<file_info install_path="{stubs}/{arch}" install_type="devel"><file value="{name}"/></file_info>'
        for arch, name in (path.split("/") for path in listed)
    )
    files = {f"{stubs}/{path}": "" for path in (*listed, "aarch64/libunlisted.so")}
    plan = plan_of(tmp_path, config(body, COPY_ALL), files, arch="aarch64")
    assert {entry.path: entry.target for entry in plan.entries if entry.target} == {
        "aarch64-linux/devlib/liba.so": "linux/aarch64/liba.so",
        "aarch64-linux/devlib/libb.a": "linux/aarch64/libb.a",
    }
    assert not [entry for entry in select(plan.declarations, Selection("run")) if entry.target]


@pytest.mark.parametrize(("name", "expected"), [("runtime", ["acl_base_mdl.h", "acl_mdl.h"]), ("other", [])])
def test_the_runtime_gets_placeholders_for_the_headers_that_it_lacks(tmp_path, name, expected):
    files = {f"aarch64-linux/include/acl/{header}": "real" for header in ("acl.h", "acl_op.h")}
    entries = plan_of(tmp_path, config(info=COPY_ALL, name=name), files, arch="aarch64").entries
    assert [e.path.rpartition("/")[2] for e in entries if e.scope.rank == Rank.PLACEHOLDER] == expected


@pytest.mark.parametrize(
    ("body", "directory"),
    [
        ("", "share/info/ops/script"),
        ('<file_info dst_path="s" install_path="own"><file value="ops_custom_install.sh"/></file_info>', "own"),
    ],
)
def test_a_hook_is_installed_with_what_it_sources_whatever_is_selected(tmp_path, body, directory):
    files = {
        "s/ops_custom_install.sh": '# see notes.txt\n. "$(dirname "$0")/common.inc"\n',
        "s/common.inc": 'more="${here}/more.inc"\n. "$more"\n',
        "s/more.inc": ". ./common.inc\n",
        "s/notes.txt": "",
    }
    plan = plan_of(tmp_path, config(body, "<install_script>s/install.sh</install_script>"), files)
    assert (plan.identity.install_hook, plan.identity.uninstall_hook) == (f"{directory}/ops_custom_install.sh", "")
    chosen = shipped(select(plan.declarations, Selection(feature="other")))
    assert set(chosen) == {f"{directory}/{name}" for name in ("ops_custom_install.sh", "common.inc", "more.inc")}
