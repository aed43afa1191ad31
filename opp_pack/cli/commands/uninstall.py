"""`opp-pack uninstall`."""

import opp_pack
from opp_pack.engine.standalone.console import print_change_report, print_message

from .. import options
from ..progress import progress_bar
from ..terminal import print_table


def command(
    name: options.Name,
    prefix: options.PrefixPath = None,
    dry_run: options.DryRun = False,
    no_hooks: options.NoHooks = False,
    json: options.Json = False,
) -> None:
    """Remove a package. Edited configurable files and files that are not its own stay.

    \b
    Example:
      opp-pack uninstall ops-math --prefix /usr/local/Ascend/cann
    """
    with progress_bar() as on_progress:
        result = opp_pack.uninstall(
            name, prefix=prefix, dry_run=dry_run, hooks=not no_hooks, on_message=print_message, on_progress=on_progress
        )
    print_change_report(result, json, print_table)
