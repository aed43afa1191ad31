"""Changes a prefix: install, uninstall, rollback and prune."""

from contextlib import ExitStack

from opp_pack.engine.cann.layout import vendor_prefix
from opp_pack.engine.model.errors import UsageError
from opp_pack.engine.model.feedback import OnMessage, OnProgress
from opp_pack.engine.model.selection import INSTALL_TYPES
from opp_pack.engine.operations.result import ChangeResult, PruneResult
from opp_pack.project import find_project
from opp_pack.sources.options import SourceOptions
lazy from opp_pack.engine.cann.bookkeeping import is_vendor_package
lazy from opp_pack.engine.operations.install import install as install_releases
lazy from opp_pack.engine.operations.options import InstallOptions
lazy from opp_pack.engine.operations.prune import prune as prune_backups
lazy from opp_pack.engine.operations.rollback import rollback as roll_back_packages
lazy from opp_pack.engine.operations.uninstall import uninstall as uninstall_packages

from .context import (
    StrPath,
    behind_opp_link,
    choose_prefix,
    existing_prefix,
    make_feedback,
    one_or_more,
    optional_path,
    pack_errors,
    require_known,
)
lazy from .installable import open_installable


@pack_errors()
def install(
    *sources: StrPath,
    prefix: StrPath | None = None,
    dry_run: bool = False,
    stage: StrPath | None = None,
    arch: str | None = None,
    version: str | None = None,
    chip_name: str | None = None,
    timestamp: str | None = None,
    type: str | None = None,
    chip: str | None = None,
    feature: str | None = None,
    owner: str | None = None,
    for_all: bool | None = None,
    overwrite: bool = False,
    force: bool = False,
    hooks: bool = True,
    keep_rollback: bool = True,
    trust: StrPath | None = None,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
    on_progress: OnProgress | None = None,
) -> ChangeResult:
    """Install, upgrade or repair packages in one transaction, wholly or not at all. See `opp-pack install`."""
    feedback = make_feedback(on_message, on_progress)
    paths = [optional_path(source) for source in sources or (None,)]
    if "" in paths:
        raise UsageError("the path of a package is empty")
    require_known("type", one_or_more(type), INSTALL_TYPES)
    found = find_project(project)
    settings = found.for_source(paths[0])
    options = InstallOptions(
        choose_prefix(prefix, project, feedback),
        type=type,
        chip=chip,
        feature=feature,
        owner=owner or settings.text("owner"),
        for_all=settings.switch("for-all") if for_all is None else for_all,
        dry_run=dry_run,
        overwrite=overwrite,
        force=force,
        hooks=hooks,
        rollback=keep_rollback,
    )
    given = SourceOptions(optional_path(stage), arch, version, chip_name, timestamp, optional_path(trust))
    with ExitStack() as stack:
        opened = [
            stack.enter_context(open_installable(path, given, found.for_source(path), options, feedback))
            for path in paths
        ]
        releases = [release for each in opened for release in each]
        if vendor_prefix(options.prefix) != options.prefix and all(map(is_vendor_package, releases)):
            options = options._replace(prefix=behind_opp_link(options.prefix, feedback))
        return install_releases(releases, options, feedback)


@pack_errors()
def uninstall(
    *names: str,
    prefix: StrPath | None = None,
    dry_run: bool = False,
    hooks: bool = True,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
    on_progress: OnProgress | None = None,
) -> ChangeResult:
    """Remove packages in one transaction. See `opp-pack uninstall`."""
    feedback = make_feedback(on_message, on_progress)
    return uninstall_packages(
        existing_prefix(prefix, project, feedback), _at_least_one(names), feedback, dry_run, hooks
    )


@pack_errors()
def rollback(
    *names: str,
    prefix: StrPath | None = None,
    dry_run: bool = False,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
    on_progress: OnProgress | None = None,
) -> ChangeResult:
    """Return packages to the version before their last upgrade, in one transaction. See `opp-pack rollback`."""
    feedback = make_feedback(on_message, on_progress)
    return roll_back_packages(existing_prefix(prefix, project, feedback), _at_least_one(names), feedback, dry_run)


@pack_errors()
def prune(
    name: str | None = None,
    *,
    prefix: StrPath | None = None,
    dry_run: bool = False,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
) -> PruneResult:
    """Delete the backups of one package, or of all. See `opp-pack prune`."""
    if name == "":  # as from a shell variable that is not set
        raise UsageError("the name of the package is empty", "To prune all packages, give no name.")
    feedback = make_feedback(on_message)
    return prune_backups(existing_prefix(prefix, project, feedback), name, dry_run, feedback)


def _at_least_one(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        raise UsageError("no package is named")
    return names
