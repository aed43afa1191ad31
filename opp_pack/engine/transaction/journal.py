"""The steps that change a prefix: how each is written down, and how it is done.

Whether a step has happened shows in the transaction's two private directories, `new` and `kept`, where it
has a slot named after its position. So no progress needs to be journalled.
"""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..model.entries import DIR, FILE
from ..model.paths import tree_order
from ..state.encoding import validate_paths
from ..system.tree import Tree, kind_of

REMOVE = "remove"  # path -> kept
RMDIR = "rmdir"  # an emptied directory -> kept
KEEP = "keep"  # path is linked into kept
COPY = "copy"  # a copy of path was put into kept, before a hook could write to it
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
    # As they were, of each path that is opened or adjusted, or is a removed directory.
    attributes: dict[str, Attributes]
    steps: Sequence[Step]
    watched: Mapping[str, Sequence[str]]  # files that users may edit, with the digests that are no edit


def encode_journal(journal: Journal) -> dict[str, Any]:
    return {
        "transaction": journal.transaction,
        "folders": journal.attributes,
        "steps": journal.steps,
        "watched": journal.watched,
    }


def decode_journal(document: Any) -> Journal:
    journal = Journal(
        int(document["transaction"]),
        {path: Attributes(*map(int, numbers)) for path, numbers in document["folders"].items()},
        [Step(*step) for step in document["steps"]],
        document.get("watched", {}),
    )
    validate_paths([path for path in journal.attributes if path])
    validate_paths([path for step in journal.steps for path in (step.path, *step.inside)])
    return journal


def perform(steps: Sequence[Step], tree: Tree, new: Tree, kept: Tree, first: int) -> None:
    """`first` is the position of the first of these steps in the journal."""
    for number, (action, path, _) in enumerate(steps, first):
        slot = str(number)
        try:
            directory, name = tree.at(path) if action != COPY else (-1, "")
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


def open_directories(paths: Iterable[str], tree: Tree) -> None:
    """Let their owner write in these directories. Root can write to a read-only one, so it skips this."""
    for path in sorted(paths, key=tree_order) if os.geteuid() else ():
        found = tree.lstat(path)
        if found and kind_of(found) == DIR and found.st_uid == os.geteuid() and ~found.st_mode & 0o700:
            tree.set_attributes(path, found.st_mode & 0o7777 | 0o700)


def set_all(attributes: Mapping[str, Attributes], tree: Tree, user: int | None = None) -> None:
    """Deepest first, since a directory may be closed even to its owner.

    With `user`, whose word this may be, a file gets only what that user could give it.
    """
    for path in sorted(attributes, key=tree_order, reverse=True):
        wanted, found = attributes[path], tree.lstat(path)
        if not found or Attributes.of(found) == wanted:
            continue
        if kind_of(found) == DIR or (
            kind_of(found) == FILE and (user is None or could_set(user, found.st_uid, wanted))
        ):
            tree.set_attributes(path, wanted.mode, (wanted.uid, wanted.gid))


def could_set(user: int, present_uid: int, wanted: Attributes) -> bool:
    """Whether these attributes of a file give the user nothing that is not theirs already."""
    return present_uid == wanted.uid == user and not wanted.mode & stat.S_ISGID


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
