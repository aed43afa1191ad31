"""Runs opp-pack and its peers in turns on one tree, and prints medians, ratios and peak memory."""

import argparse
import compileall
import os
import sys
import tempfile
from pathlib import Path

from opp_pack.engine.model.text import aligned, human_size
from opp_pack.engine.system.limits import usable_cores

from .contests import contests, set_up
from .measuring import Run, median_seconds, peak_bytes, shell
from .trees import make_tree, next_release, regular_files

REPOSITORY = Path(__file__).resolve().parents[2]


def main() -> None:
    groups = list(dict.fromkeys(map(group_of, contests("", REPOSITORY))))
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("tree", nargs="?", type=Path, help="default: an artificial one")
    parser.add_argument("--arch", default="aarch64", help="of the tree's libraries")
    parser.add_argument("--files", type=int, default=15_000, help="in the artificial tree")
    parser.add_argument("--megabytes", type=int, default=500, help="in the artificial tree")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=groups, help="default: all")
    parser.add_argument("--scratch", help="a directory on the disk to measure; default: $TMPDIR")
    options = parser.parse_args()
    compileall.compile_dir(REPOSITORY / "opp_pack", quiet=1)  # as pip does; $PYTHONDONTWRITEBYTECODE may be set
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        directory = Path(scratch)
        if options.tree:
            (directory / "1").symlink_to(options.tree.resolve())
        else:
            make_tree(directory / "1", options.files, options.megabytes)
        tree = (directory / "1").resolve()
        next_release(tree, directory / "2")
        sizes = list(map(os.path.getsize, regular_files(tree)))
        print(f"{len(sizes):,} files, {human_size(sum(sizes))}; {usable_cores()} cores; {options.rounds} rounds")
        shell(f"'{sys.executable}' scripts/make_stage.py", REPOSITORY)
        set_up(directory, options.arch)
        for title, runs in contests(options.arch, REPOSITORY).items():
            if group_of(title) in (options.only or groups):
                print(f"\n{report(title, runs, options.rounds, directory)}", flush=True)


def group_of(title: str) -> str:
    return title.partition(":")[0]


def report(title: str, runs: list[Run], rounds: int, directory: Path) -> str:
    """A row for each command. A peer's row says how many times as fast each of ours is."""
    times = median_seconds(runs, rounds, directory)
    ours = [(run.name, seconds) for run, seconds in zip(runs, times, strict=True) if run.ours]
    rows = [(title.upper(), "SECONDS", "MEMORY", "SIZE", "OPP-PACK IS")]
    for run, seconds in zip(runs, times, strict=True):
        memory = human_size(peak_bytes(run, directory))
        size = human_size(next(directory.glob(run.output)).stat().st_size) if run.output else ""
        ratios = "" if run.ours else ", ".join(f"{seconds / own:.2f}x ({name})" for name, own in ours)
        rows.append((f"opp-pack {run.name}" if run.ours else run.name, f"{seconds:.3f}", memory, size, ratios))
    return aligned(rows)


main()
