"""Unpacks a package into a directory as plain files, with no records and no hooks."""

from __future__ import annotations

import os
from contextlib import closing

from ..archive.release import Release
from ..model.entries import DIR
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..model.selection import require_inside, resolve_collisions
from ..system.signals import block_stop_signals
from ..system.tree import Tree
from ..system.users import current_ids
from ..transaction.journal import Attributes, set_all
from ..transaction.write_files import write_files


def extract(release: Release, directory: str, feedback: Feedback) -> None:
    """Everything belongs to the caller, who may add files to each directory.

    No name at the top of the package may be in the directory already.
    """
    entries, ids = resolve_collisions(release.declarations), current_ids()
    require_inside(entries)
    tops = [entry.path for entry in entries if "/" not in entry.path]
    os.makedirs(directory, exist_ok=True)
    with closing(Tree(os.open(directory, os.O_RDONLY | os.O_DIRECTORY))) as tree:
        for name in filter(tree.lstat, tops):
            raise PackError(f"{os.path.join(directory, name)} exists already", "Extract into an empty directory.")
        scratch = f".opp-pack-{os.urandom(6).hex()}"
        try:
            with closing(tree.private_directory(scratch)) as private:
                owners = dict.fromkeys((entry.owner for entry in entries), ids)
                write_files(entries, release, private.root, str, owners, feedback)
                with block_stop_signals():
                    for name in tops:
                        os.rename(name, name, src_dir_fd=private.root, dst_dir_fd=tree.root)
                    set_all({e.path: Attributes(e.mode | 0o700, *ids) for e in entries if e.kind == DIR}, tree)
        finally:
            tree.delete(scratch)
