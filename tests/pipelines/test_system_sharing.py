"""Upgrades of debs and rpms, and what they share with other packages."""

import os

import pytest

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.model.entries import Rank, Scope
from tests.pipelines.projects import run
from tests.pipelines.roots import HostDpkg, Rpm
from tests.support import DIRECTORY, NATIVE, Link, mode, snapshot, tool, write_tree

PREFIX = "/opt/cann"
SHARED = {"conf/path.cfg": "same", "conf/link": Link("path.cfg")}
PLACEHOLDER = generated("include/acl_op.h", b"/* stand-in */\n", 0o440)._replace(scope=Scope(Rank.PLACEHOLDER))


@pytest.fixture(params=[HostDpkg, Rpm], ids=["deb", "rpm"])
def system(request, tmp_path):
    return request.param(tmp_path / "root")


@pytest.mark.parametrize(
    "old, new",
    [
        ({"d/lib/a.so": "old", "d/lib/sub/b.so": "b"}, {"d/lib64/a.so": "new", "d/lib": Link("lib64")}),
        ({"d/lib/a.so": "a", "d/lib64/a.so": "a", "d/lib/b": ""}, {"d/lib64/a.so": "new", "d/lib": Link("lib64")}),
        ({"d/lib/a.so": "old"}, {"d/x/y/lib/a.so": "new", "d/lib": Link("x/y/lib")}),
        ({"d/lib64/a.so": "old", "d/lib": Link("lib64")}, {"d/lib/a.so": "new", "d/lib64/b.so": "b"}),
        ({"d/lib64/a.so": "old", "d/lib": Link("lib64")}, {"d/lib/a.so": "new", "d/lib64": Link("lib")}),
    ],
    ids=["directory to link", "copy to link", "moved deeper", "link to directory", "swapped"],
)
def test_an_upgrade_leaves_what_a_fresh_install_would(system, release, tmp_path, old, new):
    fresh, package = type(system)(tmp_path / "fresh"), release(system.suffix, new, "2", subdir_mod=750)
    fresh.install(package)
    system.install(release(system.suffix, old))
    system.install(package)
    assert snapshot(system.at(PREFIX)) == snapshot(fresh.at(PREFIX))
    assert system.differences("ops") == ""
    system.remove("ops")
    assert not os.listdir(system.at(PREFIX))


def test_a_configurable_file_that_is_dropped_goes_unless_it_was_edited(system, release):
    body = '<file_info dst_path="{0}" install_path="etc/{0}"><file value="a b.ini" configurable="true"/></file_info>'
    files = {"d/plain/a b.ini": "1", "d/edited/a b.ini": "1"}
    system.install(release(system.suffix, files, body=body.format("d/plain") + body.format("d/edited")))
    system.install(release(system.suffix, {"d/theirs": "1"}, name="other"))
    system.at(f"{PREFIX}/etc/d/edited/a b.ini").write_text("mine")
    before = snapshot(system.at(PREFIX))
    assert system.install(release(system.suffix, {"d/theirs": "a conflict"}, "2"), status=None).returncode
    assert snapshot(system.at(PREFIX)) == before
    system.install(release(system.suffix, {"d/new": ""}, "2"))
    assert [path.read_text() for path in system.at(f"{PREFIX}/etc/d").glob("*/*")] == ["mine"]
    assert os.listdir(system.at(f"{PREFIX}/etc/d")) == ["edited"]


def test_a_file_that_no_package_has_outlives_its_directory(system, release):
    system.install(release(system.suffix, {"d/lib/a.so": "old"}))
    write_tree(system.at(PREFIX), {"d/lib/mine": "mine"})
    system.install(release(system.suffix, {"d/lib64/a.so": "new", "d/lib": Link("lib64")}, "2"))
    assert system.at(f"{PREFIX}/d/lib/a.so").read_text() == "new"
    assert [path.read_text() for path in system.at(PREFIX).rglob("mine")] == ["mine"]


