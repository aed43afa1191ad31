"""`opp-pack ops`: the commands over operators."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from opp_pack.engine.model.errors import printable, raise_all
from opp_pack.engine.model.feedback import Feedback
from opp_pack.engine.model.text import count
from opp_pack.engine.standalone.console import print_json, print_message
lazy from opp_pack.api.models import check_versions, migrate_program
lazy from opp_pack.api.operators import diff_operators, list_operators

from ..terminal import print_table
lazy from .. import operators_report

command = typer.Typer(
    help="""List and compare operators, check saved models against them, and migrate saved programs.

    \b
    Examples:
      opp-pack ops diff old.run new.run
      opp-pack ops migrate model.json --patches patches --out migrated.json
    """,
    no_args_is_help=True,
    rich_markup_mode=None,
)

# A region takes six levels of JSON, so Python's default would stop at 160 nested regions.
_RECURSION_LIMIT = 8000
_SOURCES = "A package, a wheel, a stock .run, a directory, an ops-info JSON, a C++ file or a .pdmodel."
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Format(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"


@command.command("list")
def list_(source: Annotated[Path, typer.Argument(metavar="SOURCE", help=_SOURCES)], as_json: Json = False) -> None:
    """List operators with their interfaces and versions.

    \b
    Examples:
      opp-pack ops list dist/ops-math-9.1.0-aarch64.tar.zst
      opp-pack ops list aic-ascend910b-ops-info.json --json
      opp-pack ops list model.pdmodel
    """
    catalog = list_operators(str(source), Feedback(print_message))
    if as_json:
        print_json(catalog.operators)
    else:
        for operator in catalog.operators:
            print("\n".join(operators_report.describe_operator(operator)))
        print_message(f"{count(len({operator.name for operator in catalog.operators}), 'operator')} in {source}")
    raise_all(catalog.faults)


@command.command()
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help=_SOURCES)],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="Likewise, for the later release.")],
    form: Annotated[Format, typer.Option("--format", help="How to print the changes.")] = Format.text,
    as_json: Json = False,
) -> None:
    """Tell what a release changes; exit 1 if it breaks C callers or saved graphs.

    \b
    Examples:
      opp-pack ops diff ops-9.0.0.tar.zst ops-9.1.0.tar.zst
      opp-pack ops diff /usr/local/Ascend/cann/opp stage --format markdown
    """
    result = diff_operators(str(old), str(new), Feedback(print_message))
    if as_json or form == Format.json:
        print_json(result)
    else:
        print((operators_report.as_markdown if form == Format.markdown else operators_report.as_text)(result.changes))
    raise typer.Exit(int(result.breaking))


@command.command()
def check(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved .pdmodel.")],
    against: Annotated[
        Path,
        typer.Option(metavar="SOURCE", help="A directory or a file with checkpoints, in C++ or in op_version.yaml."),
    ],
    as_json: Json = False,
) -> None:
    """Check a model's operator versions; exit 1 if it cannot load.

    \b
    Example:
      opp-pack ops check model.pdmodel --against src/operators
    """
    result = check_versions(model, str(against), Feedback(print_message))
    if as_json:
        print_json(result)
    else:
        outdated = [verdict for verdict in result.operators if verdict.status != "current"]
        for verdict in outdated:
            print("\n".join(map(printable, operators_report.describe_verdict(verdict))))
        used, failing = len(result.operators), sum(verdict.fails for verdict in outdated)
        print(f"{count(used, 'operator')} in use: {used - len(outdated):,} current, {failing:,} failing.")
    raise typer.Exit(int(not result.compatible))


@command.command()
def migrate(
    program: Annotated[Path, typer.Argument(metavar="PROGRAM", help="A PIR program saved as JSON.")],
    patches: Annotated[Path, typer.Option(metavar="DIR|FILE", help="A directory of N.yaml files, or one file.")],
    to: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The version to reach. Default: the highest file.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Where to write the result.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the changes and write nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Carry a saved program forward through patch files.

    \b
    Examples:
      opp-pack ops migrate model.json --patches patches --dry-run
      opp-pack ops migrate model.json --patches patches --to 3 --out model-v3.json
    """
    sys.setrecursionlimit(_RECURSION_LIMIT)
    result = migrate_program(program, patches, to, out, dry_run, Feedback(print_message))
    if as_json:
        print_json({"from": result.old_version, "to": result.version, "out": result.out, "changes": result.changes})
        return
    if dry_run and result.changes:
        rows = [(step.where, f"{step.places:,}", step.subject, step.change) for step in result.changes]
        print_table(("PATCH", "PLACES", "OF", "CHANGE"), rows)
    places = count(sum(step.places for step in result.changes), "change")
    written = "Nothing was written" if dry_run else f"Wrote {out}"
    print_message(f"Version {result.old_version} to {result.version}: {places}. {written}.")
