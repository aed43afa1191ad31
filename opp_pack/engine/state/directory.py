"""The files in a prefix's `.opp-pack/` directory."""

from __future__ import annotations

import fcntl
import json
import os
import re
from collections.abc import Callable, Container, Iterable
from contextlib import closing, suppress
from typing import Any, TypeVar

from ..model import columns
from ..model.entries import Ids
from ..model.errors import DamagedState, PackError
from ..model.paths import STATE_DIR
from ..system.durability import sync_file_system
from ..system.tree import Tree, set_attributes
from ..system.workers import parallel

Document = TypeVar("Document")

STATE = "state.json"
JOURNAL = "journal.json"

_DRAFT = ".draft"
_NUMBERED = re.compile(r"(record|table|kept|taken|new)(-[0-9]+)+(\.json)?")
_SCRATCH = "unpack-"  # where an archive waits to be installed, under an flock
_FILES_FOR_A_WORKER = 500
_DELETERS = 8  # whatever the cores: freeing a file is mostly waiting for the disk


class StateDirectory:
    """What a transaction writes here is numbered, and is garbage unless the state refers to it."""

    def __init__(self, prefix: Tree, prefix_path: str) -> None:
        self.path = os.path.join(prefix_path, STATE_DIR)
        try:
            self.tree = prefix.subtree(STATE_DIR)
        except NotADirectoryError:
            advice = "Put the real directory here. If it is lost, move this away and install each package again."
            raise PackError("this must be a directory, not a link or a file", advice, where=self.path) from None
        found = os.fstat(self.tree.root)
        # What root writes here must not lock the prefix's owner out of a later upgrade.
        self.ids: Ids | None = (found.st_uid, found.st_gid) if os.geteuid() == 0 else None

    def load(self, name: str, decode: Callable[[Any], Document]) -> Document:
        where = os.path.join(self.path, name)
        try:
            with columns.parsing("this file", where):
                return decode(json.loads(self._text(name)))
        except DamagedState:
            raise
        except PackError as error:
            raise DamagedState(
                error.message,
                "No installed file or backup was touched. Restore this file from a copy, if you have one.",
                "Otherwise install each package again: that adopts the files that are there.",
                where=where,
            ) from error

    def _text(self, name: str) -> str:
        content = self.tree.read(name)
        if content is None:
            raise PackError("this file is missing")
        return content.decode()

    def write(self, name: str, document: object) -> None:
        self.create(name, columns.dump(document))

    def create(self, name: str, content: bytes | Iterable[bytes], ids: Ids | None = None) -> None:
        self.tree.delete(name)
        descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=self.tree.root)
        with open(descriptor, "wb") as file:
            set_attributes(descriptor, 0o644, ids or self.ids)
            file.writelines([content] if isinstance(content, bytes) else content)

    def publish(self, name: str, content: bytes | Iterable[bytes]) -> None:
        """Put a file in place atomically, but only after all earlier writes have reached the disk."""
        root = self.tree.root
        self.create(name + _DRAFT, content)
        sync_file_system(root)
        os.rename(name + _DRAFT, name, src_dir_fd=root, dst_dir_fd=root)
        os.fsync(root)

    def retract(self, name: str) -> None:
        self.tree.delete(name)
        os.fsync(self.tree.root)

    def private_directory(self, name: str) -> Tree:
        """One of this name may be left from a command of root's that died. Only root's next sweep can delete that."""
        with suppress(FileNotFoundError):
            os.rename(name, _SCRATCH + os.urandom(4).hex(), src_dir_fd=self.tree.root, dst_dir_fd=self.tree.root)
        return self.tree.private_directory(name)

    def give_to_owner(self, directory: Tree) -> None:
        set_attributes(directory.root, 0o700, self.ids)

    def numbered_names(self) -> list[str]:
        return list(filter(_NUMBERED.fullmatch, self.tree.names("")))

    def sweep(self, needed: Container[str]) -> None:
        """Delete the numbered files and directories that are not needed, and what a dead command left."""
        for name in self.tree.names(""):
            # What cannot be deleted costs only space, and the next command tries again.
            with suppress(OSError):
                if name.endswith(_DRAFT) or (_NUMBERED.fullmatch(name) and name not in needed):
                    self.delete(name)
                elif name.startswith(_SCRATCH):
                    with closing(self.tree.subtree(name)) as scratch:
                        fcntl.flock(scratch.root, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        self.delete(name)

    def delete(self, name: str, keep: Container[str] = ()) -> None:
        """Delete a file or directory. With `keep`, only the other paths in the directory."""
        paths = [path for path in (f"{name}/{inner}" for inner in self.tree.names(name)) if path not in keep]
        shares = [paths[n : n + _FILES_FOR_A_WORKER] for n in range(0, len(paths), _FILES_FOR_A_WORKER)]
        with closing(parallel(lambda share: any(map(self.tree.delete, share)), shares, _DELETERS)) as done:
            list(done)
        if not keep:
            self.tree.delete(name)

    def delete_lone_state(self) -> None:
        """Beside any other file it stays, since without it that file would look like the remains of a lost state."""
        if self.tree.names("") == [STATE]:
            os.fsync(self.tree.root)  # so that no crash brings back the files that were deleted before
            self.tree.delete(STATE)

    def set_aside(self) -> str:
        """Move a damaged state, with its backups, into a directory that nothing deletes. Returns its path."""
        name = f"lost-{os.urandom(4).hex()}"
        with closing(self.tree.private_directory(name)) as lost:
            # The state goes last, since without it the rest would look like garbage.
            for each in (*self.numbered_names(), JOURNAL, STATE):
                with suppress(FileNotFoundError):
                    os.rename(each, each, src_dir_fd=self.tree.root, dst_dir_fd=lost.root)
            self.give_to_owner(lost)
        return os.path.join(self.path, name)
