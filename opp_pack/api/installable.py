"""Opens a source so that it can be installed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.layout import vendor_prefix
from opp_pack.engine.model.entries import Identity, machine_arch
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.project import Project
from opp_pack.sources.opening import open_source
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.scratch import PrefixScratch
lazy from opp_pack.checks.gates import checked_release
lazy from opp_pack.engine.operations.options import InstallOptions
lazy from opp_pack.engine.transaction.prefix import Access, open_prefix
lazy from opp_pack.manifest.plan import Plan
lazy from opp_pack.sources.glibc import required_glibc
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
        if source.plan:
            releases: Sequence[Release] = [_staged_release(source.plan, project, options.prefix)]
        else:
            releases = source.chosen(_installed(options.prefix, feedback)).installable()
            _require_arch(releases, given, source.path)
            source.keep_out(options.prefix, "--prefix")
        yield releases if options.force else [_with_glibc(release, feedback) for release in releases]


def _installed(path: str, feedback: Feedback) -> Iterator[Identity]:
    """The prefix is opened only if these are asked for."""
    with open_prefix(vendor_prefix(path), Access.PREVIEW, feedback, tolerate_damage=True) as prefix:
        identities = [package.identity for package in prefix.state.packages.values()]
    yield from identities


def _require_arch(releases: Sequence[Release], given: SourceOptions, where: str) -> None:
    if not given.arch and machine_arch() not in {release.identity.arch for release in releases}:
        arch = releases[0].identity.arch
        raise PackError(
            f"this package is for {arch}, and this machine is {machine_arch()}",
            f"--arch {arch} installs it all the same.",
            where=where,
        )


def _with_glibc(release: Release, feedback: Feedback) -> Release:
    """Our own packages state the glibc that they need. For any other source, its libraries tell."""
    if release.package or release.identity.arch != machine_arch():
        return release
    return release._replace(glibc=required_glibc(release.declarations, release.identity.arch, feedback))


def _staged_release(plan: Plan, project: Project, prefix: str) -> Release:
    manifest = plan.manifest
    if not manifest.version_info.version and manifest.variables.version_used_at:
        raise no_version(manifest, "it is needed here", manifest.variables.version_used_at)
    plan.stage.keep_out(prefix, "--prefix")
    return checked_release(plan, project)
