"""The files in a prefix's `.opp-pack/` directory."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar

from ..model import columns
from ..model.entries import Ids
from ..model.errors import PackError
from ..model.paths import STATE_DIR
from ..system.durability import sync_file_system
from ..system.tree import Tree, set_attributes
from ..system.workers import parallel
from .records import Installed, KeptFiles, Record, State, decode_kept, decode_record, decode_state

Document = TypeVar("Document")

STATE = "state.json"
JOURNAL = "journal.json"
_DRAFT = ".draft"
_DISPOSABLE = re.compile(r"(record|kept|taken|new)-[0-9]+(\.json)?|.*\.draft")
_FILES_FOR_A_WORKER = 500
_DELETERS = 8  # whatever the cores: freeing a file is mostly waiting for the disk


class Store:
    """What a transaction writes here is numbered, and is garbage unless the state refers to it."""

    def __init__(self, prefix: Tree, prefix_path: str) -> None:
        self.path = os.path.join(prefix_path, STATE_DIR)
        try:
            self.tree = prefix.subtree(STATE_DIR)
        except NotADirectoryError:
            raise PackError("this must be a directory, not a link or a file", where=self.path) from None
        found = os.fstat(self.tree.root)
        # What root writes here must not lock the prefix's owner out of a later upgrade.
        self._ids: Ids | None = (found.st_uid, found.st_gid) if os.geteuid() == 0 else None

    def load(self, name: str, decode: Callable[[Any], Document]) -> Document | None:
        content = self.tree.read(name)
        with columns.parsing("this file", os.path.join(self.path, name)):
            return None if content is None else decode(json.loads(content))

    def state(self) -> State:
        return self.load(STATE, partial(decode_state, where=self.path)) or State(0, {}, {}, {})

    def record(self, package: Installed) -> Record:
        record = self._require(f"record-{package.record}.json", decode_record)
        for path in package.ceded:
            record.entries.pop(path, None)
        return record

    def kept(self, name: str) -> KeptFiles:
        return self._require(f"{name}.json", decode_kept)

    def write(self, name: str, document: object) -> None:
        self.create(name, columns.dump(document))

    def create(self, name: str, content: bytes) -> None:
        self.tree.delete(name)
        descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=self.tree.root)
        with open(descriptor, "wb") as file:
            set_attributes(descriptor, 0o644, self._ids)
            file.write(content)

    def publish(self, name: str, document: object) -> None:
        """Put a file in place atomically, but only after all earlier writes have reached the disk."""
        root = self.tree.root
        self.write(name + _DRAFT, document)
        sync_file_system(root)
        os.rename(name + _DRAFT, name, src_dir_fd=root, dst_dir_fd=root)
        os.fsync(root)

    def retract(self, name: str) -> None:
        self.tree.delete(name)
        os.fsync(self.tree.root)

    def give_to_owner(self, directory: Tree) -> None:
        set_attributes(directory.root, 0o700, self._ids)

    def sweep(self, state: State) -> None:
        """Delete all that the state does not refer to."""
        packages = [*state.packages.values(), *(g.before for g in state.generations.values() if g.before)]
        needed = {f"record-{package.record}" for package in packages}
        needed |= {f"kept-{generation.kept}" for generation in state.generations.values()}
        needed |= {f"taken-{each.number}" for takeovers in state.takeovers.values() for each in takeovers}
        for name in self.tree.names(""):
            if _DISPOSABLE.fullmatch(name) and name.partition(".")[0] not in needed:
                # What is left costs only space, and the next command tries again.
                with suppress(OSError):
                    self._delete(name)

    def _delete(self, name: str) -> None:
        paths = [f"{name}/{inner}" for inner in self.tree.names(name)]
        shares = [paths[n : n + _FILES_FOR_A_WORKER] for n in range(0, len(paths), _FILES_FOR_A_WORKER)]
        with closing(parallel(lambda share: any(map(self.tree.delete, share)), shares, _DELETERS)) as done:
            list(done)
        self.tree.delete(name)

    def _require(self, name: str, decode: Callable[[Any], Document]) -> Document:
        document = self.load(name, decode)
        if document is None:
            raise PackError("this file is missing", where=os.path.join(self.path, name))
        return document
