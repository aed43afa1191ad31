"""Times shell commands in turns, and measures the memory of all their processes together."""

import statistics
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    name: str
    command: str
    prepare: str = "true"  # not timed
    output: str = ""  # a pattern for the file whose size is reported
    ours: bool = False


def shell(command: str, directory: Path) -> None:
    done = subprocess.run(command, shell=True, cwd=directory, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"failed: {command}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


def median_seconds(runs: list[Run], rounds: int, directory: Path) -> list[float]:
    """Each round gives every command one turn, so that a slow spell of the machine hits all alike."""
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds):
        for run, taken in zip(runs, times, strict=True):
            shell(f"{run.prepare} && sync", directory)
            start = time.perf_counter()
            shell(run.command, directory)
            taken.append(time.perf_counter() - start)
    return list(map(statistics.median, times))


def peak_bytes(run: Run, directory: Path) -> int:
    """The highest sum of proportional set sizes, sampled in a run of its own because sampling takes time."""
    shell(run.prepare, directory)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process, peak = subprocess.Popen(run.command, shell=True, cwd=directory, **quiet), 0
    while process.poll() is None:
        # All are listed before any is measured. A child that is forked in between would count shared pages twice.
        peak = max(peak, sum(map(_proportional_bytes, _with_children(str(process.pid)))))
        time.sleep(0.005)
    return peak


def _with_children(pid: str) -> list[str]:
    found = [pid]
    with suppress(OSError):  # it may end at any moment
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in (thread / "children").read_text().split():
                found += _with_children(child)
    return found


def _proportional_bytes(pid: str) -> int:
    with suppress(OSError, IndexError):
        return 1024 * int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return 0
