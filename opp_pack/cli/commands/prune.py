"""`opp-pack prune`."""

from typing import Annotated

from typer import Argument

import opp_pack
from opp_pack.engine.model.text import human_size
from opp_pack.engine.standalone.console import print_json, print_message

from .. import options


def command(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Default: all packages.")] = None,
    prefix: options.PrefixPath = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Delete the backups: the versions kept for a rollback, and the files that packages took over.

    \b
    Example:
      opp-pack prune --prefix /usr/local/Ascend/cann
    """
    result = opp_pack.prune(name, prefix=prefix, dry_run=dry_run, on_message=print_message)
    if json:
        print_json(result)
    for path in result.last_copies:
        print_message(f"{'Would delete' if dry_run else 'Deleted'} the only copy of the earlier {path}")
    names = ", ".join(result.packages) or "no package"
    freed = f"{'Would free' if dry_run else 'Freed'} {human_size(result.size)} kept for {names}."
    print_message(freed if result.changed else "Nothing is kept.")
