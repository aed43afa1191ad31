"""Who else has a path in a prefix."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Tuple

from ..model.entries import Entry, Ids
from ..state.records import Record
from .prefix import Prefix

Wish = Tuple[int, Ids]  # a mode and an owner


class Neighbours:
    """The packages of a prefix, except the one with the key `without`."""

    def __init__(
        self, prefix: Prefix, stock: Callable[[], Sequence[tuple[str, Callable[[str], bool]]]], without: str = ""
    ) -> None:
        packages = prefix.state.packages
        self.records: dict[str, Record] = {key: prefix.record(packages[key]) for key in packages if key != without}
        self.stock_tables = stock()
        self._newcomers = prefix.record(packages[without]).newcomers if without in packages else set()

    def ours(self, path: str) -> dict[str, Entry]:
        """The entries that other opp-pack packages have for a path, by package."""
        return {key: record.entries[path] for key, record in self.records.items() if path in record.entries}

    def stock(self, path: str) -> list[str]:
        if path in self._newcomers:
            return []
        return [name for name, holds in self.stock_tables if holds(path)]

    def holders(self, path: str) -> list[str]:
        return [*self.ours(path), *(f"{name} (installed by CANN)" for name in self.stock(path))]

    def hold(self, path: str) -> bool:
        return bool((self.records and self.ours(path)) or (self.stock_tables and self.stock(path)))

    def created(self, path: str) -> bool:
        """Whether one of ours put the path there, so that it is to go with its last owner."""
        return any(path in record.entries and path not in record.foreign for record in self.records.values())

    def wishes(self, path: str, guests: bool = True) -> set[Wish]:
        """The modes and owners that other opp-pack packages want for a path."""
        return {
            (record.entries[path].mode, record.owners[record.entries[path].owner])
            for record in self.records.values()
            if path in record.entries and (guests or path not in record.guests)
        }
