"""All-or-nothing, tested by stopping each operation at each call that changes the file system."""

import itertools
import os
import subprocess
from contextlib import contextmanager

import pytest

from tests.engine.faults import FAILED, FAULTS, FINISHED, NOT_REACHED, with_fault
from tests.engine.machine import Machine, acting_as, remove_tree
from tests.support import Link, missing

OPERATIONS = ["install", "upgrade", "uninstall", "rollback"]
OLD = {
    "opp/same": "same",
    "opp/changed": "old",
    "opp/dropped/file": "x",
    "opp/to-directory": "file",
    "opp/to-link/file": "x",
    "conf/ops.ini": "one",
}
NEW = {
    "opp/same": "same",
    "opp/changed": "new",
    "opp/to-directory/deep/file": "y",
    "opp/to-link": Link("same"),
    "conf/ops.ini": "two",
}


class Scene:
    """A prefix just before one operation on two packages that share a file, which can be set up again and again."""

    def __init__(self, home, uid, packages, name, overlay):
        self.home, self.overlay = home, overlay
        self.machine = machine = Machine(home / "cann", uid)
        old = [packages.release(OLD), packages.release({"opp/changed": "old"}, name="other")]
        new = [packages.release(NEW, "2.0"), packages.release({"opp/changed": "new"}, "2.0", "other")]
        machine.write("opp/mine", "mine")
        (machine.path / "opp").chmod(0o550)
        if name != "install":
            machine.install(*old)
            machine.write("conf/ops.ini", "edited")
        if name == "rollback":
            machine.install(*new)
        self.operation = {
            "install": lambda: machine.install(*old),
            "upgrade": lambda: machine.install(*new),
            "uninstall": lambda: machine.uninstall("ops", "other"),
            "rollback": lambda: machine.rollback("ops", "other"),
        }[name]
        self.before = self.look()
        machine.path.rename(home / "template")
        with self.fresh():
            self.operation()
            self.after = self.look()
        assert self.before != self.after

    def look(self):
        return self.machine.status(), self.machine.tree()

    @contextmanager
    def fresh(self):
        path, template, layers = self.machine.path, self.home / "template", self.home / "layers"
        if not self.overlay:
            subprocess.run(["cp", "-a", template, path], check=True)
            yield
            remove_tree(path)
            return
        for directory in (path, layers / "upper", layers / "work"):
            directory.mkdir(parents=True, exist_ok=True)
        os.chown(layers / "upper", self.machine.uid, self.machine.uid)
        # As in Docker, a directory of a lower layer cannot be renamed.
        options = f"lowerdir={template},upperdir={layers}/upper,workdir={layers}/work,redirect_dir=off"
        if subprocess.run(["mount", "-t", "overlay", "overlay", "-o", options, path]).returncode:
            missing("the right to mount overlayfs")
        try:
            yield
        finally:
            subprocess.run(["umount", path], check=True)
        remove_tree(layers)

    def settled(self):
        """What the next command finds, which must be wholly old or wholly new, and tidy."""
        found = self.look()
        assert found in (self.before, self.after)
        assert self.machine.faults() == set()
        assert not list(self.machine.path.glob(".opp-pack/new-*"))
        return found


@pytest.fixture
def scene(operation, home, uid, packages, overlay):
    if overlay and os.geteuid():
        pytest.skip("needs root")
    return Scene(home, uid, packages, operation, overlay)


@pytest.mark.parametrize(
    ("operation", "fault", "overlay"),
    [
        *itertools.product(OPERATIONS, ["SIGKILL", "ENOSPC", "EIO"], [False]),
        ("upgrade", "SIGINT", False),
        ("uninstall", "SIGTERM", False),
        ("upgrade", "SIGKILL", True),
        ("uninstall", "EIO", True),
    ],
)
def test_a_fault_at_any_step_leaves_the_old_tree_or_the_new(scene, fault, capfd):
    outcomes = set()
    for step in itertools.count():
        with scene.fresh():
            status = with_fault(scene.operation, step, FAULTS[fault])
            if status == NOT_REACHED:
                break
            if fault != "SIGKILL":  # the command itself has undone it, and tells the truth
                assert scene.machine.tree() == {FINISHED: scene.after, FAILED: scene.before}[status][1], step
            outcomes.add(scene.settled() == scene.after)
    assert step > 30 and outcomes == {False, True}
    assert "unexpected" not in capfd.readouterr().err


@pytest.mark.parametrize(("operation", "overlay"), [("install", False), ("upgrade", False), ("uninstall", True)])
def test_a_kill_at_any_step_of_the_recovery_loses_nothing(scene):
    kill = FAULTS["SIGKILL"]

    def commits(step):
        with scene.fresh():
            with_fault(scene.operation, step, kill)
            return scene.look() == scene.after

    # The last step before the commit has the most to undo.
    last = next(step for step in range(20, 1000, 10) if commits(step))
    last = next(step for step in range(last, 0, -1) if not commits(step))
    for step in itertools.count():
        with scene.fresh():
            with_fault(scene.operation, last, kill)
            if with_fault(scene.machine.status, step, kill) == NOT_REACHED:
                break
            with_fault(scene.machine.status, step // 2, kill)
            assert scene.settled() == scene.before, step
    assert step > 10


@pytest.mark.parametrize(("operation", "overlay"), [("upgrade", False)])
def test_a_dry_run_reports_an_interrupted_change_and_leaves_it(scene, packages):
    for step in itertools.count(20, 3):
        with scene.fresh():
            with_fault(scene.operation, step, FAULTS["SIGKILL"])
            if (scene.machine.path / ".opp-pack/journal.json").exists():
                scene.machine.install(packages.release({"third": "x"}, name="third"), dry_run=True)
                assert "was interrupted" in scene.machine.said[-1]
                assert (scene.machine.path / ".opp-pack/journal.json").exists()
                break
        assert step < 200


def test_recovery_spares_files_that_arrived_after_the_crash(machine, packages):
    release = packages.release(OLD)
    for step in range(200):
        with_fault(lambda: machine.install(release), step, FAULTS["SIGKILL"])
        if (machine.path / "opp/same").exists():
            break
        with acting_as(machine.uid):
            remove_tree(machine.path)
    machine.write("opp/dropped/theirs", "theirs")
    assert machine.status() == {}
    assert set(machine.tree()) == {"opp", "opp/dropped", "opp/dropped/theirs"}


def test_recovery_keeps_an_edit_that_was_made_after_the_crash(machine, packages):
    machine.install(packages.release(OLD))
    new = packages.release(NEW, "2.0")
    for step in range(200):
        with_fault(lambda: machine.install(new), step, FAULTS["SIGKILL"])
        if machine.read("conf/ops.ini") == "two":
            break
    machine.write("conf/ops.ini", "edited")
    assert machine.status()["ops"].version == "1.0.0"
    assert (machine.read("conf/ops.ini"), machine.read("conf/ops.ini.saved")) == ("one", "edited")
    assert "conf/ops.ini.saved" in machine.said[0]
