"""Changes a prefix: install, uninstall, rollback and prune."""

from opp_pack.engine.model.feedback import OnMessage, OnProgress
from opp_pack.engine.model.selection import INSTALL_TYPES
from opp_pack.engine.operations.result import ChangeResult, PruneResult
from opp_pack.project import find_project
from opp_pack.sources.options import SourceOptions
lazy from opp_pack.engine.operations.install import InstallOptions
lazy from opp_pack.engine.operations.install import install as install_release
lazy from opp_pack.engine.operations.prune import prune as prune_backups
lazy from opp_pack.engine.operations.rollback import rollback as roll_back_package
lazy from opp_pack.engine.operations.uninstall import uninstall as uninstall_package

from .context import StrPath, choose_prefix, make_feedback, one_or_more, optional_path, pack_errors, require_known
lazy from .installable import open_installable


@pack_errors()
def install(
    source: StrPath | None = None,
    *,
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
    """Install, upgrade or repair a package, wholly or not at all. See `opp-pack install`."""
    feedback, path = make_feedback(on_message, on_progress), optional_path(source)
    require_known("type", one_or_more(type), INSTALL_TYPES)
    settings = find_project(project).for_source(path)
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
    with open_installable(path, given, settings, options, feedback) as releases:
        (release,) = releases
        return install_release(release, options, feedback)


@pack_errors()
def uninstall(
    name: str,
    *,
    prefix: StrPath | None = None,
    dry_run: bool = False,
    hooks: bool = True,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
    on_progress: OnProgress | None = None,
) -> ChangeResult:
    """Remove a package. See `opp-pack uninstall`."""
    feedback = make_feedback(on_message, on_progress)
    return uninstall_package(choose_prefix(prefix, project, feedback), name, feedback, dry_run, hooks)


@pack_errors()
def rollback(
    name: str,
    *,
    prefix: StrPath | None = None,
    dry_run: bool = False,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
    on_progress: OnProgress | None = None,
) -> ChangeResult:
    """Return a package to the version before its last upgrade. See `opp-pack rollback`."""
    feedback = make_feedback(on_message, on_progress)
    return roll_back_package(choose_prefix(prefix, project, feedback), name, feedback, dry_run)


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
    feedback = make_feedback(on_message)
    return prune_backups(choose_prefix(prefix, project, feedback), name, dry_run, feedback)
