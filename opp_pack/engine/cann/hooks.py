"""Runs a package's own scripts: one after its files are in place, one before they are removed."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ..archive.contents import read
from ..archive.package import Package
from ..model.entries import FILE, Entry, Identity, Ids, machine_arch
from ..model.errors import PackError
from ..system.scripts import run_script
from ..system.trust import untrusted
from ..system.users import primary_group, user_name
from ..transaction.prefix import Prefix
from .layout import STOCK_INSTALLER

_LOG = "hook.log"


def is_hook(entries: Sequence[Entry], path: str, package: Package | None) -> bool:
    """Whether the file at `path` is installed and starts with `#!`."""
    hook = next((entry for entry in entries if entry.path == path), None) if path else None
    return hook is not None and hook.kind == FILE and read(hook, package).startswith(b"#!")


def interpreter(hook: str) -> list[str]:
    """The words of the `#!` line. They are called by name, because a hook need not be executable."""
    return hook.partition("\n")[0][2:].strip().split(None, 1) or ["/bin/sh"]


def is_canns_own(prefix: Prefix, path: str) -> bool:
    """Whether the hook at `path` was written for CANN's installer, and so may rely on what that does around it."""
    return os.path.exists(os.path.join(prefix.path, os.path.dirname(path), STOCK_INSTALLER))


def run(prefix: Prefix, identity: Identity, path: str, stage: str, quiet: bool) -> None:
    store, script = prefix.writable_directory(), os.path.join(prefix.path, path)
    user = _user_for(prefix, path)
    store.create(_LOG, b"", user)
    log = os.path.join(store.path, _LOG)
    root = os.path.realpath(prefix.path)  # a hook writes it into files, which outlast the link `cann`
    arguments = [
        f"--install-path={os.path.dirname(root)}",
        f"--version-dir={os.path.basename(root)}",
        f"--common-parse-dir={root}",
        f"--logfile={log}",
        f"--stage={stage}",
        f"--quiet={'y' if quiet else 'n'}",
        "--pylocal=y",
        f"--hetero-arch={'n' if identity.arch == machine_arch() else 'y'}",
    ]
    command = [*interpreter(prefix.text(path) or ""), script, *arguments]
    # CANN's own hooks find their wheels from the top of the payload. Any other hook runs in its own directory.
    directory = root if is_canns_own(prefix, path) else os.path.dirname(script)
    # The hook inherits the lock, so that the prefix stays locked until it ends, even if we are killed.
    status = run_script(command, directory, prefix.tree.root, prefix.feedback.message, user)
    logged = os.fsdecode(store.tree.read(_LOG) or b"").splitlines()
    if not (status and logged):
        store.tree.delete(_LOG)
    if status:
        ended = f"failed with status {status}" if status > 0 else f"was killed by signal {-status}"
        raise PackError(f"the hook {path} {ended}", *logged[-10:], *([f"Its log is {log}"] if logged else []))


def _user_for(prefix: Prefix, path: str) -> Ids | None:
    """Root runs nothing that another user could have written. A hook that is all one user's runs as that user."""
    script = os.path.join(prefix.path, path)
    if os.geteuid():
        return None
    directory, found = os.path.dirname(script), os.stat(script)
    sourced = [directory, *(os.path.join(directory, name) for name in os.listdir(directory))]
    reason = untrusted(sourced, (0, found.st_uid), (0, found.st_gid) if found.st_uid else (0,))
    if reason:
        raise PackError(
            f"root does not run the hook {script}, because {reason}",
            "Run this as the user who owns the prefix, or give that user the package with --owner, or pass --no-hooks.",
        )
    if not found.st_uid:
        return None
    prefix.feedback.message(f"note: the hook {path} belongs to {user_name(found.st_uid)}, so it runs as that user")
    return found.st_uid, primary_group(found.st_uid, found.st_gid)
