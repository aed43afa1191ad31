"""Builds packages from a manifest, or converts any other source."""

import os
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from opp_pack.checks.gates import checked_release, lint_warnings, require_compatible
from opp_pack.engine.archive.decompression import GZIP, ZSTD
from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.bookkeeping import version_info
from opp_pack.engine.cann.version_info import parse_requirements
from opp_pack.engine.model.entries import Entry, normal_arch
from opp_pack.engine.model.errors import PackError, UsageError
from opp_pack.engine.model.feedback import Feedback, OnMessage, OnProgress
from opp_pack.engine.model.selection import require_inside, resolve_collisions
from opp_pack.formats.job import DEFAULT_EPOCH, BuildJob, PackageMetadata, file_name
from opp_pack.formats.outputs import BuildOptions, BuiltPackage, write_outputs
from opp_pack.formats.writers import FORMATS
from opp_pack.manifest.rules import Manifest
from opp_pack.manifest.variables import NO_VERSION
from opp_pack.project import Project, find_project
from opp_pack.signatures import require_file
from opp_pack.sources.manifest import no_version, open_manifest, open_plan
from opp_pack.sources.opening import kind_of, open_source
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.scratch import Scratch, staged
from opp_pack.sources.source import MANIFEST, Source
lazy from opp_pack.sources.operators import load_catalog

from .context import StrPath, make_feedback, one_or_more, optional_path, pack_errors, require_known


class _Content(NamedTuple):
    """What goes into one package."""

    release: Release
    entries: Sequence[Entry]
    absent: tuple[str, ...] = ()


@pack_errors()
def build(
    manifest: StrPath | None = None,
    *,
    stage: StrPath | None = None,
    arch: str | Iterable[str] | None = None,
    version: str | None = None,
    chip: str | None = None,
    chip_name: str | None = None,
    timestamp: str | None = None,
    format: str | Iterable[str] | None = None,
    out: StrPath | None = None,
    prefix: StrPath | None = None,
    compression: str | None = None,
    sign: StrPath | None = None,
    sbom: bool | None = None,
    compatible_with: StrPath | None = None,
    jobs: int = 0,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
    on_progress: OnProgress | None = None,
) -> tuple[BuiltPackage, ...]:
    """Build a package for each architecture and format, all of them or none. See `opp-pack build`."""
    feedback, path = make_feedback(on_message, on_progress), optional_path(manifest)
    settings = find_project(project).for_source(path)
    requests = [
        SourceOptions(optional_path(stage), each, version, chip_name, timestamp, chip=chip)
        for each in one_or_more(map(normal_arch, one_or_more(arch))) or [""]
    ]
    manifests = [open_manifest(path, given, settings) for given in requests] if kind_of(path) == MANIFEST else []
    options = BuildOptions(
        directory=optional_path(out) or settings.path("out") or os.path.join(os.path.dirname(settings.file), "dist"),
        formats=_formats(one_or_more(format), manifests, settings),
        key=optional_path(sign),
        sbom=bool(settings.switch("sbom") if sbom is None else sbom),
    )
    codec, epoch = compression or settings.text("compression") or ZSTD, _epoch()
    require_known("compression", [codec], [ZSTD, GZIP])
    if jobs < 0:
        raise UsageError("--jobs is negative")
    if chip and manifests:
        raise UsageError("--chip chooses a tree of a wheel", "For a manifest, did you mean --chip-name?")
    if prefix is not None and not any(FORMATS[name].system for name in options.formats):
        raise UsageError("--prefix is for a deb or rpm", "Other packages get theirs when they are installed.")
    if options.key is not None:
        require_file(options.key, "signing key")
    package_prefix = settings.text("package-prefix") if prefix is None else os.fspath(prefix)
    metadata = PackageMetadata(*(settings.text(key) or "" for key in PackageMetadata._fields))
    with Scratch(options.directory) as scratch:
        contents = [_planned(each, settings, options, feedback) for each in manifests]
        if path and not manifests:
            if requests[1:]:
                raise UsageError("several --arch need a manifest", where=path)
            contents = _converted(path, requests[0], options, scratch, feedback)
        if old := optional_path(compatible_with):
            before = load_catalog(old, feedback)
            for content in contents:
                require_compatible(content.release, before, old, settings)
        work = [
            BuildJob(release, entries, feedback, jobs, epoch, codec, package_prefix, metadata, absent)
            for release, entries, absent in contents
        ]
        return write_outputs(work, options)


def _planned(manifest: Manifest, project: Project, options: BuildOptions, feedback: Feedback) -> _Content:
    plan = open_plan(manifest, project)
    if not manifest.version_info.version:
        raise no_version(manifest, "a package needs one", manifest.path)
    plan.stage.keep_out(options.directory, "--out")
    require_inside(plan.entries)
    release = checked_release(plan, project)
    parse_requirements(version_info(release), manifest.version_info.where)
    for note in (*lint_warnings(plan, project), *plan.notes()):
        feedback.message(note)
    return _Content(release, plan.entries, tuple(file.path for file in plan.absent))


def _converted(
    path: str, given: SourceOptions, options: BuildOptions, scratch: Scratch, feedback: Feedback
) -> list[_Content]:
    """A package for each release of any other source."""
    with open_source(path, given, Project(), feedback, scratch.open) as source:
        releases = source.installable()
        _protect_source(source, options)
        for release in releases:
            if release.identity.version == NO_VERSION and not given.version:
                feedback.message(f"note: {release.identity.name} states no version; --version gives it one")
        contents = [
            _Content(each, resolve_collisions(each.declarations)) for each in staged(releases, scratch, feedback)
        ]
    for content in contents:
        require_inside(content.entries)
        parse_requirements(version_info(content.release), path)
    return contents


def _protect_source(source: Source, options: BuildOptions) -> None:
    """A converted stock .run has the name of the original."""
    source.keep_out(options.directory, "--out")
    for release, suffix in product(source.releases, options.formats):
        output = os.path.join(options.directory, file_name(release.identity, suffix))
        if os.path.exists(output) and os.path.samefile(output, source.path):
            raise PackError(
                "the new package would take the place of this file",
                "Choose another directory with --out.",
                where=output,
            )


def _formats(given: list[str], manifests: list[Manifest], project: Project) -> list[str]:
    suffix = manifests[0].settings.get("suffix") if manifests else None
    names = list(dict.fromkeys(given or project.texts("format") or [suffix or "tar.zst"]))
    if not given and not project.texts("format") and names[0] not in FORMATS:
        hint = f"--format takes {', '.join(FORMATS)}."
        raise PackError(f"opp-pack does not write the <suffix> {names[0]}", hint, where=manifests[0].path)
    require_known("format", names, FORMATS)
    for name in names:
        FORMATS[name].writer()  # a missing library must show before any work is done
    return names


def _epoch() -> int:
    text = os.environ.get("SOURCE_DATE_EPOCH")
    if text and not (text.isascii() and text.isdigit() and int(text) < 2**32):
        raise UsageError(f'SOURCE_DATE_EPOCH is "{text}", which is no number of seconds since 1970')
    return int(text) if text else DEFAULT_EPOCH
