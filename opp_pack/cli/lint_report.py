"""What `lint` and `doctor` share: two options, and findings as text or as annotations for GitHub Actions."""

import os
from typing import Annotated

from typer import Option

from opp_pack.checks.findings import LintFinding
from opp_pack.engine.model.errors import printable

Strict = Annotated[bool, Option("--strict", help="Warnings fail too.")]
Ignore = Annotated[
    list[str] | None, Option("--ignore", metavar="RULE[:PATTERN]", help="Switch a rule off. Repeatable.")
]

# As the runner decodes workflow commands.
_IN_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_DATA | str.maketrans({":": "%3A", ",": "%2C"})


def as_text(finding: LintFinding, with_symptom: bool = False) -> str:
    where = f"{finding.file}:{finding.line}" if finding.line else finding.file
    head = f"{where}: {finding.severity}: {finding.message} [{finding.rule}]"
    advice = (f"Symptom: {finding.symptom}", f"Fix: {finding.fix}") if with_symptom else (finding.fix,)
    return "\n  ".join(map(printable, (head, *finding.details, *advice)))


def as_annotation(finding: LintFinding) -> str:
    # GitHub ties an annotation to a file by its path from the root of the checkout.
    file = os.path.relpath(finding.file or ".", os.environ.get("GITHUB_WORKSPACE") or None)
    properties = {"file": file, "line": str(finding.line or 1), "title": finding.rule}
    head = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    text = "\n".join(map(printable, (finding.message, *finding.details, finding.fix)))
    return f"::{finding.severity} {head}::{text.translate(_IN_DATA)}"
