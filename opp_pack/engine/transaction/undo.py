"""Undoes the steps of a journal, from whatever point they reached. Undoing twice is harmless."""

from __future__ import annotations

import errno
import os
from collections.abc import Container, Sequence
from itertools import count

from ..model.entries import DIR, FILE, LINK, same_content
from ..model.feedback import OnMessage
from ..model.paths import parent
from ..system.tree import Tree, kind_of
from .journal import ADD, REMOVE, RMDIR, Journal, open_directories

SAVED_SUFFIX = ".saved"


def free_name(tree: Tree, path: str, taken: Container[str] = ()) -> str:
    """Where a user's file goes when it cannot keep its path."""
    names = (f"{path}{SAVED_SUFFIX}{f'.{number}' if number else ''}" for number in count())
    return next(name for name in names if name not in taken and not tree.lstat(name))


def undo_steps(journal: Journal, tree: Tree, new: Tree, kept: Tree, after_crash: bool, say: OnMessage) -> None:
    """What is in the way is moved aside. After a crash, so is what users have written since."""

    def save(path: str) -> None:
        saved = free_name(tree, path)
        tree.rename(path, saved)
        say(f"{path} was changed after opp-pack had begun, so that version is now {saved}")

    def is_edited(path: str, slot: str, is_newcomer: bool = False) -> bool:
        found = tree.lstat(path) if after_crash and (is_newcomer or path in journal.watched) else None
        if not found or kind_of(found) not in (FILE, LINK):
            return False
        present, backup = tree.describe(path, found), kept.lstat(slot)
        is_known = (present.digest or present.target) in journal.watched.get(path, ())
        return not is_known and not (backup and same_content(present, kept.describe(slot, backup)))

    def make_directory(path: str) -> None:
        found = tree.lstat(path)
        if not found:
            make_directory(parent(path))
        elif kind_of(found) == DIR:
            return
        else:
            save(path)
        directory, name = tree.at(path)
        os.mkdir(name, 0o700, dir_fd=directory)
        tree.set_attributes(path, 0o700)

    def restore(path: str, slot: str, action: str) -> None:
        make_directory(parent(path))
        found = tree.lstat(path)
        if (found and (action == RMDIR or kind_of(found) == DIR)) or is_edited(path, slot, action == REMOVE):
            save(path)
        directory, name = tree.at(path)
        os.rename(slot, name, src_dir_fd=kept.root, dst_dir_fd=directory)
        kept.delete(slot)  # a rename between two links to one file does nothing

    for number, (action, path, inside) in reversed(list(enumerate(journal.steps))):
        slot = str(number)
        try:
            if action == ADD and not new.lstat(slot):
                open_directories([path, *inside], tree)
                for added in (path, *inside):
                    if is_edited(added, slot):
                        save(added)
                _take_away([path, *inside], tree)
                os.mkdir(slot, dir_fd=new.root)  # marks the step as not done, before the old path returns
            elif action == RMDIR and (not kept.lstat(slot) or (tree.lstat(path) and not kept.names(slot))):
                make_directory(path)
            elif action != ADD and kept.lstat(slot):
                restore(path, slot, action)
        except OSError as error:
            error.filename = path
            raise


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
