"""The `opp-pack` entry point, which loads only the command that was called."""

import os
import sys
from collections.abc import Container
from importlib import import_module
from typing import Annotated

import typer

from opp_pack import __version__
from opp_pack.engine.standalone.console import run_command

# name: (module in `commands`, summary). The module's `command` is a function, or a Typer with subcommands.
COMMANDS = {
    "init": ("init", "Write a manifest and opp-pack.toml for a staging tree."),
    "lint": ("lint", "Find mistakes in a manifest, a package, a wheel or a directory."),
    "list": ("list", "List what a manifest or a package installs."),
    "build": ("build", "Build a package from a manifest and a staging tree."),
    "install": ("install", "Install, upgrade or repair a package."),
    "uninstall": ("uninstall", "Remove a package."),
    "rollback": ("rollback", "Return a package to the version before."),
    "prune": ("prune", "Free the files that are kept for a rollback."),
    "verify": ("verify", "Check installed packages, or a package file."),
    "status": ("status", "Show the installed packages, or who owns a path."),
    "doctor": ("doctor", "Find out why this host does not find or load operators."),
    "which": ("which", "Show which vendor provides an operator or an aclnn function."),
    "cmake-dir": ("cmake_dir", "Print the directory of the CMake module."),
    "diff": ("diff", "Compare two packages, or a package and a prefix."),
    "schema": ("schema", "Print the XML Schema of manifests, for editors."),
    "ops": ("ops", "List, compare and check operators, and migrate saved programs."),
}

HELP = """Build and install operator packages for Ascend AI processors.

\b
Examples:
  opp-pack list ops.xml --from stage
  opp-pack build ops.xml --from stage --version 9.1.0
  opp-pack install --arch aarch64 --dry-run
  opp-pack rollback ops-math --prefix /usr/local/Ascend/cann
"""


def application(wanted: Container[str]) -> typer.Typer:
    """The command line, in which commands that are not wanted are present by name and summary alone."""
    app = typer.Typer(
        name="opp-pack",
        help=HELP,
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name, (module, summary) in COMMANDS.items():
        command = import_module(f"{__package__}.commands.{module}").command if name in wanted else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, short_help=summary)
        else:
            app.command(name, short_help=summary)(command)
    return app


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # A package's names are UTF-8 on every machine, whatever the locale of the person who installs it.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    sys.exit(run_command(_run))


def _run() -> int:
    completing = "_OPP_PACK_COMPLETE" in os.environ
    application(COMMANDS if completing else sys.argv[1:3])(prog_name="opp-pack")
    return 0


def _print_version(asked: bool) -> None:
    if asked:
        print(f"opp-pack {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass
