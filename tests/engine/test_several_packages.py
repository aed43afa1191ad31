"""Several packages in one transaction."""

import pytest

from opp_pack.engine.model.errors import PackError
from tests.support import Link

HOOKS = "<install_script>script/install.sh</install_script>"


def pair(packages, version):
    return [packages.release({"opp/shared": version, f"opp/{name}": version}, version, name) for name in "ab"]


def test_packages_that_share_a_file_are_upgraded_and_rolled_back_together(machine, packages):
    machine.install(*pair(packages, "1"))
    before = machine.tree()
    with pytest.raises(PackError, match="upgrade b in the same command"):
        machine.install(pair(packages, "2")[0])
    result = machine.install(*pair(packages, "2"))
    assert [(each.name, each.action) for each in result.packages] == [("a", "upgrade"), ("b", "upgrade")]
    assert machine.read("opp/shared") == "2" and machine.faults() == set() and machine.state().transaction == 2
    with pytest.raises(PackError, match="Roll back b in the same command"):
        machine.rollback("a")
    machine.rollback("a", "b")
    assert machine.tree() == before
    machine.uninstall("b", "a")
    assert machine.tree() == {}


def test_a_dry_run_shows_the_change_of_all(machine, packages):
    machine.install(*pair(packages, "1"))
    before = machine.tree()
    result = machine.install(*pair(packages, "2"), dry_run=True)
    replaced = {row.path for row in result.paths if row.action == "replace"}
    assert replaced >= {"opp/shared", "opp/a", "opp/b"} and machine.tree() == before


def test_a_file_moves_from_one_package_to_another(machine, packages):
    machine.install(packages.release({"opp/moving": "1"}, "1", "a"), packages.release({"opp/b": "b"}, "1", "b"))
    machine.install(packages.release({"opp/moving": "2"}, "2", "b"), packages.release({"opp/a": "a"}, "2", "a"))
    assert machine.read("opp/moving") == "2" and machine.faults() == set()
    machine.rollback("a", "b")
    assert machine.read("opp/moving") == "1" and machine.faults() == set()


def test_files_go_through_a_link_that_arrives_with_them(machine, packages):
    links = packages.release({"real/keep": "", "lib64": Link("real")}, name="a")
    machine.install(packages.release({"lib64/lib.so": "b"}, name="b"), links)
    assert (machine.path / "lib64").is_symlink() and machine.read("real/lib.so") == "b" and machine.faults() == set()


def test_one_conflict_or_unknown_name_stops_all(machine, packages):
    with pytest.raises(PackError, match="in the way") as failure:
        machine.install(packages.release({"opp/x": "a"}, name="a"), packages.release({"opp/x": "b"}, name="b"))
    assert "opp/x differs between a and b" in failure.value.details and machine.tree() == {}
    with pytest.raises(PackError, match="a is given twice"):
        machine.install(pair(packages, "1")[0], pair(packages, "2")[0])
    machine.install(*pair(packages, "1"))
    with pytest.raises(PackError, match="c is not installed"):
        machine.uninstall("a", "c")
    assert set(machine.status()) == {"a", "b"}


def test_hooks_run_in_the_order_of_the_requirements(machine, packages):
    def release(name, requirements=""):
        hook = f"#!/bin/sh\necho {name} >> ../../calls\n"
        files = {f"script/{name}_custom_{stage}.sh": hook for stage in ("install", "uninstall")}
        return packages.release(files | {"version.info": f"Version=1\n{requirements}"}, "1", name, info=HOOKS)

    machine.install(release("a", 'required_package_b_version=">=1"'), release("b"), overwrite=True)
    assert not any("not installed yet" in line for line in machine.said)
    machine.uninstall("b", "a")
    assert machine.read("../calls").split() == ["b", "a", "a", "b"]


def test_a_failing_hook_of_one_undoes_all(machine, packages):
    machine.install(*pair(packages, "1"))
    before, failing = machine.tree(), {"script/c_custom_install.sh": "#!/bin/sh\nexit 3\n"}
    with pytest.raises(PackError, match="failed with status 3"):
        machine.install(*pair(packages, "2"), packages.release(failing, name="c", info=HOOKS))
    assert machine.tree() == before and machine.faults() == set()


def test_the_commands_take_several(cli, packages, tmp_path):
    prefix = ("--prefix", tmp_path / "cann")
    for version in "12":
        done = cli("install", *(packages.build({"opp/shared": version}, version, name) for name in "ab"), *prefix)
    assert "Changed 2 packages in one transaction." in done.stderr
    cli("rollback", "a", "b", *prefix)
    assert (tmp_path / "cann/opp/shared").read_text() == "1"
    cli("uninstall", "a", "b", *prefix)
    assert not (tmp_path / "cann/opp").exists()
