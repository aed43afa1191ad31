"""What is installed in a prefix, and who owns a path."""

from __future__ import annotations

import os
from collections.abc import Callable

from ..cann import registries, stock
from ..cann.layout import VENDORS
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..state.table import layers_of
from ..transaction.prefix import Access, Prefix, open_prefix
from .prune import backup_size
from .result import PackageStatus, PathOwners


def list_packages(path: str, feedback: Feedback) -> tuple[PackageStatus, ...]:
    with open_prefix(path, Access.READ, feedback) as prefix:
        found = []
        for key, package in sorted(prefix.state.packages.items()):
            identity, kept = package.identity, prefix.state.kept.get(key)
            found.append(
                PackageStatus(
                    key,
                    identity.version,
                    identity.arch,
                    stock.OPP_PACK,
                    stock.install_status(prefix, package),
                    package.files,
                    package.size,
                    kept is not None,
                    kept.package.identity.version if kept and kept.package else None,
                    backup_size(prefix, key),
                )
            )
        for name, installer in stock.installers_of(prefix, stock.external_names(prefix)).items():
            identity = stock.identity(prefix, name)
            state = stock.UNRECORDED if installer == stock.OPP_PACK else stock.INTACT
            found.append(PackageStatus(name, identity.version, identity.arch, installer, state))
        return (*found, *_other_vendors(prefix))


def _other_vendors(prefix: Prefix) -> list[PackageStatus]:
    """The vendors that belong to no package: a stock installer put them there, or they were copied."""
    directory = prefix.real(VENDORS + "/").rstrip("/")
    registered = {name for package in prefix.state.packages.values() for name in package.registration.vendors}
    try:
        names = [
            name
            for name in sorted(set(prefix.tree.names(directory)) - registered)
            if os.path.isdir(f"{prefix.path}/{directory}/{name}")
        ]
        listed = registries.listed_vendors(prefix, registries.VENDOR_LIST)
        holders = _holders(prefix) if names else None
    except PermissionError:
        return []
    return [
        PackageStatus(name, "-", "-", "unknown", "vendor" if name in listed else "vendor, not in config.ini")
        for name in names
        if holders and not holders(f"{directory}/{name}")
    ]


def _holders(prefix: Prefix) -> Callable[[str], tuple[str, ...]]:
    """Gives the packages whose file is at a path."""
    records, table, outside = prefix.database.records(), prefix.database.table(), stock.outside(prefix)

    def holders(path: str) -> tuple[str, ...]:
        layers = layers_of(path, table, records)
        covered = {holder for layer in layers[:-1] for holder in layer.holders}
        listers = outside.listers(path) if outside.listers and not (layers and layers[-1].created) else ()
        ours = [holder for holder in layers[-1].holders if holder in records] if layers else []
        return (*ours, *(outside.describe(holder) for holder in listers if holder not in covered))

    return holders


def owners_of(path: str, asked: str, feedback: Feedback) -> PathOwners:
    """The path in the prefix that is meant, and the packages that have it.

    A relative path is taken from the current directory if that leads into the prefix, else from the prefix.
    """
    with open_prefix(path, Access.READ, feedback) as prefix:
        root, holders = os.path.realpath(prefix.path), _holders(prefix)
        candidates = []
        for start in (os.getcwd(), root):
            directory, name = os.path.split(os.path.abspath(os.path.join(start, asked)))
            inside = os.path.relpath(os.path.join(os.path.realpath(directory), name), root)
            if inside.split("/")[0] != "..":
                candidates.append(PathOwners(inside, holders(inside)))
        if not candidates:
            raise PackError(f"{asked} is not inside {prefix.path}")
        return next((candidate for candidate in candidates if candidate.owners), candidates[0])
