"""Checks installed packages against their records, and a package file against its index."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache

from ..archive.contents import copy_and_hash, for_each
from ..archive.package import Package
from ..archive.release import release_of
from ..cann import cross_arch, registries, stock
from ..cann.layout import FILELIST, info_path
from ..model.entries import DIR, FILE, Entry, Identity, Rank
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..model.paths import STATE_DIR
from ..model.selection import require_inside, resolve_collisions
from ..model.text import count
from ..state.table import PREEXISTING, Layer, layers_of
from ..system.workers import parallel
from ..transaction.observe import EDITED, UNREADABLE, differences, is_as_shipped
from ..transaction.prefix import Access, Prefix, open_prefix
from .result import Difference, VerifyResult


def verify_prefix(path: str, wanted: str | Identity | None, feedback: Feedback, docker_root: str = "") -> VerifyResult:
    """Check all packages, or one. Given as an identity, it must be installed in that very version."""
    with open_prefix(path, Access.READ, feedback, docker_root=docker_root) as prefix:
        packages = prefix.state.packages
        name = cross_arch.key_for(prefix, wanted) if isinstance(wanted, Identity) else wanted
        keys = [stock.find_ours(prefix, name)] if name else sorted(packages)
        if isinstance(wanted, Identity) and packages[keys[0]].identity[:3] != wanted[:3]:
            raise PackError(f"{packages[keys[0]].identity} is installed in {prefix.path}, not {wanted}")
        if not prefix.tree.lstat(""):
            raise PackError(f"{prefix.path} does not exist")
        unrecorded = [name for name in stock.external_names(prefix) if not wanted and stock.is_unrecorded(prefix, name)]
        found = [Difference(name, STATE_DIR, f"{stock.UNRECORDED}. {stock.LOST_ADVICE}", True) for name in unrecorded]
        if not prefix.state.transaction and not found:
            raise PackError(
                f"opp-pack has no record of any package in {prefix.path}",
                f"If {STATE_DIR}/ was lost, install each package again: that adopts its files.",
            )
        paths = 0
        for key in keys:
            paths += len(prefix.record(packages[key]).entries)
            if stock.install_status(prefix, packages[key]) == stock.REPLACED:  # its files are another build's now
                found.append(
                    Difference(key, info_path(packages[key].identity.share_name, FILELIST), stock.REPLACED, True)
                )
            else:
                found += [*_path_differences(prefix, key), *_registration_differences(prefix, key)]
                found += _backup_differences(prefix, key)
    return prefix_result(prefix.path, keys, paths, found)


def prefix_result(prefix: str, keys: Sequence[str], paths: int, found: Sequence[Difference]) -> VerifyResult:
    faults, names = sum(difference.fault for difference in found), tuple(keys or ["no package"])
    verdict = count(faults, "difference") if faults else "intact"
    summary = f"Checked {count(paths, 'path')} of {', '.join(names)} in {prefix}: {verdict}."
    return VerifyResult(not faults, summary, prefix, names, paths, tuple(found))


def verify_package(package: Package, feedback: Feedback) -> VerifyResult:
    """Raise if any part of a package file is damaged or unsafe."""
    package.check_envelope()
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
        parallel(
            lambda number: len(package.frame(number)),
            sorted(set(range(package.frame_count)) - read),
            memory=package.worker_bytes,
        )
    ) as checks:
        list(checks)
    total = len({entry.path for entry in files})
    summary = f"{package.path} is intact: {release.identity}, {count(total, 'file')}."
    return VerifyResult(True, summary, package=package.path, files=total)


def _path_differences(prefix: Prefix, key: str) -> list[Difference]:
    tree, table, record = prefix.tree, prefix.database.table(), prefix.record(prefix.state.packages[key])
    outside = lru_cache(maxsize=None)(lambda: stock.outside(prefix))  # long lists, which an intact tree does not need

    def problems(entry: Entry) -> list[str]:
        path = entry.path
        try:
            status = tree.lstat(path)
            found = tree.describe(path, status) if status else None
        except PermissionError:
            return [UNREADABLE]
        if path not in table and found and is_as_shipped(found, entry, record.owners[entry.owner]):
            return []
        if found and found.kind == entry.kind == DIR and not is_as_shipped(found, entry, record.owners[entry.owner]):
            listers = outside().listers
            if listers and listers(path):  # CANN's installer gives a directory its own mode, whoever else has it
                return []
        top = layers_of(path, table, {key: record})[-1]
        if key in top.holders:
            return [] if top.entry.scope.rank == Rank.PLACEHOLDER and found else differences(top, found)
        is_covered_on_purpose = top.packages or entry.scope.rank == Rank.PLACEHOLDER
        return [] if is_covered_on_purpose else differences(Layer(record.resolved(path), (key, PREEXISTING)), found)

    return [
        Difference(key, entry.path, problem, problem != EDITED)
        for entry, found in for_each(problems, list(record.entries.values()), None, prefix.feedback, "Verifying")
        for problem in found
    ]


def _registration_differences(prefix: Prefix, key: str) -> list[Difference]:
    package = prefix.state.packages[key]
    with suppress(PermissionError):
        update = registries.Update(package.registration, package.registration, package.options.ids)
        unlisted = registries.shared_file_changes(prefix, [update], ())
        return [Difference(key, path, "does not list it for CANN's tools", True) for path in unlisted]
    return []


def _backup_differences(prefix: Prefix, key: str) -> list[Difference]:
    try:
        if key in prefix.state.kept:
            prefix.database.earlier(key)
    except PackError as error:
        path = os.path.relpath(error.where, prefix.path)
        return [Difference(key, path, f"{error.message}. {' '.join(error.details)}", True)]
    return []
