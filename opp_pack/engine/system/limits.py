"""How many workers this process can afford, by the machine and by its control groups of version 1 or 2."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

LIGHT_WORKER = 8 << 20  # the memory of one that holds no frame

_ALL_WORKERS = 200 << 20  # so that a command needs no more memory on 256 cores than on 8


def affordable_workers(memory: int = LIGHT_WORKER) -> int:
    """For workers that need this much memory each. They get at most half of what a container has left."""
    budget = min(_ALL_WORKERS, (group_limits()[1] - resident_bytes()) / 2)
    return max(1, min(usable_cores(), int(budget // memory)))


def usable_cores() -> int:
    """The cores of the affinity mask, or fewer where a container has a CPU quota."""
    return math.ceil(min(len(os.sched_getaffinity(0)), group_limits()[0]))


def resident_bytes() -> int:
    return sum(_numbers("/proc/self", "statm")[1:2]) * os.sysconf("SC_PAGE_SIZE")


@lru_cache(maxsize=1)
def group_limits(root: str = "") -> tuple[float, float]:
    """The cores and the bytes of memory that the control groups allow. Infinite where they set no limit."""
    cores, memory = [math.inf], [math.inf]
    for group in _groups(root):
        for quota in (_numbers(group, "cpu.max"), _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")):
            if len(quota) == 2 and min(quota) > 0:
                cores.append(quota[0] / quota[1])
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            memory += _numbers(group, name)
    return min(cores), min(memory)


def _groups(root: str) -> Iterator[str]:
    """The directories of this process's groups and of all above them, whose limits hold too.

    A container often sees its own group at the top, and none of the directories that its path names.
    """
    lines = ["0::/"]
    with suppress(OSError), open(f"{root}/proc/self/cgroup", errors="surrogateescape") as file:
        lines = file.read().splitlines()
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if {"", "cpu", "memory"}.intersection(controllers.split(",")):
            parts = path.rstrip("/").split("/")
            for depth in range(len(parts)):
                yield f"{root}/sys/fs/cgroup/{controllers}{'/'.join(parts[: depth + 1])}"


def _numbers(directory: str, *names: str) -> list[int]:
    """No numbers if a file is missing or says `max`."""
    numbers: list[int] = []
    try:
        for name in names:
            with open(f"{directory}/{name}", "rb") as file:
                numbers += map(int, file.read().split())
    except (OSError, ValueError):
        return []
    return numbers
