"""Lint rules on modes: those that are unsafe, those that lock the owner out, and those that disagree."""

import stat
from collections.abc import Iterator, Sequence

from opp_pack.engine.model.entries import DIR, FILE, Entry
from opp_pack.manifest.document import Node
from opp_pack.manifest.plan import Plan
from opp_pack.manifest.reader import parse_mode
from opp_pack.manifest.rules import Manifest, Rule
from opp_pack.manifest.schema import MODE_ATTRIBUTES

from ..findings import Finding
from .markup import all_nodes
from .places import destinations

_SET_ID = stat.S_ISUID | stat.S_ISGID


def check_written_modes(manifest: Manifest) -> Iterator[Finding]:
    for node, key, mode in _written(manifest):
        subject = f'{key}="{node.attributes[key]}"'
        for_directory = key == "subdir_mod" or node.tag in ("dir_info", "path")
        yield from _unsafe(mode, for_directory, subject, node.where)
        if key == "subdir_mod" and not mode & stat.S_IXUSR:
            message = f"{subject} gives directories that their owner cannot enter"
            yield Finding("closed-folder", node.where, message, f"Write {_enterable(mode):03o}.")
    for rule in (rule for block in manifest.blocks for rule in block.directories):
        if rule.mode is not None and not rule.mode & stat.S_IXUSR:
            yield _closed(rule.value, rule.mode, rule.where, "install_mod")
    yield from _conflicts(manifest)


def check_staged_modes(plan: Plan) -> Iterator[Finding]:
    """What only the staging tree shows: that a `<file>` is a directory, and the modes that files bring along."""
    written = {mode for _, _, mode in _written(plan.manifest)}
    closed: dict[str, Entry] = {}
    for entry in plan.entries:
        if entry.kind == FILE and entry.mode & (_SET_ID | stat.S_IWOTH) and entry.mode not in written:
            subject = f"the staged mode {entry.mode:03o} of {entry.path}"
            yield from _unsafe(entry.mode, False, subject, entry.scope.origin, entry.path)
        elif entry.kind == DIR and not entry.mode & stat.S_IXUSR:
            closed.setdefault(entry.scope.origin, entry)
    for rule in (copy.rule for copy in plan.copies if copy.rule.where in closed):
        directory = closed[rule.where]
        if rule.is_true("entity"):
            yield _closed(directory.path, directory.mode, rule.where, "install_mod")
        elif rule.subdir_mode is None:
            yield _closed(directory.path, directory.mode, rule.where, "subdir_mod")


def check_packed_modes(entries: Sequence[Entry]) -> Iterator[Finding]:
    """For a source that has no manifest to point at."""
    for entry in entries:
        if entry.kind in (FILE, DIR) and entry.mode & (_SET_ID | stat.S_IWOTH):
            subject = f"the mode {entry.mode:03o} of {entry.path}"
            yield from _unsafe(entry.mode, entry.kind == DIR, subject, entry.scope.origin, entry.path)


def _written(manifest: Manifest) -> Iterator[tuple[Node, str, int]]:
    for node in all_nodes(manifest):
        for key in MODE_ATTRIBUTES:
            if key in node.attributes and (mode := parse_mode(node.attributes[key])) is not None:
                yield node, key, mode


def _unsafe(mode: int, for_directory: bool, subject: str, where: str, path: str = "") -> Iterator[Finding]:
    """On a directory, setgid only hands its group down, and the sticky bit makes it safe to share."""
    fix = f"Give it {mode & 0o775:03o}."
    if mode & (stat.S_ISUID if for_directory else _SET_ID):
        bit = "setuid" if mode & stat.S_ISUID else "setgid"
        yield Finding("setuid-mode", where, f"{subject} has the {bit} bit", fix, path)
    if mode & stat.S_IWOTH and not (for_directory and mode & stat.S_ISVTX):
        yield Finding("world-writable", where, f"{subject} is world-writable", fix, path)


def _closed(path: str, mode: int, where: str, key: str) -> Finding:
    message = f"the directory {path} gets mode {mode:03o}, so its owner cannot enter it"
    return Finding("closed-folder", where, message, f'Give it {key}="{_enterable(mode):03o}".', path)


def _enterable(mode: int) -> int:
    return mode | 0o500 | (mode & 0o044) >> 2


def _conflicts(manifest: Manifest) -> Iterator[Finding]:
    """A `<path>` and a `<file>` may differ: that is how a directory gets another mode than its files."""
    seen: dict[tuple[str, bool], list[Rule]] = {}
    for rule, path in (pair for block in manifest.blocks for pair in destinations(block)):
        if rule.mode is None or "*" in path:
            continue
        earlier = seen.setdefault((path, rule.node.tag == "path"), [])
        if rival := next((each for each in earlier if each.mode != rule.mode and _meet(each, rule)), None):
            message = f"{path} gets mode {rule.mode:03o} here, and {rival.mode:03o} at {rival.where}"
            yield Finding("conflicting-modes", rule.where, message, "Give both one mode, or drop one.", path)
        earlier.append(rule)


def _meet(one: Rule, other: Rule) -> bool:
    """Whether some chip selects both."""
    return not one.chips or not other.chips or bool(set(one.chips) & set(other.chips))
