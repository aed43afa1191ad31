"""Opens a manifest with its staging tree."""

import re

from opp_pack.engine.model.entries import machine_arch, normal_arch
from opp_pack.engine.model.errors import PackError, UsageError
from opp_pack.manifest.extras import Extras
from opp_pack.manifest.plan import Plan, make_plan
from opp_pack.manifest.reader import read_manifest
from opp_pack.manifest.rules import Manifest
from opp_pack.manifest.variables import Target, Variables
from opp_pack.project import FILE_NAME, Project

from .options import SourceOptions
from .recognition import is_binary, kind_of
from .source import MANIFEST, Request, Source


def open_manifest(
    source: str | None, options: SourceOptions, project: Project, errors: list[PackError] | None = None
) -> Manifest:
    """`project` is what `Project.for_source` leaves. The command line wins over it."""
    path = source or project.path("manifest")
    if not path:
        raise UsageError("no manifest", f'Name one, or put manifest = "..." in {project.file or FILE_NAME}.')
    if kind_of(path) != MANIFEST:
        raise UsageError("this is not a manifest", where=path)
    if is_binary(path):
        hint = "It reads a manifest, its own packages, a stock .run, a wheel, a deb, an rpm and a directory."
        raise PackError("opp-pack cannot read this kind of file", hint, where=path)
    arch = normal_arch(options.arch or project.text("arch") or machine_arch())
    timestamp = options.timestamp or project.text("timestamp")
    if timestamp and not re.fullmatch(r"[\w.-]+", timestamp, re.ASCII):
        raise UsageError(f'"{timestamp}" cannot be a build tag', "An example: 20260821_120000000")
    stage = options.stage and options.stage.replace("$(ARCH)", arch)
    if stage is None and (configured := project.path("from")):
        stage = Variables(Target(arch)).replace(configured, project.file)
    version = options.version or project.text("version")
    chip_name = project.text("chip-name") if options.chip_name is None else options.chip_name
    return read_manifest(path, Target(arch, stage, version, chip_name, timestamp), errors)


def manifest_source(path: str | None, request: Request, project: Project) -> Source:
    if request.options.trust is not None:
        raise PackError("--trust needs a package: a manifest cannot be signed", where=path or "")
    plan = open_plan(open_manifest(path, request.options, project), project)
    return Source(plan.manifest.path, MANIFEST, (plan.release(),), plan=plan)


def open_plan(manifest: Manifest, project: Project, errors: list[PackError] | None = None) -> Plan:
    if not manifest.target.stage:
        raise UsageError("no staging tree", f'Name it with --from, or put from = "..." in {FILE_NAME}.')
    return make_plan(manifest, Extras(project.texts("wheels"), project.texts("empty-files"), project.file), errors)


def no_version(manifest: Manifest, why: str, where: str) -> PackError:
    looked = f", or stage a version.info with Version=... at {manifest.version_info.where}"
    return PackError(f"there is no version, and {why}", f"Give --version{looked}", where=where)
