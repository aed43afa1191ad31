"""Undoes the steps of a journal, from whatever point they reached. Undoing twice is harmless."""

from __future__ import annotations

import errno
import os
from collections.abc import Container, Sequence
from contextlib import suppress
from itertools import count

from ..model.entries import FILE, LINK, same_content
from ..model.feedback import OnMessage
from ..model.paths import ancestors
from ..system.tree import Tree, kind_of
from .journal import ADD, REMOVE, RMDIR, Journal, open_directories

SAVED_SUFFIX = ".saved"


def free_name(tree: Tree, path: str, taken: Container[str] = ()) -> str:
    """Where a user's file goes when it cannot keep its path."""
    names = (f"{path}{SAVED_SUFFIX}{f'.{number}' if number else ''}" for number in count())
    return next(name for name in names if name not in taken and not tree.lstat(name))


def undo_steps(journal: Journal, tree: Tree, new: Tree, kept: Tree, on_saved: OnMessage | None) -> None:
    """With `on_saved`, the command died some time ago, and what users have written since is moved aside."""

    def save_if_edited(path: str, slot: str, is_newcomer: bool = False) -> None:
        found = tree.lstat(path) if on_saved and (is_newcomer or path in journal.watched) else None
        if not on_saved or not found or kind_of(found) not in (FILE, LINK):
            return
        present, backup = tree.describe(path, found), kept.lstat(slot)
        if (present.digest or present.target) in journal.watched.get(path, ()):
            return
        if not (backup and same_content(present, kept.describe(slot, backup))):
            saved = free_name(tree, path)
            directory, name = tree.at(path)
            os.rename(name, saved.rpartition("/")[2], src_dir_fd=directory, dst_dir_fd=directory)
            on_saved(f"{path} was written to after the interruption, so that version is now {saved}")

    for number, (action, path, inside) in reversed(list(enumerate(journal.steps))):
        slot = str(number)
        if action == ADD and not new.lstat(slot):
            open_directories([path, *inside], tree)
            for added in (path, *inside):
                save_if_edited(added, slot)
            _take_away([path, *inside], tree)
            os.mkdir(slot, dir_fd=new.root)  # marks the step as not done, before the old path returns
        elif action == RMDIR and not kept.lstat(slot):
            _make_directories(path, tree)
        elif action != ADD and kept.lstat(slot):
            _make_directories(path.rpartition("/")[0], tree)
            save_if_edited(path, slot, is_newcomer=action == REMOVE)
            directory, name = tree.at(path)
            os.rename(slot, name, src_dir_fd=kept.root, dst_dir_fd=directory)
            kept.delete(slot)  # a rename between two links to one file does nothing


def _take_away(paths: Sequence[str], tree: Tree) -> None:
    """Remove these paths and no others: after a crash, someone may have put files among them."""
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
                tree.set_attributes(level, 0o700)
