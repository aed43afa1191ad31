"""opp-pack in a prefix where dpkg or rpm has installed a package."""

import pytest

from opp_pack.engine.model.errors import PackError
from tests.engine.machine import Machine

FILES = {"opp/lib.so": "theirs", "share/info/ops/script/filelist.csv": "header\n"}


def test_its_files_are_not_taken_for_a_stock_packages(system, release, packages):
    system.install(release(system.suffix, FILES))
    machine, installer = Machine(system.at("/opt/cann"), 0), {"deb": "dpkg", "rpm": "rpm"}[system.suffix]
    before = machine.tree()
    assert machine.status()["ops"].installer == installer
    with pytest.raises(PackError, match="in the way"):
        machine.install(packages.release({"opp/lib.so": "ours"}, "2"))
    with pytest.raises(PackError, match=f"ops was installed by {installer}"):
        machine.uninstall()
    machine.install(packages.release({"opp/lib.so": "ours"}, "2"), overwrite=True)
    machine.uninstall()
    assert machine.tree() == before and system.differences("ops") == ""
