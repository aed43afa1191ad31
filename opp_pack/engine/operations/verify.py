"""Checks installed packages against their records, and a package file against its index."""

from __future__ import annotations

from contextlib import closing, suppress

from ..archive.contents import copy_and_hash, for_each
from ..archive.package import Package
from ..archive.release import release_of
from ..cann import cross_arch, registries, stock
from ..model.entries import FILE, LINK, Entry, Identity
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..model.selection import require_inside, resolve_collisions
from ..model.text import count
from ..state.records import Record
from ..system.tree import Tree, kind_of
from ..system.users import owner_name
from ..system.workers import parallel
from ..transaction.prefix import Access, open_prefix
from .result import Difference, VerifyResult


def verify_prefix(path: str, wanted: str | Identity | None, feedback: Feedback) -> VerifyResult:
    """Check all packages, or one. Given as an identity, it must be installed in that very version."""
    with open_prefix(path, Access.READ, feedback) as prefix:
        packages = prefix.state.packages
        name = cross_arch.key_for(prefix, wanted) if isinstance(wanted, Identity) else wanted
        keys = [stock.find_ours(prefix, name)] if name else sorted(packages)
        if isinstance(wanted, Identity) and packages[keys[0]].identity[:3] != wanted[:3]:
            raise PackError(f"{packages[keys[0]].identity} is installed in {prefix.path}, not {wanted}")
        if not keys and not prefix.tree.lstat(""):
            raise PackError(f"{prefix.path} does not exist")
        differences, paths = [], 0
        for key in keys:
            record = prefix.record(packages[key])
            paths += len(record.entries)
            differences += _differences(key, record, prefix.tree, feedback)
            with suppress(PermissionError):
                listed, ids = packages[key].registration, packages[key].options.ids
                unlisted = registries.edits(prefix, key, listed, listed, ids)
                differences += [Difference(key, path, "does not list it for CANN's tools", True) for path in unlisted]
    faults, names = sum(difference.fault for difference in differences), tuple(keys or ["no package"])
    found = count(faults, "difference") if faults else "intact"
    summary = f"Checked {count(paths, 'path')} of {', '.join(names)} in {prefix.path}: {found}."
    return VerifyResult(not faults, summary, prefix.path, names, paths, tuple(differences))


def verify_package(package: Package, feedback: Feedback) -> VerifyResult:
    """Raise if any part of a package file is damaged or unsafe."""
    release = release_of(package)
    require_inside(resolve_collisions(release.declarations))
    files = [entry for entry in release.declarations if entry.kind == FILE]
    stored = [*files, *release.attachments]
    for_each(lambda entry: copy_and_hash(entry, package), stored, package, feedback, "Checking")
    read = {
        number
        for entry in stored
        if isinstance(entry.source, int) and entry.size
        for number in range(package.frame_at(entry.source), package.frame_at(entry.source + entry.size - 1) + 1)
    }
    with closing(
        parallel(lambda number: len(package.frame(number)), sorted(set(range(package.frame_count)) - read))
    ) as checks:
        list(checks)
    total = len({entry.path for entry in files})
    summary = f"{package.path} is intact: {release.identity}, {count(total, 'file')}."
    return VerifyResult(True, summary, package=package.path, files=total)


def _differences(key: str, record: Record, tree: Tree, feedback: Feedback) -> list[Difference]:
    def problems(entry: Entry) -> list[str]:
        try:
            return _problems(entry, record, tree)
        except PermissionError:
            return ["cannot be read by this user"]

    return [
        Difference(key, entry.path, problem, problem != _EDITED)
        for entry, found in for_each(problems, list(record.entries.values()), None, feedback, "Verifying")
        for problem in found
    ]


_EDITED = "edited, which is allowed for a configurable file"


def _problems(entry: Entry, record: Record, tree: Tree) -> list[str]:
    path, found = entry.path, tree.lstat(entry.path)
    if not found:
        return [] if path in record.offers else ["missing"]
    kind, problems = kind_of(found), []
    if kind != entry.kind:
        return [_EDITED if entry.configurable and kind == LINK else f"is a {kind}, not a {entry.kind}"]
    if kind == FILE and (found.st_size != entry.size or tree.digest(path) != entry.digest):
        if entry.configurable:
            return [_EDITED]  # editors replace the file, with a mode and owner of their own
        problems.append("content differs")
    elif kind == LINK and tree.describe(path, found).target != entry.target:
        problems.append(f"points to {tree.describe(path, found).target}, not to {entry.target}")
    if path not in record.guests:
        mode, ids = found.st_mode & 0o7777, (found.st_uid, found.st_gid)
        if kind != LINK and mode != entry.mode:
            problems.append(f"mode is {mode:03o}, not {entry.mode:03o}")
        if ids != record.owners[entry.owner]:
            problems.append(f"owner is {owner_name(ids)}, not {owner_name(record.owners[entry.owner])}")
    return problems
