"""The checks that stand between a plan and its being built or installed."""

from opp_pack.engine.archive.release import Release
from opp_pack.engine.model.errors import PackError, truncate_lines
from opp_pack.manifest.plan import Plan
from opp_pack.project import FILE_NAME, Project
lazy from opp_pack.ops.catalog import read_release
lazy from opp_pack.ops.diff import compare, unacknowledged
lazy from opp_pack.ops.model import Catalog

from .findings import exemptions_of, reported
from .rules.architecture import make_elf_check
lazy from .lint import lint_manifest


def checked_release(plan: Plan, project: Project) -> Release:
    """A release that refuses binaries of the wrong architecture as their content passes.

    A built package has passed this check, with the exceptions that its builder made, and needs no other.
    """
    check_elf = make_elf_check(plan, exemptions_of(project), project.file or FILE_NAME)
    return plan.release()._replace(check_elf=check_elf)


def lint_warnings(plan: Plan, project: Project) -> list[str]:
    """None stops a build, since CANN's packager takes these manifests too."""
    findings = reported(lint_manifest(plan.manifest), exemptions_of(project))
    return truncate_lines([f"{each.where}: warning: {each.message}. {each.fix} [{each.rule}]" for each in findings])


def require_compatible(release: Release, before: Catalog, old: str, project: Project) -> None:
    """Refuse a release that breaks an operator of `before`, which was read from `old`."""
    changes = compare(before, read_release(release))
    if before.empty:  # a wrong path must not pass for a compatible release
        raise PackError("this declares no operator, so there is nothing to be compatible with", where=old)
    breaks = unacknowledged(changes, project.texts("acknowledged-breaks"))
    if breaks:
        keys = ", ".join(f'"{key}"' for key in dict.fromkeys(change.key for change in breaks))
        raise PackError(
            f"this build breaks operators of {old}",
            *truncate_lines([f"{it.operator}: {it.description}: breaks {' and '.join(it.breaks)}" for it in breaks]),
            f"If that is meant, add to acknowledged-breaks in {project.file or FILE_NAME}: {keys}",
        )
