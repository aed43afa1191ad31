"""Times `which` and `doctor` on a large CANN tree, and on one of half its size to show how they grow."""

from .host_tree import CHIP, operator_name
from .measuring import Run

SIZES = ((750, 50_000), (1500, 100_000))  # operators and files


def host_runs() -> list[Run]:
    runs = []
    for operators, files in SIZES:
        tree = f"host-{operators}"
        prepare = f"(test -d {tree} || python -m benchmark.host_tree {tree} {operators} {files})"
        commands = {
            "which": f"which {operator_name(operators - 1)} --chip {CHIP}",
            "doctor": "doctor --strict",
            "doctor --checksums": "doctor --strict --checksums",
        }
        for name, words in commands.items():
            command = f"env -u ASCEND_CUSTOM_OPP_PATH opp-pack {words} --prefix {tree}"
            runs.append(Run(f"{name}, {operators:,} operators", command, prepare, ours=True))
    return runs
