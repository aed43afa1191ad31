"""Spreads work over the cores that this process may use.

Workers are forked processes where that is safe, and threads in a program that already has threads. `multiprocessing`
needs /dev/shm, which minimal containers lack, and its workers outlive a killed parent. These share the parent's memory
and open files, and end when their pipe to it does.
"""

from __future__ import annotations

import fcntl
import gc
import io
import os
import pickle
import select
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

from ..model.errors import PackError
from .limits import LIGHT_WORKER, affordable_workers
from .signals import block_stop_signals

Task = TypeVar("Task")
Result = TypeVar("Result")

_MANY_OBJECTS, _OBJECTS_IN_A_SHARE = 600_000, 100_000
_F_SETPIPE_SZ = 1031  # in `fcntl` from Python 3.10


def parallel(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int = 0, ahead: int = 1000, memory: int = LIGHT_WORKER
) -> Generator[Result, None, None]:
    """Yield `work(task)` for each task, in order. An error in a worker is raised here.

    Without `jobs`, there are as many workers as the process can afford if each needs `memory` bytes.
    Workers run at most `ahead` tasks beyond the awaited one, in addition to one each, which bounds the
    memory that waiting results take. Closing the generator stops them. `work` must be safe to call from threads.
    """
    jobs = min(jobs or affordable_workers(memory), len(tasks))
    if jobs <= 1:
        yield from map(work, tasks)
    elif _has_threads():
        yield from _in_threads(work, tasks, jobs, ahead)
    else:
        # A forked worker gets a copy of each page that holds an object that it looks at, and keeps that until it ends.
        # So where there are very many objects, each share of the tasks has new workers.
        objects = sys.getallocatedblocks()
        share = max(4 * jobs, len(tasks) * _OBJECTS_IN_A_SHARE // objects) if objects > _MANY_OBJECTS else len(tasks)
        for start in range(0, len(tasks), share):
            yield from _in_processes(work, tasks[start : start + share], jobs, ahead)


def _has_threads() -> bool:
    """A forked child would inherit the locks that other threads hold, and never see them released."""
    with suppress(OSError):
        return len(os.listdir("/proc/self/task")) > 1  # also counts those of native libraries
    return threading.active_count() > 1


def _in_threads(work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int, ahead: int) -> Iterator[Result]:
    from concurrent.futures import Future, ThreadPoolExecutor  # slow to load, and no command needs it

    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            for task in tasks:
                pending.append(pool.submit(work, task))
                if len(pending) >= jobs + ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def _in_processes(work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int, ahead: int) -> Iterator[Result]:
    tickets, issue = os.pipe()
    workers: dict[int, int] = {}  # the process behind each pipe
    try:
        poll = select.poll()
        for _ in range(jobs):
            results, report = os.pipe()
            with suppress(OSError):
                fcntl.fcntl(report, _F_SETPIPE_SZ, 1 << 20)
            # Workers never leave this block, so signals are for the parent alone, which then stops them.
            with block_stop_signals():
                try:
                    pid = os.fork()
                    if pid == 0:
                        _serve(work, tasks, tickets, report, unused=[issue, results, *workers])
                    workers[results] = pid
                finally:
                    os.close(report)
            poll.register(results, select.POLLIN)
        issued = 0
        finished: dict[int, Result] = {}
        for awaited in range(len(tasks)):
            while issued < min(len(tasks), awaited + jobs + ahead):
                os.write(issue, issued.to_bytes(4, "little"))
                issued += 1
            while awaited not in finished:
                for ready, _event in poll.poll():
                    number, error, result = pickle.load(_Pipe(ready))
                    if error:
                        raise error
                    finished[number] = result
            yield finished.pop(awaited)
    finally:
        os.close(issue)
        os.close(tickets)
        for results, pid in workers.items():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            os.close(results)
        for pid in workers.values():
            with suppress(ChildProcessError):  # the API's caller may ignore SIGCHLD
                os.waitpid(pid, 0)


def _serve(
    work: Callable[[Task], Result], tasks: Sequence[Task], tickets: int, report: int, unused: list[int]
) -> NoReturn:
    try:
        gc.freeze()  # a collection would touch, and so copy, every object of the parent
        for descriptor in unused:
            os.close(descriptor)
        with open(report, "wb") as pipe:
            for ticket in iter(lambda: os.read(tickets, 4), b""):
                number = int.from_bytes(ticket, "little")
                try:
                    pickle.dump((number, None, work(tasks[number])), pipe)
                except Exception as error:
                    pickle.dump((number, error, None), pipe)
                pipe.flush()
    finally:
        os._exit(0)


class _Pipe(io.RawIOBase):
    """Reads exactly what is asked for. A buffer would hide a waiting result from `poll`."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def readinto(self, buffer: Any) -> int:
        rest = memoryview(buffer)
        while rest:
            received = os.readv(self._descriptor, [rest])
            if not received:
                raise PackError("a worker process died", "The machine may have run out of memory.")
            rest = rest[received:]
        return len(buffer)
