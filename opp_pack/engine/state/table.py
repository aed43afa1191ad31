"""The path table: who holds each path of a prefix, and what lies beneath what is on disk.

A path has layers, of which the last is on disk. The table stores a path only if the record of one package does
not say it all.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Dict, List, NamedTuple

from ..model.entries import DIR, FILE, Backup, Entry, same_attributes, same_content
from .records import Record

# A holder is the key of one of our packages, or one of these. No package's name has a slash.
PREEXISTING = "/preexisting"  # it was there before, or a user wrote it
NEW_CONFFILE = "/new"  # the shipped version of an edited configurable file, at NAME.new
EXTERNAL = "/external/"  # and its name in share/info: a package of CANN's installer, dpkg or rpm

NEW_CONFFILE_SUFFIX = ".new"


class Layer(NamedTuple):
    entry: Entry  # the content as shipped, with the mode and the owner, in numbers, that it has here
    holders: tuple[str, ...]
    # What was really there: for the last layer what is on disk, and for a covered one its backup.
    found: Entry | None = None
    hooked: Entry | None = None  # what a hook made of it
    hooked_by: str = ""
    created: bool = False  # by one of our packages, although the list of an external one had the path already
    stored: Any = None

    @property
    def expected(self) -> Entry:
        return self.hooked or self.entry

    @property
    def packages(self) -> list[str]:
        return [holder for holder in self.holders if not is_outsider(holder)]

    @property
    def is_users(self) -> bool:
        """Whether no package has this content, so that it could not be had again."""
        return self.holders == (PREEXISTING,)

    @property
    def is_edited(self) -> bool:
        """Whether this is a configurable file that a user has changed."""
        if not self.entry.configurable or not self.found or self.found.kind == DIR:
            return False
        return self.is_users or (self.entry.kind == FILE and not same_content(self.found, self.expected))

    @property
    def has_outsider(self) -> bool:
        """Whether mode and owner are not ours to decide."""
        return any(map(is_outsider, self.holders))

    @property
    def backup(self) -> Backup | None:
        source = self.found.source if self.found else None
        return source if isinstance(source, Backup) else None


Layers = List[Layer]
Table = Dict[str, Layers]


def is_outsider(holder: str) -> bool:
    return holder == PREEXISTING or holder.startswith(EXTERNAL)


def layers_of(path: str, table: Table, records: Mapping[str, Record]) -> Layers:
    if path in table:
        return table[path]
    return [Layer(record.resolved(path), (key,)) for key, record in records.items() if path in record.entries]


def is_worth_storing(path: str, layers: Layers, records: Mapping[str, Record]) -> bool:
    if len(layers) != 1:
        return any(layer.packages or layer.backup for layer in layers)
    (layer,) = layers
    if len(layer.holders) > 1 or layer.holders[0] not in records:
        return bool(layer.packages)
    shipped = records[layer.holders[0]].resolved(path)
    as_shipped = same_attributes(layer.entry, shipped) and layer.entry.configurable == shipped.configurable
    return not as_shipped or layer.hooked is not None or layer.created


def renamed(table: Table, old: str, new: str) -> Table:
    """The table in which one holder goes by another name."""

    def rename(layer: Layer) -> Layer:
        return layer._replace(holders=tuple(dict.fromkeys(new if name == old else name for name in layer.holders)))

    return {path: list(map(rename, layers)) for path, layers in table.items()}


def backups_in(table: Table) -> Iterator[Backup]:
    return filter(None, (layer.backup for layers in table.values() for layer in layers))
