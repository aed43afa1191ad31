"""Rules on what decides where the runtime searches: its variables and config.ini."""

import os
import re
import shlex
import stat
from collections.abc import Iterator

from opp_pack.engine.cann.search import BUILT_IN, CUSTOM_PATH, list_names, parse_config, read_text
from opp_pack.runtime.access import User
from opp_pack.runtime.host import BY_OPTION, HOME_PATH, OPP_PATH, Host, is_vendor, may_be_vendor
from opp_pack.runtime.loader import Loader

from ..findings import Finding
from . import commands

_PART_OF_A_VENDOR = re.compile(r"/(op_api(/lib(/libcust_opapi\.so)?)?|bin(/set_env\.bash)?)/*$")


def check_variables(host: Host, loader: Loader) -> Iterator[Finding]:
    if User().barrier(host.opp):
        return
    has_built_in = any(provider.is_built_in for provider in host.providers)
    if not has_built_in and not os.path.isdir(host.vendors):
        lack = f"it has neither {BUILT_IN}/ nor vendors/" if os.path.isdir(host.opp) else "there is no such directory"
        meant = host.prefix_meant()
        fix = f"Name the directory that has opp/: opp-pack doctor --prefix {shlex.quote(meant or 'DIRECTORY')}"
        if host.chosen != BY_OPTION:
            fix = _sourcing(meant) if meant else f"Name the directory that has opp/: {_sourcing('DIRECTORY')}"
        yield Finding("no-cann", host.opp, f"{lack} ({host.chosen})", fix, host.opp)
        return
    if not has_built_in:
        fix = f"Install CANN's toolkit and its operator package: {commands.install(host)}"
        yield Finding("incomplete-cann", host.opp, f"it has no {BUILT_IN}/, with CANN's own operators", fix, host.opp)
    if host.chosen != BY_OPTION and (fault := _fault_of_the_shell(host, loader)):
        home = host.home if os.path.isdir(host.home) else os.path.dirname(host.opp)
        yield Finding("unset-variable", home, fault, _sourcing(home))


def _fault_of_the_shell(host: Host, loader: Loader) -> str | None:
    if unset := [name for name in (HOME_PATH, OPP_PATH) if not os.environ.get(name)]:
        return f"this shell has no ${' and no $'.join(unset)}"
    if not os.path.isdir(host.home):
        return f"${HOME_PATH} names {host.home}, which does not exist"
    return None if loader.finds_cann() else "$LD_LIBRARY_PATH does not lead to CANN's libraries"


def _sourcing(home: str) -> str:
    scripts = [os.path.join(directory, "set_env.sh") for directory in (home, os.path.dirname(home))]
    return f"source {shlex.quote(next(filter(os.path.isfile, scripts), scripts[0]))}"


def check_custom_path(host: Host, user: User) -> Iterator[Finding]:
    elements = list(dict.fromkeys(filter(None, host.custom_path.split(":"))))
    vendors_meant = {
        element: _vendors_meant_by(element) for element in elements if not user.barrier(os.path.abspath(element))
    }
    mended = ":".join(dict.fromkeys(each for element in elements for each in vendors_meant.get(element, [element])))
    fix = f"export {CUSTOM_PATH}={shlex.quote(mended)}" if mended else f"unset {CUSTOM_PATH}"
    named = set(map(os.path.realpath, elements))
    for element, vendors in vendors_meant.items():
        # Some wheels name the directory that holds their vendors too, which does no harm.
        if not (vendors and named.issuperset(map(os.path.realpath, vendors))):
            what = "is not a vendor's own directory" if os.path.exists(element) else "does not exist"
            yield Finding("stale-custom-path", f"${CUSTOM_PATH}", f"{element} {what}", fix, element)


def check_config(host: Host, user: User) -> Iterator[Finding]:
    config = host.config
    closed = user.barriers(config) if os.path.exists(config) or User().barrier(config) else ()
    if closed:
        cause = "" if os.path.isfile(closed[0]) else f", since {closed[0]} is closed"
        message = f"{user.name} cannot read config.ini{cause}"
        yield Finding("unreadable-config", config, message, commands.open_up(closed, config), config)
    elif os.path.isfile(config) and _is_open(host.vendors) and not _is_open(config):
        message = "other users can read the vendors' directory, but not config.ini"
        yield Finding("private-config", config, message, commands.open_up([config], config), config)
    if not User().barrier(config):
        yield from _check_list(host)


def _check_list(host: Host) -> Iterator[Finding]:
    """Each command also does what those before it did, so none undoes another."""
    config = host.config
    listed, _, faults = parse_config(read_text(config))
    directories, unlisted = {name: os.path.join(host.vendors, name) for name in listed}, host.unlisted_vendors()
    kept = [name for name, directory in directories.items() if may_be_vendor(directory) or _vendors_in(directory)]
    complete = [*kept, *(vendor.name for vendor in unlisted)]
    if faults and os.path.lexists(config):
        message = "; ".join(faults) if os.path.isfile(config) else "it is not a file"
        yield Finding("invalid-config", config, message, commands.write_config(host, listed or complete), config)
    for name in (name for name in listed if not may_be_vendor(directories[name])):
        directory, lack = directories[name], "absent"
        fix = f"Install it again, or correct the list: {commands.write_config(host, kept or complete)}"
        if os.path.isdir(directory):
            lack = "its directory has no op_api/, op_impl/ or op_proto/"
        if inner := _vendors_in(directory)[:1]:  # as `cp -r` leaves it, if the target exists
            lack = f"its files are too deep, in {inner[0]}"
            fix = f"mv {shlex.quote(inner[0])}/* {shlex.quote(directory)}"
        yield Finding("absent-vendor", config, f"the vendor {name} is listed, but {lack}", fix, directory)
    for vendor in unlisted:
        message = f"the vendor {vendor.name} is neither in config.ini nor in ${CUSTOM_PATH}"
        fix = f"To use it: {commands.write_config(host, complete)}"
        yield Finding("unlisted-vendor", config, message, fix, vendor.directory)


def _is_open(path: str) -> bool:
    return bool(os.stat(path).st_mode & stat.S_IROTH)


def _vendors_meant_by(element: str) -> list[str]:
    """People also name the directory that holds the vendors, or a part of a vendor, or misspell the list."""
    if not os.path.exists(element):
        parts = (os.path.expanduser(part.strip()) for part in re.split("[;,]", element))
        return [vendor for part in parts if os.path.exists(part) for vendor in _vendors_meant_by(part)]
    if (above := _PART_OF_A_VENDOR.sub("", element)) != element and is_vendor(above):
        return [above]
    return [element] if is_vendor(element) else _vendors_in(element)


def _vendors_in(directory: str) -> list[str]:
    parents = (directory, os.path.join(directory, "vendors"))
    inside = (os.path.join(parent, name) for parent in parents for name in list_names(parent) if name != BUILT_IN)
    return list(filter(is_vendor, inside))