def test_an_upgrade_changes_the_modes_of_directories(system, release):
    def version(number, subdir_mod, body=""):
        body += '<file_info dst_path="d" install_path="parent"><file value="a"/></file_info>'
        files = {"d/a": "", "d/empty": DIRECTORY}
        system.install(release(system.suffix, files, number, subdir_mod=subdir_mod, body=body))
        return [mode(system.at(f"{PREFIX}/{path}")) for path in ("d", "d/empty", "parent")]

    assert version("1", 550, '<dir_info><path value="parent" install_mod="700"/></dir_info>') == [0o555, 0o555, 0o700]
    assert version("2", 700) == [0o700, 0o700, 0o755]
    assert version("3", 750) == [0o755, 0o755, 0o755]
    system.remove("ops")
    assert not os.listdir(system.at(PREFIX))


def test_a_directory_that_an_upgrade_drops_keeps_the_mode_of_another_package(system, release):
    system.install(release(system.suffix, {"d/a": ""}, name="other", subdir_mod=700))
    system.install(release(system.suffix, {"d/b": ""}, subdir_mod=700))
    system.install(release(system.suffix, {"e/b": ""}, "2"))
    assert mode(system.at(f"{PREFIX}/d")) == 0o700


def test_a_directory_that_the_manifest_does_not_declare_keeps_its_mode(system, release):
    (write_tree(system.at(PREFIX), {"opp/theirs": ""}) / "opp").chmod(0o750)
    body = '<file_info install_path="opp"><file value="a"/></file_info>'
    system.install(release(system.suffix, {"a": ""}, body=body))
    assert mode(system.at(f"{PREFIX}/opp")) == 0o750


def test_a_shared_file_stays_until_its_last_package_goes(system, release):
    one, two, three = (release(system.suffix, SHARED, name=name) for name in ("one", "two", "three"))
    system.install(one)
    system.install(two, three)
    system.install(release(system.suffix, SHARED, "2", "two"))
    system.remove("one")
    system.install(release(system.suffix, {"conf/other": ""}, "2", "three"))
    assert system.at(f"{PREFIX}/conf/link").read_text() == "same"
    assert system.differences("two") == ""
    system.remove("two")
    assert os.listdir(system.at(f"{PREFIX}/conf")) == ["other"]
    assert not any(path.read_text() for path in system.path.glob("var/lib/dpkg/diversions"))


def test_a_file_with_other_content_is_a_conflict(system, release):
    system.install(release(system.suffix, SHARED, name="one"))
    before = snapshot(system.at(PREFIX))
    refused = system.install(release(system.suffix, SHARED | {"conf/path.cfg": "other"}, name="two"), status=1)
    assert "path.cfg" in refused.stderr
    assert snapshot(system.at(PREFIX)) == before
    assert not any(path.read_text() for path in system.path.glob("var/lib/dpkg/diversions"))


def other_deb(directory, text):
    control = "Package: stock\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\n"
    files = {f"{PREFIX[1:]}/{path}": content for path, content in (SHARED | {"conf/path.cfg": text}).items()}
    run(tool("dpkg-deb"), "--build", write_tree(directory, files | {"DEBIAN/control": control}), f"{directory}.deb")
    return f"{directory}.deb"


@pytest.mark.parametrize(("removed", "left", "text"), [("stock", "ops", "same"), ("ops", "stock", "newer")])
def test_a_deb_from_another_tool_can_be_upgraded_and_removed(release, tmp_path, removed, left, text):
    system = HostDpkg(tmp_path / "root")
    system.install(other_deb(tmp_path / "old", "same"))
    system.install(release("deb", SHARED))
    system.install(other_deb(tmp_path / "new", "newer"))
    system.install(release("deb", SHARED, "2"))
    system.remove(removed)
    assert sorted(os.listdir(system.at(f"{PREFIX}/conf"))) == ["link", "path.cfg"]
    assert system.at(f"{PREFIX}/conf/link").read_text() == text
    system.remove(left)
    assert not system.at(f"{PREFIX}/conf").exists()
    assert not system.at("var/lib/dpkg/diversions").read_text()


def test_a_deb_that_was_never_configured_leaves_a_shared_file(release, tmp_path):
    """As after an unmet dependency."""
    system = HostDpkg(tmp_path / "root")
    system.call("--unpack", release("deb", SHARED, name="one"), release("deb", SHARED, name="two"))
    system.call("--configure", "one")
    system.remove("two")
    assert sorted(os.listdir(system.at(f"{PREFIX}/conf"))) == ["link", "path.cfg"]
    assert system.differences("one") == ""


