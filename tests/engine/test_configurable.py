import pytest

from opp_pack.engine.model.errors import PackError
from tests.support import Link

INI, OFFER = "conf/ops.ini", "conf/ops.ini.new"


@pytest.fixture
def version(packages):
    return lambda number, text: packages.release({INI: text, "opp/lib": number}, number)


def test_an_unedited_file_follows_the_package(machine, version):
    machine.install(version("1", "one"))
    machine.install(version("2", "two"))
    assert machine.read(INI) == "two" and OFFER not in machine.tree()
    machine.uninstall()
    assert machine.tree() == {}


def test_an_edit_survives_upgrade_rollback_and_uninstall(machine, version):
    machine.install(version("1", "one"))
    machine.write(INI, "mine")
    assert machine.install(version("1", "one")).action == "nothing"
    notes = machine.install(version("2", "two")).notes
    assert notes == (f"Kept {INI}, which was edited; the shipped version is {OFFER}",)
    assert (machine.read(INI), machine.read(OFFER), machine.faults()) == ("mine", "two", set())
    machine.rollback()
    assert machine.read(INI) == "mine" and OFFER not in machine.tree()
    machine.install(version("2", "two"))
    machine.uninstall()
    assert set(machine.tree()) == {"conf", INI} and machine.read(INI) == "mine"


def test_an_edit_after_the_upgrade_survives_the_rollback(machine, version):
    machine.install(version("1", "one"))
    machine.install(version("2", "two"))
    machine.write(INI, "mine")
    machine.rollback()
    assert (machine.read(INI), machine.read(OFFER), machine.faults()) == ("mine", "one", set())


def test_nothing_is_offered_that_the_administrator_has_seen(machine, version):
    machine.install(version("1", "one"))
    machine.write(INI, "mine")
    machine.install(version("2", "one"))
    assert OFFER not in machine.tree()
    machine.install(version("3", "three"))
    machine.remove(OFFER)
    assert machine.faults() == set()
    machine.install(version("4", "three"))
    assert OFFER not in machine.tree()


def test_an_edit_that_an_uninstall_left_is_no_conflict(machine, version):
    machine.install(version("1", "one"))
    machine.write(INI, "mine")
    machine.uninstall()
    machine.install(version("1", "one"), overwrite=True)
    assert (machine.read(INI), machine.read(OFFER)) == ("mine", "one")


def test_an_edit_stays_when_the_package_drops_the_file(machine, version, packages):
    machine.install(version("1", "one"))
    machine.write(INI, "mine")
    machine.install(packages.release({"opp/lib": "2"}, "2"))
    assert machine.read(INI) == "mine"
    machine.rollback()
    assert machine.read(INI) == "mine" and machine.faults() == set()


def test_an_edit_does_not_give_way_to_a_link(machine, version, packages):
    machine.install(version("1", "one"))
    machine.write(INI, "mine")
    with pytest.raises(PackError) as refusal:
        machine.install(packages.release({INI: Link("other")}, "2"))
    assert f"{INI} was edited, and a link is to take its place" in refusal.value.details


def test_a_deleted_file_is_restored(machine, version):
    machine.install(version("1", "one"))
    machine.remove(INI)
    machine.install(version("1", "one"))
    assert machine.read(INI) == "one"


def test_an_edit_to_the_new_file_survives_too(machine, packages):
    machine.install(packages.release({"conf/ops.ini": "one"}, "1"))
    machine.write("conf/ops.ini", "edited")
    machine.install(packages.release({"conf/ops.ini": "two"}, "2"))
    machine.write("conf/ops.ini.new", "half merged")
    machine.install(packages.release({"conf/ops.ini": "three"}, "3"))
    machine.rollback()
    machine.uninstall()
    assert {path.read_text() for path in (machine.path / "conf").iterdir()} == {"edited", "half merged"}


def test_an_edit_to_a_shared_file_survives_each_owner(machine, packages):
    for name in "ab":
        machine.install(packages.release({"conf/ops.ini": "shipped"}, name=name))
    machine.write("conf/ops.ini", "edited")
    for name in "ab":
        assert machine.faults() == set()
        machine.uninstall(name)
        assert machine.read("conf/ops.ini") == "edited"


def test_the_notes_say_which_edits_are_kept_and_where_the_shipped_version_is(machine, packages):
    first, second, third = (packages.release({"conf/a.ini": each, "opp/file": each}, each) for each in "123")
    machine.install(first)
    machine.write("conf/a.ini", "edited")
    machine.install(second)
    for path in ("conf/a.ini.new", "opp/file"):
        machine.write(path, "edited too")
    assert machine.install(third).notes == (
        "Kept conf/a.ini, which was edited; the shipped version is conf/a.ini.new.new",
        "Kept conf/a.ini.new, which was edited; the shipped version is conf/a.ini.new.new",
        "opp/file had been changed, and is replaced",
    )
