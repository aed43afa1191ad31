"""Rules on one installed provider: that a user can read it, and that its libraries load."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from opp_pack.engine.cann.search import CUSTOM_PATH, TBE, Provider
from opp_pack.engine.model.text import count
from opp_pack.linking import NPU, demanded_by, runs_on_card
from opp_pack.runtime.access import User
from opp_pack.runtime.host import Host
from opp_pack.runtime.loader import CLOSED, MISSING, NOT_IN_CANN, OFF_PATH, TOO_OLD, Loader
from opp_pack.runtime.trees import API_DIRECTORY, API_LIBRARY, SET_ENV, ProviderTree

from ..findings import Finding, name_lines
from ..rules.set_env import fixed_directory
from . import commands

_NOT_FOR_THE_RUNTIME = ("bin/", "scripts/")
_OPS_INFO = f"{TBE}/config/"
_LIBRARY_PATH = "LD_LIBRARY_PATH"


def check_access(provider: Provider, tree: ProviderTree, unlisted: Sequence[str], user: User) -> Iterator[Finding]:
    """`unlisted` has the directories that this process could not look into."""
    files = (entry for name, entry in tree.files.items() if not name.startswith(_NOT_FOR_THE_RUNTIME))
    # The runtime lists the directories of the ops-info files, and only enters the others.
    searched = {os.path.dirname(f"{provider.directory}/{name}") for name in tree.files if name.startswith(_OPS_INFO)}
    barriers = (*map(user.file_barriers, files), *map(user.barriers, (*unlisted, *searched)))
    if closed := sorted({path for paths in barriers for path in paths}):
        fix = commands.open_up(closed, provider.directory)
        others = f" and {count(len(closed) - 1, 'other path')}" if closed[1:] else ""
        message = f"{user.name} cannot read {closed[0]}{others}"
        yield Finding("unreadable-vendor", provider.directory, message, fix, closed[0])
    library = tree.files.get(API_LIBRARY)
    if library and (uid := int(library.owner.partition(":")[0])) not in (0, user.uid):
        message = f"{API_LIBRARY} belongs to user {uid}, and neither to root nor to {user.name}"
        path = shlex.quote(str(library.source))
        fix = f"chown 0 {path} && chmod a+r {path}"  # so it also goes on working for its present owner
        yield Finding("untrusted-owner", provider.directory, message, fix, API_LIBRARY)


def check_set_env(vendor: Provider, tree: ProviderTree) -> Iterator[Finding]:
    named = fixed_directory(tree.files[SET_ENV]) if SET_ENV in tree.files else None
    if named and os.path.realpath(named) != os.path.realpath(vendor.directory):
        lines = [
            f"export {_extended(CUSTOM_PATH, vendor.directory)}",
            f"export {_extended(_LIBRARY_PATH, f'{vendor.directory}/{API_DIRECTORY}')}",
        ]
        fix = commands.write_lines(f"{vendor.directory}/{SET_ENV}", lines)
        yield Finding("stale-set-env", vendor.directory, f"{SET_ENV} names another directory, {named}", fix, SET_ENV)


def check_loading(host: Host, vendor: Provider, tree: ProviderTree, loader: Loader) -> Iterator[Finding]:
    """Each kind of obstacle is one finding, since a vendor's libraries share theirs."""
    own_directory = f"{vendor.directory}/{API_DIRECTORY}"
    foreign: dict[str, str] = {}
    obstacles = defaultdict(list)
    libraries: dict[str, str] = {}  # a link, such as liboptiling.so, leads to one that is there anyway
    for name in _libraries(tree, host.arch):
        libraries.setdefault(os.path.realpath(str(tree.files[name].source)), name)
    for name in libraries.values():
        path = str(tree.files[name].source)
        binary = loader.binary(path)
        if binary.fault and binary.built_for and name != API_LIBRARY:
            fix = commands.reinstall(host, vendor)
            rule = "missing-tiling" if name == tree.tiling_place(host.arch) else "unreadable-file"
            yield Finding(rule, vendor.directory, binary.fault, fix, name)
        if binary.built_for not in (None, NPU, "aarch64" if runs_on_card(name) else host.arch):
            foreign[name] = str(binary.built_for)
        for obstacle in () if runs_on_card(name) else loader.obstacles(path, own_directory):
            obstacles[obstacle.kind].append((name, obstacle))
    if foreign:
        first = min(foreign)
        processor = "the card is aarch64" if runs_on_card(first) else f"this host is {host.arch}"
        message = f"{first} is built for {foreign[first]}, but {processor}"
        fix = commands.reinstall(host, vendor, f"in a build for {host.arch}")
        yield Finding("wrong-architecture", vendor.directory, message, fix, first, name_lines(foreign.keys() - {first}))
    advice = {
        MISSING: (
            "missing-library",
            f"Install each, and add its directory: export {_extended(_LIBRARY_PATH, 'DIRECTORY')}",
        ),
        NOT_IN_CANN: (
            "missing-library",
            commands.reinstall(host, vendor, "in a build for this CANN, or complete CANN"),
        ),
        OFF_PATH: ("library-off-path", f"export {_extended(_LIBRARY_PATH, own_directory)}"),
        TOO_OLD: ("old-library", commands.reinstall(host, vendor, "in a build from a system as old as this one")),
    }
    # What lies in the vendor, or above it, has a finding already.
    inside, above = os.path.realpath(vendor.directory) + "/", loader.user.barriers(vendor.directory)
    needed = {obstacle.path for _, obstacle in obstacles.pop(CLOSED, ())}
    for library in sorted(path for path in needed if not os.path.realpath(path).startswith(inside)):
        if closed := [path for path in loader.user.barriers(library) if path not in above]:
            message = f"{vendor.name} needs {library}, which {loader.user.name} cannot read"
            yield Finding("unreadable-vendor", vendor.directory, message, commands.open_up(closed, library), library)
    for kind, found in obstacles.items():
        (rule, fix), (name, obstacle) = advice[kind], found[0]
        if kind == TOO_OLD:
            details = tuple(sorted({f"also {each.text}" for _, each in found if each.text != obstacle.text}))
        else:
            others = {each.needed for _, each in found} - {obstacle.needed}
            details = ("The same holds for:", *name_lines(others)) if others else ()
        yield Finding(rule, vendor.directory, f"{name} {obstacle.text}", fix, name, details)


def _libraries(tree: ProviderTree, arch: str) -> list[str]:
    """Without those that are shipped for hosts of the other architecture."""
    names = (name for name in tree.files if ".so" in name.rpartition("/")[2] and not name.startswith(f"{TBE}/kernel/"))
    return sorted(name for name in names if runs_on_card(name) or demanded_by(name) in (None, arch))


def _extended(variable: str, directory: str) -> str:
    """An assignment that puts the directory first, and adds no empty element."""
    return f"{variable}={shlex.quote(directory)}${{{variable}:+:${variable}}}"