def test_an_upgrade_that_was_never_configured_leaves_nothing(release, tmp_path):
    system, files = HostDpkg(tmp_path / "root"), {"opp/vendors/acme/a": ""}
    system.install(release("deb", files))
    system.call("--unpack", release("deb", files, "2"))
    system.remove("ops")
    assert not os.listdir(system.at(PREFIX))


def test_an_interrupted_upgrade_can_be_run_again(release, tmp_path):
    system, new = HostDpkg(tmp_path / "root"), release("deb", {"d/lib64/a.so": "new", "d/lib": Link("lib64")}, "2")
    system.install(release("deb", {"d/lib/a.so": "old"}))
    system.call("--unpack", new)
    system.install(new)
    assert system.at(f"{PREFIX}/d/lib/a.so").read_text() == "new"


def test_installs_beside_a_package_from_cpack(system, release, tmp_path):
    project = write_tree(tmp_path / "stock", {"path.cfg": "same"})
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(stock VERSION 1 LANGUAGES NONE)\n"
        "install(FILES path.cfg DESTINATION conf PERMISSIONS OWNER_READ GROUP_READ WORLD_READ)\n"
        f"set(CPACK_GENERATOR {system.suffix.upper()})\nset(CPACK_PACKAGING_INSTALL_PREFIX {PREFIX})\n"
        "set(CPACK_PACKAGE_CONTACT -)\nset(CPACK_RPM_PACKAGE_AUTOREQPROV OFF)\ninclude(CPack)\n"
    )
    run(tool("cmake"), ".", cwd=project)
    run(tool("cpack"), cwd=project)
    system.install(*project.glob(f"*.{system.suffix}"))
    system.install(release(system.suffix, SHARED))
    assert mode(system.at(f"{PREFIX}/conf")) == 0o555
    system.remove("ops")
    assert os.listdir(system.at(f"{PREFIX}/conf")) == ["path.cfg"]


def test_a_placeholder_stands_in_while_no_package_has_the_real_file(system, release):
    runtime = release(system.suffix, {"include/acl.h": ""}, name="runtime", added=[PLACEHOLDER])
    executor = release(system.suffix, {PLACEHOLDER.path: "real"}, name="executor")
    header = system.at(PREFIX) / PLACEHOLDER.path
    system.install(runtime)
    assert (header.read_bytes(), mode(header)) == (PLACEHOLDER.source, 0o444)
    system.install(executor)
    system.install(release(system.suffix, {"include/acl.h": ""}, "2", "runtime", added=[PLACEHOLDER]))
    assert header.read_text() == "real"
    system.remove("executor")
    assert header.read_bytes() == PLACEHOLDER.source
    system.remove("npu-runtime")
    assert not os.listdir(system.at(PREFIX))


def test_each_package_has_a_line_in_the_shared_prereq_check(system, release):
    def with_check(name, version="1"):
        return release(system.suffix, {f"share/info/{name}/bin/prereq_check.bash": ""}, version, name)

    def calls(*names):
        return ["#!/usr/bin/env bash", *(f"{PREFIX}/share/info/{name}/bin/prereq_check.bash" for name in names)]

    shared = system.at(f"{PREFIX}/{NATIVE}-linux/bin/prereq_check.bash")
    system.install(with_check("one"))
    system.install(with_check("two"))
    system.install(with_check("two", "2"))
    assert (shared.read_text().splitlines(), mode(shared)) == (calls("one", "two"), 0o555)
    system.install(release(system.suffix, {"a": ""}, "2", "one"))
    assert shared.read_text().splitlines() == calls("two")
    system.remove("two")
    assert not shared.parent.exists()


def test_the_database_is_sorted_by_the_name_of_the_block_alone(system, release):
    database = write_tree(system.at(PREFIX), {"var/ascend_package_db.info": "opsInc|x\n"}) / "var"
    system.install(release(system.suffix, {"a": ""}))
    assert (database / "ascend_package_db.info").read_text() == "ops|ops\nopsInc|x\n"
