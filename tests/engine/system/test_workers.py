import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from opp_pack.engine.model.errors import PackError
from opp_pack.engine.system.limits import usable_cores
from opp_pack.engine.system.workers import parallel


def without_threads(program):
    """Run in a Python of its own, since pytest has threads and workers are forked only where there are none."""
    start = "import os, signal, time\nfrom opp_pack import PackError\n"
    start += "from opp_pack.engine.system.workers import parallel\n"
    return subprocess.run([sys.executable, "-W", "error", "-c", start + program], capture_output=True, text=True)


def from_a_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_results_come_in_order_from_several_processes():
    done = without_threads("""
def work(number):
    time.sleep(0.02 if number % 5 == 0 else 0)
    return number, os.getpid(), bytes(number * 100_000)
numbers, pids, data = zip(*parallel(work, range(20), jobs=3, ahead=1))
print(numbers == tuple(range(20)), len(data[-1]), len(set(pids) - {os.getpid()}) > 1)
""")
    assert done.stdout == "True 1900000 True\n", done.stderr


def test_a_program_with_threads_gets_threads_and_no_fork():
    def work(number):
        time.sleep(0.02 if number % 5 == 0 else 0)
        return number, os.getpid(), threading.get_ident()

    numbers, pids, threads = zip(*from_a_thread(lambda: list(parallel(work, range(20), 3, 1))), strict=True)
    assert numbers == tuple(range(20)) and set(pids) == {os.getpid()} and len(set(threads)) > 1


def test_the_error_of_a_process_arrives_whole():
    done = without_threads("""
def work(number):
    raise PackError("no", "because", where="here")
list(parallel(work, range(4), jobs=2))
""")
    assert done.stderr.endswith("PackError: here: error: no\n  because\n")


def test_the_error_of_a_thread_stops_the_remaining_tasks():
    started = []

    def work(number):
        started.append(number)
        time.sleep(0.01)
        raise PackError("no")

    with pytest.raises(PackError, match="error: no"):
        from_a_thread(lambda: list(parallel(work, range(500), jobs=2)))
    assert len(started) < 500


@pytest.mark.parametrize("children", ["SIG_DFL", "SIG_IGN"])
def test_a_killed_worker_is_an_error_and_not_a_hang(children):
    done = without_threads(f"""
signal.signal(signal.SIGCHLD, signal.{children})
list(parallel(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(4), jobs=2))
""")
    assert "a worker process died" in done.stderr.splitlines()[-2]


def test_workers_follow_the_cores_that_the_process_may_use():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert usable_cores() == 1
        assert set(parallel(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}
    finally:
        os.sched_setaffinity(0, cores)
