import itertools

import pytest

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.model.entries import Rank, Scope
from opp_pack.engine.model.errors import PackError
from tests.support import Link, mode

SHARED = {"opp/common/file": "same", "opp/common/link": Link("file")}


@pytest.mark.parametrize("order", [("a", "b"), ("b", "a")])
def test_what_is_shared_goes_with_its_last_owner(machine, packages, order):
    for name in "ab":
        machine.install(packages.release({**SHARED, f"opp/{name}": name}, name=name))
    machine.uninstall(order[0])
    assert machine.read("opp/common/link") == "same" and machine.faults() == set()
    assert machine.uninstall(order[1]).notes == ()
    assert machine.tree() == {}


def test_a_shared_directory_keeps_its_mode(machine, packages):
    closed = '<dir_info><path value="opp/common" install_mod="500"/></dir_info>'
    machine.install(packages.release(SHARED, name="a"))
    machine.install(packages.release(SHARED, name="b", extra=closed))
    machine.install(packages.release(SHARED, "2.0", name="a", extra=closed.replace("500", "510")))
    assert mode(machine.path / "opp/common") == 0o550 and machine.faults() == set()


def test_manifests_that_only_disagree_about_a_directory_get_no_warning(machine, packages):
    opened = '<dir_info><path value="opp/common" install_mod="755"/></dir_info>'
    machine.install(packages.release(SHARED, name="a"))
    assert machine.install(packages.release(SHARED, name="b", extra=opened)).notes == ()


@pytest.mark.parametrize("dry_run", [False, True])
def test_conflicts_are_refused_together_and_name_the_owner(machine, packages, dry_run):
    machine.install(packages.release({"opp/theirs": "a", "opp/missing": "a"}, name="a"))
    machine.write("opp/nobodys", "mine")
    machine.remove("opp/missing")
    before = machine.tree()
    with pytest.raises(PackError) as refusal:
        files = {"opp/theirs": "b", "opp/nobodys": "b", "opp/missing": "b"}
        machine.install(packages.release(files), dry_run=dry_run)
    assert refusal.value.details[:3] == (
        "opp/missing belongs to a",
        "opp/nobodys differs, and belongs to no package",
        "opp/theirs belongs to a",
    )
    assert machine.tree() == before


@pytest.mark.parametrize("undo", ["rollback", "uninstall"])
def test_what_overwrite_takes_over_comes_back(machine, packages, undo):
    machine.install(packages.release({"opp/theirs": "a"}, name="a"))
    machine.write("opp/nobodys", "mine")
    before = machine.tree()
    machine.install(packages.release({"opp/theirs": "b", "opp/nobodys/now": "b"}), overwrite=True)
    assert machine.read("opp/theirs") == "b" and machine.faults() == set()
    getattr(machine, undo)()
    assert machine.tree() == before and list(machine.status()) == ["a"]
    machine.uninstall("a")
    assert set(machine.tree()) == {"opp", "opp/nobodys"}


def test_a_file_that_was_taken_over_stays_when_its_old_package_goes(machine, packages):
    machine.install(packages.release({"opp/file": "a"}, name="a"))
    machine.install(packages.release({"opp/file": "b"}), overwrite=True)
    machine.uninstall("a")
    assert machine.read("opp/file") == "b"
    machine.uninstall()
    assert machine.tree() == {}


def test_an_upgrade_may_not_change_a_shared_file(machine, packages):
    for name in "ab":
        machine.install(packages.release(SHARED, name=name))
    with pytest.raises(PackError) as refusal:
        machine.install(packages.release({"opp/common/file": "other"}, "2.0", name="a"))
    assert "opp/common/file belongs to b" in refusal.value.details


def test_rollback_checks_for_conflicts_too(machine, packages):
    machine.install(packages.release({"opp/moved": "ours", "opp/x": "x"}))
    machine.install(packages.release({"opp/x": "x"}, "2.0"))
    machine.install(packages.release({"opp/moved": "theirs"}, name="other"))
    with pytest.raises(PackError) as refusal:
        machine.rollback()
    assert "opp/moved belongs to other" in refusal.value.details


def test_rollback_restores_a_shared_file_whose_other_owner_has_gone(machine, packages):
    machine.install(packages.release(SHARED))
    before = machine.tree()
    machine.install(packages.release(SHARED, name="other"))
    machine.install(packages.release({"opp/x": "x"}, "2.0"))
    machine.uninstall("other")
    machine.rollback()
    assert machine.tree() == before


@pytest.mark.parametrize("rolled_back", [False, True])
def test_what_was_taken_over_outlasts_further_upgrades(machine, packages, rolled_back):
    machine.install(packages.release({"opp/theirs": "a"}, name="a"))
    machine.write("opp/nobodys", "precious")
    machine.write("opp/alike", "1")
    before = machine.tree()
    for version in "123":
        files = dict.fromkeys(["opp/theirs", "opp/nobodys", "opp/alike"], version)
        machine.install(packages.release(files, version), overwrite=version == "1")
    if rolled_back:
        machine.rollback()
    machine.uninstall()
    assert machine.tree() == before and machine.faults() == set()


def test_a_package_whose_file_cannot_be_given_back_is_not_called_intact(machine, packages):
    machine.install(packages.release({"opp/file": "a"}, name="a"))
    machine.install(packages.release({"opp/file": "b"}), overwrite=True)
    machine.prune()
    machine.uninstall()
    assert machine.faults() == {("opp/file", "missing")}


