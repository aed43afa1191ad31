"""Rules on what decides where the runtime searches: its variables and config.ini."""

import os
import shlex
import stat
from collections.abc import Iterator

from opp_pack.engine.cann.search import CUSTOM_PATH, list_names, parse_config, read_text
from opp_pack.runtime.access import User
from opp_pack.runtime.host import BY_OPTION, HOME_PATH, OPP_PATH, Host, is_vendor

from ..findings import Finding
from . import commands


def check_variables(host: Host, user: User) -> Iterator[Finding]:
    if not os.path.isdir(host.opp) and not User().barrier(host.opp):
        meant = shlex.quote(host.prefix_meant() or "DIRECTORY")
        fix = f"Name the directory that has opp/: opp-pack doctor --prefix {meant}"
        yield Finding("no-cann", host.opp, f"there is no such directory ({host.chosen})", fix, host.opp)
    elif host.chosen != BY_OPTION and (unset := [name for name in (HOME_PATH, OPP_PATH) if not os.environ.get(name)]):
        scripts = [os.path.join(directory, "set_env.sh") for directory in (host.home, os.path.dirname(host.home))]
        fix = f"source {shlex.quote(next(filter(os.path.isfile, scripts), scripts[0]))}"
        yield Finding("unset-variable", host.home, f"this shell has no ${' and no $'.join(unset)}", fix)
    elements = list(dict.fromkeys(filter(None, host.custom_path.split(":"))))
    vendors_meant = {
        element: _vendors_meant_by(element) for element in elements if not user.barrier(os.path.abspath(element))
    }
    mended = ":".join(dict.fromkeys(each for element in elements for each in vendors_meant.get(element, [element])))
    fix = f"export {CUSTOM_PATH}={shlex.quote(mended)}" if mended else f"unset {CUSTOM_PATH}"
    for element, vendors in vendors_meant.items():
        if vendors != [element]:
            what = "is not a vendor's own directory" if os.path.exists(element) else "does not exist"
            yield Finding("stale-custom-path", f"${CUSTOM_PATH}", f"{element} {what}", fix, element)


def check_config(host: Host, user: User) -> Iterator[Finding]:
    config, quoted = host.config, shlex.quote(host.config)
    closed = user.barrier(config) if os.path.exists(config) or User().barrier(config) else None
    if closed:
        fix = f"chmod 644 {quoted}" if os.path.isfile(closed) else f"chmod a+rx {shlex.quote(closed)}"
        cause = "" if os.path.isfile(closed) else f", since {closed} is closed"
        yield Finding("unreadable-config", config, f"{user.name} cannot read config.ini{cause}", fix, config)
    elif os.path.isfile(config) and _is_open(host.vendors) and not _is_open(config):
        message = "other users can read the vendors' directory, but not config.ini"
        yield Finding("private-config", config, message, f"chmod 644 {quoted}", config)
    if User().barrier(config):
        return
    listed, _, faults = parse_config(read_text(config))
    if faults and os.path.lexists(config):
        yield Finding("invalid-config", config, "; ".join(faults), commands.write_config(host, listed), config)
    directories = {name: os.path.join(host.vendors, name) for name in listed}
    present = [name for name in listed if os.path.isdir(directories[name])]
    for name in (name for name in listed if name not in present):
        fix = f"Install it again, or take it off the list: {commands.write_config(host, present)}"
        yield Finding("absent-vendor", config, f"the vendor {name} is listed, but absent", fix, directories[name])
    for vendor in host.unlisted_vendors():
        message = f"the vendor {vendor.name} is neither in config.ini nor in ${CUSTOM_PATH}"
        fix = commands.write_config(host, [vendor.name, *listed])
        yield Finding("unlisted-vendor", config, message, fix, vendor.directory)


def _is_open(path: str) -> bool:
    return bool(os.stat(path).st_mode & stat.S_IROTH)


def _vendors_meant_by(element: str) -> list[str]:
    """People also name the directory that holds the vendors, or the one that holds a vendor's library."""
    if is_vendor(above := element.rstrip("/").removesuffix("/op_api/lib")) and above != element.rstrip("/"):
        return [above]
    if is_vendor(element):
        return [element]
    parents = (element, os.path.join(element, "vendors"))
    inside = (os.path.join(parent, name) for parent in parents for name in list_names(parent) if name != "built-in")
    return list(filter(is_vendor, inside))
