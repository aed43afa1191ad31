"""What is installed in a prefix, and who owns a path."""

from __future__ import annotations

import os

from ..cann import stock
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..transaction.prefix import Access, open_prefix
from .result import PackageStatus, PathOwners


def list_packages(path: str, feedback: Feedback) -> tuple[PackageStatus, ...]:
    with open_prefix(path, Access.READ, feedback) as prefix:
        found = []
        for key, package in sorted(prefix.state.packages.items()):
            identity, kept = package.identity, prefix.state.generations.get(key)
            found.append(
                PackageStatus(
                    key,
                    identity.version,
                    identity.arch,
                    "opp-pack",
                    stock.install_status(prefix, package),
                    package.files,
                    package.size,
                    kept is not None,
                    kept.before.identity.version if kept and kept.before else None,
                    prefix.state.kept_size(key),
                )
            )
        for name in stock.stock_names(prefix):
            identity = stock.identity(prefix, name)
            found.append(PackageStatus(name, identity.version, identity.arch, "CANN", stock.INTACT))
    return tuple(found)


def owners_of(path: str, asked: str, feedback: Feedback) -> PathOwners:
    """The path in the prefix that is meant, and the packages that have it.

    A relative path is taken from the current directory if that leads into the prefix, else from the prefix.
    """
    with open_prefix(path, Access.READ, feedback) as prefix:
        root, neighbours = os.path.realpath(prefix.path), stock.neighbours(prefix)
        candidates = []
        for start in (os.getcwd(), root):
            directory, name = os.path.split(os.path.abspath(os.path.join(start, asked)))
            inside = os.path.relpath(os.path.join(os.path.realpath(directory), name), root)
            if inside.split("/")[0] != "..":
                candidates.append(PathOwners(inside, tuple(neighbours.holders(inside))))
        if not candidates:
            raise PackError(f"{asked} is not inside {prefix.path}")
        return next((candidate for candidate in candidates if candidate.owners), candidates[0])
