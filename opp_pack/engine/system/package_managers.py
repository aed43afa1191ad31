"""Asks whether dpkg or rpm installed a file."""

from __future__ import annotations

import glob
import os
from collections.abc import Collection, Iterator
from contextlib import suppress

from .trust import untrusted

# The last is where Debian's rpm keeps it.
_RPM_DATABASES = ("/var/lib/rpm", "/usr/lib/sysimage/rpm", "/root/.rpmdb")


def package_managers_of(paths: Collection[str]) -> dict[str, str]:
    """For the files that one of them lists, "dpkg" or "rpm". Any directory above may be the root of an image."""
    found: dict[str, str] = {}
    for root in {root for path in paths for root in _roots(os.path.realpath(path))}:
        found.update(dict.fromkeys(_listed_by_dpkg(root, paths), "dpkg"))
        for database in _RPM_DATABASES:
            found.update({path: "rpm" for path in paths if path not in found and _rpm_lists(root, database, path)})
    return found


def _roots(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


def _listed_by_dpkg(root: str, paths: Collection[str]) -> list[str]:
    ends = tuple({os.fsencode("/" + os.path.basename(path)) for path in paths})
    listed: set[str] = set()
    for name in glob.iglob(f"{glob.escape(root)}/var/lib/dpkg/info/*.list"):
        with suppress(OSError), open(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            content = file.read(os.fstat(file.fileno()).st_size) or b""
            if any(end in content for end in ends):
                lines = (os.fsdecode(line) for line in content.splitlines() if line.endswith(ends))
                listed.update(os.path.realpath(root + line) for line in lines)
    return [path for path in paths if os.path.realpath(path) in listed]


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
