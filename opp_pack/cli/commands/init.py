"""`opp-pack init`."""

import os
from typing import Annotated

from typer import Argument, Option

from opp_pack.api.init import FIRST_VERSION, init
from opp_pack.engine.model.errors import truncate_lines
from opp_pack.engine.standalone.console import print_json, print_message

from .. import options


def command(
    stage: Annotated[
        str, Argument(metavar="STAGE", help="A vendor's build output, or a tree laid out as it is installed.")
    ],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The package's name. Default: the output directory's.")
    ] = None,
    out: Annotated[str, Option("--out", metavar="DIRECTORY", help="The project's directory.")] = ".",
    arch: Annotated[str | None, Option("--arch", metavar="ARCH", help="Default: that of the staged binaries.")] = None,
    version: Annotated[
        str | None,
        Option("--version", metavar="VERSION", help=f"Default: from version.info, else {FIRST_VERSION}."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write manifests/NAME.xml and opp-pack.toml, with which `opp-pack build` ships all of STAGE.

    Nothing is overwritten. A vendor in packages/vendors/, in vendors/ or in STAGE itself goes to opp/vendors/.

    \b
    Examples:
      opp-pack init build/stage --name my-ops
      opp-pack init /tmp/stage --name my-ops --out packaging --version 1.2.0
    """
    made = init(stage, name, out, arch, version)
    if as_json:
        print_json(made)
    print_message(
        f"Wrote {made.manifest} and {made.project}, for {made.name} {made.version} ({made.arch or 'any architecture'})."
    )
    if made.left_out:
        print_message(f"Left out, as no part of an installed vendor: {', '.join(truncate_lines(made.left_out, 8))}")
    print_message(f"Next{'' if os.path.samefile(out, '.') else f', in {out}'}: opp-pack lint, then opp-pack build")