def test_nothing_is_given_back_over_a_third_packages_file(machine, packages):
    machine.install(packages.release({"opp/file": "a"}, name="a"))
    machine.install(packages.release({"opp/file": "b"}), overwrite=True)
    machine.install(packages.release({"opp/file": "b"}, name="c"))
    machine.uninstall()
    assert machine.read("opp/file") == "b" and machine.faults() == set()


def test_a_shared_directory_opens_once_all_its_owners_want_that(machine, packages):
    releases = [packages.release({f"opp/{name}": ""}, name=name) for name in "ab"]
    for release in releases:
        machine.install(release)
    notes = machine.install(releases[0], for_all=True).notes
    assert mode(machine.path / "opp") == 0o550 and "the shared directory opp keeps its mode" in notes[0]
    machine.install(releases[1], for_all=True)
    assert mode(machine.path / "opp") == 0o555 and machine.faults() == set()


@pytest.mark.parametrize("damage", ["remove", "write"])
def test_any_owner_repairs_a_shared_file_to_the_satisfaction_of_all(machine, packages, damage):
    second = packages.release(SHARED, name="b")
    machine.install(packages.release(SHARED, name="a"))
    machine.install(second, for_all=True)
    machine.remove("opp/common/file") if damage == "remove" else machine.write("opp/common/file", "other")
    machine.install(second)
    assert machine.faults() == set() and mode(machine.path / "opp/common/file") == 0o440


def test_an_upgrade_that_drops_a_taken_path_gives_it_back_and_its_rollback_takes_it_again(machine, packages):
    machine.install(packages.release({"opp/file": "a1"}, name="a"))
    machine.install(packages.release({"opp/file": "b"}), overwrite=True)
    machine.install(packages.release({"opp/other": "b"}, "2"))
    assert machine.read("opp/file") == "a1" and machine.faults() == set()
    machine.install(packages.release({"opp/file": "a2"}, "2", "a"))
    machine.rollback()
    assert machine.read("opp/file") == "b" and machine.faults() == set()
    machine.uninstall()
    assert machine.read("opp/file") == "a2" and machine.faults() == set()


@pytest.mark.parametrize("order", list(itertools.permutations("abc")))
def test_a_displaced_file_returns_when_the_last_package_over_it_goes(machine, packages, order):
    machine.write("opp/file", "the user's")
    for name in "abc":
        machine.install(packages.release({"opp/file": name}, name=name), overwrite=True)
    for gone, name in enumerate(order, 1):
        machine.uninstall(name)
        assert machine.read("opp/file") == max(order[gone:], default="the user's") and machine.faults() == set()


def test_only_prune_frees_the_last_copy_of_a_users_file_and_names_it(machine, packages):
    machine.write("opp/file", "the user's")
    machine.install(packages.release({"opp/file": "ours"}), overwrite=True, rollback=False)
    assert machine.prune().last_copies == ("opp/file",)
    machine.uninstall()
    assert not (machine.path / "opp/file").exists()


def test_a_link_is_verified_after_the_file_over_it_has_gone(machine, packages):
    link, file = packages.release({"opp/path": Link("x")}, name="a"), packages.release({"opp/path": "b"}, name="b")
    machine.install(link, file, overwrite=True)
    machine.uninstall("b")
    assert machine.faults() == set()


def test_the_last_owner_decides_the_mode(machine, packages):
    other = '<file_info dst_path="opp" install_path="opp"><file value="x" install_mod="400" entity="true"/></file_info>'
    machine.install(packages.release({"opp/x": "x"}, name="a"))
    machine.install(packages.release({"opp/x": "x"}, name="b", extra=other))
    assert mode(machine.path / "opp/x") == 0o440
    machine.uninstall("a")
    assert mode(machine.path / "opp/x") == 0o400 and machine.faults() == set()


def test_changing_only_options_keeps_the_version_for_rollback(machine, packages):
    machine.install(packages.release({"opp/a": "1"}, "1"))
    for for_all in (False, True):
        machine.install(packages.release({"opp/a": "2"}, "2"), for_all=for_all)
    machine.rollback()
    assert machine.read("opp/a") == "1" and machine.faults() == set()


@pytest.mark.parametrize("first", ["a", "b"])
def test_a_real_file_covers_a_placeholder_without_a_conflict(machine, packages, first):
    stand_in = generated("opp/file", b"placeholder", 0o440)._replace(scope=Scope(Rank.PLACEHOLDER))
    a = packages.release({"opp/a": "a"}, name="a")
    releases = {
        "a": a._replace(declarations=[*a.declarations, stand_in]),
        "b": packages.release({"opp/file": "real"}, name="b"),
    }
    machine.install(releases.pop(first))
    machine.install(*releases.values())
    assert machine.read("opp/file") == "real" and machine.faults() == set()
    machine.uninstall("b")
    assert machine.read("opp/file") == "placeholder" and machine.faults() == set()


def test_a_covered_file_that_was_pruned_is_named_when_it_should_return(machine, packages):
    for name in "ab":
        machine.install(packages.release({"opp/file": name}, name=name), overwrite=True)
    machine.prune()
    assert machine.uninstall("b").notes == ("warning: opp/file has no backup to be restored from. Install a again.",)
