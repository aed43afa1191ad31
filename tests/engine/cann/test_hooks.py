import os

import pytest

from opp_pack.engine.model.errors import PackError
from tests.engine.machine import Machine
from tests.support import mode

PREFIX = "for a; do case $a in --common-parse-dir=*) p=${a#*=};; --logfile=*) log=${a#*=};; esac; done\n"
EDIT = 'chmod u+w "$p/opp/file"; echo hooked >> "$p/opp/file"; chmod u-w "$p/opp/file"\n'


@pytest.fixture
def hooked(packages):
    def release(version="1", install=None, uninstall=None, start="#!/bin/sh\n"):
        scripts = {"install": install, "uninstall": uninstall}
        files = {f"script/ops_custom_{k}.sh": start + PREFIX + text for k, text in scripts.items() if text}
        files |= {
            "opp/file": "shipped\n",
            "script/install.sh": "#!/bin/sh\nexit 1\n",
            "script/lib": "x=sourced",
        }
        return packages.release(files, version, info="<install_script>script/install.sh</install_script>")

    return release


def test_hooks_get_canns_arguments_and_writable_directories(machine, hooked):
    tell = '. ./lib; touch "$p/opp/made" && echo "$x" "$@" >> "$p/../calls"; rm "$p/opp/made"'
    machine.install(hooked("1", tell, tell))
    machine.install(hooked("2", tell, tell), quiet=True)
    assert mode(machine.path / "opp") == 0o550
    machine.uninstall()
    start = f"sourced --install-path={machine.path.parent} --version-dir=cann --common-parse-dir={machine.path}"
    assert machine.read("../calls").splitlines() == [
        f"{start} --logfile={machine.path}/.opp-pack/hook.log --stage={stage} --quiet={quiet} "
        "--pylocal=y --hetero-arch=n"
        for stage, quiet in (("install", "n"), ("upgrade", "y"), ("uninstall", "n"))
    ]
    assert machine.tree() == {}


def test_a_failing_hook_undoes_the_upgrade_and_its_own_edits(machine, hooked):
    machine.install(hooked())
    before = machine.tree()
    with pytest.raises(PackError, match="failed with status 3") as failure:
        machine.install(hooked("2", EDIT + 'echo no card >> "$log"; exit 3'))
    assert "no card" in failure.value.details
    assert machine.tree() == before and machine.status()["ops"].version == "1"


def test_what_a_hook_edits_is_verified_as_edited_and_edited_only_once(machine, hooked):
    machine.install(hooked("1", EDIT))
    before = machine.tree()
    assert machine.faults() == set()
    assert machine.install(hooked("1", EDIT)).action == "nothing"
    machine.install(hooked("2", EDIT))
    assert machine.read("opp/file") == "shipped\nhooked\n"
    machine.install(hooked("3"))
    assert machine.read("opp/file") == "shipped\n"
    machine.install(hooked("1", EDIT), force=True)
    machine.install(hooked("2"))
    machine.rollback()
    assert machine.tree() == before and machine.faults() == set()


def test_a_failing_uninstall_hook_does_not_stop_the_uninstall(machine, hooked):
    machine.install(hooked(uninstall="exit 1"))
    machine.uninstall()
    assert machine.tree() == {} and "uninstalling all the same" in machine.said[-1]


def test_an_uninstall_hook_that_was_tampered_with_is_not_run(machine, hooked):
    machine.install(hooked(uninstall="true"))
    machine.write("script/ops_custom_uninstall.sh", f"#!/bin/sh\n{PREFIX}touch $p/../ran")
    machine.uninstall()
    assert not (machine.path.parent / "ran").exists()


@pytest.mark.parametrize(("start", "options"), [("", {}), ("#!/bin/sh\n", {"hooks": False})])
def test_nothing_runs_without_a_shebang_or_with_no_hooks(machine, hooked, start, options):
    machine.install(hooked(install=EDIT, start=start), **options)
    assert machine.read("opp/file") == "shipped\n"


