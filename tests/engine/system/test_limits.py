import math
import os

import pytest

from opp_pack.engine.system import limits
from tests.support import write_tree

V1 = "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n1:name=systemd:/\n"


@pytest.mark.parametrize(
    "groups, files, expected",
    [
        ("0::/\n", {"cpu.max": "150000 100000\n", "memory.max": "500\n"}, (1.5, 500)),
        ("0::/\n", {"cpu.max": "max 100000\n", "memory.max": "max\n"}, (math.inf, math.inf)),
        ("0::/a/b\n", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "max 100000", "a/b/memory.high": "7"}, (2, 7)),
        (
            V1,
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "300000\n",
                "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
                "memory/memory.limit_in_bytes": "9223372036854771712\n",
                "memory/docker/abc/memory.limit_in_bytes": "900\n",
            },
            (3, 900),
        ),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, (math.inf, math.inf)),
    ],
)
def test_the_tightest_limit_of_any_group_holds(tmp_path, groups, files, expected):
    write_tree(tmp_path, {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": files[name] for name in files})
    assert limits.group_limits(str(tmp_path)) == expected


@pytest.mark.parametrize(
    "cores, memory, expected", [(math.inf, math.inf, 5), (2.5, math.inf, 3), (math.inf, 300 << 20, 2), (8, 1, 1)]
)
def test_many_cores_do_not_mean_many_workers(monkeypatch, cores, memory, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(256))
    monkeypatch.setattr(limits, "group_limits", lambda: (cores, memory))
    monkeypatch.setattr(limits, "resident_bytes", lambda: 100 << 20)
    assert limits.affordable_workers(40 << 20) == expected


def test_the_memory_of_this_process_counts():
    before = limits.resident_bytes()
    held = b"x" * (64 << 20)
    assert limits.resident_bytes() - before > len(held) // 2
