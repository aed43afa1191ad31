"""Runs a package's own scripts: one after its files are in place, one before they are removed."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ..archive.contents import for_each, read
from ..archive.package import Package
from ..model.entries import DIR, FILE, LINK, Entry, Identity, machine_arch, same_content
from ..model.errors import PackError
from ..system.scripts import run_script
from ..system.tree import stamp
from ..system.users import ids_on_disk
from ..transaction.changes import ChangeSet
from ..transaction.prefix import Prefix

_LOG = "hook.log"


def is_hook(entries: Sequence[Entry], path: str, package: Package | None) -> bool:
    """Whether the file at `path` is installed and starts with `#!`."""
    hook = next((entry for entry in entries if entry.path == path), None) if path else None
    return hook is not None and hook.kind == FILE and read(hook, package).startswith(b"#!")


def interpreter(hook: str) -> list[str]:
    """The words of the `#!` line. They are called by name, because a hook need not be executable."""
    return hook.partition("\n")[0][2:].strip().split(None, 1) or ["/bin/sh"]


def run(prefix: Prefix, identity: Identity, path: str, stage: str, quiet: bool) -> None:
    store, script = prefix.writable_store(), os.path.join(prefix.path, path)
    store.create(_LOG, b"")
    log = os.path.join(store.path, _LOG)
    arguments = [
        f"--install-path={os.path.dirname(prefix.path)}",
        f"--version-dir={os.path.basename(prefix.path)}",
        f"--common-parse-dir={prefix.path}",
        f"--logfile={log}",
        f"--stage={stage}",
        f"--quiet={'y' if quiet else 'n'}",
        "--pylocal=y",
        f"--hetero-arch={'n' if identity.arch == machine_arch() else 'y'}",
    ]
    command = [*interpreter(prefix.text(path) or ""), script, *arguments]
    # The hook inherits the lock, so that the prefix stays locked until it ends, even if we are killed.
    status = run_script(command, os.path.dirname(script), prefix.tree.root, prefix.feedback.message)
    logged = os.fsdecode(store.tree.read(_LOG) or b"").splitlines()
    if not logged:
        store.tree.delete(_LOG)
    if status:
        ended = f"failed with status {status}" if status > 0 else f"was killed by signal {-status}"
        raise PackError(f"the hook {path} {ended}", *logged[-10:], *([f"Its log is {log}"] if logged else []))


def record_edits(prefix: Prefix, changes: ChangeSet) -> None:
    """Make the record describe the package's files as the hook left them."""
    record, tree = changes.record, prefix.tree

    def examine(entry: Entry) -> tuple[Entry, int] | None:
        found = tree.lstat(entry.path)
        return (tree.describe(entry.path, found), stamp(found)) if found else None

    entries = [e for e in record.entries.values() if e.path not in changes.edited]
    for entry, result in for_each(examine, entries, None, prefix.feedback, "Rechecking"):
        path = entry.path
        record.stamps.pop(path, None)
        if result is None:
            record.shipped[path] = record.entries.pop(path)
            continue
        disk, mark = result
        if disk.kind == entry.kind == DIR:  # its mode is set afterwards
            continue
        ids = ids_on_disk(disk)
        as_shipped = (disk.mode == entry.mode or disk.kind == LINK) and ids == record.owners[entry.owner]
        if not same_content(entry, disk) or not (as_shipped or path in record.guests):
            record.shipped[path] = entry
            record.entries[path] = disk._replace(configurable=entry.configurable)
            record.owners[disk.owner] = ids
        if disk.kind == FILE:
            record.stamps[path] = mark
