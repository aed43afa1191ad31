"""What transactions set aside: earlier versions for a rollback, and files that a package took over."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator
from contextlib import closing

from ..model.entries import FILE, Backup, Entry
from ..state.records import Generation, Installed, KeptFiles, Record, Takeover, encode_kept
from .apply import Transaction
from .changes import ChangeSet
from .neighbours import Neighbours


def keep_generation(transaction: Transaction, key: str, before: Installed | None) -> None:
    """Hold on to all that the transaction has set aside, in place of the package's earlier generation."""
    kept, store = transaction.set_aside(), transaction.store
    store.write(f"kept-{transaction.number}.json", encode_kept(kept))
    store.give_to_owner(transaction.kept)
    transaction.generations[key] = Generation(before, transaction.number, kept.size)


def keep_takeover(transaction: Transaction, key: str, displaced: dict[str, list[str]]) -> None:
    """Hold on to what was taken over, apart from the generation, so that it outlasts further upgrades."""
    everything, store, name = transaction.set_aside(), transaction.store, f"taken-{transaction.number}"
    taken = KeptFiles([entry for entry in everything.entries if entry.path in displaced], [], displaced)
    with closing(store.tree.private_directory(name)) as directory:
        for slot in (entry.source.name for entry in taken.entries if isinstance(entry.source, Backup)):
            os.link(slot, slot, src_dir_fd=transaction.kept.root, dst_dir_fd=directory.root, follow_symlinks=False)
        store.give_to_owner(directory)
    store.write(f"{name}.json", encode_kept(taken))
    transaction.takeovers[key] = [
        *transaction.takeovers.get(key, ()),
        Takeover(transaction.number, taken.size),
    ]


def earlier_files(transaction: Transaction, generation: Generation, record: Record) -> dict[str, Backup]:
    """Where the files of the earlier version are, as far as they are still as they were, by path."""
    directory, kept = transaction.reopen(f"kept-{generation.kept}")
    usable = {}
    for entry, time in zip(kept.entries, kept.times):
        shipped = record.entries.get(entry.path)
        if shipped and entry.kind == FILE and isinstance(entry.source, Backup):
            found = directory.lstat(entry.source.name)
            # A hook's copy of an edited file must not pass for the shipped one, and a copied prefix has
            # other times.
            untouched = found and (found.st_size, found.st_mtime_ns) == (entry.size, time)
            if (untouched and not shipped.configurable) or (
                found and directory.digest(entry.source.name) == shipped.digest
            ):
                usable[entry.path] = entry.source._replace(directory=directory.root)
    return usable


def give_back(
    transaction: Transaction, key: str, takeovers: Iterable[Takeover], paths: Container[str]
) -> dict[str, Entry]:
    """What the takeovers displaced at these paths, and can return. Its packages get it back in the state."""
    packages, neighbours = transaction.packages, Neighbours(transaction.prefix, list, key)
    returned: dict[str, Entry] = {}
    for entry, losers in _displaced(transaction, takeovers):
        waiting = [loser for loser in losers if loser in packages and entry.path in packages[loser].ceded]
        # Not if its package has gone since, or if the path is now another's as well or instead.
        if (waiting or not losers) and entry.path in paths and not neighbours.ours(entry.path):
            returned.setdefault(entry.path, entry)
    for name, package in packages.items():
        packages[name] = package._replace(ceded=[path for path in package.ceded if path not in returned])
    return returned


def once_taken(transaction: Transaction, key: str) -> set[str]:
    """The paths that a package has been allowed to take over."""
    return {entry.path for entry, _ in _displaced(transaction, transaction.takeovers.get(key, ()))}


def settle_claims(transaction: Transaction, changes: ChangeSet) -> None:
    """Note the paths that other packages lose. One that is removed is theirs again, and so missing."""
    packages = transaction.packages
    for name, package in packages.items():
        lost = [path for path, losers in changes.displaced.items() if name in losers]
        if lost or package.ceded:
            gone = {entry.path for entry in changes.removals} - changes.record.entries.keys()
            packages[name] = package._replace(ceded=[p for p in package.ceded if p not in gone] + lost)


def _displaced(transaction: Transaction, takeovers: Iterable[Takeover]) -> Iterator[tuple[Entry, list[str]]]:
    """The latest first."""
    for takeover in sorted(takeovers, reverse=True):
        directory, taken = transaction.reopen(f"taken-{takeover.number}")
        for entry in taken.entries:
            if not isinstance(entry.source, Backup):
                yield entry, taken.displaced[entry.path]
            elif directory.lstat(entry.source.name):
                yield (
                    entry._replace(source=entry.source._replace(directory=directory.root)),
                    taken.displaced[entry.path],
                )
