#!/usr/bin/env python3
"""Times `opp-pack ops migrate` on a large program against a `json` load and dump of the same file."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

# `dumps` is the C encoder; `json.dump` would take a path through Python that is several times slower.
LOAD_AND_DUMP = "import json, sys; open(sys.argv[2], 'w').write(json.dumps(json.load(open(sys.argv[1]))))"
WITHOUT_COLLECTOR = f"import gc; gc.disable(); {LOAD_AND_DUMP}"
PATCH = """
op_patches:
  - op_name: pd_op.pool2d
    actions:
      - {action: modify_attr, object: strides, type: pir::ArrayAttribute, data: [type: pir::Int64Attribute]}
  - op_name: pd_op.leaky_relu
    actions:
      - {action: modify_attr, object: negative_slope, type: pir::DoubleAttribute}
"""


def operator(number: int) -> dict[str, object]:
    strides = {"AT": {"#": "0.a_array", "D": [{"#": "0.a_i32", "D": 2}] * 2}, "N": "strides"}
    slope = {"AT": {"#": "0.a_f32", "D": 0.25}, "N": "negative_slope"}
    return {
        "#": "1.pool2d" if number % 2 else "1.leaky_relu",
        "A": [strides if number % 2 else slope],
        "I": [{"%": number - 1}],
        "O": [{"%": number, "TT": {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, [-1, 8], "NCHW", [], 0]}}],
        "OA": [{"AT": {"#": "0.a_array", "D": [{"#": "0.a_bool", "D": False}]}, "N": "stop_gradient"}],
    }


def cpu_seconds(directory: Path, *arguments: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], cwd=directory, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operators", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    block = {"#": "block_0", "args": [], "ops": [operator(n + 1) for n in range(options.operators)]}
    program = {
        "base_code": {"magic": "pir", "trainable": True, "version": 1},
        "program": {"regions": [{"#": "region_0", "blocks": [block]}]},
    }
    migrate = ("-m", "opp_pack", "ops", "migrate", "old.json", "--patches", "2.yaml", "--out", "new.json")
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        size = (directory / "old.json").write_text(json.dumps(program, separators=(",", ":")))
        (directory / "2.yaml").write_text(PATCH)
        commands = [("-c", code, "old.json", "copy.json") for code in (LOAD_AND_DUMP, WITHOUT_COLLECTOR)]
        rounds = [[cpu_seconds(directory, *each) for each in (migrate, *commands)] for _ in range(options.rounds)]
    ours, plain, tuned = map(statistics.median, zip(*rounds, strict=True))
    print(f"migrate {size / 1e6:.0f} MB: {ours:.2f} s")
    print(f"json load and dump: {plain:.2f} s, ratio {ours / plain:.2f}")
    print(f"the same without garbage collection: {tuned:.2f} s, ratio {ours / tuned:.2f}")
    return ours > 2 * plain


if __name__ == "__main__":
    sys.exit(main())
