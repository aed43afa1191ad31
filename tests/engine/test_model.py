"""Random commands on overlapping packages, with users' edits and kills, against tests/engine/model.py.

OPP_PACK_MODEL_STEPS=20000 makes the run long.
"""

import copy
import functools
import os
import random

import pytest

from opp_pack.engine.model.errors import PackError
from tests.engine.cann.stock import install_stock, row
from tests.engine.faults import FAULTS, with_fault
from tests.engine.machine import Machine
from tests.engine.model import STOCK, USER, Layer, Model, Refused
from tests.support import Link

STEPS, STEPS_IN_A_RUN = int(os.environ.get("OPP_PACK_MODEL_STEPS", "320")), 40
NAMES = "pqrs"
# lib64 is a link to real/lib64, and a stock package has opp/stock.
PATHS = ["opp/a", "opp/d/b", "opp/stock", "lib64/c", "real/lib64/c", "conf/x.ini", "opp/d/y.ini"]


def real(path):
    return f"real/{path}" if path.startswith("lib64/") else path


def random_tree(chance):
    def content(path):
        return chance.choice(["1", "1", "2", "3", *([] if path.endswith(".ini") else [Link("elsewhere")])])

    chosen = {real(path): path for path in chance.sample(PATHS, chance.randint(2, 4))}
    return {path: content(path) for path in chosen.values()}


class Run:
    def __init__(self, machine, packages, seed):
        self.machine, self.chance, self.log = machine, random.Random(seed), []
        trees = {name: {version: random_tree(self.chance) for version in (1, 2)} for name in NAMES}
        self.release = functools.cache(lambda name, version: packages.release(trees[name][version], str(version), name))
        resolved = {
            name: {version: {real(path): what for path, what in tree.items()} for version, tree in versions.items()}
            for name, versions in trees.items()
        }
        self.model, self.written = Model(resolved), set()
        machine.write("real/lib64/keep", "")
        with machine.changing("lib64") as link:
            link.symlink_to("real/lib64")
        install_stock(machine, "runtime", rows=[row("copy", "opp/stock")], files={"opp/stock": "1"})
        self.model.stacks["opp/stock"] = [Layer("1", {STOCK})]

    def step(self):
        chance = self.chance
        names = chance.sample(NAMES, chance.choice([1, 1, 1, 2, 3]))
        kind = chance.choice(["install"] * 5 + ["uninstall", "rollback"] * 2 + ["write"] * 2)
        if kind == "write":
            self.write(real(chance.choice(PATHS)))
        elif kind == "install":
            versions, overwrite = {name: chance.choice((1, 2)) for name in names}, chance.random() < 0.5
            releases = [self.release(*each) for each in versions.items()]
            self.command(
                lambda: self.machine.install(*releases, overwrite=overwrite, force=True), kind, versions, overwrite
            )
        else:
            possible = self.model.installed if kind == "uninstall" else self.model.kept
            names = [name for name in names if name in possible] or names
            self.command(lambda: getattr(self.machine, kind)(*names), kind, names)
        self.check()

    def write(self, path):
        """A user edits a configurable file, or writes where no package has a file."""
        stack = self.model.stacks.get(path)
        if stack and stack[-1].holders != {USER} and not path.endswith(".ini"):
            return
        text = self.chance.choice([f"user {len(self.log)}"] * 3 + ["1"] * (not stack))
        self.log.append(("write", path, text))
        self.written = self.written - {self.model.tree().get(path)} | {text} - {"1"}
        self.machine.write(path, text)
        self.model.write(path, text)

    def command(self, run, kind, *arguments):
        self.log.append((kind, *arguments))
        after = copy.deepcopy(self.model)
        try:
            getattr(after, kind)(*arguments)
        except Refused:
            with pytest.raises(PackError, match=r"in the way|is not installed|nothing is kept"):
                run()
            return
        if self.chance.random() < 0.15:
            self.log.append(("killed", step := self.chance.randrange(70)))
            number = self.machine.state().transaction
            with_fault(run, step, FAULTS["SIGKILL"])
            self.model = after if self.machine.state().transaction > number else self.model
            return
        try:
            run()
            self.model = after
        except PackError as error:
            # A rollback cannot bring back a shipped file that was already edited away when it was upgraded.
            assert kind == "rollback" and "cannot be restored" in error.message and error.details[0].endswith(".ini")

    def check(self):
        machine, on_disk = self.machine, {}
        for path in map(real, PATHS):
            file = machine.path / path
            if os.path.lexists(file):
                on_disk[path] = Link(str(file.readlink())) if file.is_symlink() else file.read_text()
        assert on_disk == self.model.tree()
        state = machine.state()
        assert {name: int(each.identity.version) for name, each in state.packages.items()} == self.model.installed
        assert set(state.kept) == set(self.model.kept)
        assert not state.packages or machine.faults() == set()
        assert self.written <= self.contents("**/*")

    def contents(self, pattern):
        files = (path for path in self.machine.path.glob(pattern) if path.is_file() and path.stat().st_size < 20)
        return {path.read_text() for path in files}

    def finish(self):
        """When all packages have gone, in any order, all that a user wrote is back in the tree."""
        for name in self.chance.sample(sorted(self.model.installed), len(self.model.installed)):
            self.command(lambda name=name: self.machine.uninstall(name), "uninstall", [name])
        if self.model.installed:  # that was killed
            self.finish()
        self.check()
        assert self.written <= self.contents("[!.]*/**/*")
        assert not list(self.machine.path.glob(".opp-pack/kept-*"))


@pytest.mark.parametrize("seed", range(STEPS // STEPS_IN_A_RUN // 2))
def test_any_sequence_of_commands_agrees_with_the_model(home, uid, packages, seed):
    run = Run(Machine(home / "cann", uid), packages, seed * 2 + bool(uid))
    try:
        for _ in range(STEPS_IN_A_RUN):
            run.step()
        run.finish()
    except BaseException as error:
        error.add_note("\n".join(map(str, [*run.model.trees.items(), *run.log])))
        raise
