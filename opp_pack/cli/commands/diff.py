"""`opp-pack diff`."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Exit, Option

import opp_pack
from opp_pack.engine.standalone.console import print_json, print_message

from .. import options
from ..progress import progress_bar
lazy from .. import diff_report


class DiffFormat(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"


def command(
    old: Annotated[str, Argument(metavar="OLD", help="A package, or a prefix.")],
    new: Annotated[str, Argument(metavar="NEW", help="Likewise. At least one of the two is a package.")],
    format: Annotated[DiffFormat, Option("--format", help="markdown: for release notes.")] = DiffFormat.text,
    summary: Annotated[bool, Option("--summary", help="Only the sums by directory, not each path.")] = False,
    json: options.Json = False,
) -> None:
    """Show the files and operators that differ between two releases. Exits with 1 if any do.

    \b
    Examples:
      opp-pack diff ops_9.0.0_linux-aarch64.tar.zst ops_9.1.0_linux-aarch64.tar.zst
      opp-pack diff old.run new.run --format markdown --summary
      opp-pack diff /usr/local/Ascend/cann dist/ops_9.1.0_linux-aarch64.run
    """
    with progress_bar() as on_progress:
        result = opp_pack.diff(old, new, on_message=print_message, on_progress=on_progress)
    if json or format == DiffFormat.json:
        print_json(result)
    else:
        render = diff_report.as_markdown if format == DiffFormat.markdown else diff_report.as_text
        print(render(result, paths=not summary))
    raise Exit(int(result.differs))
