"""The files that all packages of a prefix write lines into.

They are the package database, cann_uninstall.sh, the list of vendors and the prereq_check scripts. For each, one
function turns the text on disk into the new text. Lines that are not ours stay as they are, and where they are.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from ..archive.bundle import script
from ..archive.contents import generated
from ..model.entries import Entry, Identity, Ids, with_attributes
from ..model.selection import open_to_all
from ..state.records import Registration
from ..transaction.prefix import Prefix
from .layout import DATABASE, UNINSTALL_ALL, VENDORS, info_path
from .search import format_config, parse_config

VENDOR_LIST = f"{VENDORS}/config.ini"
SHARED_FILES = (DATABASE, UNINSTALL_ALL, VENDOR_LIST)

_SHELLS = ("bash", "csh", "fish")


class Update(NamedTuple):
    """How the lines of one package change."""

    old: Registration
    new: Registration
    ids: Ids  # for a file that has to be made
    for_all: bool = False
    used_at: str = ""  # the prefix as programs will see it, if that is not where it is now
    vendor_order: Sequence[str] = ()  # in a rollback, the list as it was


def shared_file_changes(prefix: Prefix, updates: Sequence[Update], in_use: Container[str]) -> dict[str, Entry | None]:
    """What the shared files must become. None: deleted. The vendors `in_use` stay listed."""
    changes: dict[str, Entry | None] = {}
    texts: dict[str, str] = {}

    def edit(name: str, function: Callable[[str], str], mode: int, ids: Ids, at_least: int = 0) -> None:
        path = prefix.destination(name) or prefix.real(name)  # it may itself be a link inside the prefix
        on_disk = prefix.text(path)
        text = texts[path] = function(texts.get(path, on_disk or ""))
        found = None if on_disk is None else prefix.tree.lstat(path)
        if found:
            mode = found.st_mode & 0o7777 | at_least
        if os.geteuid() == 0:
            ids = (found.st_uid, found.st_gid) if found else prefix.owner or ids
        changes[path] = with_attributes(generated(path, os.fsencode(text), 0), mode & 0o777, ids) if text else None
        if text == (on_disk or "") and (not found or mode == found.st_mode & 0o7777):
            del changes[path]

    for old, new, ids, for_all, used_at, vendor_order in updates:
        if old.blocks or new.blocks:
            edit(DATABASE, partial(database, old, new), open_to_all(0o640) if for_all else 0o640, ids)
        if old.uninstaller or new.uninstaller:
            edit(UNINSTALL_ALL, partial(_uninstall_all, _call(old), _call(new)), 0o500, ids)
        if old.vendor_list or new.vendor_list:
            dropped = [name for name in old.vendors if name not in in_use]
            edit(
                new.vendor_list or old.vendor_list,
                partial(_vendor_list, dropped, new.vendors, vendor_order),
                0o644,
                ids,
                0o644,
            )
        for path in dict.fromkeys((*old.prereq_checks, *new.prereq_checks)):
            own = info_path(new.share_name or old.share_name, f"bin/{os.path.basename(path)}")
            root = (used_at or os.path.realpath(prefix.path)) if path in new.prereq_checks else None
            edit(path, partial(_prereq_check, own, root), open_to_all(0o550) if for_all else 0o550, ids)
    return changes


def prereq_checks(identity: Identity, has: Callable[[str], bool]) -> tuple[str, ...]:
    """The shared scripts that are to call a package's own checks."""
    names = (f"bin/prereq_check.{shell}" for shell in _SHELLS)
    return tuple(f"{identity.arch}-linux/{name}" for name in names if has(info_path(identity.share_name, name)))


def listed_vendors(prefix: Prefix, path: str) -> list[str]:
    return parse_config(_text(prefix, path)).names if path else []


def without_preexisting_vendors(prefix: Prefix, registration: Registration) -> Registration:
    """Without the vendors that someone else has listed, so that they stay listed when the package goes."""
    ours = (package.registration.vendors for package in prefix.state.packages.values())
    theirs = set(listed_vendors(prefix, registration.vendor_list)).difference(*ours)
    return registration._replace(vendors=tuple(name for name in registration.vendors if name not in theirs))


