"""From a package's declarations to one entry for each path: choose a part, then resolve the collisions."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from .entries import DIR, FILE, IMPLIED_MODE, LINK, Entry, Rank, Scope
from .errors import PackError, raise_all
from .paths import all_ancestors, ancestors, follow, invalid_paths, parent, path_error, relative_target, tree_order

INSTALL_TYPES = ("full", "run", "devel")


class Selection(NamedTuple):
    """The part of a package to install."""

    type: str = "full"
    chip: str = ""
    feature: str = ""

    def overridden(self, *asked: str | None) -> Selection:
        """With the type, chip and feature that are not None. `all` is CANN's word for no chip or feature."""
        return Selection(*(was if now is None else "" if now == "all" else now for was, now in zip(self, asked)))

    def admits(self, scope: Scope) -> bool:
        if scope.rank >= Rank.UNLISTED:
            return True
        return (
            (self.type == "full" or "all" in scope.types or self.type in scope.types)
            and (not self.chip or not scope.chips or not {self.chip, "all"}.isdisjoint(scope.chips))
            and (not self.feature or "comm" in scope.features or self.feature in scope.features)
        )


def select(declarations: Sequence[Entry], selection: Selection) -> Sequence[Entry]:
    if selection == Selection():
        return declarations
    admitted = set(filter(selection.admits, {entry.scope for entry in declarations}))
    return [entry for entry in declarations if entry.scope in admitted]


def unknown_choices(declarations: Sequence[Entry], selection: Selection) -> list[str]:
    """Warnings for a chip or feature that nothing names, which is usually a typing mistake."""
    if not selection.chip and not selection.feature:
        return []
    scopes = {entry.scope for entry in declarations}
    chips = sorted({chip for scope in scopes for chip in scope.chips} - {"all"})
    features = sorted({feature for scope in scopes for feature in scope.features})
    warnings = []
    if selection.chip and chips and selection.chip not in chips:
        warnings.append(f"warning: no entry is for chip {selection.chip}; there are {', '.join(chips)}")
    if selection.feature and selection.feature not in features:
        known = ", ".join(features) or "none"
        warnings.append(f"warning: no entry has the feature {selection.feature}; there are {known}")
    return warnings


def resolve_collisions(
    declarations: Sequence[Entry], on_collision: Callable[[Entry, Entry], None] | None = None
) -> list[Entry]:
    """One entry for each path, in tree order, with every parent directory, and nothing below a link."""
    chosen: dict[str, Entry] = {}
    for entry in declarations:
        earlier = chosen.setdefault(entry.path, entry)
        if earlier is not entry:
            chosen[entry.path] = _winner(earlier, entry)
            if on_collision:
                on_collision(earlier, entry)
    links = {entry.path: entry.target for entry in chosen.values() if entry.kind == LINK}
    detours = {}
    for directory in all_ancestors(chosen):
        entry = chosen.get(directory) or chosen.setdefault(directory, Entry(directory, DIR, IMPLIED_MODE))
        if entry.kind == FILE:
            below = next(path for path in chosen if path.startswith(directory + "/"))
            raise PackError(f"{directory} is a file, but {below} lies below it", where=entry.scope.origin)
        if entry.kind == LINK:
            detours[directory] = follow(directory, links, entry.scope.origin)
    if detours:
        return resolve_collisions(reroute(declarations, detours), on_collision)
    return [chosen[path] for path in sorted(chosen, key=tree_order)]


def reroute(entries: Iterable[Entry], detours: Mapping[str, str]) -> list[Entry]:
    """Move what lies below a link to where that link leads. `detours` maps the one to the other."""

    def moved(path: str) -> str:
        link = next((directory for directory in ancestors(path) if directory in detours), None)
        return path if link is None else (detours[link] + path[len(link) :]).lstrip("/")

    def move(entry: Entry) -> Entry:
        path = moved(entry.path)
        if path == entry.path:
            return entry
        if entry.kind != LINK or entry.target.startswith("/"):
            return entry._replace(path=path)
        destination = posixpath.normpath(posixpath.join(parent(entry.path), entry.target))
        if destination.split("/")[0] == "..":
            return entry._replace(path=path)
        return entry._replace(path=path, target=relative_target(path, moved(destination)))

    return list(map(move, entries))


def require_inside(entries: Sequence[Entry]) -> None:
    """Refuse resolved entries if a path or a link leaves the prefix, or if links form a loop."""
    invalid = set(invalid_paths([entry.path for entry in entries]))
    if invalid:
        culprits = [entry for entry in entries if entry.path in invalid]
        # One for each line of the manifest, and the implied parents only if there is nothing better.
        first = {entry.scope.origin: entry for entry in reversed(culprits)}
        shown = [entry for origin, entry in first.items() if origin] or [culprits[-1]]
        raise_all([PackError(f"{e.path} {path_error(e.path)}", where=e.scope.origin) for e in shown[::-1]])
    links = [entry for entry in entries if entry.kind == LINK]
    targets = {link.path: link.target for link in links}
    for link in links:
        follow(link.path, targets, link.scope.origin)


def open_to_all(mode: int) -> int:
    """The *for all* mode: others get the group's read and execute bits."""
    return mode | (mode >> 3) & 0o5


def for_all(entries: Iterable[Entry]) -> list[Entry]:
    make = Entry._make  # a third of the cost of _replace
    return [make((entry.path, entry.kind, open_to_all(entry.mode), *entry[3:])) for entry in entries]


def _winner(earlier: Entry, later: Entry) -> Entry:
    if earlier.scope.rank == later.scope.rank == Rank.SOFTLINK:
        return later  # CANN makes links in order, each replacing the one before
    winner = min(earlier, later, key=lambda entry: (entry.scope.rank, entry.mode))
    if winner.kind == FILE and (earlier.configurable or later.configurable):
        return winner._replace(configurable=True)
    return winner
