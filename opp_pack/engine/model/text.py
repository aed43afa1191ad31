"""Plain-text forms of numbers and tables."""

from __future__ import annotations

from collections.abc import Sequence

from .errors import printable


def count(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def human_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if abs(size) < 1000 or unit == "GB":
            break
        size /= 1000
    return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows as lines of padded columns. The last column is not padded, so it suits paths."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    layout = "".join(f"{{:<{width}}}  " for width in widths[:-1]) + "{}"
    return "\n".join([printable(layout.format(*row)).rstrip() for row in rows])
