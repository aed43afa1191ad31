"""Arithmetic on paths relative to a prefix, and the rules that keep them inside it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import methodcaller

from .errors import PackError

STATE_DIR = ".opp-pack"

MAX_ENTRIES = 2_000_000
MAX_DEPTH = 128
MAX_PATH_LENGTH = 3000
_BATCH = 2000
_MAX_HOPS = 40  # Linux gives up after as many links


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def ancestors(path: str) -> Iterator[str]:
    """The directories above a path, nearest first, without the prefix itself."""
    path = path.rpartition("/")[0]
    while path:
        yield path
        path = path.rpartition("/")[0]


def all_ancestors(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for directory in {path.rpartition("/")[0] for path in paths}:
        while directory and directory not in found:
            found.add(directory)
            directory = directory.rpartition("/")[0]
    return found


# Sorts a directory directly before all that it holds. Plain string order puts `a.b` between `a` and `a/x`.
tree_order = methodcaller("replace", "/", "\0")


def relative_target(link: str, destination: str) -> str:
    return posixpath.relpath("/" + destination, "/" + parent(link))


def path_error(path: str) -> str:
    """Why nothing may be installed at this path, or "" if it is valid."""
    parts = path.split("/")
    if path.startswith("/") or ".." in parts:
        return "leaves the prefix"
    if "" in parts or "." in parts or "\0" in path:
        return "is not a plain path"
    if parts[0] == STATE_DIR:
        return f"lies in {STATE_DIR}/, which holds opp-pack's own records"
    if len(parts) > MAX_DEPTH or len(path) > MAX_PATH_LENGTH:
        return f"is beyond the limit of {MAX_DEPTH} levels and {MAX_PATH_LENGTH:,} characters"
    return ""


def invalid_paths(paths: Sequence[str]) -> list[str]:
    """The paths that have a `path_error`. One search through many of them clears the usual case."""
    batches = (paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH))
    return [path for batch in batches if _are_suspect(batch) for path in batch if path_error(path)]


def _are_suspect(paths: Sequence[str]) -> bool:
    joined = "\0/" + "/\0/".join(paths) + "/"
    return (
        joined.count("\0") != len(paths)
        or any(part in joined for part in ("//", "/./", "/../", f"\0/{STATE_DIR}/"))
        or max(map(len, paths)) > MAX_PATH_LENGTH
        or max(map(methodcaller("count", "/"), paths)) >= MAX_DEPTH
    )


def follow(path: str, links: Mapping[str, str], where: str = "") -> str:
    """Where a path leads once the given links are followed, as the kernel would follow them."""
    reached: list[str] = []
    ahead = path.split("/")[::-1]
    hops = 0
    while ahead:
        part = ahead.pop()
        if part in ("", "."):
            continue
        target = links.get("/".join([*reached, part]))
        if (part == ".." and not reached) or (target and target.startswith("/")):
            raise PackError(f"the link {path} -> {links.get(path, target)} leaves the prefix", where=where)
        if part == "..":
            reached.pop()
        elif target is None:
            reached.append(part)
        else:
            hops += 1
            if hops > _MAX_HOPS:
                raise PackError(f"the link {path} leads into a loop of links", where=where)
            ahead += target.split("/")[::-1]
    return "/".join(reached)