def blocks_of(prefix: Prefix, share_name: str) -> tuple[str, ...]:
    return tuple(block for block, names in map(_members, _text(prefix, DATABASE).splitlines()) if share_name in names)


def calls_uninstaller(prefix: Prefix, directory: str) -> bool:
    return _call(Registration(uninstaller=directory)) in map(str.strip, _text(prefix, UNINSTALL_ALL).splitlines())


def database(old: Registration, new: Registration, text: str) -> str:
    lines = []
    for line in text.splitlines():
        block, names = _members(line)
        wanted = [name for name in names if name != old.share_name or (name == new.share_name and block in new.blocks)]
        wanted += [new.share_name] if block in new.blocks and new.share_name not in wanted else []
        if wanted or not names:
            lines.append(line if wanted == names else f"{block}|{','.join(wanted)}")
    blocks = [_members(line)[0] for line in lines]
    for block in sorted(set(new.blocks).difference(blocks)):
        place = next((number for number, other in enumerate(blocks) if other > block), len(blocks))
        lines.insert(place, f"{block}|{new.share_name}")
        blocks.insert(place, block)
    return _joined(lines, text)


def _text(prefix: Prefix, path: str) -> str:
    return prefix.text(prefix.destination(path) or path) or ""


def _joined(lines: Sequence[str], original: str) -> str:
    return original if lines == original.splitlines() else "".join(f"{line}\n" for line in lines)


def _members(line: str) -> tuple[str, list[str]]:
    block, bar, names = line.partition("|")
    return block.strip() if bar else "", list(dict.fromkeys(filter(None, map(str.strip, names.split(",")))))


def _call(registration: Registration) -> str:
    """The line of cann_uninstall.sh for a package, if it has one.

    A stock installer that replaces the package deletes each line that holds its own call. If it also deletes our
    uninstaller, the name of our subdirectory stands outside the quotes, so that our line goes too.
    """
    quoted, slash, last = registration.uninstaller, "", ""
    if registration.in_stock_subtree:
        quoted, slash, last = quoted.rpartition("/")
    return quoted and 'uninstall_package "' + re.sub(r'(["$`\\])', r"\\\1", quoted) + f'"{slash}{last}'


def _uninstall_all(old: str, new: str, text: str) -> str:
    lines = (text or script(UNINSTALL_ALL).decode()).split("\n")
    stripped = list(map(str.strip, lines))
    if new and new not in stripped:
        exits = [number for number, line in enumerate(lines) if line.startswith("exit ")]
        lines.insert(stripped.index(old) if old and old in stripped else exits[-1] if exits else len(lines), new)
    if old and old != new:
        lines = [line for line in lines if line.strip() != old]
    return "\n".join(lines) if any(line.lstrip().startswith('uninstall_package "') for line in lines) else ""


def _vendor_list(dropped: Container[str], added: Sequence[str], earlier: Sequence[str], text: str) -> str:
    listed, other_lines, faults = parse_config(text)
    names = [name for name in listed if name in added or name not in dropped]
    for name in reversed([name for name in added if name not in names]):
        ahead: Iterable[str] = earlier[: earlier.index(name)] if name in earlier else ()
        names.insert(max((names.index(other) + 1 for other in ahead if other in names), default=0), name)
    if names == listed and not (faults and added):
        return text
    # CANN refuses an empty list, so the line goes with the last vendor.
    return format_config(names, other_lines) if names else _joined(other_lines, "")


def _prereq_check(own: str, root: str | None, text: str) -> str:
    """`own` is the package's script in the prefix `root`. Without a root, it is no longer to be called."""
    lines = text.splitlines() or [f"#!/usr/bin/env {own.rpartition('.')[2]}"]
    others = [line for line in lines if not line.rstrip("'").endswith("/" + own)]
    if root is None:
        return _joined(others, text) if any(line.strip() for line in others[1:]) else ""
    return text if others != lines else _joined([*lines, shlex.quote(f"{root}/{own}")], text)
