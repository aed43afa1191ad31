"""Packages and a prefix from the first release of each state format. Never regenerate them.

Each prefix has `other` 1.0.0, and `ops` 2.0.0 as an upgrade of 1.0.0, which took opp/taken over from `other`.
conf/ops.ini was edited before the upgrade. The packages are that `ops` 2.0.0.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.engine.machine import Machine
from tests.pipelines.projects import Builder, directory_at
from tests.pipelines.roots import HostDpkg, Rpm
from tests.support import mode, needs_root, payload, release_of

SHIPPED = {
    "same": "same",
    "changed": "two",
    "算子 a": "added",
    "link": "two",
    "taken": "ours",
    "ops.h": "v=2.0.0",
}


def contents(machine):
    return {path.name: path.read_text() for path in (machine.path / "opp").rglob("*") if path.is_file()}


@pytest.fixture(params=["format-1", "format-2"])
def stored(request):
    return Path(__file__).parent / request.param


@pytest.fixture
def frozen(stored, tmp_path):
    subprocess.run(["tar", "-xpzf", stored / "prefix.tar.gz", "-C", tmp_path], check=True)
    return Machine(tmp_path / "cann", 0)


@pytest.mark.parametrize("suffix", ["tar.zst", "tar.gz", "run"])
def test_the_package_installs_whole(stored, tmp_path, suffix):
    machine, release = Machine(tmp_path, os.geteuid()), release_of(stored / f"ops.{suffix}")
    machine.install(release, type="run")
    assert "ops.h" not in contents(machine)
    machine.install(release, type="full")
    assert contents(machine) == SHIPPED and os.readlink(tmp_path / "opp/link") == "changed"
    assert [mode(tmp_path / path) for path in ("opp", "opp/same", "conf/ops.ini")] == [0o550, 0o440, 0o640]
    assert ",opp/changed," in machine.read("share/info/ops/script/filelist.csv")


@pytest.mark.parametrize("suffix", ["deb", "rpm"])
def test_a_deb_or_rpm_is_read_whole(stored, cli, suffix):
    listed = {entry["path"] for entry in json.loads(cli("list", stored / f"ops.{suffix}", "--format", "json").stdout)}
    assert listed >= {"conf/ops.ini", *(f"opp/{name}" for name in SHIPPED)}


@pytest.mark.parametrize(("manager", "any_arch"), [(HostDpkg, "--force-architecture"), (Rpm, "--ignorearch")])
def test_a_new_deb_or_rpm_upgrades_it(stored, cli, tmp_path, manager, any_arch):
    system, content = manager(tmp_path / "root"), {"files": {"files/new": "new"}, "body": directory_at("opp")}
    system.install(any_arch, stored / f"ops.{system.suffix}")
    new = Builder(cli, tmp_path)(system.suffix, "--prefix", "/opt/cann", version="3.0.0", arch="aarch64", **content)
    system.install(any_arch, new)
    assert os.listdir(system.at("/opt/cann/opp")) == ["files"] and system.differences("ops") == ""
    assert system.at("/opt/cann/var/ascend_package_db.info").read_text() == "ops|ops\n"
    system.remove("ops")
    assert not os.listdir(system.at("/opt/cann"))


@needs_root
def test_the_prefix_verifies_rolls_back_and_uninstalls(frozen):
    versions = {name: (each.version, each.rollback_version) for name, each in frozen.status().items()}
    assert versions == {"ops": ("2.0.0", "1.0.0"), "other": ("1.0.0", None)}
    assert frozen.faults() == set() and contents(frozen) == SHIPPED
    frozen.rollback()
    assert (frozen.read("opp/link"), frozen.read("opp/dropped/file"), frozen.faults()) == (
        "same",
        "dropped",
        set(),
    )
    frozen.uninstall()
    assert contents(frozen) == {"same": "same", "taken": "theirs"} and frozen.faults() == set()
    frozen.uninstall("other")
    assert set(frozen.tree()) == {"conf", "conf/ops.ini"} and frozen.read("conf/ops.ini") == "edited"


@needs_root
def test_the_prefix_can_be_upgraded(frozen, packages):
    before = payload(frozen.path)
    frozen.install(packages.release({"opp/new": "new"}, "3.0.0", arch="aarch64"))
    assert contents(frozen) == {"same": "same", "new": "new", "taken": "theirs"}
    frozen.rollback()
    assert payload(frozen.path).keys() == before.keys() and contents(frozen) == SHIPPED
