#!/usr/bin/env python3
"""Kill a real upgrade at random moments, and check that each tree ends up wholly old or wholly new."""

import argparse
import collections
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support import snapshot


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="a package")
    parser.add_argument("new", help="its next version")
    parser.add_argument("--arch", default="aarch64")
    parser.add_argument("--kills", type=int, default=40)
    options = parser.parse_args()
    chance, found = random.Random(0), collections.Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "cann")

        def start(*words: str) -> subprocess.Popen[bytes]:
            command = [sys.executable, "-m", "opp_pack", *words, "--prefix", prefix]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            return subprocess.Popen(command, start_new_session=True, **quiet)

        def install(package: str) -> subprocess.Popen[bytes]:
            return start("install", package, "--arch", options.arch, "--force")

        trees, seconds = {}, 0.0
        for name in ("old", "new"):
            began = time.monotonic()
            if install(getattr(options, name)).wait():
                sys.exit(f"the {name} package does not install")
            seconds, trees[name] = time.monotonic() - began, snapshot(prefix)
        while found.total() < options.kills:
            install(options.old).wait()
            upgrade = install(options.new)
            time.sleep(chance.uniform(0.3, 1) * seconds)  # before that, Python is still starting
            with suppress(ProcessLookupError):
                chance.choice([os.kill, os.killpg])(upgrade.pid, signal.SIGKILL)  # with or without its workers
            if upgrade.wait() != -signal.SIGKILL:
                continue
            journal = (prefix / ".opp-pack/journal.json").exists()
            is_intact = start("status").wait() == 0 and start("verify").wait() == 0
            tree = next((name for name in trees if is_intact and trees[name] == snapshot(prefix)), "BROKEN")
            found[f"{tree}{', killed with a journal' if journal else ''}"] += 1
    for outcome, number in sorted(found.items()):
        print(number, outcome)
    return any(outcome.startswith("BROKEN") for outcome in found)


if __name__ == "__main__":
    sys.exit(main())
