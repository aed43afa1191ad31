"""Compares two releases."""

import os
from collections.abc import Sequence
from contextlib import ExitStack

from opp_pack.compare.entries import by_directory, compare_entries, total
from opp_pack.compare.result import DiffResult, PathChange, Side
from opp_pack.engine.archive.release import Release, release_of
from opp_pack.engine.model.entries import Identity
from opp_pack.engine.model.errors import PackError, UsageError, as_pack_error
from opp_pack.engine.model.feedback import Feedback, OnMessage, OnProgress
from opp_pack.engine.model.selection import resolve_collisions
from opp_pack.ops.diff import OperatorDiff, compare
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.package import is_package, open_package
lazy from opp_pack.compare.installed import pair_with_prefix
lazy from opp_pack.engine.transaction.prefix import Access, open_prefix
lazy from opp_pack.ops.catalog import may_declare, read_release

from .context import StrPath, make_feedback, pack_errors


@pack_errors()
def diff(
    old: StrPath, new: StrPath, *, on_message: OnMessage | None = None, on_progress: OnProgress | None = None
) -> DiffResult:
    """The files and operators that differ between two packages, or a package and a prefix. See `opp-pack diff`."""
    feedback = make_feedback(on_message, on_progress)
    with ExitStack() as stack:  # a prefix stays locked for as long as its files may be read
        sides = _open_sides(os.fspath(old), os.fspath(new), stack, feedback)
        (old_side, before), (new_side, after) = sides
        changes = compare_entries(before.declarations, after.declarations)
        operators = _compare_operators(sides, changes, feedback)
    return DiffResult(old_side, new_side, bool(changes), total(changes), by_directory(changes), changes, operators)


def _open_sides(old: str, new: str, stack: ExitStack, feedback: Feedback) -> list[tuple[Side, Release]]:
    """Each release has one entry for a path."""

    def open_release(path: str) -> Release:
        if os.path.exists(path) and not is_package(path):
            raise UsageError("this is neither a package nor a prefix", "Build a manifest first.", where=path)
        return release_of(stack.enter_context(open_package(path, SourceOptions(), feedback)))

    if not os.path.isdir(old) and not os.path.isdir(new):
        return [
            (
                _side(path, "package", release.identity),
                release._replace(declarations=resolve_collisions(release.declarations)),
            )
            for path, release in ((old, open_release(old)), (new, open_release(new)))
        ]
    if os.path.isdir(old) and os.path.isdir(new):
        raise UsageError("both are directories", "Compare two packages, or a package and a prefix.")
    directory, file = (old, new) if os.path.isdir(old) else (new, old)
    release = open_release(file)
    pair = pair_with_prefix(release, stack.enter_context(open_prefix(directory, Access.PREVIEW, feedback)))
    if not pair.installed:
        name = release.identity.name
        feedback.message(
            f"note: opp-pack did not install {name} in {directory}, so only the package's paths are compared"
        )
    packed = _side(file, "package", release.identity), release._replace(declarations=pair.offered)
    present = _side(directory, "prefix", pair.installed), Release(release.identity, pair.present, ())
    return [present, packed] if directory == old else [packed, present]


def _side(source: str, kind: str, identity: Identity | None) -> Side:
    return Side(source, kind, *(identity[:3] if identity else (None, None, None)))


def _compare_operators(
    sides: Sequence[tuple[Side, Release]], changes: Sequence[PathChange], feedback: Feedback
) -> OperatorDiff | None:
    """None if they cannot be read, which must not hide the difference in the files."""
    rewritten = [change.path for change in changes if not change.aspects or {"content", "kind"} & {*change.aspects}]
    if not any(may_declare(path) for path in rewritten):
        return OperatorDiff.of(())
    try:
        catalogs = [read_release(release) for _, release in sides]
    except (PackError, OSError) as error:
        feedback.message(f"warning: {as_pack_error(error).message}")
        return None
    for (side, _), catalog in zip(sides, catalogs, strict=True):
        faults = (f"{fault.where}: warning: {fault.message}" for fault in catalog.faults)
        for warning in (*catalog.warnings, *faults):
            feedback.message(f"{side.source}: {warning}")
    return None if any(catalog.faults for catalog in catalogs) else OperatorDiff.of(compare(*catalogs))
