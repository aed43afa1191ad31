"""The role and the example playbook, with the real ansible-core. Each "host" is a local directory."""

import json
import os
import re
import sys

import pytest

from tests.pipelines.projects import FILES, run
from tests.support import REPOSITORY, snapshot, write_tree

HOSTS = ["one", "two", "three"]
ROLLOUT = REPOSITORY / "ansible/rollout.yml"
# Fails on the host `two` once the bad kernel is installed there.
HEALTH_CHECK = """case $ASCEND_HOME_PATH in */two/cann) ! grep -q bad "$ASCEND_HOME_PATH/opp/kernels/add.o";; esac"""


class Fleet:
    def __init__(self, directory):
        self.directory = directory
        variables = {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "opp_pack_install_path": f"{directory}/{{{{ inventory_hostname }}}}",
            "health_check": f"sh {directory}/health.sh",
        }
        inventory = {"all": {"hosts": dict.fromkeys(HOSTS), "vars": variables}}
        write_tree(directory, {"inventory.json": json.dumps(inventory), "health.sh": HEALTH_CHECK, "tmp/x": ""})

    def play(self, playbook, *words, status=0, **variables):
        """The number of changed tasks on each host that was reached, and the output."""
        environment = {
            **os.environ,
            "ANSIBLE_HOME": str(self.directory / "home"),
            "ANSIBLE_REMOTE_TMP": str(self.directory / "home/remote"),
            "ANSIBLE_ROLES_PATH": str(REPOSITORY / "ansible/roles"),
            "ANSIBLE_PIPELINING": "true",
            "LC_ALL": "C.UTF-8",
            "TMPDIR": str(self.directory / "tmp"),
        }
        command = [
            sys.executable,
            "-m",
            "ansible",
            "playbook",
            "-i",
            self.directory / "inventory.json",
            playbook,
        ]
        extra = json.dumps(variables, default=str)
        output = run(*command, "-e", extra, *words, env=environment, status=status).stdout
        assert not list(self.directory.glob("tmp/opp-pack.*"))
        return {host: int(n) for host, n in re.findall(r"^(\w+) +: ok=\d+ +changed=(\d+)", output, re.M)}, output

    def preinstall(self, package, *hosts, flag="--full"):
        for host in hosts:
            run("sh", package, flag, f"--install-path={self.directory / host}")

    def kernels(self):
        paths = [self.directory / host / "cann/opp/kernels/add.o" for host in HOSTS]
        return [path.read_text() if path.exists() else None for path in paths]


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path / "fleet")


@pytest.fixture
def release(build):
    return lambda version, kernel: build("run", version=version, files={**FILES, "kernels/add.o": kernel})


def test_changed_is_true_and_check_mode_changes_nothing(fleet, release):
    old, new = release("1.0", "old"), release("2.0", "new")
    fleet.preinstall(old, "one", flag="--run")
    fleet.preinstall(new, "two")
    before = [snapshot(fleet.directory / host) for host in HOSTS]
    expected = {"one": 1, "two": 0, "three": 1}

    changed, output = fleet.play(ROLLOUT, "--check", "--diff", opp_pack_package=new, batches=3)
    assert changed == expected and "replace opp/kernels/add.o" in output
    assert [snapshot(fleet.directory / host) for host in HOSTS] == before
    assert not (fleet.directory / "three").exists()

    assert fleet.play(ROLLOUT, opp_pack_package=new, batches=3)[0] == expected
    assert fleet.kernels() == ["new"] * 3
    assert "OPS_INSTALL_TYPE=run" in (fleet.directory / "one/cann/share/info/ops/ascend_install.info").read_text()


def test_an_unhealthy_host_is_rolled_back_and_the_rollout_stops(fleet, release):
    fleet.preinstall(release("1.0", "old"), *HOSTS)
    changed, output = fleet.play(ROLLOUT, opp_pack_package=release("2.0", "bad"), status=2)
    assert fleet.kernels() == ["bad", "old", "old"]
    assert changed == {"one": 1, "two": 2} and "The health check failed" in output


@pytest.mark.parametrize("earlier, left", [(False, None), (True, "bad")])
def test_a_failed_health_check_undoes_only_what_this_run_did(fleet, release, earlier, left):
    bad = release("2.0", "bad")
    if earlier:
        fleet.preinstall(release("1.0", "old"), "two")
        fleet.preinstall(bad, "two")
    fleet.play(ROLLOUT, "--limit", "two", opp_pack_package=bad, status=2)
    assert fleet.kernels()[1] == left


def test_each_state_is_reached_once_and_refusals_name_their_cause(fleet, release):
    old, new = release("1.0", "old"), release("2.0", "new")
    fleet.preinstall(old, "one")
    fleet.preinstall(new, "one")
    steps = [
        ({"path": str(old)}, "result is failed and '1.0 is older' in result.msg"),
        ({"state": "absent", "sha256": "0" * 64}, "result is failed and 'SHA-256' in result.msg"),
        ({"state": "rolled_back"}, "result is changed and result.version == '1.0'"),
        ({"state": "rolled_back"}, "result is not changed and result.version == '1.0'"),
        ({"state": "absent"}, "result is changed and result.previous_version == '1.0'"),
        ({"state": "absent"}, "result is not changed and result is not failed"),
    ]
    tasks = []
    for arguments, expectation in steps:
        call = {"path": str(new), "install_path": "{{ opp_pack_install_path }}", **arguments}
        tasks += [
            {"opp_pack_run": call, "register": "result", "ignore_errors": True},
            {"assert": {"that": expectation}},
        ]
    play = {"hosts": "one", "gather_facts": False, "tasks": tasks}
    write_tree(fleet.directory, {"play.yml": json.dumps([play])})
    fleet.play(fleet.directory / "play.yml", "--module-path", REPOSITORY / "ansible/roles/opp_pack/library")
    assert fleet.kernels() == [None] * 3
