"""Follows links in the file system of a container image, which is a directory on this machine."""

from __future__ import annotations

import os

from ..model.errors import PackError

_MAX_LINKS = 40  # as in Linux


def resolve_in(root: str, path: str) -> str:
    """A path below `root` with its links followed, as they would be under chroot."""
    reached: list[str] = []
    ahead, links = path[len(root) :].split("/")[::-1], 0
    while ahead:
        part = ahead.pop()
        here = "/".join([root, *reached, part])
        if part in ("", "."):
            continue
        if part == "..":
            del reached[-1:]
        elif not os.path.islink(here):
            reached.append(part)
        else:
            target, links = os.readlink(here), links + 1
            if links > _MAX_LINKS:
                raise PackError(f"{path} leads into a loop of links")
            reached = [] if target.startswith("/") else reached
            ahead += target.split("/")[::-1]
    return "/".join([root, *reached]) or "/"
