"""`opp-pack build`."""

import time
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

from typer import Option

import opp_pack
from opp_pack.engine.model.text import count, human_size
from opp_pack.engine.standalone.console import print_json, print_message
from opp_pack.formats.writers import FORMATS

from .. import options
from ..progress import progress_bar


def command(
    source: options.Source = None,
    formats: Annotated[
        list[str] | None,
        Option("--format", metavar="|".join(FORMATS), help="Repeatable. Default: the suffix, else tar.zst."),
    ] = None,
    out: Annotated[str | None, Option("--out", metavar="DIRECTORY", help="Default: dist.")] = None,
    stage: options.Stage = None,
    arches: Annotated[
        list[str] | None,
        Option(
            "--arch",
            metavar="ARCH",
            help="aarch64 or x86_64. Repeatable; --from may hold $(ARCH). Default: this machine's.",
        ),
    ] = None,
    version: options.Version = None,
    chip: Annotated[
        str | None, Option("--chip", metavar="CHIP", help="Of a wheel with a tree for each chip, only this one.")
    ] = None,
    chip_name: options.ChipName = None,
    timestamp: options.Timestamp = None,
    prefix: Annotated[
        str | None,
        Option(metavar="DIRECTORY", help="Where a deb or rpm installs. Default: /usr/local/Ascend/cann-VERSION."),
    ] = None,
    compression: Annotated[
        str | None, Option(metavar="zstd|gzip", help="Inside a run, deb or rpm. gzip is for old targets.")
    ] = None,
    sign: Annotated[str | None, Option(metavar="KEY", help="Sign with this SSH key, into PACKAGE.sig.")] = None,
    sbom: Annotated[
        bool | None,
        Option("--sbom/--no-sbom", show_default=False, help="Describe the content in PACKAGE.cdx.json."),
    ] = None,
    compatible_with: Annotated[
        str | None, Option(metavar="OLD", help="Refuse to break an operator of this package or directory.")
    ] = None,
    jobs: Annotated[int, Option(min=0, metavar="N", help="Workers; 0 is one for each core.")] = 0,
    json: options.Json = False,
) -> None:
    """Build packages from a manifest and a staging tree, and list them in SHA256SUMS.

    A stock .run, a wheel, a vendor's directory or a package is converted, and needs no manifest.
    The same input always gives the same bytes. SOURCE_DATE_EPOCH sets the time of the files.

    \b
    Examples:
      opp-pack build
      opp-pack build ops.xml --from stage --arch aarch64 --version 9.1.0 --format run
      opp-pack build --from 'stage/$(ARCH)' --arch aarch64 --arch x86_64 --format deb --format rpm
      opp-pack build custom_opp_ubuntu_aarch64.run --version 1.2.0 --format run
      opp-pack build --sign ~/.ssh/release --sbom --json
    """
    started = time.monotonic()
    with progress_bar() as on_progress:
        built = opp_pack.build(
            source,
            stage=stage,
            arch=arches,
            version=version,
            chip=chip,
            chip_name=chip_name,
            timestamp=timestamp,
            format=formats,
            out=out,
            prefix=prefix,
            compression=compression,
            sign=sign,
            sbom=sbom,
            compatible_with=compatible_with,
            jobs=jobs,
            on_message=print_message,
            on_progress=on_progress,
        )
    if json:
        print_json(built)
    _print_summary(built, time.monotonic() - started)


def _print_summary(built: Sequence[opp_pack.BuiltPackage], seconds: float) -> None:
    for _, group in groupby(built, lambda package: package.path.removesuffix(package.format)):
        packages = list(group)
        names = ", ".join(f"{package.path} ({human_size(package.size)})" for package in packages)
        first = packages[0]
        absent = f", {count(len(first.absent), 'optional file')} absent" if first.absent else ""
        took = f", in {seconds:.1f} s" if packages[-1] is built[-1] else ""
        print_message(
            f"Built {names} from {count(first.files, 'file')} ({human_size(first.content_size)}){absent}{took}."
        )
    extras = [what for what, path in (("a signature", built[0].signature), ("an SBOM", built[0].sbom)) if path]
    if extras:
        print_message(f"Wrote {' and '.join(extras)} beside {'each' if len(built) > 1 else 'it'}.")
