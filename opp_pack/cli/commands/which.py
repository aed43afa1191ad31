"""`opp-pack which`."""

import os
import textwrap
from typing import Annotated

from typer import Argument, Exit, Option

import opp_pack
from opp_pack.engine.model.errors import printable
from opp_pack.engine.model.text import aligned
from opp_pack.engine.standalone.console import print_json, print_message
from opp_pack.runtime.lookup import OperatorProvider

from .. import options

HostPrefix = Annotated[
    str | None,
    Option("--prefix", metavar="DIRECTORY", help="The directory that has opp/. Default: the one that this shell uses."),
]
HostChip = Annotated[str | None, Option("--chip", metavar="CHIP", help="Such as Ascend910B3. Default: every chip.")]


def command(
    name: Annotated[str, Argument(metavar="OPERATOR|FUNCTION", help="Such as Add or aclnnAdd.")],
    prefix: HostPrefix = None,
    chip: HostChip = None,
    json: options.Json = False,
) -> None:
    """Show every provider of an operator in the order of CANN's search, and its files. Exits with 1 for none.

    \b
    Examples:
      opp-pack which AddCustom --chip Ascend910B3
      opp-pack which aclnnAddCustom
    """
    result = opp_pack.which(name, prefix=prefix, chip=chip, on_message=print_message)
    if json:
        print_json(result.providers)
    for number, provider in enumerate(() if json else result.providers, 1):
        print(_as_text(number, provider))
    for line in (result.summary, *result.hints):
        print_message(line)
    raise Exit(int(not result.providers))


def _as_text(number: int, provider: OperatorProvider) -> str:
    head = f"{number}. {provider.vendor}{' (wins)' if provider.wins else ''}: {provider.reason}"
    rows = [
        (
            it.link,
            it.chip or "",
            it.path.removeprefix(provider.path + os.sep) + (f": {it.problem}" if it.problem else ""),
        )
        for it in provider.chain
    ]
    return f"{printable(head)}\n{textwrap.indent(f'{printable(provider.path)}\n{aligned(rows)}', '   ')}"
