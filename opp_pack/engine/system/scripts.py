"""Runs another program, and passes on what it prints."""

from __future__ import annotations

import os
import select
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from ..model.entries import Ids
from ..model.feedback import OnMessage

_POLL_SECONDS = 0.05
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "TZ")
_BECOME_USER = """
import os, pwd, sys
uid, gid = map(int, sys.argv[1:3])
os.environ["HOME"] = next((user.pw_dir for user in pwd.getpwall() if user.pw_uid == uid), "/")
os.setgroups([])
os.setgid(gid)
os.setuid(uid)
os.execv(sys.argv[3], sys.argv[3:])
"""


def run_script(
    command: Sequence[str], directory: str, inherited: int, on_line: OnMessage, user: Ids | None = None
) -> int:
    """Run a command with umask 022 and the descriptor `inherited`. Returns its status, negative for a signal.

    With `user`, root gives up its rights and its environment first.
    """
    import subprocess  # slow to load, and few packages have hooks

    command = ["/bin/sh", "-c", 'umask 022 && exec "$@"', "sh", *command]
    if user:  # Popen can do this itself only from Python 3.9
        command = [sys.executable, "-I", "-S", "-c", _BECOME_USER, *map(str, user), *command]
    with subprocess.Popen(
        command,
        env={name: os.environ[name] for name in _PASSED_ON if name in os.environ} if user else None,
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
