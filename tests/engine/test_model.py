"""Random sequences of operations on overlapping packages, against a model that is a few dictionaries."""

import functools
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from opp_pack.engine.model.errors import PackError
from tests.engine.machine import Machine, acting_as
from tests.support import Link, payload

# Each key is a path; `opp/a` may be a file, a link or a directory.
TREES = [
    {"opp/a": "1", "opp/s": "shared"},
    {"opp/a": "2", "opp/d/x": "1"},
    {"opp/a/inner": "1", "opp/s": "shared"},
    {"opp/a": Link("s"), "opp/s": "shared"},
    {"opp/d/x": "1", "opp/d/y": "1"},
    {"opp/d/x": "2", "lib/z": "1"},
    {"lib/z": "1", "opp/s": "shared"},
    {"lib/w": "1"},
]
NAMES = st.sampled_from(["p", "q", "r"])


def directories(files):
    return {str(directory) for path in files for directory in Path(path).parents} - {"."}


def clash(one, other):
    differing = {path for path in one.keys() & other.keys() if one[path] != other[path]}
    return differing | (one.keys() & directories(other)) | (other.keys() & directories(one))


def test_any_sequence_of_operations_agrees_with_the_model(home, uid, packages):
    @functools.cache
    def release(name, number):
        return packages.release(TREES[number], name=name)

    class Model(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            with acting_as(uid):
                self.machine = Machine(Path(tempfile.mkdtemp(dir=home)), uid)
            self.installed, self.kept = {}, {}

        def expect(self, possible, operation, *arguments):
            if possible:
                operation(*arguments)
            else:
                with pytest.raises(PackError):
                    operation(*arguments)
            return possible

        def fits(self, name, number):
            others = (TREES[n] for other, n in self.installed.items() if other != name)
            return not any(clash(TREES[number], files) for files in others)

        @rule(name=NAMES, number=st.integers(0, len(TREES) - 1))
        def install(self, name, number):
            if self.expect(self.fits(name, number), self.machine.install, release(name, number)):
                if self.installed.get(name, number) != number:
                    self.kept[name] = self.installed[name]
                self.installed[name] = number

        @rule(name=NAMES)
        def uninstall(self, name):
            if self.expect(name in self.installed, self.machine.uninstall, name):
                del self.installed[name]
                self.kept.pop(name, None)

        @rule(name=NAMES)
        def rollback(self, name):
            if self.expect(name in self.kept and self.fits(name, self.kept[name]), self.machine.rollback, name):
                self.installed[name] = self.kept.pop(name)

        @rule(name=NAMES, choice=st.integers(0, 1), delete=st.booleans())
        def drift_and_repair(self, name, choice, delete):
            if name in self.installed:
                files = TREES[self.installed[name]]
                path = list(files)[choice % len(files)]
                if delete or isinstance(files[path], Link):
                    self.machine.remove(path)
                else:
                    self.machine.write(path, "drifted")
                assert path in {path for path, _ in self.machine.faults()}
                assert self.machine.install(release(name, self.installed[name])).action == "repair"

        @rule(name=NAMES)
        def prune(self, name):
            if self.expect(name in self.installed, self.machine.prune, name):
                self.kept.pop(name, None)

        @invariant()
        def agrees(self):
            files = {path: what for n in self.installed.values() for path, what in TREES[n].items()}
            assert set(payload(self.machine.path)) == files.keys() | directories(files)
            for path, what in files.items():
                on_disk = self.machine.path / path
                assert what == (Link(str(on_disk.readlink())) if on_disk.is_symlink() else on_disk.read_text())
            status = self.machine.status()
            assert {name: package.can_roll_back for name, package in status.items()} == {
                name: name in self.kept for name in self.installed
            }
            assert self.machine.faults() == set()
            assert self.installed or self.machine.tree() == {}

    run_state_machine_as_test(Model, settings=settings(max_examples=30, stateful_step_count=30))
