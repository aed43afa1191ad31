"""`opp-pack verify`."""

from typing import Annotated

from typer import Argument, Exit

import opp_pack
from opp_pack.engine.standalone.console import print_message, print_verify_report

from .. import options
from ..progress import progress_bar


def command(
    what: Annotated[
        str | None,
        Argument(metavar="[NAME|PACKAGE]", help="An installed package or a package file. Default: all installed."),
    ] = None,
    prefix: options.PrefixPath = None,
    trust: options.Trust = None,
    json: options.Json = False,
) -> None:
    """Check the content, mode, owner and link target of every installed path. Exits with 1 on a difference.

    Given a package file and no --prefix, checks the file. Given both, checks that version's install.
    Of a deb or an rpm, checks the signature alone.

    \b
    Examples:
      opp-pack verify --prefix /usr/local/Ascend/cann
      opp-pack verify dist/cann-ops_9.1.0_linux-aarch64.run
      opp-pack verify dist/cann-ops_9.1.0_linux-aarch64.deb --trust allowed_signers
    """
    with progress_bar() as on_progress:
        result = opp_pack.verify(what, prefix=prefix, trust=trust, on_message=print_message, on_progress=on_progress)
    print_verify_report(result, json)
    raise Exit(int(not result.ok))
