"""Runs another program, and passes on what it prints."""

from __future__ import annotations

import os
import select
import signal
from collections.abc import Sequence
from contextlib import suppress

from ..model.feedback import OnMessage

_POLL_SECONDS = 0.05


def run_script(command: Sequence[str], directory: str, inherited: int, on_line: OnMessage) -> int:
    """Run a command with umask 022 and the descriptor `inherited`. Returns its status, negative for a signal."""
    import subprocess  # slow to load, and few packages have hooks

    with subprocess.Popen(
        ["/bin/sh", "-c", 'umask 022 && exec "$@"', "sh", *command],
        cwd=directory,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[inherited],
        start_new_session=True,
    ) as process:
        assert process.stdout
        output, unfinished = process.stdout.fileno(), b""
        try:
            while True:
                # A daemon that the script starts may keep the pipe open, so the end of the script counts too.
                ended = process.poll() is not None
                if select.select([output], [], [], 0 if ended else _POLL_SECONDS)[0]:
                    chunk = os.read(output, 1 << 16)
                    *lines, unfinished = (unfinished + chunk).split(b"\n")
                    for line in lines:
                        on_line(os.fsdecode(line))
                    ended = ended or not chunk
                if ended:
                    break
            if unfinished:
                on_line(os.fsdecode(unfinished))
            return process.wait()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
