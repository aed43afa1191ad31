"""Opens a prefix: locks it, undoes what a dead run left, and loads its state."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from enum import Enum

from ..model.entries import DIR, Entry, Ids, ids_of
from ..model.errors import DamagedState, PackError, as_pack_error
from ..model.feedback import Feedback
from ..model.paths import STATE_DIR, path_error
from ..state.database import Database
from ..state.directory import JOURNAL, StateDirectory
from ..state.engine_copy import ENGINE
from ..state.records import Installed, Record, State
from ..state.reserve import release_reserve
from ..state.table import Layer
from ..system.chroot import resolve_in
from ..system.durability import sync_file_system
from ..system.locks import lock, stock_lock
from ..system.signals import block_stop_signals
from ..system.tree import Tree, set_attributes
from ..system.users import may_grant, user_name
from .journal import Attributes, Journal, could_set, decode_journal, open_directories, set_all
from .undo import undo_steps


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

    def __init__(self, path: str, tree: Tree, feedback: Feedback, tolerate_damage: bool = False) -> None:
        """With `tolerate_damage`, a state that cannot be read counts as empty."""
        self.path = path
        self.docker_root = ""  # where absolute links start
        self.tree = tree
        self.feedback = feedback
        self.state_directory = StateDirectory(tree, path) if tree.lstat(STATE_DIR) else None
        self.damage: DamagedState | None = None
        try:
            self.database = Database(self.state_directory, tree)
            if tolerate_damage:
                self._read_all()
        except DamagedState as error:
            if not tolerate_damage:
                self.close()
                raise
            self.database, self.damage = Database(None, tree), error
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self.state_directory:
            self.state_directory.tree.close()

    @property
    def state(self) -> State:
        return self.database.state

    def record(self, package: Installed) -> Record:
        return self.database.record(package)

    @property
    def owner(self) -> Ids | None:
        """The user whose prefix this is, if that is not root and we are. The state is then that user's word."""
        roots = [self.tree.root, *([self.state_directory.tree.root] if self.state_directory else [])]
        statuses = [os.fstat(root) for root in roots if root >= 0] if os.geteuid() == 0 else []
        return next(((found.st_uid, found.st_gid) for found in statuses if found.st_uid), None)

    def may_adjust(self, disk: Entry, wanted: Entry) -> bool:
        """Whether a file or directory can get another mode and owner where it is."""
        if os.geteuid():
            return ids_of(disk)[0] == os.geteuid() and may_grant(ids_of(wanted))
        owner, attributes = self.owner, Attributes(wanted.mode, *ids_of(wanted))
        return not owner or disk.kind == DIR or could_set(owner[0], ids_of(disk)[0], attributes)

    def without_lost_backup(self, layer: Layer) -> Layer:
        directory, backup = self.state_directory, layer.backup
        return layer._replace(found=None) if backup and directory and not directory.tree.lstat(backup.name) else layer

    def destination(self, path: str) -> str | None:
        """Where a path leads through the links on disk, or None if that is outside the prefix."""
        root = os.path.realpath(self.path)
        full = os.path.join(root, path)
        real = os.path.relpath(resolve_in(self.docker_root, full) if self.docker_root else os.path.realpath(full), root)
        return "" if real == "." else None if path_error(real) else real

    def real(self, path: str) -> str:
        """A path with the links above it followed, as far as they stay inside the prefix."""
        directory, _, name = path.rpartition("/")
        destination = self.destination(directory)
        return path if destination is None else f"{destination}/{name}".lstrip("/")

    def text(self, path: str) -> str | None:
        content = self.tree.read(self.real(path))
        return None if content is None else os.fsdecode(content)

    def writable_directory(self) -> StateDirectory:
        """`.opp-pack/`, which is made on first need, for the prefix's owner."""
        if not self.state_directory:
            with _writable_root(self.tree) as found:
                os.mkdir(STATE_DIR, 0o755, dir_fd=self.tree.root)
            self.tree.set_attributes(STATE_DIR, 0o755, None if os.geteuid() else (found.st_uid, found.st_gid))
            self.state_directory = StateDirectory(self.tree, self.path)
        return self.state_directory

    def pending_journal(self) -> Journal | None:
        """The journal of a change that the tree is in the middle of."""
        directory = self.state_directory
        if not directory or self.damage or not directory.tree.lstat(JOURNAL):
            return None
        journal = directory.load(JOURNAL, decode_journal)
        return journal if journal.transaction > self.state.transaction else None

    def recover(self, after_crash: bool, thinned: Iterable[str] = ()) -> None:
        """Bring the tree in line with the state: undo a journal that is newer, and clear up."""
        directory = self.state_directory
        if not directory or self.damage:
            return
        with block_stop_signals():
            journal = self.pending_journal()
            try:
                if journal:
                    self._undo(journal, directory, after_crash)
            except OSError as error:
                raise PackError(
                    f"a change to {self.path} could not be undone: {as_pack_error(error).message}",
                    "Nothing is lost. Remove the cause, and the next opp-pack command undoes it.",
                    *(["If root began the change, run `opp-pack status` as root."] if os.geteuid() else []),
                ) from error
            with suppress(OSError):  # it is committed, and will never be undone
                directory.tree.delete(JOURNAL)
            self.database.sweep(thinned)
            if not self.state.packages:
                with suppress(OSError):
                    directory.tree.delete(ENGINE)
                    release_reserve(directory)

    def _read_all(self) -> None:
        self.pending_journal()
        self.database.records()
        self.database.table()

    def _undo(self, journal: Journal, directory: StateDirectory, after_crash: bool) -> None:
        open_directories(journal.attributes, self.tree)
        if journal.steps:
            new, kept = (directory.tree.subtree(f"{name}-{journal.transaction}") for name in ("new", "kept"))
            with closing(new), closing(kept):
                undo_steps(journal, self.tree, new, kept, after_crash, self.feedback.message)
        owner = self.owner
        set_all(journal.attributes, self.tree, owner[0] if owner else None)
        if not self.state.transaction:  # or these would be taken for the remains of a lost state
            directory.sweep(["new-1", "kept-1"])
        sync_file_system(directory.tree.root)
        directory.retract(JOURNAL)


