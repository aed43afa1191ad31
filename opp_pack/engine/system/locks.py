"""Keeps two installers out of one prefix: other runs of opp-pack, and CANN's own."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..model.feedback import Feedback

STOCK_LOCK = "ascend.lock"


def lock(path: str, open_it: Callable[[], int], exclusive: bool, holder: str, feedback: Feedback) -> int:
    """Open and flock a path, waiting if need be. Tries anew if it was deleted in the meantime."""
    kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
    while True:
        descriptor = open_it()
        try:
            try:
                fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            except BlockingIOError:
                feedback.message(f"Waiting for {holder}, which holds the lock on {path} ...")
                fcntl.flock(descriptor, kind)
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                    return descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


@contextmanager
def stock_lock(prefix: str, feedback: Feedback) -> Iterator[None]:
    """Hold the lock that CANN's installers take beside a prefix, and delete it afterwards as they do."""
    path = os.path.join(os.path.dirname(prefix), STOCK_LOCK)
    flags = os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    descriptor = None
    if not _inherited(path):
        # Where the file cannot be made, no stock installer of this user can make it either.
        with suppress(OSError):
            descriptor = lock(path, lambda: os.open(path, flags, 0o644), True, "another installer", feedback)
    try:
        yield
    finally:
        if descriptor is not None:
            with suppress(OSError):
                os.unlink(path)
            os.close(descriptor)


def _inherited(path: str) -> bool:
    """Whether a stock script that holds the lock is our caller. Waiting for it would be a deadlock."""
    with suppress(OSError):
        wanted = os.stat(path)
        for number in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                if os.path.samestat(wanted, os.fstat(int(number))):
                    return True
    return False
