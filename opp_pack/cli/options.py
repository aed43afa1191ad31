"""The options that several commands share."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option


class InstallType(StrEnum):
    full = "full"
    run = "run"
    devel = "devel"


Source = Annotated[
    str | None,
    Argument(
        metavar="[SOURCE]",
        help="A manifest, package, stock .run, wheel or directory. Default: the manifest in opp-pack.toml.",
    ),
]
ManifestPath = Annotated[str | None, Argument(metavar="[MANIFEST]", help="Default: the manifest in opp-pack.toml.")]
Names = Annotated[list[str], Argument(metavar="NAME...", help="Installed packages, as `status` names them.")]

Stage = Annotated[str | None, Option("--from", metavar="STAGE", help="The staging tree.")]
Arch = Annotated[str | None, Option("--arch", metavar="ARCH", help="aarch64 or x86_64. Default: this machine's.")]
Version = Annotated[
    str | None, Option("--version", metavar="VERSION", help="Default: the one in the staged version.info.")
]
ChipName = Annotated[str | None, Option("--chip-name", metavar="CHIP", help="Overrides the manifest's chip_name.")]
Timestamp = Annotated[
    str | None, Option("--timestamp", metavar="TAG", help="The build tag for $(TIMESTAMP). Default: 0.")
]

Type = Annotated[InstallType | None, Option("--type", help="The part to install. Default: full.")]
Chip = Annotated[str | None, Option("--chip", metavar="CHIP", help="Only the part for this chip.")]
Feature = Annotated[str | None, Option("--feature", metavar="NAME", help="Only this feature.")]
Owner = Annotated[str | None, Option("--owner", metavar="USER:GROUP", help="Who gets the files. Default: you.")]
ForAll = Annotated[
    bool | None,
    Option("--for-all/--no-for-all", show_default=False, help="Give others the group's read and execute bits."),
]

PrefixPath = Annotated[
    str | None,
    Option(
        "--prefix",
        metavar="DIRECTORY",
        help="The directory that has opp/. Default: from opp-pack.toml, else $ASCEND_HOME_PATH, else CANN's.",
    ),
]
Trust = Annotated[
    str | None,
    Option("--trust", metavar="ALLOWED_SIGNERS", help="Refuse a package that none of these has signed."),
]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and change nothing.")]
NoHooks = Annotated[bool, Option("--no-hooks", help="Do not run the package's hooks.")]
Json = Annotated[bool, Option("--json", help="Report as JSON.")]
