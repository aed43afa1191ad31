"""A package's entries as users see them listed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .entries import DIR, FILE, LINK, Entry

LIST_HEADER = ("MODE", "OWNER", "SIZE", "PATH")


class ListedEntry(NamedTuple):
    path: str
    kind: str
    mode: str  # octal
    owner: str
    size: int
    target: str | None


def list_entry(entry: Entry) -> ListedEntry:
    return ListedEntry(entry.path, entry.kind, f"{entry.mode:03o}", entry.owner, entry.size, entry.target or None)


def list_rows(entries: Iterable[ListedEntry]) -> list[tuple[str, str, str, str]]:
    return [
        (mode, owner, f"{size:,}" if kind == FILE else "-", display_path(path, kind, target))
        for path, kind, mode, owner, size, target in entries
    ]


def display_path(path: str, kind: str, target: str | None) -> str:
    """A path with a hint at its kind, much as `ls -lF` gives it."""
    return f"{path} -> {target}" if kind == LINK else f"{path}/" if kind == DIR else path
