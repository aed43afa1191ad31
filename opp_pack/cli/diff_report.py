"""Renders the differences between two releases as text or Markdown."""

from opp_pack import markdown
from opp_pack.compare.result import DiffResult, PathChange
from opp_pack.engine.model.errors import printable
from opp_pack.engine.model.listing import display_path
from opp_pack.engine.model.text import aligned, count, human_size

from . import operators_report

_PATH_HEADER = ("Change", "Path", "Details")
_DIRECTORY_HEADER = ("Added", "Removed", "Changed", "Size", "Directory")
_NOT_COMPARED = "The operators were not compared, since a declaration cannot be read."


def as_text(result: DiffResult, paths: bool) -> str:
    parts = [printable(f"From {result.old} to {result.new}")]
    if not result.differs:
        return "\n\n".join([*parts, _summary(result)])
    if paths:
        rows = map(_row, result.changes)
        parts.append(aligned([(change, f"{path}  ({details})" if details else path) for change, path, details in rows]))
    directories = aligned([tuple(map(str.upper, _DIRECTORY_HEADER)), *_directory_rows(result)])
    operators = operators_report.as_text(result.operators.changes) if result.operators else _NOT_COMPARED
    return "\n\n".join([*parts, f"{directories}\n{_summary(result)}", operators])


def as_markdown(result: DiffResult, paths: bool) -> str:
    parts = [f"## From {markdown.escaped(str(result.old))} to {markdown.escaped(str(result.new))}"]
    if result.differs:
        operators = operators_report.as_markdown(result.operators.changes) if result.operators else _NOT_COMPARED
        parts += ["### Operators", operators]
    parts += ["### Files", _summary(result)]
    if result.differs:
        parts.append(markdown.table(_DIRECTORY_HEADER, _directory_rows(result)))
    if result.differs and paths:
        table = markdown.table(_PATH_HEADER, map(_row, result.changes))
        parts += ["<details><summary>Each path</summary>", table, "</details>"]
    return "\n\n".join(parts)


def _summary(result: DiffResult) -> str:
    if not result.differs:
        return "No path differs."
    total = result.total
    counts = f"{count(total.added, 'path')} added, {total.removed:,} removed, {total.changed:,} changed"
    return f"{counts}; {_signed(total.growth)}."


def _directory_rows(result: DiffResult) -> list[tuple[str, ...]]:
    return [
        (f"{total.added:,}", f"{total.removed:,}", f"{total.changed:,}", _signed(total.growth), total.folder)
        for total in result.folders
    ]


def _row(change: PathChange) -> tuple[str, str, str]:
    if change.old and change.new:
        return change.change, change.path + "/" * change.is_directory, change.details
    (entry,) = filter(None, (change.old, change.new))
    return change.change, display_path(entry.path, entry.kind, entry.target), change.details


def _signed(growth: int) -> str:
    return "+" * (growth >= 0) + human_size(growth)
