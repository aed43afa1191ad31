"""A prefix to act on, as root or as a user without privileges."""

import os
import subprocess
from contextlib import contextmanager

from opp_pack.engine.model.feedback import Feedback
from opp_pack.engine.operations.install import install
from opp_pack.engine.operations.options import InstallOptions
from opp_pack.engine.operations.prune import prune
from opp_pack.engine.operations.rollback import rollback
from opp_pack.engine.operations.status import list_packages
from opp_pack.engine.operations.uninstall import uninstall
from opp_pack.engine.operations.verify import verify_prefix
from opp_pack.engine.transaction.prefix import Access, open_prefix
from tests.support import require_mounts, snapshot, tool


@contextmanager
def acting_as(uid):
    """Be that user, and be root again afterwards. Does nothing for a test run that is not root's."""
    if os.geteuid() != 0 or uid == 0:
        yield
        return
    groups = os.getgroups()
    os.setgroups([])
    os.setresgid(uid, uid, 0)
    os.setresuid(uid, uid, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(0, 0, 0)
        os.setgroups(groups)


class Machine:
    """Runs the engine's operations on `path` as `uid`, and collects what they say."""

    def __init__(self, path, uid):
        self.path, self.uid = path, uid
        self.said = []
        self.feedback = Feedback(message=self.said.append)

    def install(self, *releases, **options):
        with acting_as(self.uid):
            return install(releases, InstallOptions(str(self.path), **options), self.feedback)

    def uninstall(self, *names, **options):
        with acting_as(self.uid):
            return uninstall(str(self.path), names or ["ops"], self.feedback, **options)

    def rollback(self, *names, **options):
        with acting_as(self.uid):
            return rollback(str(self.path), names or ["ops"], self.feedback, **options)

    def prune(self, name=None):
        with acting_as(self.uid):
            return prune(str(self.path), name, False, self.feedback)

    def status(self):
        with acting_as(self.uid):
            return {package.name: package for package in list_packages(str(self.path), self.feedback)}

    def faults(self):
        """What verify finds. Where no install has ever completed, there is nothing to verify."""
        if not (self.path / ".opp-pack/state.json").exists() and not (self.path / "share/info").exists():
            return set()
        with acting_as(self.uid):
            verdict = verify_prefix(str(self.path), None, self.feedback)
        return {(d.path, d.problem) for d in verdict.differences if d.fault}

    def state(self):
        """As stored, after any interrupted change has been undone."""
        with acting_as(self.uid), open_prefix(str(self.path), Access.READ, self.feedback) as prefix:
            return prefix.state

    def tree(self):
        return snapshot(self.path)

    def read(self, name):
        return (self.path / name).read_text()

    @contextmanager
    def changing(self, name):
        """Change a path as an administrator would, who opens its directory and closes it again."""
        path = self.path / name
        with acting_as(self.uid):
            directory = next(directory for directory in path.parents if directory.exists())
            mode = directory.stat().st_mode
            directory.chmod(mode | 0o700)
            path.parent.mkdir(parents=True, exist_ok=True)
            yield path
            directory.chmod(mode)

    def write(self, name, text, mode=None):
        """Write in place, keeping the mode unless one is given."""
        with self.changing(name) as path:
            mode = mode or (path.stat().st_mode if path.exists() else 0o644)
            path.touch()
            path.chmod(0o600)
            path.write_text(text)
            path.chmod(mode)

    def remove(self, name):
        with self.changing(name) as path:
            remove_tree(path)


def remove_tree(path):
    if os.geteuid() and path.is_dir() and not path.is_symlink():
        subprocess.run(["chmod", "-R", "u+rwx", path], check=True)
    subprocess.run(["rm", "-rf", path], check=True)


@contextmanager
def mounted(path, *arguments):
    path.mkdir(parents=True, exist_ok=True)
    require_mounts()
    subprocess.run([tool("mount"), *arguments, path], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", path], check=True)
