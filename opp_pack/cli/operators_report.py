"""Renders operators, their changes, and the verdicts on a saved model."""

from collections.abc import Iterator, Sequence

from opp_pack import markdown
from opp_pack.engine.model.errors import printable
from opp_pack.engine.model.text import aligned, count
lazy from opp_pack.ops import words
lazy from opp_pack.ops.diff import Change
lazy from opp_pack.ops.model import Operator
lazy from opp_pack.ops.paddle.check import Verdict

_STATUS_WORDS = {
    "compatible": "compatible",
    "changed": "warning: its behaviour has changed",
    "incompatible": "error: an incompatible update lies between",
    "newer": "error: the model is newer than the source",
}


def summary(changes: Sequence[Change]) -> str:
    if not changes:
        return "No operator changed."
    breaking = sum(change.breaking for change in changes)
    added, removed = (
        len({change.operator for change in changes if change.key == f"{change.operator}.{verb}"})
        for verb in ("added", "removed")
    )
    return (
        f"{count(breaking, 'breaking change')}, {len(changes) - breaking:,} compatible; "
        f"{count(added, 'operator')} added, {removed:,} removed."
    )


def as_text(changes: Sequence[Change]) -> str:
    rows = [(*_cells(change)[:3], _words(change) + f"  [{_keys(change)}]" * change.breaking) for change in changes]
    return f"{aligned(rows)}\n{summary(changes)}".lstrip()


def as_markdown(changes: Sequence[Change]) -> str:
    if not changes:
        return summary(changes)
    rows = [(*_cells(change), ", ".join(change.breaks), _keys(change) * change.breaking) for change in changes]
    return f"{summary(changes)}\n\n{markdown.table(('Class', 'Operator', 'Chips', 'Change', 'Breaks', 'Key'), rows)}"


def _words(change: Change) -> str:
    return f"{change.description}: breaks {' and '.join(change.breaks)}" if change.breaks else change.description


def _keys(change: Change) -> str:
    return ", ".join(change.follows) or change.key


def _cells(change: Change) -> tuple[str, ...]:
    grade = "breaking" if change.breaking else "compatible"
    return grade, change.operator, ",".join(change.chips) or "any", change.description


def describe_operator(operator: Operator) -> Iterator[str]:
    version = "" if operator.version is None else f"version {operator.version}"
    yield printable("  ".join(filter(None, (operator.name, operator.chip, version))))
    rows = [("  input", port.name, words.port_words(port)) for port in operator.inputs]
    rows += [("  output", port.name, words.port_words(port)) for port in operator.outputs]
    rows += [("  attribute", each.name, words.attribute_words(each)) for each in operator.attributes]
    if rows:
        yield aligned(rows)
    for checkpoint in operator.checkpoints:
        yield from map(printable, words.checkpoint_lines(checkpoint))


def describe_verdict(verdict: Verdict) -> list[str]:
    assumed = "" if verdict.recorded else " (assumed: the model records none)"
    versions = f"version {verdict.model_version} in the model{assumed}, {verdict.source_version} in the source"
    lines = [line for checkpoint in verdict.checkpoints for line in words.checkpoint_lines(checkpoint)]
    return [f"{verdict.operator}: {versions}: {_STATUS_WORDS[verdict.status]}", *lines]
