"""The files that all packages of a prefix share: the database, cann_uninstall.sh and the vendors' list."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Sequence

from ..archive.bundle import script
from ..archive.contents import generated
from ..model.entries import Entry, Ids
from ..state.records import Registration
from ..transaction.prefix import Prefix
from .layout import DATABASE, UNINSTALL_ALL, VENDORS

VENDOR_LIST = f"{VENDORS}/config.ini"
SHARED_FILES = (DATABASE, UNINSTALL_ALL, VENDOR_LIST)

_PRIORITY = "load_priority"


def edits(
    prefix: Prefix, key: str, old: Registration | None, new: Registration | None, ids: Ids
) -> dict[str, Entry | None]:
    """What the shared files must become when a package's registration changes. None: deleted."""
    old, new = old or Registration(), new or Registration()
    changes: dict[str, Entry | None] = {}

    def put(path: str, current: str | None, text: str, mode: int, keep_mode: bool = True) -> None:
        path = prefix.destination(path) or prefix.real(path)
        found = None if current is None else prefix.tree.lstat(path)
        if found:
            mode = found.st_mode & 0o7777 | (0 if keep_mode else mode)
        if text == (current or "") and (not found or mode == found.st_mode & 0o7777):
            return
        uid, gid = (found.st_uid, found.st_gid) if found and not os.geteuid() else ids
        changes[path] = generated(path, os.fsencode(text), mode)._replace(owner=f"{uid}:{gid}") if text else None

    if old.blocks or new.blocks:
        current = _text(prefix, DATABASE)
        put(DATABASE, current, database(current or "", old, new), 0o640)
    if old.uninstaller or new.uninstaller:
        current = _text(prefix, UNINSTALL_ALL)
        put(UNINSTALL_ALL, current, _uninstall_all(current, old.uninstaller, new.uninstaller), 0o500)
    path = new.vendor_list or old.vendor_list
    if path:
        current = _text(prefix, path)
        others = [other.registration for name, other in prefix.state.packages.items() if name != key]
        dropped = set(old.vendors).difference(*(other.vendors for other in others))
        put(path, current, _vendor_list(current or "", dropped, new.vendors), 0o644, keep_mode=False)
    return changes


def without_preexisting_vendors(prefix: Prefix, registration: Registration) -> Registration:
    """Without the vendors that someone else has listed, so that they stay listed when the package goes."""
    if not registration.vendors:
        return registration
    ours = (package.registration.vendors for package in prefix.state.packages.values())
    theirs = set(_listed(_text(prefix, registration.vendor_list) or "")[0]).difference(*ours)
    return registration._replace(vendors=tuple(name for name in registration.vendors if name not in theirs))


def blocks_of(prefix: Prefix, share_name: str) -> tuple[str, ...]:
    members = _members(_text(prefix, DATABASE) or "")
    return tuple(block for block in members if share_name in members[block])


def database(text: str, old: Registration, new: Registration) -> str:
    members = _members(text)
    for block, names in members.items():
        if old.share_name in names and (block not in new.blocks or old.share_name != new.share_name):
            names.remove(old.share_name)
    for block in new.blocks:
        if new.share_name not in members.setdefault(block, []):
            members[block].append(new.share_name)
    return "".join(sorted(f"{block}|{','.join(names)}\n" for block, names in members.items() if names))


def _text(prefix: Prefix, path: str) -> str | None:
    """A shared file may itself be a link inside the prefix."""
    return prefix.text(prefix.destination(path) or path)


def _members(text: str) -> dict[str, list[str]]:
    lines = (line.partition("|") for line in text.splitlines())
    return {block.strip(): _names(names) for block, bar, names in lines if bar}


def _names(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _uninstall_all(text: str | None, old: str, new: str) -> str:
    def call(directory: str) -> str:
        return 'uninstall_package "' + re.sub(r'(["$`\\])', r"\\\1", directory) + '"'

    lines = (text or script(UNINSTALL_ALL).decode()).split("\n")
    if old and old != new:
        lines = [line for line in lines if line.strip() != call(old)]
    if new and call(new) not in map(str.strip, lines):
        exits = [number for number, line in enumerate(lines) if line.startswith("exit ")]
        lines.insert(exits[-1] if exits else len(lines), call(new))
    return "\n".join(lines) if any(line.lstrip().startswith('uninstall_package "') for line in lines) else ""


def _listed(text: str) -> tuple[list[str], list[str]]:
    """The vendors in a config.ini, and its other lines."""
    lines = text.lstrip("\ufeff").splitlines()
    priorities = [line for line in lines if line.partition("=")[0].strip() == _PRIORITY]
    vendors = _names(",".join(line.partition("=")[2] for line in priorities))
    return vendors, [line for line in lines if line not in priorities]


def _vendor_list(text: str, old: Container[str], new: Sequence[str]) -> str:
    listed, rest = _listed(text)
    vendors = [name for name in new if name not in listed]
    vendors += [name for name in listed if name in new or name not in old]
    if vendors == listed and vendors:
        return text
    # CANN refuses an empty list, so the file goes with the last vendor.
    return "\n".join([f"{_PRIORITY}={','.join(vendors)}", *rest, ""]) if vendors else ""
