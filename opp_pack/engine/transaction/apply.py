"""Applies a change set wholly or not at all."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Collection, Container, Iterable
from contextlib import ExitStack, closing
from types import TracebackType
from typing import Dict

from ..model import columns
from ..model.entries import DIR, FILE, LINK, Backup, Entry, Ids, ids_of
from ..model.errors import Interrupted, PackError, as_pack_error, truncate_lines
from ..model.paths import parent, tree_order
from ..state.database import Database
from ..state.directory import JOURNAL, STATE, StateDirectory
from ..state.encoding import encode_state
from ..state.records import State
from ..state.reserve import fill_reserve, release_reserve
from ..state.table import Layer, backups_in
from ..system.signals import ignore_stop_signals
from ..system.tree import Tree, kind_of, stamp
from .changes import ChangeSet
from .decide import Write
from .journal import (
    ADD,
    COPY,
    KEEP,
    REMOVE,
    REPLACE,
    RMDIR,
    Attributes,
    Journal,
    Step,
    encode_journal,
    open_directories,
    perform,
    set_all,
)
from .observe import lstat_all
from .prefix import Prefix, explain_permission
from .snapshot import Listings, copy_file
from .write_files import write_files


class Transaction:
    """A context in which a prefix changes. Whatever has not been committed at its end is undone."""

    def __init__(self, prefix: Prefix, frees_space: bool = False) -> None:
        self.prefix = prefix
        self.number = prefix.state.transaction + 1
        self.attributes: dict[str, Attributes] = {}  # as they were before
        self.backups: dict[str, Backup] = {}  # by path, what was there before the transaction
        self.thinned = {f"kept-{self.number}"}  # the backup directories that may hold files that nothing needs
        self._frees_space = frees_space
        self._steps: list[Step] = []
        self._watched: dict[str, list[str]] = {}
        self._final: dict[str, Attributes] = {}  # of directories, which stay open until the commit
        self._listings = Listings(prefix.tree)
        self._directory: StateDirectory | None = None
        self._open_trees: dict[str, Tree] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Transaction:
        return self

    def __exit__(
        self, _kind: type[BaseException] | None, cause: BaseException | None, _trace: TracebackType | None
    ) -> bool:
        self._cleanup.close()
        prefix = self.prefix
        if not self._directory:  # nothing was written
            return False
        ignore_stop_signals()
        prefix.database = Database(self._directory, prefix.tree)
        committed = prefix.state.transaction == self.number
        journalled = () if committed else {path for step in self._steps for path in (step.path, *step.inside)}
        left = [] if committed else self._listings.restore(journalled)
        prefix.recover(after_crash=False, thinned=self.thinned)
        if prefix.state.packages:
            fill_reserve(self._directory)
        if not isinstance(cause, (OSError, PackError, Interrupted)):
            return False
        error = explain_permission(cause, prefix.path) if isinstance(cause, PermissionError) else as_pack_error(cause)
        if not committed:
            outcome = ["Nothing was changed."]
            if left:
                outcome = ["The change was undone. These files stay where a hook put them, as they may be yours:"]
            raise PackError(
                error.message, *error.details, *outcome, *truncate_lines(left), where=error.where
            ) from cause
        prefix.feedback.message(f"warning: {error.message}, but the change was already complete")
        return True

    @property
    def directory(self) -> StateDirectory:
        """`.opp-pack/`, to write in."""
        if not self._directory:
            prefix = self.prefix
            directory = prefix.writable_directory()
            if prefix.damage or self._frees_space:
                release_reserve(directory)
            if prefix.damage:
                prefix.feedback.message(f"warning: {prefix.damage.where}: {prefix.damage.message}")
                prefix.feedback.message(f"The old records and backups are now in {directory.set_aside()}")
                prefix.damage = None
            self._directory = directory
        return self._directory

    def open_unreadable_directories(self, entries: Iterable[Entry]) -> None:
        """Open the directories that even their owner cannot look into, for as long as the transaction lasts."""
        if os.geteuid():
            sealed = [entry.path for entry in entries if entry.kind == DIR and ~entry.mode & 0o500]
            # One level at a time, since such a directory hides the state of those below it.
            for depth in sorted({path.count("/") for path in sealed}):
                self._journal([path for path in sealed if path.count("/") == depth])

    def prepare_for_hook(self, paths: Collection[str]) -> None:
        """Make these directories writable, and these files safe from what a hook does."""
        tree, kept = self.prefix.tree, self._private("kept")
        steps: list[Step] = []
        statuses = lstat_all(tree, sorted(paths, key=tree_order))
        directories, may_copy = [path for path, status in statuses.items() if kind_of(status) == DIR], True
        for path, status in statuses.items():
            if kind_of(status) == DIR or path in self.backups:
                continue
            slot = str(len(self._steps) + len(steps))
            try:
                is_copied = may_copy and kind_of(status) == FILE and copy_file(tree, path, kept, slot)
            except OSError as error:
                if not self._frees_space or error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                self.prefix.feedback.message("warning: the disk is full, so what the hook writes cannot be undone")
                for number in range(len(self._steps), int(slot) + 1):
                    kept.delete(str(number))
                steps, is_copied, may_copy = [Step(KEEP, step.path) for step in steps], False, False
            steps.append(Step(COPY if is_copied else KEEP, path))
        self._perform(steps, directories)

    def note_listings(self, directories: Iterable[str]) -> None:
        """Let an undo delete what a hook adds to these directories."""
        self._listings.note(directories, os.stat(JOURNAL, dir_fd=self.directory.tree.root).st_mtime_ns)

    def apply(self, changes: ChangeSet, needed: Iterable[str]) -> None:
        """Put the files in place, back up the `needed` ones, and complete the records with digests and stamps."""
        tree = self.prefix.tree
        self._watched.update(changes.watched)
        steps, place = _lay_out(
            changes, lstat_all(tree, sorted(set(needed) - self.backups.keys(), key=tree_order)), len(self._steps)
        )
        directories = [write.entry for write in changes.writes if write.entry.kind == DIR]
        owners = {
            key: _Owners(changes.records[key].owners if key in changes.records else {}) for key in ("", *changes.wanted)
        }
        files: dict[str, Attributes] = {}  # that stay or return, and so are not created with their attributes
        for entry, key in (*changes.writes, *map(Write, changes.adjusted)):
            if entry.kind == DIR:
                self._final[entry.path] = Attributes(entry.mode, *owners[key][entry.owner])
            elif entry.mode & (stat.S_ISUID | stat.S_ISGID) and entry.kind == FILE:
                self._refuse_in_anothers_prefix(entry, owners[key][entry.owner])
            if entry.kind == FILE and isinstance(entry.source, Backup):
                files[entry.path] = Attributes(entry.mode, *owners[key][entry.owner])
        files.update(
            (entry.path, Attributes(entry.mode, *ids_of(entry))) for entry in changes.adjusted if entry.kind == FILE
        )
        still_covered = set(backups_in(changes.table))
        for key in ("", *changes.wanted):
            own = (entry for entry, holder in changes.writes if holder == key and entry.kind != DIR)
            entries = [self._located(self._unshared(entry, still_covered) if key else entry, changes) for entry in own]
            if entries or not key:
                release = changes.wanted[key].release if key else None
                # Each call makes the directories that it needs, and the first those that hold nothing.
                written = write_files(
                    [*directories, *entries],
                    release,
                    self._private("new").root,
                    place,
                    owners[key],
                    self.prefix.feedback,
                )
                _complete(changes, written)
        self._perform(steps, [entry.path for entry in changes.adjusted])
        self._back_up_covered_layers(changes)
        owner = self.prefix.owner
        set_all(files, tree, owner[0] if owner else None)
        # A rename, a link and a chmod all change the stamp of a file.
        for record in (changes.records[key] for key in changes.wanted if key in changes.records):
            touched = record.stamps.keys() & {*(step.path for step in steps), *files}
            for path, status in lstat_all(tree, sorted(touched, key=tree_order)).items():
                record.stamps[path] = stamp(status)

    def _back_up_covered_layers(self, changes: ChangeSet) -> None:
        """A covered file was on disk until now, or has arrived covered and goes straight into a backup."""
        for path, layers in changes.table.items():
            for depth, layer in enumerate(layers[:-1]):
                if not layer.found or layer.backup or layer.found.kind in (DIR, LINK):
                    continue
                backup = self.backups.get(path)
                if layer.found.source is not None:
                    backup = self._write_backup(layer, changes)
                layers[depth] = layer._replace(found=layer.found._replace(source=backup) if backup else None)

    def _write_backup(self, layer: Layer, changes: ChangeSet) -> Backup:
        assert layer.found
        name = f"covered-{os.urandom(6).hex()}"
        releases = [changes.wanted[key].release for key in changes.wanted if key in layer.holders]
        write_files(
            [layer.found], releases[0], self._private("kept").root, lambda _: name, _Owners(), self.prefix.feedback
        )
        return Backup(f"kept-{self.number}/{name}")

    def commit(self, state: State) -> None:
        directories = {path: was for path, was in self.attributes.items() if self._is_directory(path)}
        set_all({**directories, **self._final}, self.prefix.tree)
        self.directory.give_to_owner(self._private("kept"))
        self.directory.publish(STATE, columns.dump(encode_state(state._replace(transaction=self.number))))
        self.directory.tree.delete(JOURNAL)

    def _is_directory(self, path: str) -> bool:
        found = self.prefix.tree.lstat(path)
        return found is not None and kind_of(found) == DIR

    def _private(self, kind: str) -> Tree:
        name = f"{kind}-{self.number}"
        if name not in self._open_trees:
            self._open_trees[name] = self._cleanup.enter_context(closing(self.directory.private_directory(name)))
        return self._open_trees[name]

    def _unshared(self, entry: Entry, still_covered: Container[Backup]) -> Entry:
        """A backup that is also another's is copied. Through a hard link, an edit or a chmod would reach both."""
        if not isinstance(entry.source, Backup):
            return entry
        found = self.directory.tree.lstat(entry.source.name)
        is_shared = found and (found.st_nlink > 1 or entry.source in still_covered)
        return entry._replace(source=self.directory.tree.read(entry.source.name)) if is_shared else entry

    def _located(self, entry: Entry, changes: ChangeSet) -> Entry:
        """The entry with a source that `write_files` can link to."""
        if isinstance(entry.source, Backup):
            name, _, slot = entry.source.name.partition("/")
            if name not in self._open_trees:
                self._open_trees[name] = self._cleanup.enter_context(closing(self.directory.tree.subtree(name)))
            return entry._replace(source=Backup(slot, self._open_trees[name].root))
        if entry.source is None and entry.path in changes.moved and entry.kind != LINK:
            directory, _, name = changes.moved[entry.path].rpartition("/")
            return entry._replace(
                source=Backup(name, self._cleanup.enter_context(closing(self.prefix.tree.subtree(directory))).root)
            )
        return entry

    def _refuse_in_anothers_prefix(self, entry: Entry, ids: Ids) -> None:
        owner = self.prefix.owner
        if owner and ids != owner:
            raise PackError(
                f"{entry.path} would be a set-uid or set-gid file in another user's prefix",
                "That user decides what the state says, so root does not create such a file there.",
            )

    def _perform(self, steps: list[Step], adjusted: list[str]) -> None:
        new, kept, first = self._private("new"), self._private("kept"), len(self._steps)  # an undo needs both
        self._steps += steps
        emptied = [step.path for step in steps if step.action == RMDIR]
        self._journal({*adjusted, *emptied, *(parent(step.path) for step in steps)})
        perform(steps, self.prefix.tree, new, kept, first)
        for number, step in enumerate(steps, first):
            if step.action not in (ADD, RMDIR):
                self.backups.setdefault(step.path, Backup(f"kept-{self.number}/{number}"))

    def _journal(self, paths: Iterable[str]) -> None:
        """Write down how these paths are and which steps are about to be taken. Then make the directories writable."""
        tree = self.prefix.tree
        for path, status in lstat_all(tree, sorted(set(paths) - self.attributes.keys(), key=tree_order)).items():
            self.attributes[path] = Attributes.of(status)
        journal = Journal(self.number, self.attributes, self._steps, self._watched)
        self.directory.publish(JOURNAL, columns.dump(encode_journal(journal)))
        open_directories(self.attributes, tree)


