"""`opp-pack status`."""

from typing import Annotated

from typer import Argument, Exit

import opp_pack
from opp_pack.engine.model.errors import printable
from opp_pack.engine.model.text import human_size
from opp_pack.engine.standalone.console import print_json, print_message

from .. import options
from ..terminal import print_table

_HEADER = ("NAME", "VERSION", "ARCH", "INSTALLER", "FILES", "SIZE", "ROLLBACK", "STATE")


def command(
    path: Annotated[str | None, Argument(metavar="[PATH]", help="Say which packages own this path.")] = None,
    prefix: options.PrefixPath = None,
    json: options.Json = False,
) -> None:
    """Show the installed packages and what is kept for their rollback, or who owns a path.

    \b
    Examples:
      opp-pack status --prefix /usr/local/Ascend/cann
      opp-pack status lib64/libopapi_math.so
    """
    if path is not None:
        result = opp_pack.owners(path, prefix=prefix, on_message=print_message)
        if json:
            print_json(result)
        else:
            print(printable(f"{result.path}: {', '.join(result.owners) or 'no package'}"))
        raise Exit(0 if result.owners else 1)
    packages = opp_pack.status(prefix=prefix, on_message=print_message)
    if json:
        print_json(packages)
    elif packages:
        print_table(_HEADER, list(map(_row, packages)))
    else:
        print_message("No package is installed.")


def _row(package: opp_pack.PackageStatus) -> tuple[str, ...]:
    kept = f"{package.rollback_version or 'displaced files'} ({human_size(package.kept_size)} kept)"
    return (
        *package[:4],
        "-" if package.files is None else f"{package.files:,}",
        "-" if package.size is None else human_size(package.size),
        kept if package.can_roll_back or package.kept_size else "-",
        package.state,
    )
