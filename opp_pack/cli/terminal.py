"""Prints tables for people at a terminal."""

import sys
from collections.abc import Sequence

lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text

from opp_pack.engine.model.errors import printable
from opp_pack.engine.standalone.console import print_plain_table

# rich lays out about 3,000 rows a second, and a longer table has scrolled away in any case.
_MAX_STYLED_ROWS = 300


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a table: styled on a terminal, one unwrapped line for each row in a pipe."""
    if not sys.stdout.isatty() or len(rows) > _MAX_STYLED_ROWS:
        print_plain_table(header, rows)
        return
    columns = [Column(name, no_wrap=True, style="cyan") for name in header[:-1]]
    table = Table(*columns, Column(header[-1], overflow="fold"), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console().print(table)
