"""Prefixes that the engine of release 0.1.0 writes here and now. That engine is inside the frozen ops.run."""

import itertools
import json
import os
import shutil
import subprocess

import pytest

from opp_pack.engine.model.errors import PackError
from tests.engine.faults import FAULTS, NOT_REACHED, with_fault
from tests.engine.machine import remove_tree
from tests.support import CURRENT_PYTHON, REPOSITORY, Link, as_user, payload, python

# With a limit, the engine dies when it has renamed that many paths into the tree.
RUN_OLD_ENGINE = """
import os, sys
engine, limit, package, *arguments = sys.argv[1:]
sys.path.insert(0, engine)
from opp_pack.engine.run.installer import main
rename, renamed = os.rename, []
def counted(source, target, **options):
    renamed.extend([source] * source.isdigit())
    if len(renamed) > int(limit):
        os._exit(9)
    rename(source, target, **options)
os.rename = counted
sys.exit(main(package, arguments))
"""
ONE = {"opp/shared": "same", "opp/changed": "one", "opp/link": Link("changed"), "opp/mine": "ops", "conf/ops.ini": "1"}
TWO = {"opp/shared": "same", "opp/changed": "two", "opp/taken": "ops", "opp/mine": "ops", "conf/ops.ini": "2"}
OTHER = {"opp/shared": "same", "opp/taken": "other"}
HOOK = {"script/hooked_custom_install.sh": "#!/bin/sh\nchmod u+w ../opp/text; echo hooked >> ../opp/text\n"}


class OldRelease:
    def __init__(self, machine, packages, scratch):
        self.machine, self.packages, self.scratch = machine, packages, scratch
        self.engine = shutil.copy(REPOSITORY / "tests/frozen/format-1/ops.run", scratch)

    def install(self, files, version, name="ops", *flags, dies_after=None, **options):
        package = shutil.copy(self.packages.build(files, version, name, **options), self.scratch / "package")
        where = f"--install-path={self.machine.path.parent}"
        limit = 10**6 if dies_after is None else dies_after
        command = [python(CURRENT_PYTHON, self.machine.uid), "-I", "-c", RUN_OLD_ENGINE, self.engine, str(limit)]
        command += [package, "--full", "--no-for-all", where, *flags]
        done = subprocess.run(command, capture_output=True, text=True, cwd="/", **as_user(self.machine.uid))
        assert done.returncode == (0 if dies_after is None else 9), done.stderr


@pytest.fixture
def old(machine, packages, scratch):
    """A user's file lies under ops 1 and 2, a file of `other` lies under ops 2, and conf/ops.ini is edited."""
    release = OldRelease(machine, packages, scratch)
    machine.write("opp/mine", "the user's")
    release.install(OTHER, "1", "other")
    release.install(ONE, "1", "ops", "--overwrite")
    machine.write("conf/ops.ini", "edited")
    release.install(TWO, "2", "ops", "--overwrite")
    return release


def state_format(machine):
    return json.loads(machine.read(".opp-pack/state.json"))["format"]


def contents(machine):
    return {path: machine.read(path) for path, (kind, *_) in payload(machine.path).items() if kind[0] != "d"}


def state_files(machine):
    return {path: path.lstat().st_mtime_ns for path in (machine.path / ".opp-pack").iterdir()}


def test_commands_that_only_read_write_nothing(old, machine, packages):
    before = state_files(machine)
    assert machine.status()["ops"].rollback_version == "1" and machine.faults() == set()
    machine.install(packages.release(TWO, "3"), dry_run=True)
    machine.rollback(dry_run=True)
    assert state_files(machine) == before


@pytest.mark.parametrize("order", [("ops", "other"), ("other", "ops")])
def test_backups_and_kept_versions_survive_a_change_to_another_package(old, machine, packages, order):
    before = contents(machine)
    machine.install(packages.release({"third": "3"}, name="third"))
    assert state_format(machine) == 2 and contents(machine) == before | {"third": "3"}
    assert not list(machine.path.glob("share/info/*/script/opp-pack.zip"))
    machine.rollback()
    assert [machine.read(f"opp/{name}") for name in ("link", "taken", "mine")] == ["one", "other", "ops"]
    assert os.listdir(machine.path / "conf") == ["ops.ini"] and machine.read("conf/ops.ini") == "edited"
    for name in (*order, "third"):
        assert machine.faults() == set()
        machine.uninstall(name)
    assert contents(machine) == {"opp/mine": "the user's", "conf/ops.ini": "edited"}
    assert os.listdir(machine.path / ".opp-pack") == ["state.json"]


