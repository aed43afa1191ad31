"""Writes the commands that mend a host."""

import os
import shlex
import stat
from collections.abc import Sequence

from opp_pack.engine.cann.search import CONFIG, Provider, format_config, parse_config, read_text
from opp_pack.runtime.host import Host


def reinstall(host: Host, provider: Provider, how: str = "again") -> str:
    """`how` says which build is wanted. Only users know where that is."""
    if provider.is_built_in:
        return f"Install CANN's operator package {how}: {install(host)}"
    if {"site-packages", "dist-packages"}.intersection(provider.directory.split("/")):
        return f"Install its wheel {how}: pip install --force-reinstall --no-deps PACKAGE"
    if provider.found_by == CONFIG or os.path.dirname(provider.directory) == host.vendors:
        return f"Install the vendor {how}: {install(host)} --overwrite"
    parent = os.path.dirname(provider.directory).removesuffix("/vendors")
    return f"Install the vendor {how}: sh PACKAGE.run --install-path={shlex.quote(parent)}"


def install(host: Host) -> str:
    return f"opp-pack install PACKAGE --prefix {shlex.quote(host.home)}"


def write_config(host: Host, names: Sequence[str]) -> str:
    """Other lines of the file stay."""
    if not names:  # the list must never be empty
        return f"rm {shlex.quote(host.config)}"
    lines = format_config(names, parse_config(read_text(host.config)).other_lines).splitlines()
    return write_lines(host.config, lines)


def write_lines(path: str, lines: Sequence[str]) -> str:
    """The file keeps its mode, also if its owner may not write to it. Every user can read a new one."""
    quoted = shlex.quote(path)
    command = f"printf '%s\\n' {shlex.join(lines)} > {quoted}"
    if not os.path.exists(path):
        return f"{command} && chmod 644 {quoted}"
    return command if os.stat(path).st_mode & stat.S_IWUSR else f"chmod u+w {quoted} && {command} && chmod u-w {quoted}"
