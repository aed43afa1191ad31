"""Locks, disk space and mounts."""

import fcntl
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from opp_pack.engine.model.errors import PackError
from tests.engine.machine import mounted
from tests.support import needs_root


@pytest.fixture
def start_install():
    with ExitStack() as processes:

        def start(package, prefix):
            command = [sys.executable, "-m", "opp_pack", "install", package, "--prefix", prefix]
            process = processes.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            processes.callback(process.kill)
            return process

        yield start


def wait_for(process, text):
    assert any(text in line for line in process.stderr)


def test_the_second_of_two_runs_waits_and_says_so(start_install, scratch, packages):
    os.mkfifo(scratch / "gate")
    hook = {"script/a_custom_install.sh": f"#!/bin/sh\necho holding\ncat '{scratch}/gate'\n"}
    slow = packages.build(hook, name="a", info="<install_script>script/install.sh</install_script>")
    first = start_install(slow, scratch / "cann")
    wait_for(first, "holding")
    with open(scratch / "ascend.lock") as stock, pytest.raises(BlockingIOError):
        fcntl.flock(stock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    second = start_install(packages.build({"opp/b": "b"}, name="b"), scratch / "cann")
    wait_for(second, "Waiting for another opp-pack")
    assert not (scratch / "cann/opp").exists()
    (scratch / "gate").write_text("")
    assert (first.wait(), second.wait()) == (0, 0)
    assert (scratch / "cann/var/ascend_package_db.info").read_text() == "a|a\nb|b\n"
    assert not (scratch / "ascend.lock").exists()


def test_an_install_waits_for_a_stock_installer(start_install, scratch, packages):
    with open(scratch / "ascend.lock", "w") as stock:
        fcntl.flock(stock, fcntl.LOCK_EX)
        process = start_install(packages.build({"opp/a": "a"}), scratch / "cann")
        wait_for(process, "Waiting for another installer")
        (scratch / "ascend.lock").unlink()
    assert process.wait() == 0


def test_a_stock_script_that_holds_the_lock_can_call_us(scratch, packages, cli):
    with open(scratch / "ascend.lock", "w") as stock:
        fcntl.flock(stock, fcntl.LOCK_EX)
        package = packages.build({"opp/a": "a"})
        cli("install", package, "--prefix", scratch / "cann", pass_fds=[stock.fileno()], timeout=60)
    assert (scratch / "ascend.lock").exists()


@needs_root
def test_too_little_space_is_refused_up_front(machine, packages):
    with mounted(machine.path, "-t", "tmpfs", "-o", f"size=2m,uid={machine.uid}", "tmpfs"):
        with pytest.raises(PackError, match=r"not enough disk space .* 3\.\d MB needed, 2\.1 MB free"):
            machine.install(packages.release({"opp/big": bytes(3_000_000)}))
        assert os.listdir(machine.path) == []


@needs_root
def test_a_change_that_spans_mounts_is_refused_up_front(machine, packages, scratch):
    machine.write("opp/a b/mine", "")
    (scratch / "elsewhere").mkdir()
    with mounted(machine.path / "opp/a b", "--bind", scratch / "elsewhere"):
        with pytest.raises(PackError, match="opp/a b is a mount of its own"):
            machine.install(packages.release({"opp/a b/file": "x"}))
        machine.install(packages.release({"opp/a/file": "x"}))
