"""Entries as JSON columns, the form that they have in a package's index and in a prefix's records.

Columns load several times faster than an object for each entry. What many entries have in common (kind,
mode, owner and scope) stands once, in a table of traits.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from operator import attrgetter, itemgetter
from typing import Any

from .entries import DIR, FILE, LINK, SPECIAL, Entry, Scope
from .errors import PackError
from .paths import MAX_ENTRIES

_trait = attrgetter("kind", "mode", "owner", "configurable", "scope")
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_FEW, _BATCH = 30, 5000


class Computed:
    """A column whose values exist only while `dump` writes them."""

    def __init__(self, value: Callable[[int], object], keys: Sequence[int]) -> None:
        self._value, self._keys = value, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, part: slice) -> list[object]:
        return list(map(self._value, self._keys[part]))


def encode(entries: Sequence[Entry]) -> dict[str, Any]:
    numbers: dict[tuple[Any, ...], int] = {}
    used = [numbers.setdefault(trait, len(numbers)) for trait in map(_trait, entries)]
    # Traits that differ only in their origin are one trait, so that moving a line changes no byte.
    stored: dict[tuple[Any, ...], int] = {}
    merged = [stored.setdefault((*trait[:-1], *trait[-1][:-1]), len(stored)) for trait in numbers]
    columns = {name: list(map(attrgetter(name), entries)) for name in ("path", "size", "digest", "target")}
    return {"traits": list(stored), "trait": list(map(merged.__getitem__, used)), **columns}


def decode(columns: dict[str, Any], sources: Sequence[Any] | None = None) -> list[Entry]:
    """The entries of `encode`. Anything malformed raises one of the errors that `parsing` reports."""
    total = len(columns["path"])
    if total > MAX_ENTRIES:
        raise ValueError(f"it has more than {MAX_ENTRIES:,} entries")
    for name, kind in (("trait", int), ("path", str), ("size", int), ("digest", str), ("target", str)):
        require_column(columns[name], kind, total)
    table = [_read_trait(*trait) for trait in columns["traits"]]
    traits = list(map(table.__getitem__, columns["trait"]))
    kinds, modes, owners, configurable, scopes = (map(itemgetter(field), traits) for field in range(5))
    rows = zip(
        columns["path"],
        kinds,
        modes,
        owners,
        columns["size"],
        columns["digest"],
        columns["target"],
        configurable,
        repeat(None) if sources is None else sources,
        scopes,
    )
    return list(map(partial(tuple.__new__, Entry), rows))


def require_column(column: Sequence[Any], kind: type, length: int) -> None:
    if len(column) != length or not set(map(type, column)) <= {kind}:
        raise ValueError("a column is malformed")
    if kind is int and min(column, default=0) < 0:
        raise ValueError("a number is negative")


def dump(document: object) -> Iterator[bytes]:
    """JSON in pieces, because a large document at once would be in memory three times. Keys must be text."""
    if isinstance(document, dict) and 0 < len(document) <= _FEW:
        for number, (key, value) in enumerate(document.items()):
            yield (b"," if number else b"{") + _encode(key).encode() + b":"
            yield from dump(value)
        yield b"}"
    elif isinstance(document, (list, tuple)) and 0 < len(document) <= _FEW:
        for number, value in enumerate(document):
            yield b"," if number else b"["
            yield from dump(value)
        yield b"]"
    elif isinstance(document, (list, tuple, Computed)) and len(document):
        for start in range(0, len(document), _BATCH):
            yield (b"," if start else b"[") + _encode(document[start : start + _BATCH])[1:-1].encode()
        yield b"]"
    else:
        yield _encode(document[:] if isinstance(document, Computed) else document).encode()


@contextmanager
def parsing(what: str, where: str) -> Iterator[None]:
    """Report a stored document of the wrong shape as damaged."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        reason = f": {error}" if type(error) is ValueError else ""
        raise PackError(f"{what} is damaged{reason}", where=where) from error


def _read_trait(
    kind: str, mode: int, owner: str, configurable: bool, rank: int, block: str, *choices: Iterable[str]
) -> tuple[str, int, str, bool, Scope]:
    types, chips, features = (tuple(map(str, names)) for names in choices)
    if kind not in (FILE, DIR, LINK, SPECIAL) or mode & ~0o7777 or owner.count(":") != 1:
        raise ValueError("an entry has an impossible kind, mode or owner")
    return kind, mode, owner, bool(configurable), Scope(int(rank), str(block), types, chips, features)
