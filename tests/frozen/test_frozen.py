"""Packages and a prefix that release 0.1.0 made. Every later release must open them; never regenerate them.

The prefix has `other` 1.0.0, and `ops` 2.0.0 as an upgrade of 1.0.0, which took opp/taken over from `other`.
conf/ops.ini was edited before the upgrade. The packages are that `ops` 2.0.0.
"""

import os
import subprocess
from pathlib import Path

import pytest

from tests.engine.machine import Machine
from tests.support import mode, needs_root, payload, release_of

FROZEN = Path(__file__).parent / "format-1"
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


@pytest.fixture
def frozen(tmp_path):
    subprocess.run(["tar", "-xpzf", FROZEN / "prefix.tar.gz", "-C", tmp_path], check=True)
    return Machine(tmp_path / "cann", 0)


@pytest.mark.parametrize("suffix", ["tar.zst", "tar.gz", "run"])
def test_the_package_installs_whole(tmp_path, suffix):
    machine, release = Machine(tmp_path, os.geteuid()), release_of(FROZEN / f"ops.{suffix}")
    machine.install(release, type="run")
    assert "ops.h" not in contents(machine)
    machine.install(release, type="full")
    assert contents(machine) == SHIPPED and os.readlink(tmp_path / "opp/link") == "changed"
    assert [mode(tmp_path / path) for path in ("opp", "opp/same", "conf/ops.ini")] == [0o550, 0o440, 0o640]
    assert ",opp/changed," in machine.read("share/info/ops/script/filelist.csv")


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
