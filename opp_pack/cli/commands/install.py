"""`opp-pack install`."""

from typing import Annotated

from typer import Argument, Option

import opp_pack
from opp_pack.engine.standalone.console import print_change_report, print_message

from .. import options
from ..progress import progress_bar
from ..terminal import print_table


def command(
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="[SOURCE]...",
            help="Packages, or anything else that can be installed. Default: the manifest in opp-pack.toml.",
        ),
    ] = None,
    prefix: options.PrefixPath = None,
    dry_run: options.DryRun = False,
    stage: options.Stage = None,
    arch: options.Arch = None,
    version: options.Version = None,
    chip_name: options.ChipName = None,
    timestamp: options.Timestamp = None,
    type: options.Type = None,
    chip: options.Chip = None,
    feature: options.Feature = None,
    owner: options.Owner = None,
    for_all: options.ForAll = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Take over files of another package, or of none.")] = False,
    force: Annotated[bool, Option("--force", help="Accept an older version or unmet requirements.")] = False,
    no_hooks: options.NoHooks = False,
    no_rollback: Annotated[
        bool, Option("--no-rollback", help="Keep nothing for a rollback, as in an image build.")
    ] = False,
    trust: options.Trust = None,
    json: options.Json = False,
) -> None:
    """Install, upgrade or repair packages. All of them are installed, or none is.

    An upgrade keeps the type, chip, feature, owner and --for-all of the install unless told otherwise.

    \b
    Examples:
      opp-pack install --arch aarch64 --dry-run
      opp-pack install dist/cann-ops_9.1.0_linux-aarch64.run --prefix /usr/local/Ascend/cann
      opp-pack install dist/cann-ops_9.1.0_linux-aarch64.run --trust allowed_signers
      opp-pack install dist/*.run --prefix /usr/local/Ascend/cann
      opp-pack install ops.xml --from stage --type run --owner HwHiAiUser:HwHiAiUser
    """
    with progress_bar() as on_progress:
        result = opp_pack.install(
            *(sources or ()),
            prefix=prefix,
            dry_run=dry_run,
            stage=stage,
            arch=arch,
            version=version,
            chip_name=chip_name,
            timestamp=timestamp,
            type=type and type.value,
            chip=chip,
            feature=feature,
            owner=owner,
            for_all=for_all,
            overwrite=overwrite,
            force=force,
            hooks=not no_hooks,
            keep_rollback=not no_rollback,
            trust=trust,
            on_message=print_message,
            on_progress=on_progress,
        )
    print_change_report(result, json, print_table)
