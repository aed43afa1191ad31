"""Compares two sources."""

import os
from collections.abc import Sequence
from contextlib import ExitStack

from opp_pack.compare.entries import by_directory, compare_entries, total
from opp_pack.compare.result import DiffResult, PathChange, Side
from opp_pack.engine.archive.contents import with_digests
from opp_pack.engine.archive.release import Release
from opp_pack.engine.model.entries import Identity
from opp_pack.engine.model.errors import PackError, UsageError, as_pack_error
from opp_pack.engine.model.feedback import Feedback, OnMessage, OnProgress
from opp_pack.engine.model.selection import resolve_collisions
from opp_pack.ops.diff import OperatorDiff, compare
from opp_pack.project import find_project
from opp_pack.sources.opening import kind_of, open_source
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.source import DIRECTORY, MANIFEST, PACKAGE, PREFIX, Source, self_contained
lazy from opp_pack.compare.installed import pair_with_prefix
lazy from opp_pack.engine.transaction.prefix import Access, Prefix, open_prefix
lazy from opp_pack.ops.catalog import may_declare, read_release

from .context import StrPath, make_feedback, optional_path, pack_errors

type _Compared = tuple[Side, Release]  # the release has one entry for a path, and its files have digests

_TREES = (PREFIX, DIRECTORY)


@pack_errors()
def diff(
    old: StrPath,
    new: StrPath,
    *,
    stage: StrPath | None = None,
    arch: str | None = None,
    version: str | None = None,
    chip: str | None = None,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
    on_progress: OnProgress | None = None,
) -> DiffResult:
    """The files and operators that differ between any two sources. See `opp-pack diff`."""
    feedback, paths = make_feedback(on_message, on_progress), (os.fspath(old), os.fspath(new))
    kinds = list(map(kind_of, paths))
    if MANIFEST not in kinds and (stage or version):
        raise UsageError("--from and --version are for a manifest, and neither side is one")
    with ExitStack() as stack:  # a prefix stays locked for as long as its files may be read

        def open_side(path: str, kind: str) -> Source:
            given, settings = SourceOptions(chip=chip), find_project(project).for_source(path)
            if kind == MANIFEST:
                given = SourceOptions(optional_path(stage), arch, version)
            return stack.enter_context(open_source(path, given, settings, feedback))

        if (kinds[0] in _TREES) == (kinds[1] in _TREES):
            sides = [_whole(open_side(path, kind), feedback) for path, kind in zip(paths, kinds, strict=True)]
        else:
            tree = int(kinds[1] in _TREES)
            source = open_side(paths[1 - tree], kinds[1 - tree])
            prefix = stack.enter_context(open_prefix(paths[tree], Access.PREVIEW, feedback))
            sides = _with_prefix(source, paths[tree], prefix, feedback)[:: -1 if tree else 1]
        (old_side, before), (new_side, after) = sides
        changes = compare_entries(before.declarations, after.declarations)
        operators = _compare_operators(sides, changes, feedback)
    return DiffResult(old_side, new_side, bool(changes), total(changes), by_directory(changes), changes, operators)


def _whole(source: Source, feedback: Feedback) -> _Compared:
    release = source.merged()
    return _side(source), release._replace(declarations=with_digests(release.declarations, feedback))


def _with_prefix(source: Source, directory: str, prefix: Prefix, feedback: Feedback) -> list[_Compared]:
    """What the prefix has at the paths of the source, and the source as an upgrade would put it there."""
    source = source.chosen(package.identity for package in prefix.state.packages.values())
    pairs = [pair_with_prefix(self_contained(release), prefix) for release in source.as_installed()]
    for release, pair in zip(source.releases, pairs, strict=True):
        if not pair.installed:
            name = release.identity.name
            feedback.message(
                f"note: opp-pack did not install {name} in {directory}, so only the package's paths are compared"
            )
    present = resolve_collisions([entry for pair in pairs for entry in pair.present])
    offered = with_digests(resolve_collisions([entry for pair in pairs for entry in pair.offered]), feedback)
    identity, installed = source.identity, None if pairs[1:] else pairs[0].installed
    return [
        (_named(directory, PREFIX, installed), Release(identity, present, ())),
        (_side(source), Release(identity, offered, ())),
    ]


def _side(source: Source) -> Side:
    return _named(source.path, PREFIX, None) if source.kind in _TREES else _named(source.path, PACKAGE, source.identity)


def _named(source: str, kind: str, identity: Identity | None) -> Side:
    return Side(source, kind, *(identity[:3] if identity else (None, None, None)))


def _compare_operators(
    sides: Sequence[_Compared], changes: Sequence[PathChange], feedback: Feedback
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
