"""Root beside other users: it runs nothing of theirs, and does not lock them out."""

import json
import os
import subprocess

import pytest

from opp_pack.engine.model.errors import PackError
from opp_pack.project import find_project
from tests.engine.faults import FAULTS, with_fault
from tests.engine.machine import Machine
from tests.support import NOBODY, mode, needs_root, write_tree

pytestmark = needs_root

HOOKS = "<install_script>script/install.sh</install_script>"
TELL_UID = "#!/bin/sh\nid -u >> ../../ran-as\n"


@pytest.fixture
def user(scratch, loaded):
    (scratch / "home").mkdir()
    os.chown(scratch / "home", NOBODY, NOBODY)
    return Machine(scratch / "home/cann", NOBODY)


@pytest.fixture
def root(user):
    return Machine(user.path, 0)


def hooked(packages, version="1"):
    hooks = {f"script/ops_custom_{stage}.sh": TELL_UID for stage in ("install", "uninstall")}
    return packages.release(hooks, version, info=HOOKS)


def test_a_users_hooks_run_as_that_user(user, root, packages):
    user.install(hooked(packages))
    root.install(hooked(packages, "2"))
    root.uninstall()
    assert user.read("../ran-as").split() == [str(NOBODY)] * 3


def test_root_runs_no_hook_of_its_own_that_a_user_could_swap(user, root, packages):
    user.write("mine", "")
    with pytest.raises(PackError, match=r"root does not run the hook .*/ops_custom_install.sh, because the user"):
        root.install(hooked(packages), owner="0:0")
    root.install(hooked(packages), owner="0:0", hooks=False)
    root.uninstall()
    assert "root does not run the hook" in root.said[-1] and not (user.path.parent / "ran-as").exists()


def test_root_does_not_run_a_users_engine(user, packages):
    user.install(packages.release({"opp/a": "a"}))
    user.write(".opp-pack/engine", f"touch {user.path}/ran")
    done = subprocess.run(["sh", user.path / "share/info/ops/script/uninstall.sh"], capture_output=True, text=True)
    assert done.returncode == 1 and f"another user can change {user.path}/.opp-pack/engine" in done.stderr
    assert not (user.path / "ran").exists()


def test_root_obeys_no_project_file_of_another_user(scratch, monkeypatch):
    file = write_tree(scratch, {"opp-pack.toml": 'prefix = "/etc"'}) / "opp-pack.toml"
    os.chown(file, NOBODY, NOBODY)
    monkeypatch.delenv("SUDO_UID", raising=False)
    with pytest.raises(PackError, match="root does not take prefix from this file"):
        find_project(scratch).path("prefix")
    monkeypatch.setenv("OPP_PACK_TRUST_PROJECT", str(file))
    assert find_project(scratch).path("prefix") == "/etc"


def test_the_owner_can_go_on_after_root_has_worked_in_the_prefix(user, root, packages):
    user.install(packages.release({"opp/a": "a"}, name="a"))
    for version in "12":
        root.install(packages.release({"opp/b/file": version}, version, "b"))
    user.rollback("b")
    user.install(packages.release({"opp/b/file": "3"}, "3", "b"))
    user.uninstall("a", "b")
    assert user.tree() == {}


@pytest.mark.parametrize("step", range(2, 60, 6))
def test_the_owner_can_go_on_or_is_told_how_after_root_was_killed(user, root, packages, step):
    old, new = (packages.release({"opp/a": version}, version) for version in "12")
    user.install(old)
    with_fault(lambda: root.install(new), step, FAULTS["SIGKILL"])
    if (user.path / ".opp-pack/journal.json").exists() and user.read(".opp-pack/state.json").count('"transaction":1'):
        with pytest.raises(PackError, match="run `opp-pack status` as root"):
            user.install(new)
        root.status()
    user.install(new)
    assert user.faults() == set() and user.read("opp/a") == "2"


def test_an_upgrade_keeps_a_private_tree_private(root, packages):
    root.install(packages.release({"opp/a": "1"}), for_all=False, for_all_by_default=True)
    root.install(packages.release({"opp/a": "2"}, "2"), for_all_by_default=True)
    assert (mode(root.path / "opp"), mode(root.path / "opp/a")) == (0o550, 0o440)


def test_a_forged_state_gets_no_set_uid_file_from_root(user, root, packages):
    for version in "12":
        user.install(packages.release({"opp/a": version}, version))
    (record,) = (user.path / ".opp-pack").glob("record-1-*")
    forged = json.loads(record.read_text())
    forged["owners"] = dict.fromkeys(forged["owners"], (0, 0))
    for trait in forged["entries"]["traits"]:
        trait[1] |= 0o4000 if trait[0] == "file" else 0
    user.write(record, json.dumps(forged))
    with pytest.raises(PackError, match="set-uid"):
        root.rollback()
    assert not any(path.lstat().st_mode & 0o4000 for path in user.path.rglob("*"))
