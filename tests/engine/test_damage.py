"""A full disk, a lost state, and output that cannot be written."""

import errno
import json
import os
import subprocess
import sys

import pytest

from opp_pack.engine.model.errors import PackError
from tests.engine.machine import Machine, mounted
from tests.support import NOBODY, needs_root

FILES = {"opp/file": "shipped", "conf/ops.ini": "shipped"}


def fill(directory):
    for number in range(10_000):
        try:
            (directory / f"filler-{number}").write_bytes(bytes(4096))
        except OSError as error:
            assert error.errno == errno.ENOSPC
            return
    pytest.fail("the disk does not fill")


@needs_root
@pytest.mark.parametrize("limit", ["size=3m", "nr_inodes=200"])
@pytest.mark.parametrize("command", ["uninstall", "prune", "rollback"])
def test_commands_that_free_space_work_on_a_full_disk(machine, packages, limit, command):
    with mounted(machine.path, "-t", "tmpfs", "-o", f"{limit},uid={machine.uid}", "tmpfs"):
        for version in "12":
            machine.install(packages.release({"opp/big": version * 200_000}, version))
        fill(machine.path)
        assert getattr(machine, command)().changed
        assert not machine.state().kept and machine.faults() == set()


@pytest.mark.parametrize("damage", ["all", "*.json", "state.json", "record-*", "table-*"])
@pytest.mark.parametrize("how", ["deleted", "cut short"])
def test_a_lost_state_destroys_nothing_and_an_install_adopts_the_files(machine, packages, damage, how):
    release = packages.release(FILES)
    machine.write("opp/file", "the user's")
    machine.install(release, overwrite=True)
    machine.write("conf/ops.ini", "edited")
    before = machine.tree()
    for path in list(machine.path.glob(".opp-pack" if damage == "all" else f".opp-pack/{damage}")):
        if how == "deleted" or damage == "all":
            machine.remove(path)
        else:
            machine.write(path, path.read_text()[:20])
    with pytest.raises(PackError) as failure:
        machine.uninstall()
    assert "again: that adopts the files" in " ".join(failure.value.details)
    try:
        assert machine.faults()
    except PackError as error:
        assert "again: that adopts the files" in " ".join(error.details)
    assert machine.tree() == before
    machine.install(release)
    assert machine.faults() == set() and machine.read("conf/ops.ini") == "edited"
    machine.uninstall()
    assert set(machine.tree()) <= {"conf", "conf/ops.ini", "opp"}
    backups = [path.read_text() for path in machine.path.glob(".opp-pack/lost-*/kept-*/*")]
    assert backups == ([] if damage == "all" else ["the user's"])


@pytest.mark.parametrize("damage", ["kept-2-*", "record-1-*"])
def test_a_damaged_earlier_version_fails_verify_and_can_be_discarded(machine, packages, damage):
    for version in "12":
        machine.install(release := packages.release({"opp/file": version}, version))
    (path,) = machine.path.glob(f".opp-pack/{damage}")
    machine.write(path, "{")
    assert [found for found, _ in machine.faults()] == [f".opp-pack/{path.name}"]
    with pytest.raises(PackError, match="install ops again with --no-rollback"):
        machine.rollback()
    machine.install(release, rollback=False)
    assert machine.faults() == set()


def test_a_new_version_over_a_lost_state_is_an_upgrade_without_rollback(machine, packages):
    machine.install(packages.release(FILES))
    machine.remove(".opp-pack")
    assert machine.install(packages.release(FILES, "2")).action == "upgrade" and not machine.state().kept


@pytest.mark.parametrize("size", [0, 5000])
def test_a_reinstall_restores_the_uninstallers_engine(machine, packages, size):
    release, engine = packages.release(FILES), machine.path / ".opp-pack/engine"
    machine.install(release)
    machine.install(release)
    whole = engine.read_bytes()
    assert not machine.said
    os.truncate(engine, size)
    machine.install(release)
    assert engine.read_bytes() == whole


def test_fields_of_a_later_release_are_kept(machine, packages):
    machine.install(packages.release({"opp/shared": "x"}, name="later"), packages.release({"opp/shared": "x"}))
    state = json.loads(machine.read(".opp-pack/state.json"))
    table = json.loads(machine.read(f".opp-pack/{state['table']}"))
    later = state["packages"]["later"]
    for fields in (state, later, later["identity"], later["options"], table["paths"]["opp/shared"][0]):
        fields["future"] = 1
    machine.write(".opp-pack/state.json", json.dumps(state))
    machine.write(f".opp-pack/{state['table']}", json.dumps(table))
    machine.install(packages.release({"opp/shared": "x"}, "2"))
    state = json.loads(machine.read(".opp-pack/state.json"))
    table = json.loads(machine.read(f".opp-pack/{state['table']}"))
    later = state["packages"]["later"]
    for fields in (state, later, later["identity"], later["options"], table["paths"]["opp/shared"][0]):
        assert fields["future"] == 1


@pytest.mark.parametrize("redirection", [">/dev/full 2>&1", ">&- 2>&-", "2>&1 | true"])
def test_the_exit_status_says_whether_the_change_was_made(tmp_path, packages, redirection):
    def status(*words):
        command = [sys.executable, "-m", "opp_pack", *words, "--json", "--prefix", tmp_path / "cann"]
        return subprocess.run(["bash", "-o", "pipefail", "-c", f'"$@" {redirection}', "-", *command]).returncode

    assert status("install", packages.build(FILES)) == 0 and (tmp_path / "cann/opp/file").exists()
    assert status("rollback", "ops") == 1


@needs_root
def test_a_permission_error_names_the_path_and_who_can(scratch, packages, loaded):
    os.chown(scratch, NOBODY, NOBODY)
    user = Machine(scratch / "cann", NOBODY)
    user.install(packages.release({"opp/a": "a"}))
    os.chown(user.path / "opp", 0, 0)
    (user.path / "opp").chmod(0o755)
    with pytest.raises(PackError, match="opp/b: Permission denied") as failure:
        user.install(packages.release({"opp/b": "b"}, name="b"))
    assert f"{user.path}/opp belongs to root. Run this as root." in failure.value.details
