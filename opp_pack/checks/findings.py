"""The lint rules by name, what a rule reports, and how a project switches one off."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Self

from opp_pack.engine.model.errors import PackError, did_you_mean
from opp_pack.project import Project

ERROR, WARNING = "error", "warning"

# Projects write these names into opp-pack.toml, so they never change.
RULES = frozendict(
    {
        "invalid-manifest": ERROR,
        "unknown-element": ERROR,
        "unknown-attribute": ERROR,
        "misplaced-switch": ERROR,
        "unknown-value": WARNING,
        "block-name": WARNING,
        "literal-arch": WARNING,
        "odd-dst-path": WARNING,
        "absolute-path": WARNING,
        "conflicting-modes": WARNING,
        "setuid-mode": WARNING,
        "world-writable": ERROR,
        "closed-folder": ERROR,
        "missing-file": ERROR,
        "optional-nearby": WARNING,
        "unshipped-file": WARNING,
        "dangling-link": WARNING,
        "escaping-link": ERROR,
        "case-clash": WARNING,
        "unreadable-file": WARNING,
        "wrong-architecture": ERROR,
        "unsafe-runpath": ERROR,
        "build-runpath": ERROR,
        "absolute-runpath": WARNING,
        "kernel-without-binary": ERROR,
        "operator-without-kernel": ERROR,
        "wrong-chip": ERROR,
    }
)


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

    @classmethod
    def of(cls, finding: Finding) -> Self:
        (file, line), rule = finding.place, finding.rule
        return cls(
            rule, RULES[rule], file, line or None, finding.path or None, finding.message, finding.details, finding.fix
        )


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
        if rule not in RULES:
            hints = did_you_mean(rule, RULES) or [f"The rules are {', '.join(RULES)}."]
            raise PackError(f'unknown lint rule "{rule}"', *hints, where=where)
        if colon and not pattern.rstrip("/"):
            raise PackError(f'"{text}" has no pattern after its colon', where=where)
        exemptions.append(Exemption(rule, pattern.rstrip("/") or "*"))
    return exemptions


def exemptions_of(project: Project) -> list[Exemption]:
    return parse_exemptions(project.texts("lint.ignore"), project.file)


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Where both a rule and the plan find a fault, the later finding stays: the rule has the better fix."""
    return list({replace(each, fix=""): each for each in findings}.values())


def reported(findings: Iterable[Finding], exemptions: list[Exemption]) -> list[Finding]:
    """The findings that are not switched off, each once, by file and line."""
    kept = (each for each in distinct(findings) if not any(off.covers(each) for off in exemptions))
    return sorted(kept, key=lambda finding: finding.place)


def from_error(rule: str, error: PackError, fix: str, path: str = "") -> Finding:
    """A finding for what `build` would refuse. A last detail that is a sentence is the better fix."""
    details = error.details
    if details and details[-1].endswith((".", "?")):
        details, fix = details[:-1], details[-1]
    return Finding(rule, error.where, error.message, fix, path, details)
