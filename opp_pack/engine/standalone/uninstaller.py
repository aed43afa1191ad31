"""What the uninstall.sh in a prefix does. Its package is the one whose uninstaller lies in that directory."""

from __future__ import annotations

import os

from ..model.errors import PackError, UsageError
from ..model.feedback import Feedback
from ..operations.uninstall import remove_empty_state, uninstall
from ..transaction.prefix import Access, open_prefix
from .console import print_change_report, print_message, run_command


def main(engine: str, arguments: list[str]) -> int:
    root = os.path.dirname(os.path.dirname(os.path.abspath(engine)))
    return run_command(lambda: _run(root, *arguments))


def _run(root: str, directory: str = "", *arguments: str) -> int:
    if not directory or set(arguments) - {"--quiet"}:
        raise UsageError("this script takes no arguments")
    feedback, here = Feedback(print_message), os.path.relpath(directory, root)
    with open_prefix(root, Access.READ, feedback) as prefix:
        packages = prefix.state.packages.items()
        keys = [key for key, package in packages if prefix.destination(package.registration.uninstaller) == here]
    if not keys:
        raise PackError(f"no package that opp-pack installed has its uninstaller in {directory}")
    os.chdir("/")  # the current directory is about to go
    print_change_report(uninstall(root, keys[:1], feedback, quiet=True), as_json=False)
    remove_empty_state(root, feedback)
    return 0
