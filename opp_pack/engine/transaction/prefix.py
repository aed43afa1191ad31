"""Opens a prefix: locks it, undoes what a dead run left, and loads its state."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from enum import Enum

from ..model.entries import Ids
from ..model.errors import PackError, as_pack_error
from ..model.feedback import Feedback
from ..model.paths import STATE_DIR, path_error
from ..state.directory import JOURNAL, Store
from ..state.records import Installed, Record, State
from ..system.durability import sync_file_system
from ..system.locks import lock, stock_lock
from ..system.signals import block_stop_signals
from ..system.tree import Tree, set_attributes
from .journal import Journal, decode_journal, open_directories, set_directories, undo_steps


class Access(Enum):
    PREVIEW = "preview"  # writes nothing at all
    READ = "read"  # writes only to undo what a dead run left, and only if it may
    WRITE = "write"
    CREATE = "create"  # WRITE, and the prefix need not exist


class _Nothing(Tree):
    """The tree of a prefix that does not exist."""

    def at(self, path: str) -> tuple[int, str]:
        raise FileNotFoundError(path)


class Prefix:
    """A locked prefix."""

    def __init__(self, path: str, tree: Tree, feedback: Feedback) -> None:
        self.path = path
        self.tree = tree
        self.feedback = feedback
        self.store = Store(tree, path) if tree.lstat(STATE_DIR) else None
        self.state = self.store.state() if self.store else State(0, {}, {}, {})
        self._records: dict[int, Record] = {}

    def record(self, package: Installed) -> Record:
        if package.record not in self._records:
            self._records[package.record] = self.writable_store().record(package)
        return self._records[package.record]

    def destination(self, path: str) -> str | None:
        """Where a path leads through the links on disk, or None if that is outside the prefix."""
        root = os.path.realpath(self.path)
        real = os.path.relpath(os.path.realpath(os.path.join(root, path)), root)
        return "" if real == "." else None if path_error(real) else real

    def real(self, path: str) -> str:
        """A path with the links above it followed, as far as they stay inside the prefix."""
        directory, _, name = path.rpartition("/")
        destination = self.destination(directory)
        return path if destination is None else f"{destination}/{name}".lstrip("/")

    def text(self, path: str) -> str | None:
        content = self.tree.read(self.real(path))
        return None if content is None else os.fsdecode(content)

    def writable_store(self) -> Store:
        """The store, which is made on first need, for the prefix's owner."""
        if not self.store:
            found = os.fstat(self.tree.root)
            open_directories([""], self.tree)
            try:
                os.mkdir(STATE_DIR, 0o755, dir_fd=self.tree.root)
            finally:
                set_attributes(self.tree.root, found.st_mode & 0o7777, None)
            self.tree.set_directory(STATE_DIR, 0o755, None if os.geteuid() else (found.st_uid, found.st_gid))
            self.store = Store(self.tree, self.path)
        return self.store

    def journal(self) -> Journal | None:
        return self.store.load(JOURNAL, decode_journal) if self.store else None

    def pending(self) -> bool:
        """Whether the tree is in the middle of a change."""
        journal = self.journal()
        return journal is not None and journal.transaction > self.state.transaction

    def recover(self) -> None:
        """Bring the tree in line with the state on disk: undo a journal that is newer, and clear up."""
        store = self.store
        if not store:
            return
        with block_stop_signals():
            self.state = store.state()
            self._records.clear()
            journal = self.journal()
            if journal and journal.transaction > self.state.transaction:
                try:
                    self._undo(journal, store)
                    store.retract(JOURNAL)
                except OSError as error:
                    raise PackError(
                        f"a change to {self.path} could not be undone: {as_pack_error(error).message}",
                        "Nothing is lost. Remove the cause, and the next opp-pack command undoes it.",
                    ) from error
            elif journal:
                with suppress(OSError):  # it is committed, and will never be undone
                    store.tree.delete(JOURNAL)
            store.sweep(self.state)

    def _undo(self, journal: Journal, store: Store) -> None:
        open_directories(journal.directories, self.tree)
        if journal.steps:
            new, kept = (store.tree.subtree(f"{name}-{journal.transaction}") for name in ("new", "kept"))
            with closing(new), closing(kept):
                undo_steps(journal.steps, self.tree, new, kept)
        set_directories(journal.directories, self.tree)
        sync_file_system(store.tree.root)


@contextmanager
def open_prefix(path: str, access: Access, feedback: Feedback, ids: Ids | None = None) -> Iterator[Prefix]:
    """`ids` is the owner for a prefix that has to be created."""
    path = os.path.abspath(path)
    writing = access in (Access.WRITE, Access.CREATE)
    if access != Access.CREATE and not os.path.lexists(path):
        yield Prefix(path, _Nothing(-1), feedback)
        return
    with ExitStack() as stack:
        created: list[str] = []
        stack.callback(_remove_if_empty, created)

        def open_root() -> int:
            if access == Access.CREATE:
                _make_directories(path, created)
            return os.open(path, os.O_RDONLY | os.O_DIRECTORY)

        # The directory itself is the lock, so that locking writes nothing and needs no write access.
        untidy = access == Access.READ and _may_write(path) and _looks_untidy(path)
        tree = Tree(lock(path, open_root, writing or untidy, "another opp-pack", feedback))
        stack.callback(tree.close)
        stack.callback(fcntl.flock, tree.root, fcntl.LOCK_UN)  # also for whatever a hook left running
        if writing:
            if not _may_write(path):
                raise PackError(f"you may not change {path}", "Run this as its owner or as root, or use --prefix.")
            stack.enter_context(stock_lock(path, feedback))
        if path in created:
            set_attributes(tree.root, 0o755, None if os.geteuid() else ids)
        prefix = Prefix(path, tree, feedback)
        stack.callback(_close_store, prefix, writing, created)
        pending = prefix.pending()
        if pending and access == Access.READ and _may_write(path):
            fcntl.flock(tree.root, fcntl.LOCK_EX)  # a run died while we waited for the lock
            untidy = True
        if writing or untidy:
            prefix.recover()
            if pending:
                feedback.message(f"Undid a change to {path} that was interrupted.")
        elif pending:
            feedback.message(
                f"warning: a change to {path} was interrupted, so what follows may be inexact. "
                "`opp-pack status`, run with write access, undoes it."
            )
        yield prefix


def _may_write(path: str) -> bool:
    store = os.path.join(path, STATE_DIR)
    if os.path.isdir(store):
        return os.access(store, os.W_OK, effective_ids=True)
    return os.access(path, os.W_OK, effective_ids=True) or os.stat(path).st_uid == os.geteuid()


def _looks_untidy(path: str) -> bool:
    with suppress(OSError):
        return any(name == JOURNAL or name.startswith("new-") for name in os.listdir(f"{path}/{STATE_DIR}"))
    return False


def _make_directories(path: str, created: list[str]) -> None:
    if not os.path.lexists(path):
        _make_directories(os.path.dirname(path), created)
        with suppress(FileExistsError):
            os.mkdir(path, 0o755)
            os.chmod(path, 0o755)  # whatever the umask
            created.append(path)


def _close_store(prefix: Prefix, writing: bool, created: list[str]) -> None:
    """A first install that fails leaves no trace. This is done while the prefix is still locked."""
    if prefix.store:
        prefix.store.tree.close()
    if writing:
        _remove_if_empty([*created[-1:], os.path.join(prefix.path, STATE_DIR)])


def _remove_if_empty(directories: list[str]) -> None:
    for directory in reversed(directories):
        with suppress(OSError):
            os.rmdir(directory)
