"""The steps that change a prefix: how each is done, and how it is undone from whatever point it reached.

Whether a step has happened shows in the transaction's two private directories, `new` and `kept`, where it
has a slot named after its position. So no progress is journalled, and undoing twice is harmless.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ..model.entries import DIR
from ..model.paths import ancestors, tree_order
from ..state.records import validate_paths
from ..system.tree import Tree, kind_of

REMOVE = "remove"  # path -> kept
RMDIR = "rmdir"  # an emptied directory -> kept
KEEP = "keep"  # path is linked into kept
REPLACE = "replace"  # path is linked into kept, then new -> path, so that the path never vanishes
ADD = "add"  # new -> path; a new directory arrives with all that it holds


class Step(NamedTuple):
    action: str
    path: str
    inside: Sequence[str] = ()  # the paths that an added directory brings, in tree order


class Attributes(NamedTuple):
    mode: int
    uid: int
    gid: int

    @classmethod
    def of(cls, found: os.stat_result) -> Attributes:
        return cls(found.st_mode & 0o7777, found.st_uid, found.st_gid)


class Journal(NamedTuple):
    transaction: int
    directories: dict[str, Attributes]  # the earlier state of each directory that is opened, changed or removed
    steps: Sequence[Step]


def encode_journal(journal: Journal) -> dict[str, Any]:
    return {"transaction": journal.transaction, "folders": journal.directories, "steps": journal.steps}


def decode_journal(document: Any) -> Journal:
    journal = Journal(
        int(document["transaction"]),
        {path: Attributes(*map(int, numbers)) for path, numbers in document["folders"].items()},
        [Step(*step) for step in document["steps"]],
    )
    validate_paths([path for path in journal.directories if path])
    validate_paths([path for step in journal.steps for path in (step.path, *step.inside)])
    return journal


def perform(steps: Sequence[Step], tree: Tree, new: Tree, kept: Tree, first: int) -> None:
    """`first` is the position of the first of these steps in the journal."""
    for number, (action, path, _) in enumerate(steps, first):
        slot = str(number)
        try:
            directory, name = tree.at(path)
            if action == REMOVE:
                os.rename(name, slot, src_dir_fd=directory, dst_dir_fd=kept.root)
            elif action == RMDIR:
                _set_aside_directory(directory, name, kept, slot)
            if action in (KEEP, REPLACE):
                os.link(name, slot, src_dir_fd=directory, dst_dir_fd=kept.root, follow_symlinks=False)
            if action in (REPLACE, ADD):
                os.rename(slot, name, src_dir_fd=new.root, dst_dir_fd=directory)
        except OSError as error:
            error.filename = path
            raise


def undo_steps(steps: Sequence[Step], tree: Tree, new: Tree, kept: Tree) -> None:
    for number, (action, path, inside) in reversed(list(enumerate(steps))):
        slot = str(number)
        if action == ADD and not new.lstat(slot):
            _take_away([path, *inside], tree)
            os.mkdir(slot, dir_fd=new.root)  # marks the step as not done, before the old path returns
        elif action == RMDIR and not kept.lstat(slot):
            _make_directories(path, tree)
        elif action != ADD and kept.lstat(slot):
            _make_directories(path.rpartition("/")[0], tree)
            directory, name = tree.at(path)
            os.rename(slot, name, src_dir_fd=kept.root, dst_dir_fd=directory)


def open_directories(paths: Iterable[str], tree: Tree) -> None:
    """Let their owner write in these directories. Root can write to a read-only one, so it skips this."""
    for path in sorted(paths, key=tree_order) if os.geteuid() else ():
        found = tree.lstat(path)
        if found and kind_of(found) == DIR and found.st_uid == os.geteuid() and ~found.st_mode & 0o700:
            tree.set_directory(path, found.st_mode & 0o7777 | 0o700)


def set_directories(directories: Mapping[str, Attributes], tree: Tree) -> None:
    """Deepest first, since a directory may be closed even to its owner."""
    for path in sorted(directories, key=tree_order, reverse=True):
        mode, uid, gid = directories[path]
        found = tree.lstat(path)
        if found and kind_of(found) == DIR and Attributes.of(found) != (mode, uid, gid):
            tree.set_directory(path, mode, (uid, gid))


def _set_aside_directory(directory: int, name: str, kept: Tree, slot: str) -> None:
    """Renaming leaves the freeing of blocks, which may wait for the disk, to the sweep on all cores."""
    try:
        os.rename(name, slot, src_dir_fd=directory, dst_dir_fd=kept.root)
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EACCES):  # in a lower layer of overlayfs, or another's
            raise
        os.rmdir(name, dir_fd=directory)
    if kept.names(slot):
        raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY))


def _take_away(paths: Sequence[str], tree: Tree) -> None:
    """Remove these paths and no others: after a crash, someone may have put files among them."""
    open_directories(paths, tree)
    for path in reversed(paths):
        try:
            directory, name = tree.at(path)
            try:
                os.unlink(name, dir_fd=directory)
            except IsADirectoryError:
                os.rmdir(name, dir_fd=directory)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ENOTEMPTY):
                raise


def _make_directories(path: str, tree: Tree) -> None:
    if not tree.lstat(path):
        for level in reversed([path, *ancestors(path)]):
            directory, name = tree.at(level)
            with suppress(FileExistsError):
                os.mkdir(name, 0o700, dir_fd=directory)
                tree.set_directory(level, 0o700)
