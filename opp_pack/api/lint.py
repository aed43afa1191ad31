"""Finds mistakes in a manifest and its staging tree, or in any other source."""

import os
from collections.abc import Iterable
from dataclasses import replace

from opp_pack.checks.findings import Finding, LintResult, exemptions_of, ignored_by_option, result_of
from opp_pack.checks.lint import lint_manifest, lint_plan, lint_tree, refusals
from opp_pack.engine.cann.version_info import parse_requirements
from opp_pack.engine.model.errors import PackError, UsageError
from opp_pack.engine.model.feedback import Feedback, OnMessage, OnProgress
from opp_pack.manifest.expansion import NotStaged
from opp_pack.manifest.rules import Manifest
from opp_pack.manifest.variables import NO_VERSION
from opp_pack.project import Project, find_project
from opp_pack.sources.manifest import open_manifest, open_plan
from opp_pack.sources.opening import kind_of, open_source
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.source import DIRECTORY, MANIFEST, PREFIX
lazy from opp_pack.checks.rules.set_env import check_staged_set_env

from .context import StrPath, make_feedback, one_or_more, optional_path, pack_errors


@pack_errors()
def lint(
    source: StrPath | None = None,
    *,
    stage: StrPath | None = None,
    arch: str | None = None,
    version: str | None = None,
    chip_name: str | None = None,
    timestamp: str | None = None,
    no_stage: bool = False,
    strict: bool = False,
    ignore: str | Iterable[str] | None = None,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
    on_progress: OnProgress | None = None,
) -> LintResult:
    """Find mistakes. They are returned, not raised. See `opp-pack lint`."""
    if stage and no_stage:
        raise UsageError("--from and --no-stage contradict each other")
    if stage == "":
        raise UsageError("--from is empty")
    feedback, path = make_feedback(on_message, on_progress), optional_path(source)
    settings = find_project(project).for_source(path)
    exemptions = [*exemptions_of(settings), *ignored_by_option(one_or_more(ignore))]
    given = SourceOptions("" if no_stage else optional_path(stage), arch, version, chip_name, timestamp)
    if path is None or kind_of(path) == MANIFEST:
        found, checked = _in_manifest(path, given, settings, feedback)
    else:
        found, checked = _in_content(path, given, settings, feedback), path
    return result_of(found, exemptions, checked, strict)


def _in_content(path: str, given: SourceOptions, project: Project, feedback: Feedback) -> list[Finding]:
    with open_source(path, given, project, feedback) as source:
        findings: list[Finding] = []
        has_arch = bool(given.arch) or source.kind not in (DIRECTORY, PREFIX)
        for tree in source.trees():
            found = list(lint_tree(tree, has_arch, feedback))
            if source.kind != PREFIX:  # there the script is in its final place, and `doctor` checks it
                found += check_staged_set_env(tree.declarations)
            note = f"in the tree for {tree.identity.chip}, " if source.alternatives else ""  # all have the same paths
            findings += [replace(each, message=note + each.message) for each in found]
    return [replace(each, where=each.where or path) for each in findings]


def _in_manifest(
    source: str | None, given: SourceOptions, project: Project, feedback: Feedback
) -> tuple[list[Finding], str]:
    """The findings, and in words what they cover."""
    errors: list[PackError] = []
    findings: list[Finding] = []
    path = checked = source or project.path("manifest") or ""
    try:
        manifest = open_manifest(source, given, project, errors)
        findings += lint_manifest(manifest)
        if reason := _without_stage(manifest, errors, asked=bool(given.stage)):
            checked += f" alone, {reason}"
        else:
            checked += f" and {manifest.target.stage} for {manifest.target.arch}"
            plan = open_plan(manifest, project, errors)
            findings += lint_plan(plan, errors, feedback)
            errors = [error for error in errors if not _needs_version(error, manifest, feedback)]
            parse_requirements(manifest.version_info.text, manifest.version_info.where)
    except UsageError:
        raise
    except PackError as error:
        errors.append(error)
    return [replace(each, where=each.where or path) for each in (*refusals(errors), *findings)], checked


def _needs_version(error: PackError, manifest: Manifest, feedback: Feedback) -> bool:
    """A file that is named after the version cannot be found without one. That is a note, not a finding."""
    unknown = manifest.variables.version_used_at and not manifest.version_info.version
    if not (unknown and isinstance(error, NotStaged) and NO_VERSION in error.details[0]):
        return False
    feedback.message(f"{error.where}: note: this file's path holds the version, so it is checked only with --version")
    return True


def _without_stage(manifest: Manifest, errors: list[PackError], asked: bool) -> str:
    """Why the staging tree is left out, or "" if it is not."""
    stage = manifest.target.stage
    if not stage:
        return "without a staging tree"
    if not asked and not os.path.isdir(stage):  # as in a fresh checkout
        return f"since there is no {stage}"
    return "since its faults leave open what it ships" if errors else ""