def test_a_failing_hook_spoils_neither_an_edit_nor_a_shared_file(machine, packages):
    files = {"opp/file": "shared\n", "conf/ops.ini": "shipped"}
    machine.install(packages.release(files))
    machine.install(packages.release({"opp/file": "shared\n"}, name="other"))
    machine.write("conf/ops.ini", "mine")
    before = machine.tree()
    files["script/ops_custom_install.sh"] = f'#!/bin/sh\n{PREFIX}{EDIT}echo hooked > "$p/conf/ops.ini"; exit 1'
    with pytest.raises(PackError, match="failed with status 1"):
        machine.install(packages.release(files, "2", info="<install_script>script/install.sh</install_script>"))
    assert machine.tree() == before


def test_a_directory_that_a_hook_removes_is_not_missed(machine, hooked):
    machine.install(hooked("1", 'rm -rf "$p/opp"'))
    assert machine.faults() == set() and machine.install(hooked("1", 'rm -rf "$p/opp"')).action == "nothing"


def test_what_an_uninstall_hook_removed_returns_if_the_uninstall_is_stopped(scratch, hooked, cli):
    machine = Machine(scratch / "cann", os.geteuid())
    machine.install(hooked(uninstall='rm -rf "$p/opp"; kill $PPID; sleep 60'))
    before = machine.tree()
    assert "stopped by SIGTERM" in cli("uninstall", "ops", "--prefix", machine.path, status=1).stderr
    assert machine.tree() == before


def test_a_reinstall_runs_the_hook_that_was_skipped(machine, hooked):
    machine.install(hooked("1", EDIT), hooks=False)
    assert [machine.install(hooked("1", EDIT)).action for _ in range(2)] == ["repair", "nothing"]
    assert machine.read("opp/file") == "shipped\nhooked\n"


def test_what_a_hook_wrote_into_a_shared_file_does_not_fail_the_other_owner(machine, hooked, packages):
    machine.install(packages.release({"opp/file": "shipped\n"}, name="other"))
    machine.install(hooked("1", EDIT))
    assert machine.faults() == set()
    machine.uninstall()
    assert machine.faults() == set()


def test_an_upgrade_with_a_hook_rewrites_only_what_changed(machine, hooked):
    machine.install(hooked("1", "true"))
    inode = (machine.path / "opp/file").stat().st_ino
    result = machine.install(hooked("2", "true"))
    assert (machine.path / "opp/file").stat().st_ino == inode and "opp/file" not in [row.path for row in result.paths]


def test_a_hook_that_was_written_for_canns_installer_runs_at_the_top_of_the_tree(machine, packages):
    files = {"s/ops_custom_install.sh": '#!/bin/sh\ncat "$PWD/lib/a.txt"', "s/install_common_parser.sh": ""}
    info = "<install_script>s/install.sh</install_script>"
    machine.install(packages.release({**files, "lib/a.txt": "found"}, info=info))
    assert "found" in machine.said


@pytest.mark.parametrize(("neighbour", "expected"), [("install_common_parser.sh", 0o444), ("other.sh", 0o500)])
def test_only_after_one_of_canns_hooks_the_manifests_modes_return(machine, packages, neighbour, expected):
    files = {"s/ops_custom_install.sh": f'#!/bin/sh\n{PREFIX}chmod 500 "$p/opp/file"', f"s/{neighbour}": ""}
    info = "<install_script>s/install.sh</install_script>"
    machine.install(packages.release({**files, "opp/file": ""}, info=info), for_all=True)
    assert mode(machine.path / "opp/file") == expected and machine.faults() == set()


def test_the_log_of_a_hook_is_kept_only_if_the_hook_fails(machine, hooked):
    with pytest.raises(PackError):
        machine.install(hooked(install='echo no card >> "$log"; exit 1'))
    assert machine.read(".opp-pack/hook.log") == "no card\n"
    machine.install(hooked("2", 'echo fine >> "$log"'))
    assert not (machine.path / ".opp-pack/hook.log").exists()


def test_a_hook_can_delete_bytecode_that_was_made_read_only(machine, packages):
    files, info = {"py/a.py": ""}, "<install_script>s/install.sh</install_script>"
    machine.install(packages.release(files))
    machine.write("py/__pycache__/a.cpython-37.pyc", "")
    (machine.path / "py/__pycache__").chmod(0o550)
    files["s/ops_custom_install.sh"] = f'#!/bin/sh\n{PREFIX}rm -rf "$p/py/__pycache__"'
    machine.install(packages.release(files, "2", info=info))
    assert "py/__pycache__" not in machine.tree() and machine.faults() == set()
