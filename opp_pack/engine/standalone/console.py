"""Runs a command as a program: data goes to stdout, messages to stderr, and errors become an exit status."""

from __future__ import annotations

import gc
import io
import json
import os
import sys
from collections.abc import Callable, Sequence

from ..model.errors import Interrupted, as_pack_error, printable
from ..model.listing import display_path
from ..model.results import to_json
from ..model.text import aligned
from ..operations.result import ChangeResult, VerifyResult
from ..system.signals import raise_on_stop_signals


def run_command(command: Callable[[], int]) -> int:
    """Run the command and return its exit status. This is the one place where errors are printed."""
    # Entries are flat tuples by the hundred thousand: the collector would only walk them again and again.
    gc.disable()
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:  # it is closed, and the next file to be opened would take its place
            _discard(number)
            setattr(sys, name, os.fdopen(number, "r" if name == "stdin" else "w", closefd=False))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="surrogateescape", line_buffering=True)  # so that a log has both in order
    raise_on_stop_signals()
    try:
        try:
            return command()
        finally:
            gc.freeze()  # or Python would make up for it on its way out
            sys.stdout.flush()
    except SystemExit as end:  # from an argument parser
        return int(end.code or 0)
    except BrokenPipeError:
        _discard(1)
        return 1
    except (Exception, Interrupted) as cause:
        if os.environ.get("OPP_PACK_TRACEBACK"):
            raise
        error = as_pack_error(cause)
        _print_to_stderr(str(error))
        _finish_stdout()
        return error.status


def print_message(text: str) -> None:
    _print_to_stderr(printable(text))


def print_json(result: object) -> None:
    print(json.dumps(to_json(result)))


def print_plain_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(aligned([header, *rows]))


def print_change_report(
    result: ChangeResult,
    as_json: bool,
    print_table: Callable[[Sequence[str], Sequence[Sequence[str]]], None] = print_plain_table,
) -> None:
    """Once the change is made, the exit status says so, whatever becomes of the report."""
    if as_json and not result.dry_run:
        try:
            print_json(result)
        except OSError as error:
            _discard(1)
            print_message(f"warning: the report could not be written: {error.strerror}")
    elif as_json:
        print_json(result)
    elif result.dry_run:
        rows = [
            (row.action, row.mode or "-", row.owner or "-", display_path(row.path, row.kind, row.target))
            for row in result.paths
        ]
        print_table(("ACTION", "MODE", "OWNER", "PATH"), rows)
    several = [package.summary for package in result.packages] if len(result.packages) > 1 else []
    for line in (*result.notes, *several, result.summary):
        print_message(line)


def print_verify_report(result: VerifyResult, as_json: bool) -> None:
    if as_json:
        print_json(result)
    for difference in () if as_json else result.differences:
        print(printable(f"{difference.package}: {difference.path}: {difference.problem}"))
    print_message(result.summary)


def _print_to_stderr(text: str) -> None:
    """A message that cannot be shown must not stop the command."""
    try:
        print(text, file=sys.stderr)
    except OSError:
        _discard(2)


def _finish_stdout() -> None:
    """Or Python would fail to flush it on the way out, and change the exit status."""
    try:
        sys.stdout.flush()
    except OSError:
        _discard(1)


def _discard(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, descriptor)
    os.set_inheritable(descriptor, True)
