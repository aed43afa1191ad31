"""Writes the commands that mend a host."""

import os
import shlex
import stat
from collections.abc import Iterable, Sequence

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


def open_up(closed: Iterable[str], wanted: str) -> str:
    """Lets every user read `wanted`. A directory above it, such as a home, need not show what else it holds."""
    real, groups = os.path.realpath(wanted), dict[str, list[str]]()
    for path in closed:
        if os.path.isdir(wanted) and f"{os.path.realpath(path)}/".startswith(f"{real}/"):
            groups["-R a+rX"] = [wanted]
        else:
            is_above = any(each.startswith(f"{path}/") for each in (wanted, real))
            groups.setdefault("a+x" if is_above else "a+rX", []).append(path)
    return " && ".join(f"chmod {change} {shlex.join(paths)}" for change, paths in groups.items())


def set_aside(path: str) -> str:
    return f"mv {shlex.quote(path)} {shlex.quote(f'{path}.unused')}"


def write_config(host: Host, names: Sequence[str]) -> str:
    """Other lines of the file stay."""
    removal = f"{'rmdir' if os.path.isdir(host.config) else 'rm'} {shlex.quote(host.config)}"
    if not names:  # the list must never be empty
        return removal
    lines = format_config(names, parse_config(read_text(host.config)).other_lines).splitlines()
    is_in_the_way = os.path.lexists(host.config) and not os.path.isfile(host.config)
    return f"{removal} && " * is_in_the_way + write_lines(host.config, lines)


def write_lines(path: str, lines: Sequence[str]) -> str:
    """The file keeps its mode, also if its owner may not write to it. Every user can read a new one."""
    quoted = shlex.quote(path)
    command = f"printf '%s\\n' {shlex.join(lines)} > {quoted}"
    if not os.path.isfile(path):
        return f"{command} && chmod 644 {quoted}"
    return command if os.stat(path).st_mode & stat.S_IWUSR else f"chmod u+w {quoted} && {command} && chmod u-w {quoted}"
