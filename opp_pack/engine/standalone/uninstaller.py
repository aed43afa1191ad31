"""What the uninstall.sh in a prefix does. It finds its prefix and its package from where it lies."""

from __future__ import annotations

import os

from ..model.errors import PackError, UsageError
from ..model.feedback import Feedback
from ..model.paths import STATE_DIR
from ..operations.uninstall import uninstall
from ..transaction.prefix import Access, open_prefix
from .console import print_change_report, print_message, run_command


def main(engine: str, arguments: list[str]) -> int:
    return run_command(lambda: _run(os.path.dirname(os.path.realpath(engine)), arguments))


def _run(directory: str, arguments: list[str]) -> int:
    if set(arguments) - {"--quiet"}:
        raise UsageError("this script takes no arguments")
    root, feedback = directory, Feedback(print_message)
    while not os.path.isdir(os.path.join(root, STATE_DIR)) and root != "/":
        root = os.path.dirname(root)
    with open_prefix(root, Access.READ, feedback) as prefix:
        here = os.path.relpath(directory, root)
        packages = prefix.state.packages.items()
        keys = [key for key, package in packages if prefix.destination(package.registration.uninstaller) == here]
    if not keys:
        raise PackError(f"no package that opp-pack installed has its uninstaller in {directory}")
    os.chdir("/")  # the current directory is about to go
    print_change_report(uninstall(root, keys[0], feedback, quiet=True), as_json=False)
    return 0
