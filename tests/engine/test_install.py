import mmap
import os
import subprocess
import sys

import pytest

from opp_pack.engine.model.errors import PackError
from tests.engine.machine import Machine, acting_as
from tests.support import DIRECTORY, NOBODY, Link, config, mode, needs_root, payload, plan_of, release_of, write_package

OLD = {"opp/same": "same", "opp/changed": "old", "opp/dropped/file": "x", "opp/link": Link("same")}
NEW = {"opp/same": "same", "opp/changed": "new", "opp/added/file": "y", "opp/link": Link("changed")}
SHAPES = {"file": {"opp/a": "text"}, "directory": {"opp/a/b/c": "text"}, "link": {"opp/a": Link("other")}}


def inodes(machine):
    return {path: (machine.path / path).lstat().st_ino for path in machine.tree()}


@pytest.mark.parametrize("umask", [0o000, 0o777])
def test_modes_and_owners_are_the_manifests_whatever_the_umask(machine, packages, umask):
    release = packages.release(OLD)
    before = os.umask(umask)
    try:
        machine.install(release)
    finally:
        os.umask(before)
    found = {path: details[:2] for path, details in payload(machine.path).items()}
    assert found["opp/dropped"] == ("dr-xr-x---", machine.uid)
    assert found["opp/same"] == ("-r--r-----", machine.uid)
    assert found["opp/link"] == ("lrwxrwxrwx", machine.uid)
    assert mode(machine.path) == 0o755 and machine.faults() == set()


def test_an_upgrade_writes_only_what_changed_and_equals_a_fresh_install(machine, packages):
    machine.install(packages.release(OLD))
    before = inodes(machine)
    machine.install(packages.release(NEW, "2.0"))
    after = inodes(machine)
    assert after["opp/same"] == before["opp/same"] and after["opp/changed"] != before["opp/changed"]
    upgraded = machine.tree()
    machine.path.rename(machine.path.with_name("upgraded"))
    machine.install(packages.release(NEW, "2.0"))
    assert machine.tree() == upgraded


@pytest.mark.parametrize("first", SHAPES)
@pytest.mark.parametrize("second", SHAPES)
def test_a_path_may_change_its_kind_and_change_back(machine, packages, first, second):
    machine.install(packages.release({"opp/other/b": "x", **SHAPES[first]}))
    before = machine.tree()
    machine.install(packages.release({"opp/other/b": "x", **SHAPES[second]}, "2.0"))
    path = machine.path / "opp/a"
    assert second == ("link" if path.is_symlink() else "directory" if path.is_dir() else "file")
    assert machine.faults() == set() and machine.read("opp/other/b") == "x"
    machine.rollback()
    assert machine.tree() == before


