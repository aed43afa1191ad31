"""Asks whether dpkg or rpm installed a file."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import suppress

from .trust import untrusted

# The last is where Debian's rpm keeps it.
_RPM_DATABASES = ("/var/lib/rpm", "/usr/lib/sysimage/rpm", "/root/.rpmdb")


def package_manager_of(path: str) -> str:
    """ "dpkg", "rpm" or "". Any directory above the file may be the root of an image that has a database."""
    for root in _roots(os.path.realpath(path)):
        if _dpkg_lists(root, path):
            return "dpkg"
        if any(_rpm_lists(root, database, path) for database in _RPM_DATABASES):
            return "rpm"
    return ""


def _roots(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


def _dpkg_lists(root: str, path: str) -> bool:
    end = os.fsencode("/" + "/".join(path.split("/")[-3:]))
    for name in glob.iglob(f"{glob.escape(root)}/var/lib/dpkg/info/*.list"):
        with suppress(OSError), open(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            content = file.read(os.fstat(file.fileno()).st_size) or b""
            listed = [line for line in content.splitlines() if line.endswith(end)] if end in content else []
            if any(os.path.realpath(root + os.fsdecode(line)) == os.path.realpath(path) for line in listed):
                return True
    return False


def _rpm_lists(root: str, database: str, path: str) -> bool:
    # rpm would create a database that is missing, and root must not hand it one that another user made.
    if not glob.glob(f"{glob.escape(root + database)}/*") or (not os.geteuid() and untrusted([root + database])):
        return False
    import subprocess  # slow to load, and most prefixes never get here

    inside = os.path.realpath(path)[len(root) :]
    command = ["rpm", "--root", root or "/", "--dbpath", database, "--query", "--whatprovides", inside]
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    except OSError:
        return False
