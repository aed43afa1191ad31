"""An undo meets a tree that a hook, or a user after a crash, has rearranged."""

import os
import signal
import sys

import pytest

from opp_pack.engine.model.errors import PackError
from tests.engine.faults import with_fault

FILES = {"opp/a": "1", "opp/same": "same", "opp/d/e": "e"}


def failing(packages, commands):
    hook = f"#!/bin/sh\ncd ../opp && chmod u+w . d && {commands} && exit 7\n"
    files = {**FILES, "opp/a": "2", "script/ops_custom_install.sh": hook}
    return packages.release(files, "2", info="<install_script>script/install.sh</install_script>")


@pytest.mark.parametrize(
    "commands",
    [
        "mv mine mine.old",
        "mv -f mine a",
        "mkdir old && mv mine d same old && touch old/made",
        "sed -i.bak s/s/x/ same",
        "rm -f a same && mkdir a same && touch a/made",
        "mv d d2 && ln -s d2 d",
    ],
)
def test_what_a_failed_hook_moved_returns(machine, packages, commands):
    machine.install(packages.release(FILES))
    machine.write("opp/mine", "the user's")
    before = machine.tree()
    with pytest.raises(PackError, match="status 7") as failure:
        machine.install(failing(packages, commands))
    assert machine.tree() == before and failure.value.details == ("Nothing was changed.",)


@pytest.mark.parametrize("commands", ["mv ../../other moved", "mv mine moved && printf '' > mine"])
def test_a_users_file_that_cannot_return_stays_and_is_named(machine, packages, commands):
    machine.install(packages.release(FILES))
    for path in ("opp/mine", "../other"):
        machine.write(path, "the user's")
        os.utime(machine.path / path, (1, 1))
    with pytest.raises(PackError, match="status 7") as failure:
        machine.install(failing(packages, commands))
    assert machine.read("opp/moved") == "the user's" and failure.value.details[-1] == "opp/moved"


def test_recovery_moves_aside_what_is_in_its_way(machine, packages):
    machine.install(packages.release({"opp/turns": "1", "opp/goes/file": "1", "opp/stays/file": "1"}))
    hook = {"script/ops_custom_install.sh": "#!/bin/sh\nkill -9 $PPID\n"}
    files = {"opp/turns/file": "2", "opp/stays/file": "2", **hook}
    release = packages.release(files, "2", info="<install_script>script/install.sh</install_script>")
    assert with_fault(lambda: machine.install(release), step=sys.maxsize, fault=None) == -signal.SIGKILL
    machine.remove("opp/stays")
    for path in ("opp/turns/mine", "opp/goes/mine", "opp/stays"):
        machine.write(path, "the user's")
    assert machine.faults() == set()
    assert {machine.read(path) for path in ("opp/turns.saved/mine", "opp/goes/mine", "opp/stays.saved")} == {
        "the user's"
    }
