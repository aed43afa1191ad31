"""`opp-pack doctor`."""

from typing import Annotated

from typer import Exit, Option

import opp_pack
from opp_pack.engine.model.text import aligned
from opp_pack.engine.standalone.console import print_json, print_message

from .. import lint_report, options
from ..progress import progress_bar
from .which import HostChip, HostPrefix


def command(
    prefix: HostPrefix = None,
    chip: HostChip = None,
    user: Annotated[str | None, Option("--user", metavar="NAME", help="Who runs the program. Default: you.")] = None,
    checksums: Annotated[bool, Option("--checksums", help="Also compare each kernel with its sha256.")] = False,
    strict: lint_report.Strict = False,
    ignore: lint_report.Ignore = None,
    json: options.Json = False,
) -> None:
    """Find out why this host does not find or load operators. Exits with 1 on an error.

    It needs no card, writes nothing and loads no library. Run it in the shell that starts your program.

    \b
    Examples:
      opp-pack doctor --chip Ascend910B3
      opp-pack doctor --prefix /usr/local/Ascend/cann --user alice
    """
    with progress_bar() as on_progress:
        result = opp_pack.doctor(
            prefix=prefix,
            chip=chip,
            user=user,
            checksums=checksums,
            strict=strict,
            ignore=ignore,
            on_progress=on_progress,
        )
    if json:
        print_json(result.findings)
    else:
        texts = (lint_report.as_text(finding, with_symptom=True) for finding in result.findings)
        print(aligned(result.facts), *texts, sep="\n\n", end="\n\n")
    print_message(result.summary)
    raise Exit(int(not result.ok))
