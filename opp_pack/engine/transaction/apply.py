"""Applies a change set wholly or not at all."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, closing
from types import TracebackType

from ..archive.release import Release
from ..model.entries import DIR, FILE, Backup, Entry
from ..model.errors import Interrupted, PackError, as_pack_error
from ..model.paths import parent
from ..state.directory import JOURNAL, STATE, Store
from ..state.records import Installed, KeptFiles, Record, State, encode_record, encode_state
from ..system.signals import ignore_stop_signals
from ..system.tree import Tree, kind_of, stamp
from .changes import ChangeSet
from .journal import (
    ADD,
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
    set_directories,
)
from .prefix import Prefix
from .write_files import write_files


class Transaction:
    """A context in which a prefix changes. Whatever has not been committed at its end is undone."""

    def __init__(self, prefix: Prefix) -> None:
        self.prefix = prefix
        self.number = prefix.state.transaction + 1
        # The state that `commit` will store.
        self.packages = dict(prefix.state.packages)
        self.generations = dict(prefix.state.generations)
        self.takeovers = dict(prefix.state.takeovers)
        self.directories: dict[str, Attributes] = {}  # as they were before
        self._steps: list[Step] = []
        self._final: dict[str, Attributes] = {}
        self._store: Store | None = None
        self._private: dict[str, Tree] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Transaction:
        return self

    def __exit__(
        self, _kind: type[BaseException] | None, cause: BaseException | None, _trace: TracebackType | None
    ) -> bool:
        self._cleanup.close()
        if not self._store:  # nothing was written
            return False
        ignore_stop_signals()
        self.prefix.recover()
        if cause is None or not isinstance(cause, (OSError, PackError, Interrupted)):
            return False
        error = as_pack_error(cause)
        if self.prefix.state.transaction < self.number:
            raise PackError(error.message, *error.details, "Nothing was changed.", where=error.where) from cause
        self.prefix.feedback.message(f"warning: {error.message}, but the change was already complete")
        return True

    @property
    def store(self) -> Store:
        """The store, to write in."""
        self._store = self.prefix.writable_store()
        return self._store

    @property
    def kept(self) -> Tree:
        return self._private_directory("kept")

    @property
    def _new(self) -> Tree:
        return self._private_directory("new")

    def _private_directory(self, kind: str) -> Tree:
        if kind not in self._private:
            made = self.store.tree.private_directory(f"{kind}-{self.number}")
            self._private[kind] = self._cleanup.enter_context(closing(made))
        return self._private[kind]

    def reopen(self, name: str) -> tuple[Tree, KeptFiles]:
        """A directory that an earlier transaction kept, and its list."""
        store = self.prefix.writable_store()
        return self._cleanup.enter_context(closing(store.tree.subtree(name))), store.kept(name)

    def open_unreadable_directories(self, entries: Iterable[Entry]) -> None:
        """Open the directories that even their owner cannot look into, for as long as the transaction lasts."""
        if os.geteuid():
            sealed = [entry.path for entry in entries if entry.kind == DIR and ~entry.mode & 0o500]
            # One level at a time, since a sealed directory hides the state of those below it.
            for depth in sorted({path.count("/") for path in sealed}):
                self._open([path for path in sealed if path.count("/") == depth])

    def guard(self, entries: Collection[Entry]) -> None:
        """Make the directories writable for a hook, and let an undo return the files that it removes."""
        found = [(entry.path, self.prefix.tree.lstat(entry.path)) for entry in entries]
        files = [path for path, status in found if status and kind_of(status) != DIR]
        self._perform([Step(KEEP, path) for path in files], [entry.path for entry in entries if entry.kind == DIR])

    def apply(self, changes: ChangeSet, release: Release | None = None, hook: bool = False) -> None:
        """Put the files in place, and complete the record with their digests and stamps.

        For a `hook`, all the package's directories are left writable.
        """
        tree, record, first = self.prefix.tree, changes.record, len(self._steps)
        steps, place = _lay_out(changes, first)
        written = write_files(changes.writes, release, self._new.root, place, record.owners, self.prefix.feedback)
        _outdate_bytecode(steps, first, tree, self._new)
        self._final = {
            entry.path: Attributes(entry.mode, *record.owners[entry.owner])
            for entry in (*changes.writes, *changes.adjusted)
            if entry.kind == DIR
        }
        directories = [entry.path for entry in changes.adjusted]
        directories += [entry.path for entry in record.entries.values() if entry.kind == DIR] if hook else []
        self._perform(steps, directories)
        for entry, (digest, mark) in written:
            recorded = record.entries.get(entry.path)
            if digest and recorded and entry.path not in changes.edited:
                record.stamps[entry.path] = mark
                if not recorded.digest:
                    record.entries[entry.path] = recorded._replace(digest=digest)
        for step in steps:  # a rename changes the stamp of the very file that is renamed
            found = tree.lstat(step.path) if step.path in record.stamps else None
            if found:
                record.stamps[step.path] = stamp(found)

    def save(self, package: Installed, record: Record, settings_path: str) -> Installed:
        """Store a package's record, and return the package with a reference to it."""
        # A transaction has two numbers for records: one for the stock package that it replaces.
        number = 2 * self.number + (1 if package.stock else 0)
        self.store.write(f"record-{number}.json", encode_record(record))
        sizes = [entry.size for entry in record.entries.values() if entry.kind == FILE]
        settings = record.entries.get(self.prefix.real(settings_path))
        return package._replace(
            record=number,
            files=len(sizes),
            size=sum(sizes),
            ceded=(),
            settings=settings.digest if settings else "",
        )

    def set_aside(self) -> KeptFiles:
        """What has been moved or linked into `kept`."""
        kept = KeptFiles([], [], {})
        for number, (action, path, _) in enumerate(self._steps):
            if action == RMDIR:
                mode, uid, gid = self.directories[path]
                kept.entries.append(Entry(path, DIR, mode, f"{uid}:{gid}"))
                kept.times.append(0)
                continue
            found = None if action == ADD else self.kept.lstat(str(number))
            if found:
                entry = self.kept.describe(str(number), found, hashed=False)
                kept.entries.append(entry._replace(path=path, source=Backup(str(number))))
                kept.times.append(found.st_mtime_ns)
        return kept

    def commit(self) -> None:
        set_directories({**self.directories, **self._final}, self.prefix.tree)
        state = State(self.number, self.packages, self.generations, self.takeovers)
        self.store.publish(STATE, encode_state(state))
        self.store.tree.delete(JOURNAL)

    def _perform(self, steps: list[Step], directories: list[str]) -> None:
        new, kept, first = self._new, self.kept, len(self._steps)  # an undo needs both directories
        self._steps += steps
        emptied = [step.path for step in steps if step.action == RMDIR]
        self._open({*directories, *emptied, *(parent(step.path) for step in steps)})
        perform(steps, self.prefix.tree, new, kept, first)

    def _open(self, directories: Iterable[str]) -> None:
        """Make directories writable, after journalling how they are and the steps that are about to be taken."""
        for path in directories:
            found = None if path in self.directories else self.prefix.tree.lstat(path)
            if found and kind_of(found) == DIR:
                self.directories[path] = Attributes.of(found)
        self.store.publish(JOURNAL, encode_journal(Journal(self.number, self.directories, self._steps)))
        open_directories(self.directories, self.prefix.tree)


def _lay_out(changes: ChangeSet, first: int) -> tuple[list[Step], Callable[[str], str]]:
    """The steps, and a function that says where in the `new` directory each written path waits."""
    steps = [Step(RMDIR if entry.kind == DIR else REMOVE, entry.path) for entry in changes.removals]
    steps += [Step(KEEP, path) for path in changes.spared]
    # For each step's path and each new directory: the slot, the length of the step's path, and its contents.
    homes: dict[str, tuple[str, int, list[str]]] = {}
    for entry in changes.writes:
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


def _outdate_bytecode(steps: list[Step], first: int, tree: Tree, new: Tree) -> None:
    """Python trusts a .pyc while its source has the same size and second, so make the second differ."""
    for number, step in enumerate(steps, first):
        if step.action == REPLACE and step.path.endswith(".py"):
            before, after = tree.lstat(step.path), new.lstat(str(number))
            if before and after and after.st_nlink == 1 and 0 <= int(before.st_mtime) - int(after.st_mtime) < 60:
                later = int(before.st_mtime) + 1
                os.utime(str(number), (later, later), dir_fd=new.root, follow_symlinks=False)
