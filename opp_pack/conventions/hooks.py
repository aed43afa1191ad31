"""Finds a package's hooks, and makes sure that they are installed with the files that they source."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from opp_pack.engine.cann.layout import FILELIST_NAME, STOCK_INSTALLER, info_path
from opp_pack.engine.model.entries import FILE, Entry, Identity, Rank, Scope
from opp_pack.engine.model.paths import parent

from .content import PROGRAM_MODE, Read, origin_of

MAX_SCRIPT_BYTES = 1 << 20  # a larger file is taken for data, which names no other files
PURE_WHEEL = "-py3-none-any.whl"

_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)
_WHEEL_NAME = re.compile(r"\b(\w+)-[\w.*-]{1,100}\.whl")
_FILE_NAME = re.compile(r"[\w.+-]+")


def with_hooks(
    identity: Identity, declarations: Sequence[Entry], scripts: Sequence[Entry], read: Read
) -> tuple[Identity, list[Entry]]:
    """The identity with its hooks, and the entries that they need in every install type.

    A stock installer runs the hooks from its payload, so a manifest need not list them or their neighbours.
    """
    beside = {posixpath.basename(entry.path): entry for entry in scripts if entry.kind == FILE}
    names = [f"{identity.share_name}_custom_{stage}.sh" for stage in ("install", "uninstall")]
    if beside.keys().isdisjoint(names):
        return identity, []
    beside.pop(FILELIST_NAME, None)  # it is bookkeeping, which the engine installs
    hooks, added = [], []
    for name in names:
        if name not in beside:
            hooks.append("")
            continue
        path = _installed_at(beside[name], declarations) or info_path(identity.share_name, f"script/{name}")
        hooks.append(path)
        wanted = {posixpath.join(parent(path), other): beside[other] for other in _named_by(name, beside, read)}
        wanted[path] = beside[name]
        declared = {entry.path: entry for entry in declarations if entry.path in wanted}
        for place, staged in wanted.items():
            entry = declared.get(place) or staged._replace(path=place, mode=PROGRAM_MODE)
            added.append(entry._replace(scope=Scope(Rank.UNLISTED, origin=origin_of(staged))))
    return identity._replace(install_hook=hooks[0], uninstall_hook=hooks[1]), added


def wheels_of_hook(
    identity: Identity, declarations: Sequence[Entry], scripts: Sequence[Entry], read: Read
) -> list[Entry]:
    """The shipped wheels that a hook of CANN's gives to pip. As entries, their files are verified and rolled back."""
    beside = {posixpath.basename(entry.path): entry for entry in scripts if entry.kind == FILE}
    hook = beside.get(f"{identity.share_name}_custom_install.sh")
    if not hook or STOCK_INSTALLER not in beside:
        return []
    named = set(_WHEEL_NAME.findall(_code(hook, read)))
    wheels = {posixpath.basename(e.path): e for e in declarations if e.path.endswith(PURE_WHEEL) and e.kind == FILE}
    return [entry for name, entry in wheels.items() if name.partition("-")[0] in named]


def _code(script: Entry, read: Read) -> str:
    return _COMMENT.sub("", os.fsdecode(read(script))) if script.size <= MAX_SCRIPT_BYTES else ""


def _installed_at(script: Entry, declarations: Sequence[Entry]) -> str:
    shipped = (entry for entry in declarations if entry.source == script.source and entry.kind == FILE)
    # Files with equal content may share a source, so the one of the same name comes first.
    name = posixpath.basename(script.path)
    return min((entry.path for entry in shipped), key=lambda path: posixpath.basename(path) != name, default="")


def _named_by(hook: str, beside: dict[str, Entry], read: Read) -> Iterator[str]:
    """The neighbours whose names occur in a hook's code, or in the code of another such neighbour."""
    seen, ahead = {hook}, [hook]
    while ahead:
        code = _code(beside[ahead.pop()], read)
        found = sorted(beside.keys() & set(_FILE_NAME.findall(code)) - seen)
        seen.update(found)
        ahead += found
        yield from found
