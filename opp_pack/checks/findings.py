"""What a rule reports, and how a project switches one off."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Self

from opp_pack.engine.model.errors import PackError, UsageError, did_you_mean, truncate_lines
from opp_pack.engine.model.text import count
from opp_pack.project import Project

from .rule_table import ERROR, HOST_RULES, RULES

_ALL_RULES = RULES | HOST_RULES


@dataclass(frozen=True)
class Finding:
    """What a rule reports."""

    rule: str
    where: str  # a file, or `file:line`
    message: str
    fix: str
    path: str = ""  # the installed or staged path that it is about
    details: tuple[str, ...] = ()

    @property
    def place(self) -> tuple[str, int]:
        """The file and the line, which is 0 for the file as a whole."""
        file, _, line = self.where.rpartition(":")
        return (file, int(line)) if file and line.isdecimal() else (self.where, 0)


@dataclass(frozen=True)
class LintFinding:
    """A finding as users get it."""

    rule: str
    severity: str
    file: str
    line: int | None  # None for the file as a whole
    path: str | None
    message: str
    details: tuple[str, ...]
    fix: str
    symptom: str  # what users see if it is not mended

    @classmethod
    def of(cls, finding: Finding) -> Self:
        (file, line), (severity, symptom) = finding.place, _ALL_RULES[finding.rule]
        texts = finding.message, finding.details, finding.fix, symptom
        return cls(finding.rule, severity, file, line or None, finding.path or None, *texts)


@dataclass(frozen=True)
class LintResult:
    ok: bool  # no error; with `strict`, no finding at all
    summary: str
    findings: tuple[LintFinding, ...]


@dataclass(frozen=True)
class Exemption:
    """A rule that is switched off for the paths and manifest files that match a shell pattern."""

    rule: str
    pattern: str

    def covers(self, finding: Finding) -> bool:
        return finding.rule == self.rule and any(
            fnmatchcase(name, self.pattern) or f"{name}/".startswith(self.pattern + "/")
            for name in (finding.path, finding.place[0])
        )


def parse_exemptions(texts: Iterable[str], where: str = "") -> list[Exemption]:
    """Each text is `RULE` or `RULE:PATTERN`."""
    exemptions = []
    for text in texts:
        rule, colon, pattern = map(str.strip, text.partition(":"))
        if rule not in _ALL_RULES:
            hints = did_you_mean(rule, _ALL_RULES) or [f"The rules are {', '.join(_ALL_RULES)}."]
            raise PackError(f'unknown lint rule "{rule}"', *hints, where=where)
        if colon and not pattern.rstrip("/"):
            raise PackError(f'"{text}" has no pattern after its colon', where=where)
        exemptions.append(Exemption(rule, pattern.rstrip("/") or "*"))
    return exemptions


def ignored_by_option(texts: Iterable[str]) -> list[Exemption]:
    try:
        return parse_exemptions(texts)
    except PackError as error:
        raise UsageError(error.message, *error.details) from None


def exemptions_of(project: Project) -> list[Exemption]:
    return parse_exemptions(project.texts("lint.ignore"), project.file)


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Where both a rule and the plan find a fault, the later finding stays: the rule has the better fix."""
    return list({replace(each, fix=""): each for each in findings}.values())


def reported(findings: Iterable[Finding], exemptions: list[Exemption]) -> list[Finding]:
    """The findings that are not switched off, each once, by file and line."""
    kept = (each for each in distinct(findings) if not any(off.covers(each) for off in exemptions))
    return sorted(kept, key=lambda finding: finding.place)


def result_of(found: list[Finding], exemptions: list[Exemption], checked: str, strict: bool) -> LintResult:
    """`checked` says in words what the findings cover."""
    findings = tuple(map(LintFinding.of, reported(found, exemptions)))
    errors, ignored = sum(finding.severity == ERROR for finding in findings), len(distinct(found)) - len(findings)
    counts = f"{count(errors, 'error')}, {count(len(findings) - errors, 'warning')}" if findings else "clean"
    summary = f"Checked {checked}: {counts}{f', {ignored:,} ignored' if ignored else ''}."
    return LintResult(not (findings if strict else errors), summary, findings)


def name_lines(names: Iterable[str]) -> tuple[str, ...]:
    """Details that list names, as many as fit in a bug report."""
    lines = textwrap.wrap(", ".join(sorted(set(names))), 110, break_long_words=False, break_on_hyphens=False)
    return tuple(truncate_lines(lines))


def from_error(rule: str, error: PackError, fix: str, path: str = "") -> Finding:
    """A finding for what `build` would refuse. A last detail that is a sentence is the better fix."""
    details = error.details
    if details and details[-1].endswith((".", "?")):
        details, fix = details[:-1], details[-1]
    return Finding(rule, error.where, error.message, fix, path, details)
