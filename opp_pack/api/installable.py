"""Opens a source so that it can be installed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from opp_pack.engine.archive.release import Release, release_of
from opp_pack.engine.model.entries import machine_arch
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.project import Project
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.package import is_package, open_package
lazy from opp_pack.checks.gates import checked_release
lazy from opp_pack.engine.operations.install import InstallOptions
lazy from opp_pack.sources.manifest import no_version, open_manifest, open_plan


@contextmanager
def open_installable(
    path: str | None, given: SourceOptions, project: Project, options: InstallOptions, feedback: Feedback
) -> Iterator[Sequence[Release]]:
    if path and is_package(path):
        with open_package(path, given, feedback) as package:
            release = release_of(package)
            _require_arch(release, given, path)
            yield [release]
    else:
        yield [_staged_release(path, given, project, options.prefix)]


def _require_arch(release: Release, given: SourceOptions, path: str) -> None:
    arch = release.identity.arch
    if arch != machine_arch() and not given.arch:
        raise PackError(
            f"this package is for {arch}, and this machine is {machine_arch()}",
            f"--arch {arch} installs it all the same.",
            where=path,
        )


def _staged_release(path: str | None, given: SourceOptions, settings: Project, prefix: str) -> Release:
    if given.trust is not None:
        raise PackError("--trust needs a package: a manifest cannot be signed", where=path or "")
    manifest = open_manifest(path, given, settings)
    plan = open_plan(manifest, settings)
    if not manifest.version_info.version and manifest.variables.version_used_at:
        raise no_version(manifest, "it is needed here", manifest.variables.version_used_at)
    plan.stage.keep_out(prefix, "--prefix")
    return checked_release(plan, settings)