def test_the_installed_uninstallers_work_after_the_migration(old, machine, packages):
    machine.install(packages.release({"third": "3"}, name="third"))
    machine.rollback()  # to a version that had an uninstaller of its own
    environment = {"PATH": os.defpath, "OPP_PACK_PYTHON": python(CURRENT_PYTHON, machine.uid)}
    script = ["sh", machine.path / "cann_uninstall.sh"]
    subprocess.run(script, check=True, cwd="/", env=environment, **as_user(machine.uid))
    assert machine.status() == {} and contents(machine) == {"opp/mine": "the user's", "conf/ops.ini": "edited"}


def test_an_edit_that_was_taken_over_twice_returns(machine, packages, scratch):
    old = OldRelease(machine, packages, scratch)
    old.install({"conf/ops.ini": "a"}, "1", "a")
    machine.write("conf/ops.ini", "edited")
    for name in "bab":
        old.install({"conf/ops.ini": name}, "1", name, "--overwrite")
    machine.uninstall("a", "b")
    assert "edited" in contents(machine).values()


def test_a_kept_version_returns_beneath_the_package_that_had_covered_it(old, machine):
    old.install({"opp/taken": "third"}, "1", "third", "--overwrite")
    old.install({"opp/mine": "ops"}, "3")
    machine.rollback()
    assert machine.read("opp/taken") == "third" and machine.faults() == set()
    machine.uninstall("third")
    assert machine.read("opp/taken") == "ops" and machine.faults() == set()


def test_what_a_hook_edited_stays_accepted(old, machine, packages):
    files, info = HOOK | {"opp/text": "shipped\n"}, "<install_script>script/install.sh</install_script>"
    old.install(files, "1", "hooked", info=info)
    machine.uninstall("other")
    assert machine.faults() == set()
    machine.install(packages.release(files, "2", "hooked", info=info))
    assert machine.read("opp/text") == "shipped\nhooked\n" and machine.faults() == set()


@pytest.mark.parametrize("renamed", [0, 2, 5])
def test_a_change_that_the_old_release_left_half_done_is_undone(old, machine, renamed):
    before = machine.tree()
    old.install(ONE | {"opp/new/file": "x"}, "3", dies_after=renamed)
    assert (machine.path / ".opp-pack/journal.json").exists()
    assert machine.status()["ops"].version == "2" and machine.tree() == before
    machine.rollback()
    assert machine.read("opp/changed") == "one" and machine.faults() == set()


def test_a_kill_at_any_step_of_the_migration_loses_nothing(old, machine, home):
    before, formats = machine.tree(), set()
    machine.path.rename(home / "template")
    for step in itertools.count():
        subprocess.run(["cp", "-a", home / "template", machine.path], check=True)
        if with_fault(lambda: machine.uninstall("other"), step, FAULTS["SIGKILL"]) == NOT_REACHED:
            break
        assert machine.faults() == set()
        formats.add(state_format(machine))
        assert (machine.tree() == before) == (state_format(machine) == 1), step
        machine.rollback()
        assert machine.read("opp/changed") == "one"
        machine.uninstall()
        assert (machine.read("opp/mine"), machine.read("conf/ops.ini")) == ("the user's", "edited")
        remove_tree(machine.path)
    assert formats == {1, 2}


def test_the_old_release_refuses_the_new_state(old, machine):
    machine.uninstall("other")
    before = machine.tree()
    with pytest.raises(AssertionError, match="state format 2"):
        old.install(TWO, "3")
    assert machine.tree() == before


def test_a_newer_state_is_refused_and_left_alone(machine, packages):
    machine.install(packages.release(ONE))
    machine.write(".opp-pack/state.json", json.dumps({"format": 3}))
    with pytest.raises(PackError, match="state format 3"):
        machine.install(packages.release(ONE))
    assert state_format(machine) == 3
