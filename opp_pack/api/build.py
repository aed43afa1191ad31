"""Builds packages: manifest, plan, checks, writers."""

import os
from collections.abc import Iterable

from opp_pack.checks.gates import checked_release, lint_warnings, require_compatible
from opp_pack.engine.archive.decompression import GZIP, ZSTD
from opp_pack.engine.cann.bookkeeping import version_info
from opp_pack.engine.cann.version_info import parse_requirements
from opp_pack.engine.model.entries import normal_arch
from opp_pack.engine.model.errors import PackError, UsageError
from opp_pack.engine.model.feedback import OnMessage, OnProgress
from opp_pack.engine.model.selection import require_inside
from opp_pack.formats.job import DEFAULT_EPOCH, BuildJob, PackageMetadata
from opp_pack.formats.outputs import BuildOptions, BuiltPackage, write_outputs
from opp_pack.formats.writers import FORMATS
from opp_pack.manifest.rules import Manifest
from opp_pack.project import Project, find_project
from opp_pack.signatures import require_file
from opp_pack.sources.manifest import no_version, open_manifest, open_plan
from opp_pack.sources.options import SourceOptions
lazy from opp_pack.sources.operators import load_catalog

from .context import StrPath, make_feedback, one_or_more, optional_path, pack_errors, require_known


@pack_errors()
def build(
    manifest: StrPath | None = None,
    *,
    stage: StrPath | None = None,
    arch: str | Iterable[str] | None = None,
    version: str | None = None,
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
    manifests = [
        open_manifest(path, SourceOptions(optional_path(stage), each, version, chip_name, timestamp), settings)
        for each in one_or_more(map(normal_arch, one_or_more(arch))) or [""]
    ]
    options = BuildOptions(
        directory=optional_path(out) or settings.path("out") or os.path.join(os.path.dirname(settings.file), "dist"),
        formats=_formats(one_or_more(format), manifests[0], settings),
        key=optional_path(sign),
        sbom=bool(settings.switch("sbom") if sbom is None else sbom),
    )
    codec, epoch = compression or settings.text("compression") or ZSTD, _epoch()
    require_known("compression", [codec], [ZSTD, GZIP])
    if jobs < 0:
        raise UsageError("--jobs is negative")
    if prefix is not None and not any(FORMATS[name].system for name in options.formats):
        raise UsageError("--prefix is for a deb or rpm", "Other packages get theirs when they are installed.")
    if options.key is not None:
        require_file(options.key, "signing key")
    package_prefix = settings.text("package-prefix") if prefix is None else os.fspath(prefix)
    metadata = PackageMetadata(*(settings.text(key) or "" for key in PackageMetadata._fields))
    work = []
    for each in manifests:
        plan = open_plan(each, settings)
        if not each.version_info.version:
            raise no_version(each, "a package needs one", each.path)
        plan.stage.keep_out(options.directory, "--out")
        require_inside(plan.entries)
        release = checked_release(plan, settings)
        parse_requirements(version_info(release), each.version_info.where)
        for note in (*lint_warnings(plan, settings), *plan.notes()):
            feedback.message(note)
        if old := optional_path(compatible_with):
            require_compatible(release, load_catalog(old, feedback), old, settings)
        absent = tuple(file.path for file in plan.absent)
        work.append(BuildJob(release, plan.entries, feedback, jobs, epoch, codec, package_prefix, metadata, absent))
    return write_outputs(work, options)


def _formats(given: list[str], manifest: Manifest, project: Project) -> list[str]:
    names = list(dict.fromkeys(given or project.texts("format") or [manifest.settings.get("suffix") or "tar.zst"]))
    if not given and not project.texts("format") and names[0] not in FORMATS:
        hint = f"--format takes {', '.join(FORMATS)}."
        raise PackError(f"opp-pack does not write the <suffix> {names[0]}", hint, where=manifest.path)
    require_known("format", names, FORMATS)
    for name in names:
        FORMATS[name].writer()  # a missing library must show before any work is done
    return names


def _epoch() -> int:
    text = os.environ.get("SOURCE_DATE_EPOCH")
    if text and not (text.isascii() and text.isdigit() and int(text) < 2**32):
        raise UsageError(f'SOURCE_DATE_EPOCH is "{text}", which is no number of seconds since 1970')
    return int(text) if text else DEFAULT_EPOCH
