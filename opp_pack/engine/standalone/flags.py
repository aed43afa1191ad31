"""The command line of a .run: the flags of CANN's own, and a few more."""

from __future__ import annotations

import argparse

from ..archive.release import Release
from ..cann.bookkeeping import is_vendor_package

_ACTIONS = {
    "full": "install everything",
    "run": "install what is needed to run models",
    "devel": "install what is needed to develop",
    "upgrade": "replace the installed version, keeping its type",
    "uninstall": "remove the installed package",
    "rollback": "return to the version before the last upgrade",
    "verify": "check the installed files",
    "info": "describe this package",
    "list": "list its files",
}
_OTHER_SPELLINGS = {"full": ["--install"], "run": ["--docker"]}
_SWITCHES = {
    "--dry-run": "show what would change, and change nothing",
    "--quiet": "ask nothing; this installer never does",
    "--nox11": "open no terminal; this installer never does",
    "--force": "accept an older version, or unmet requirements",
    "--overwrite": "take over files that belong to another package, or to none",
    "--no-hooks": "do not run the package's hooks",
    "--no-rollback": "keep nothing for a rollback, as in an image build",
    "--pylocal": "put Python packages inside the prefix, as is always done",
    "--setenv": "print the line to add to your shell's start-up file",
    "--noexec": "with --extract: only unpack",
    "--json": "report as JSON",
}


def parse_flags(program: str, release: Release, arguments: list[str]) -> argparse.Namespace:
    """A vendor's package installs when no action is named, and `implied` is then true."""
    is_vendor = is_vendor_package(release)
    parser = argparse.ArgumentParser(
        prog=program.replace("%", "%%"),
        usage=f"%(prog)s {'[ACTION]' if is_vendor else 'ACTION'} [OPTION ...]",
        description=f"Installs {release.identity}.",
        epilog="Without an action, it installs into vendors/ in --install-path, else in $ASCEND_CUSTOM_OPP_PATH, "
        "else in $ASCEND_OPP_PATH."
        if is_vendor
        else "Example: %(prog)s --full --install-path=/usr/local/Ascend",
        allow_abbrev=False,
    )
    actions = parser.add_argument_group("actions").add_mutually_exclusive_group()
    for name, meaning in _ACTIONS.items():
        spellings = [f"--{name}", *_OTHER_SPELLINGS.get(name, ())]
        actions.add_argument(*spellings, dest="action", action="store_const", const=name, help=meaning)
    option = parser.add_argument
    option("--version", action="version", version=release.identity.version.replace("%", "%%"), help="print its version")
    checks = "check the archive and the requirements (first, if it is to be installed)"
    option("--check", "--pre-check", action="store_true", help=checks)
    default = "see below" if is_vendor else "/usr/local/Ascend for root, else ~/Ascend"
    option("--install-path", metavar="PATH", help=f"where to install; default: {default}")
    option("--docker-root", metavar="DIR", default="", help="put DIR in front of the install path")
    option("--chip", metavar="C", help="install only the part for this chip")
    option("--feature", metavar="F", help="install only this feature")
    option("--owner", metavar="USER:GROUP", help="who gets the files; default: you")
    everyone = "let all users read the files; the default for root"
    option("--install-for-all", dest="for_all", action="store_true", default=None, help=everyone)
    option("--no-for-all", dest="for_all", action="store_false", help="use the manifest's modes exactly")
    option("--extract", metavar="DIR", help="unpack the files into DIR")
    for flag, meaning in _SWITCHES.items():
        option(flag, action="store_true", help=meaning)
    flags = parser.parse_args(arguments)
    if flags.install_path == "" or flags.extract == "":
        parser.error("a path is empty")
    if flags.noexec:
        flags.action = None
    flags.implied = not (flags.action or flags.check or flags.extract)
    if flags.implied and (flags.noexec or not is_vendor):
        parser.error("--noexec needs --extract=DIR" if flags.noexec else "say what to do: --full, or see --help")
    if flags.implied:
        flags.action = "full"
    return flags
