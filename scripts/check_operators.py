#!/usr/bin/env python3
"""Runs the real `opp-pack ops` on a directory of cases recorded from Paddle, and compares the results."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

DEFAULT_CASES = Path(__file__).resolve().parents[2] / "shared" / "operators" / "cases"


class Failure(Exception):
    pass


def ops(*words: object) -> str:
    command = [sys.executable, "-m", "opp_pack", "ops", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failure(f"exit {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def require(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{what} differs from the recorded one")


def comparable(program: Path) -> str:
    """The program with its attributes in order. As text, so that 1, 1.0 and true stay apart."""

    def in_order(node: dict[str, Any]) -> dict[str, Any]:
        for key in ("A", "OA"):
            if key in node and node["#"] != "p":
                node[key].sort(key=lambda named: named["N"])
        return node

    return json.dumps(json.loads(program.read_bytes(), object_hook=in_order), sort_keys=True)


def check_migration(expected: Path) -> None:
    case = expected.parent
    patches = case / "patches" if (case / "patches").is_dir() else case.parent / "patches"
    target = expected.stem.partition("_to_")[2]
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "new.json")
        ops(
            "migrate",
            case / "old.json",
            "--patches",
            patches,
            "--out",
            out,
            *(["--to", target] if target else []),
        )
        require("the program", comparable(out), comparable(expected))


def check_model(model: Path) -> None:
    recorded = json.loads(model.with_suffix(".json").read_bytes())["op_version_map"]
    listed = json.loads(ops("list", model, "--json"))
    require("the version map", {operator["name"]: operator["version"] for operator in listed}, recorded)


def check_checkpoints(source: Path, model: Path) -> None:
    """The model records the versions that Paddle itself gave to these registrations."""
    recorded = json.loads(model.with_suffix(".json").read_bytes())["op_version_map"]
    listed = json.loads(ops("list", source, "--json"))
    if not listed:
        raise Failure("no registration was found")
    for operator in listed:
        require(f"the version of {operator['name']}", operator["version"], recorded.get(operator["name"]))


def checks(cases: Path) -> Iterator[tuple[Path, Callable[[], None]]]:
    for expected in sorted(cases.glob("*/expected*.json")):
        yield expected, partial(check_migration, expected)
    models = sorted(cases.glob("*/*.pdmodel"))
    for model in models:
        yield model, partial(check_model, model)
    for source in sorted(cases.glob("*.cc")) if models else ():
        yield source, partial(check_checkpoints, source, models[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="?", type=Path, default=DEFAULT_CASES, help="default: %(default)s")
    cases = parser.parse_args().cases
    passed = failed = 0
    for path, check in checks(cases):
        try:
            check()
            passed += 1
        except Failure as failure:
            print(f"FAILED {path.relative_to(cases)}: {failure}")
            failed += 1
    if not passed + failed:
        print(f"no cases in {cases}", file=sys.stderr)
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
