"""Makes the trees that are packed: an artificial one, and the next release of any."""

import os
import random
import subprocess
from pathlib import Path


def make_tree(root: Path, files: int, megabytes: int) -> None:
    """Files that resemble their neighbours, as kernels do: mostly small, a few large, six to a directory."""
    chance = random.Random(0)
    words = [chance.randbytes(chance.randint(8, 64)) for _ in range(4000)]
    sizes = [chance.lognormvariate(0, 1.2) for _ in range(files)]
    scale = megabytes * 1e6 / sum(sizes)
    passages: list[bytes] = []
    for number, size in enumerate(sizes):
        if number % 300 == 0:
            passages = [b"".join(chance.choices(words, k=12)) for _ in range(400)]
        directory = root / f"opp/built-in/op_impl/ai_core/tbe/kernel/group_{number // 300}/op_{number // 6}"
        directory.mkdir(parents=True, exist_ok=True)
        with open(directory / f"Kernel_{chance.randbytes(16).hex()}.o", "wb") as file:
            left = int(size * scale)
            while left > 0:
                left -= file.write(b"".join(chance.choices(passages, k=min(left // 400 + 1, 9999)))[:left])


def next_release(tree: Path, root: Path) -> None:
    """A copy of the tree in which one file in a hundred, chosen at random, is a line longer."""
    subprocess.run(["cp", "-a", tree, root], check=True)
    files = regular_files(root)
    for path in random.Random(0).sample(files, max(len(files) // 100, 1)):
        with open(path, "ab") as file:
            file.write(b"\n")


def regular_files(root: Path) -> list[str]:
    paths = (os.path.join(directory, name) for directory, _, names in os.walk(root) for name in names)
    return sorted(path for path in paths if not os.path.islink(path))