class _Owners(Dict[str, Ids]):
    """The owners that a record names, and any that is in numbers."""

    def __missing__(self, owner: str) -> Ids:
        return ids_of(Entry("", FILE, 0, owner))


def _lay_out(changes: ChangeSet, needed: Iterable[str], first: int) -> tuple[list[Step], Callable[[str], str]]:
    """The steps, and a function that says where in the `new` directory each written path waits."""
    leaving = changes.replaced.union(entry.path for entry in changes.removals)
    steps = [Step(KEEP, path) for path in needed if path not in leaving]
    steps += [Step(RMDIR if entry.kind == DIR else REMOVE, entry.path) for entry in changes.removals]
    # For each step's path and each new directory: the slot, the length of the step's path, and its contents.
    homes: dict[str, tuple[str, int, list[str]]] = {}
    for entry, _ in changes.writes:
        path = entry.path
        home = homes.get(path.rpartition("/")[0])
        if home is None:
            homes[path] = home = (str(first + len(steps)), len(path), [])
            steps.append(Step(REPLACE if path in changes.replaced else ADD, path, home[2]))
        else:
            home[2].append(path)
            if entry.kind == DIR:
                homes[path] = home

    def place(path: str) -> str:
        slot, length, _ = homes.get(path) or homes[path.rpartition("/")[0]]
        return slot + path[length:]

    return steps, place


def _complete(changes: ChangeSet, written: Iterable[tuple[Entry, str, int]]) -> None:
    """Give the records the digests and stamps of what was written. No stamp outlives the content that it was for."""
    records = [changes.records[name] for name in changes.wanted if name in changes.records]
    for entry, digest, mark in written:
        path = entry.path
        for record in records:
            recorded = record.entries.get(path)
            if recorded and recorded.kind == FILE and digest and recorded.digest in ("", digest):
                record.stamps[path] = mark
                if not recorded.digest:
                    record.entries[path] = recorded._replace(digest=digest)
            elif recorded:
                record.stamps.pop(path, None)
