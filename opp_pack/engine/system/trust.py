"""Finds out who could have written a file, before root runs or obeys it."""

from __future__ import annotations

import os
import stat
from collections.abc import Container, Iterable

from .users import owner_name, user_name


def other_writer(found: os.stat_result, users: Container[int] = (0,), groups: Container[int] = (0,)) -> str:
    """Who else can write to this file or directory, in words. Empty if only these users and groups can."""
    if found.st_uid not in users:
        return f"the user {user_name(found.st_uid)}"
    # In a sticky directory, such as /tmp, nobody can replace another's file.
    if stat.S_ISLNK(found.st_mode) or (stat.S_ISDIR(found.st_mode) and found.st_mode & stat.S_ISVTX):
        return ""
    if found.st_mode & stat.S_IWOTH:
        return "every user"
    if found.st_mode & stat.S_IWGRP and found.st_gid not in groups:
        return f"the group {owner_name((0, found.st_gid)).partition(':')[2]}"
    return ""


def untrusted(paths: Iterable[str], users: Container[int] = (0,), groups: Container[int] = (0,)) -> str:
    """Why one of these paths is not to be trusted, or "". Each directory and link on the way to it counts too."""
    seen: set[str] = set()
    for given in paths:
        for path in (os.path.abspath(given), os.path.realpath(given)):
            while path not in seen:
                seen.add(path)
                writer = other_writer(os.lstat(path), users, groups) if os.path.lexists(path) else ""
                if writer:
                    return f"{writer} can change {path}"
                path = os.path.dirname(path)
    return ""