@contextmanager
def open_prefix(
    path: str,
    access: Access,
    feedback: Feedback,
    ids: Ids | None = None,
    tolerate_damage: bool = False,
    docker_root: str = "",
) -> Iterator[Prefix]:
    """`ids` is the owner for a prefix that has to be created. A first install that fails leaves no trace."""
    path = os.path.abspath(path)
    tolerate_damage = tolerate_damage or access == Access.CREATE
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
                raise PackError(f"you may not change {path}", _who_can(os.path.join(path, STATE_DIR)))
            stack.enter_context(stock_lock(path, feedback))
        if path in created:
            set_attributes(tree.root, 0o755, None if os.geteuid() else ids)
        stack.enter_context(_naming_owners(path))
        if writing:
            stack.callback(_remove_if_empty, created[-1:])  # while it is locked
            stack.callback(_remove_empty_state, tree)
        prefix = stack.enter_context(closing(Prefix(path, tree, feedback, tolerate_damage)))
        prefix.docker_root = docker_root
        pending = prefix.pending_journal()
        if pending and access == Access.READ and _may_write(path):
            fcntl.flock(tree.root, fcntl.LOCK_EX)  # a run died while we waited for the lock
            untidy = True
        if writing or untidy:
            prefix.recover(after_crash=True)
            if pending:
                feedback.message(f"Undid a change to {path} that was interrupted.")
        elif pending:
            feedback.message(
                f"warning: a change to {path} was interrupted, so what follows may be inexact. "
                "`opp-pack status`, run with write access, undoes it."
            )
        yield prefix


@contextmanager
def _writable_root(tree: Tree) -> Iterator[os.stat_result]:
    """CANN makes its prefixes read-only. Gives the status from before."""
    found = os.fstat(tree.root)
    open_directories([""], tree)
    try:
        yield found
    finally:
        set_attributes(tree.root, found.st_mode & 0o7777, None)


def _remove_empty_state(tree: Tree) -> None:
    with suppress(OSError):
        if tree.lstat(STATE_DIR) and not tree.names(STATE_DIR):
            with _writable_root(tree):
                os.rmdir(STATE_DIR, dir_fd=tree.root)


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


@contextmanager
def _naming_owners(prefix: str) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise explain_permission(error, prefix) from error


def explain_permission(error: PermissionError, prefix: str) -> PackError:
    path = os.path.join(prefix, os.fsdecode(error.filename or ""))
    return PackError(f"{path}: {error.strerror}", _who_can(path))


def _who_can(path: str) -> str:
    """Names the owner of the path, or of the nearest directory above it, that is not this user's."""
    while True:
        with suppress(OSError):
            if os.statvfs(path).f_flag & os.ST_RDONLY:
                return "Its file system is mounted read-only."
        with suppress(OSError):
            uid = os.lstat(path).st_uid
            if uid != os.geteuid():
                return (
                    f"{path} belongs to {user_name(uid)}. Run this as {user_name(uid)}{' or as root' if uid else ''}."
                )
            if os.path.isdir(path) and not os.access(path, os.R_OK | os.X_OK, effective_ids=True):
                return f"The mode of {path} shuts its owner out. Run this as root."
        if path == os.path.dirname(path):
            return "Check the attributes of the path and of its file system."
        path = os.path.dirname(path)


def _remove_if_empty(directories: list[str]) -> None:
    for directory in reversed(directories):
        with suppress(OSError):
            os.rmdir(directory)
