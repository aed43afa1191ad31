"""`opp-pack uninstall`."""

import opp_pack
from opp_pack.engine.standalone.console import print_change_report, print_message

from .. import options
from ..progress import progress_bar
from ..terminal import print_table


def command(
    names: options.Names,
    prefix: options.PrefixPath = None,
    dry_run: options.DryRun = False,
    no_hooks: options.NoHooks = False,
    json: options.Json = False,
) -> None:
    """Remove packages: all of them, or none. Edited configurable files and untracked files stay.

    \b
    Example:
      opp-pack uninstall ops-math --prefix /usr/local/Ascend/cann
    """
    with progress_bar() as on_progress:
        result = opp_pack.uninstall(
            *names,
            prefix=prefix,
            dry_run=dry_run,
            hooks=not no_hooks,
            on_message=print_message,
            on_progress=on_progress,
        )
    print_change_report(result, json, print_table)
