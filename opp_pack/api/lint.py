"""Finds mistakes in a manifest and its staging tree."""

import os
from collections.abc import Iterable
from dataclasses import replace

from opp_pack.checks.findings import (
    ERROR,
    Finding,
    LintFinding,
    LintResult,
    distinct,
    exemptions_of,
    parse_exemptions,
    reported,
)
from opp_pack.checks.lint import lint_manifest, lint_plan, refusals
from opp_pack.engine.cann.version_info import parse_requirements
from opp_pack.engine.model.errors import PackError, UsageError
from opp_pack.engine.model.feedback import Feedback, OnMessage, OnProgress
from opp_pack.engine.model.text import count
from opp_pack.manifest.expansion import NotStaged
from opp_pack.manifest.rules import Manifest
from opp_pack.manifest.variables import NO_VERSION
from opp_pack.project import Project, find_project
from opp_pack.sources.manifest import open_manifest, open_plan
from opp_pack.sources.options import SourceOptions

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
    exemptions = exemptions_of(settings)
    try:
        exemptions += parse_exemptions(one_or_more(ignore))
    except PackError as error:
        raise UsageError(error.message, *error.details) from None
    given = SourceOptions("" if no_stage else optional_path(stage), arch, version, chip_name, timestamp)
    found, checked = _find_mistakes(path, given, settings, feedback)
    findings = tuple(map(LintFinding.of, reported(found, exemptions)))
    errors, ignored = sum(finding.severity == ERROR for finding in findings), len(distinct(found)) - len(findings)
    counts = f"{count(errors, 'error')}, {count(len(findings) - errors, 'warning')}" if findings else "clean"
    summary = f"Checked {checked}: {counts}{f', {ignored:,} ignored' if ignored else ''}."
    return LintResult(not (findings if strict else errors), summary, findings)


def _find_mistakes(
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