def test_a_mapped_library_keeps_its_content_through_an_upgrade(machine, packages):
    machine.install(packages.release({"opp/lib.so": "old code"}))
    with open(machine.path / "opp/lib.so", "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    machine.install(packages.release({"opp/lib.so": "NEW"}, "2.0"), rollback=False)
    assert mapped[:] == b"old code" and machine.read("opp/lib.so") == "NEW"


def test_installing_again_changes_nothing(machine, packages):
    release = packages.release(OLD)
    machine.install(release)
    before = {path: path.lstat().st_ctime_ns for path in machine.path.rglob("*")}
    assert machine.install(release).action == "nothing"
    assert {path: path.lstat().st_ctime_ns for path in machine.path.rglob("*")} == before


def test_verify_names_each_drift_and_installing_again_repairs_it(machine, packages):
    release = packages.release({**OLD, "opp/gone/file": "z"})
    machine.install(release)
    before, times = machine.tree(), (machine.path / "opp/same").stat()
    machine.write("opp/same", "SAME")
    os.utime(machine.path / "opp/same", ns=(times.st_atime_ns, times.st_mtime_ns))
    machine.remove("opp/gone")
    machine.remove("opp/link")
    with machine.changing("opp/link") as path:
        path.symlink_to("elsewhere")
    (machine.path / "opp/changed").chmod(0o666)
    (machine.path / "opp/dropped").chmod(0o777)
    assert machine.faults() == {
        ("opp/same", "content differs"),
        ("opp/gone", "missing"),
        ("opp/gone/file", "missing"),
        ("opp/link", "points to elsewhere, not to same"),
        ("opp/changed", "mode is 666, not 440"),
        ("opp/dropped", "mode is 777, not 550"),
    }
    assert machine.install(release).action == "repair"
    assert machine.tree() == before


def test_an_older_version_needs_force_and_a_rebuilt_equal_one_does_not(machine, packages):
    machine.install(packages.release(OLD, "2.0.0"))
    with pytest.raises(PackError, match=r"2\.0\.0 is installed, and 2\.0\.0-rc\.1 is older"):
        machine.install(packages.release(NEW, "2.0.0-rc.1"))
    assert machine.install(packages.release(NEW, "2.0.0")).action == "upgrade"
    machine.install(packages.release(OLD, "1.0"), force=True)
    assert machine.status()["ops"].version == "1.0"


def test_an_upgrade_keeps_the_choices_of_the_install_unless_told_otherwise(machine, packages):
    header = '<generate_info value="h" install_path="opp" install_type="devel"><a>1</a></generate_info>'
    machine.install(packages.release(OLD, extra=header), type="run", for_all=True)
    machine.install(packages.release(NEW, "2.0", extra=header))
    assert "opp/h" not in machine.tree() and mode(machine.path / "opp/changed") == 0o444
    machine.install(packages.release(NEW, "2.0", extra=header), type="full", for_all=False)
    assert machine.read("opp/h") == "a=1"
    assert (mode(machine.path / "opp/same"), mode(machine.path / "opp")) == (0o440, 0o550)


def test_uninstalling_leaves_the_prefix_as_it_was(machine, packages):
    machine.write("opp/mine", "mine")
    machine.write("opp/same", "same", 0o600)
    (machine.path / "opp").chmod(0o711)
    before = machine.tree()
    machine.install(packages.release(OLD))
    assert machine.faults() == set() and mode(machine.path / "opp") == 0o711
    machine.uninstall()
    assert machine.tree() == before and os.listdir(machine.path / ".opp-pack") == ["state.json"]


def test_files_that_are_not_ours_stay_and_are_named(machine, packages):
    machine.install(packages.release(OLD))
    machine.write("opp/dropped/notes", "mine")
    assert machine.uninstall().notes == ("Kept opp/dropped/notes, which is not part of the package",)
    assert set(machine.tree()) == {"opp", "opp/dropped", "opp/dropped/notes"}
    assert mode(machine.path / "opp/dropped") == 0o550


def test_a_directory_that_holds_a_strangers_file_does_not_give_way(machine, packages):
    machine.install(packages.release(SHAPES["directory"]))
    machine.write("opp/a/mine", "mine")
    with pytest.raises(PackError) as refusal:
        machine.install(packages.release(SHAPES["file"], "2.0"), overwrite=True)
    assert "it holds opp/a/mine" in str(refusal.value)


def test_rollback_needs_no_package_and_goes_back_once(machine, packages):
    machine.install(packages.release(OLD))
    before = machine.tree()
    upgrade = packages.release(NEW, "2.0")
    machine.install(upgrade)
    machine.remove("opp/same")
    with pytest.raises(PackError, match="cannot be restored"):
        machine.rollback()
    machine.install(upgrade)  # a repair keeps what is kept
    assert machine.status()["ops"].rollback_version == "1.0.0"
    machine.rollback()
    assert machine.tree() == before and machine.faults() == set()
    with pytest.raises(PackError, match="nothing is kept"):
        machine.rollback()


def test_rollback_refuses_a_kept_file_that_was_written_to(machine, packages):
    machine.install(packages.release(OLD))
    (machine.path / "opp/changed").chmod(0o640)
    with open(machine.path / "opp/changed", "a") as still_open:
        machine.install(packages.release(NEW, "2.0"))
        still_open.write("more")
    with pytest.raises(PackError) as refusal:
        machine.rollback()
    assert "opp/changed" in refusal.value.details


def test_prune_and_no_rollback_free_the_kept_files(machine, packages):
    machine.install(packages.release({"opp/big": bytes(100_000)}))
    machine.install(packages.release(NEW, "2.0"))
    assert machine.status()["ops"].kept_size > 100_000
    assert machine.prune().packages == ("ops",)
    machine.install(packages.release(OLD, "3.0"), rollback=False)
    assert not machine.status()["ops"].can_roll_back
    assert not list((machine.path / ".opp-pack").glob("kept-*"))


def test_a_dry_run_shows_the_change_and_makes_none(machine, packages):
    planned = machine.install(packages.release(OLD), dry_run=True)
    assert os.listdir(machine.path.parent) == []
    machine.install(packages.release(OLD))
    assert {row.path for row in planned.paths} == set(machine.tree())
    before = machine.tree()
    rows = machine.install(packages.release(NEW, "2.0"), dry_run=True).paths
    actions = {row.path: (row.action, row.mode) for row in rows}
    assert [actions[f"opp/{name}"] for name in ("same", "changed", "added", "dropped")] == [
        ("keep", "440"),
        ("replace", "440"),
        ("add", "550"),
        ("remove", "550"),
    ]
    machine.uninstall(dry_run=True)
    assert machine.tree() == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can look into the result")
def test_directories_that_their_owner_cannot_enter_are_upgraded_and_removed(machine, packages):
    sealed = '<dir_info><path value="opp/s" install_mod="440"/>'
    sealed += '<path value="opp/s/t" install_mod="000"/></dir_info>'
    machine.install(packages.release({"opp/s/t/f": "1"}, extra=sealed))
    before = machine.tree()
    assert machine.install(packages.release({"opp/s/t/f": "1"}, extra=sealed)).action == "nothing"
    assert machine.tree() == before
    machine.install(packages.release({"opp/s/t/f": "2"}, "2.0", extra=sealed))
    assert (machine.read("opp/s/t/f"), mode(machine.path / "opp/s/t")) == ("2", 0)
    machine.uninstall()
    assert machine.tree() == {}


def test_a_prefix_of_mode_550_is_installed_into_and_stays_so(machine, packages):
    with acting_as(machine.uid):
        machine.path.mkdir(0o550)
    machine.install(packages.release(OLD))
    assert mode(machine.path) == 0o550 and machine.faults() == set()


def test_a_prefix_can_be_copied(machine, packages):
    machine.install(packages.release(OLD))
    before = payload(machine.path)
    machine.install(packages.release(NEW, "2.0"))
    copy = Machine(machine.path.with_name("copy"), machine.uid)
    subprocess.run(["cp", "-a", machine.path, copy.path], check=True)
    assert all(str(machine.path.parent) not in file.read_text() for file in copy.path.glob(".opp-pack/*.json"))
    assert copy.faults() == set()
    copy.rollback()
    assert payload(copy.path) == before


def test_files_go_through_a_link_that_stays_inside_the_prefix(machine, packages):
    machine.install(packages.release({"arch/lib64": DIRECTORY, "lib64": Link("arch/lib64")}, name="base"))
    files = {
        "lib64/a.so": "a",
        "lib64/b.so": Link("../opp/b.so"),
        "lib64/c.so": Link("a.so"),
        "opp/b.so": "b",
    }
    before = machine.tree()
    machine.install(packages.release(files))
    assert [machine.read(f"arch/lib64/{name}.so") for name in "abc"] == ["a", "b", "a"]
    assert (machine.path / "lib64").is_symlink() and machine.faults() == set()
    assert machine.install(packages.release(files)).action == "nothing"
    machine.uninstall()
    assert machine.tree() == before


def test_a_new_source_is_not_hidden_by_the_bytecode_of_the_old(tmp_path, packages):
    machine = Machine(tmp_path / "cann", os.geteuid())
    program = [sys.executable, "-E", "-c", "import op; print(op.n)"]
    for number in "123":
        writable = '<dir_info><path value="py" install_mod="750"/></dir_info>'
        machine.install(packages.release({"py/op.py": f"n = {number}"}, number, extra=writable))
        assert subprocess.check_output(program, cwd=machine.path / "py", text=True) == f"{number}\n"
    assert list(machine.path.glob("py/__pycache__/*.pyc"))


@needs_root
def test_root_installs_for_another_user_who_can_then_upgrade(scratch, packages, loaded):
    root, user = Machine(scratch / "cann", 0), Machine(scratch / "cann", NOBODY)
    root.install(packages.release(OLD), owner=f"{NOBODY}:{NOBODY}")
    root.install(packages.release(NEW, "2.0"))
    assert {details[1:3] for details in root.tree().values()} == {(NOBODY, NOBODY)}
    user.rollback()
    os.chown(root.path / "opp/same", 0, 0)
    assert ("opp/same", f"owner is root:root, not {NOBODY}:{NOBODY}") in root.faults()


@needs_root
def test_a_user_cannot_give_files_away_or_change_roots_prefix(scratch, packages, loaded):
    user = Machine(scratch / "cann", NOBODY)
    Machine(user.path, 0).install(packages.release(OLD), for_all=True)
    with pytest.raises(PackError, match="you may not change"):
        user.uninstall()
    assert user.faults() == set() and list(user.status()) == ["ops"]
    os.chown(scratch, NOBODY, NOBODY)
    with pytest.raises(PackError, match="only root can install files that belong to root:root"):
        Machine(scratch / "own", NOBODY).install(packages.release(OLD), owner="root")
    assert not (scratch / "own").exists()


@needs_root
def test_a_setuid_bit_survives_the_change_of_owner(scratch, tmp_path):
    xml = config('<file_info><file value="tool" install_mod="4750" install_own="1:1"/></file_info>')
    package = write_package(plan_of(tmp_path, xml, {"tool": "x"}), tmp_path / "ops.tar.zst")
    Machine(scratch, 0).install(release_of(package))
    assert (mode(scratch / "tool"), (scratch / "tool").stat().st_uid) == (0o4750, 1)


def test_rollback_works_in_a_copy_that_has_other_times_and_was_repaired(machine, packages):
    machine.install(packages.release(OLD))
    before, upgrade = payload(machine.path), packages.release(NEW, "2.0")
    machine.install(upgrade)
    moved = Machine(machine.path.parent / "elsewhere/cann", machine.uid)
    with acting_as(machine.uid):
        moved.path.parent.mkdir()
        machine.path.rename(moved.path)
    for path in moved.path.rglob("*"):
        os.utime(path, (1, 1), follow_symlinks=False)
    assert moved.install(upgrade).action == "repair"
    moved.rollback()
    assert payload(moved.path) == before and moved.faults() == set()


def test_a_file_may_not_stand_where_canns_database_goes(machine, packages):
    with pytest.raises(PackError, match="var is a file"):
        machine.install(packages.release({"var": ""}))
