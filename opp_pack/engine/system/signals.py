"""Decides when a signal may stop a command."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from ..model.errors import Interrupted

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def raise_on_stop_signals() -> None:
    """Make SIGINT, SIGTERM and SIGHUP raise `Interrupted`. For a program's main function alone."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)


@contextmanager
def block_stop_signals() -> Iterator[None]:
    """Hold stop signals back during work that is on its way to an end, such as an undo."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def ignore_stop_signals() -> None:
    """Let no signal stop this command any more: its outcome is decided, and its status must say which."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) == _interrupt:  # never a handler of the API's caller
            signal.signal(number, signal.SIG_IGN)


def _interrupt(number: int, _frame: object) -> None:
    ignore_stop_signals()  # an impatient second Ctrl-C must not cut into the cleaning up
    raise Interrupted(signal.Signals(number).name)
