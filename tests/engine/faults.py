"""Stops an operation at a chosen call that changes the file system."""

import errno
import itertools
import os
import signal
import warnings

from opp_pack.engine.standalone.console import run_command
from opp_pack.engine.state import directory

CHANGING = [os.mkdir, os.rmdir, os.rename, os.link, os.symlink, os.unlink, os.write, os.fsync]
CHANGING += [os.chmod, os.fchmod, os.chown, os.fchown, os.utime]
FINISHED, FAILED, NOT_REACHED = 0, 1, 99


def fail_with(number):
    def fault():
        raise OSError(number, os.strerror(number))

    return fault


FAULTS = {
    "SIGKILL": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "SIGINT": lambda: signal.raise_signal(signal.SIGINT),
    "SIGTERM": lambda: signal.raise_signal(signal.SIGTERM),
    "ENOSPC": fail_with(errno.ENOSPC),
    "EIO": fail_with(errno.EIO),
}


def with_fault(operation, step, fault):
    """Run the operation in a child in which `fault` happens just before that call. Returns its status."""
    with warnings.catch_warnings(action="ignore"):  # pytest-xdist has threads, whose locks the child never needs
        child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status = 2
    try:
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[os.getpid() % len(os.sched_getaffinity(0))]])
        signal.signal(signal.SIGINT, signal.default_int_handler)
        calls = itertools.count()

        def counted(function, changes=lambda *arguments: True):
            def call(*arguments, **options):
                if changes(*arguments) and next(calls) == step:
                    fault()
                return function(*arguments, **options)

            return call

        for function in CHANGING:
            setattr(os, function.__name__, counted(function))
        os.open = counted(os.open, lambda _path, flags, *_: flags & os.O_CREAT)
        directory.sync_file_system = counted(directory.sync_file_system)
        status = run_command(lambda: operation() is None)
        if next(calls) <= step:
            status = NOT_REACHED
    finally:
        os._exit(status)
