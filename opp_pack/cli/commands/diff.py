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
    old: Annotated[str, Argument(metavar="OLD", help="A package, stock .run, wheel, manifest, directory or prefix.")],
    new: Annotated[str, Argument(metavar="NEW", help="Likewise.")],
    format: Annotated[DiffFormat, Option("--format", help="markdown: for release notes.")] = DiffFormat.text,
    summary: Annotated[bool, Option("--summary", help="Only the sums by directory, not each path.")] = False,
    stage: options.Stage = None,
    arch: options.Arch = None,
    version: options.Version = None,
    chip: Annotated[str | None, Option("--chip", metavar="CHIP", help="Of a wheel, the tree for this chip.")] = None,
    json: options.Json = False,
) -> None:
    """Show the files and operators that differ between two sources. Exits with 1 if any do.

    \b
    Examples:
      opp-pack diff ops_9.0.0_linux-aarch64.tar.zst ops_9.1.0_linux-aarch64.tar.zst
      opp-pack diff old.run new.run --format markdown --summary
      opp-pack diff vllm_ascend-0.18.0-*.whl vllm_ascend-0.23.0-*.whl --summary
      opp-pack diff /usr/local/Ascend/cann dist/ops_9.1.0_linux-aarch64.run
    """
    with progress_bar() as on_progress:
        result = opp_pack.diff(
            old,
            new,
            stage=stage,
            arch=arch,
            version=version,
            chip=chip,
            on_message=print_message,
            on_progress=on_progress,
        )
    if json or format == DiffFormat.json:
        print_json(result)
    else:
        render = diff_report.as_markdown if format == DiffFormat.markdown else diff_report.as_text
        print(render(result, paths=not summary))
    raise Exit(int(result.differs))
