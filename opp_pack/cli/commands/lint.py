"""`opp-pack lint`."""

from enum import StrEnum
from typing import Annotated

from typer import Exit, Option

import opp_pack
from opp_pack.engine.standalone.console import print_json, print_message

from .. import lint_report, options
from ..progress import progress_bar


class LintFormat(StrEnum):
    text = "text"
    json = "json"
    github = "github"


def command(
    source: options.Source = None,
    stage: options.Stage = None,
    no_stage: Annotated[
        bool, Option("--no-stage", help="Check the manifest alone, though opp-pack.toml names a tree.")
    ] = False,
    format: Annotated[LintFormat, Option("--format", help="github: annotations.")] = LintFormat.text,
    strict: lint_report.Strict = False,
    ignore: lint_report.Ignore = None,
    arch: options.Arch = None,
    version: options.Version = None,
    chip_name: options.ChipName = None,
    timestamp: options.Timestamp = None,
    json: options.Json = False,
) -> None:
    """Find mistakes in a manifest and its staging tree, a package, a .run, a wheel or a directory.

    Exits with 1 on an error.

    \b
    Examples:
      opp-pack lint
      opp-pack lint ops.xml --from stage --arch aarch64 --strict
      opp-pack lint custom_opp_ubuntu_aarch64.run
      opp-pack lint --format github --ignore 'unshipped-file:*.debug'
    """
    with progress_bar() as on_progress:
        result = opp_pack.lint(
            source,
            stage=stage,
            arch=arch,
            version=version,
            chip_name=chip_name,
            timestamp=timestamp,
            no_stage=no_stage,
            strict=strict,
            ignore=ignore,
            on_message=print_message,
            on_progress=on_progress,
        )
    if json or format == LintFormat.json:
        print_json(result.findings)
    else:
        for finding in result.findings:
            print(lint_report.as_annotation(finding) if format == LintFormat.github else lint_report.as_text(finding))
    print_message(result.summary)
    raise Exit(int(not result.ok))
