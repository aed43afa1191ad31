"""Opens a source so that it can be installed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from opp_pack.engine.archive.release import Release
from opp_pack.engine.model.entries import machine_arch
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.project import Project
from opp_pack.sources.opening import open_source
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.scratch import PrefixScratch
from opp_pack.sources.source import Source
lazy from opp_pack.checks.gates import checked_release
lazy from opp_pack.engine.operations.install import InstallOptions
lazy from opp_pack.manifest.plan import Plan
lazy from opp_pack.sources.manifest import no_version


@contextmanager
def open_installable(
    path: str | None, given: SourceOptions, project: Project, options: InstallOptions, feedback: Feedback
) -> Iterator[Sequence[Release]]:
    given = given._replace(chip=options.chip)
    with (
        PrefixScratch(options.prefix, options.owner, feedback) as scratch,
        open_source(path, given, project, feedback, None if options.dry_run else scratch.open) as source,
    ):
        yield [_staged_release(source.plan, project, options.prefix)] if source.plan else _releases(source, given)


def _releases(source: Source, given: SourceOptions) -> Sequence[Release]:
    releases = source.installable()
    source.require_choice()
    if not given.arch and machine_arch() not in {release.identity.arch for release in releases}:
        arch = releases[0].identity.arch
        raise PackError(
            f"this package is for {arch}, and this machine is {machine_arch()}",
            f"--arch {arch} installs it all the same.",
            where=source.path,
        )
    return releases


def _staged_release(plan: Plan, project: Project, prefix: str) -> Release:
    manifest = plan.manifest
    if not manifest.version_info.version and manifest.variables.version_used_at:
        raise no_version(manifest, "it is needed here", manifest.variables.version_used_at)
    plan.stage.keep_out(prefix, "--prefix")
    return checked_release(plan, project)
