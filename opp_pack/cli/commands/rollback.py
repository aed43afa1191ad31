"""`opp-pack rollback`."""

import opp_pack
from opp_pack.engine.standalone.console import print_change_report, print_message

from .. import options
from ..progress import progress_bar
from ..terminal import print_table


def command(
    names: options.Names,
    prefix: options.PrefixPath = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Return packages to the version before their last upgrade. The old packages are not needed.

    \b
    Example:
      opp-pack rollback ops-math --prefix /usr/local/Ascend/cann
    """
    with progress_bar() as on_progress:
        result = opp_pack.rollback(
            *names, prefix=prefix, dry_run=dry_run, on_message=print_message, on_progress=on_progress
        )
    print_change_report(result, json, print_table)
