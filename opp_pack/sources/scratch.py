"""Private directories for unpacked content. Each lies on the file system where that content is going."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.layout import is_version_directory, vendor_prefix
from opp_pack.engine.model.entries import DEFAULT_OWNER, FILE, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.engine.model.members import Member
from opp_pack.engine.model.paths import STATE_DIR
from opp_pack.engine.system.tree import Tree
from opp_pack.engine.system.users import current_ids, parse_owner
lazy from opp_pack.engine.transaction.prefix import Access, open_prefix
lazy from opp_pack.engine.transaction.write_files import write_files

from .source import self_contained


class Scratch(ExitStack):
    """A directory in `parent` that is made on first need. At the end it goes, with the directories made for it."""

    def __init__(self, parent: str, name_start: str = ".opp-pack-unpack-") -> None:
        super().__init__()
        self._parent, self._name = parent, name_start + os.urandom(8).hex()
        self.path = os.path.join(parent, self._name)

    def open(self) -> int:
        return self._descriptor

    @cached_property
    def _descriptor(self) -> int:
        parent = Path(self._parent).absolute()
        for missing in reversed(list(takewhile(lambda path: not os.path.lexists(path), [parent, *parent.parents]))):
            self.callback(_remove_if_empty, missing)
        with self._open_parent() as tree:
            self.enter_context(closing(tree))
            directory = self.enter_context(closing(tree.private_directory(self._name)))
            self.callback(tree.delete, self._name)
            fcntl.flock(directory.root, fcntl.LOCK_EX)
        return directory.root

    @contextmanager
    def _open_parent(self) -> Iterator[Tree]:
        os.makedirs(self._parent, exist_ok=True)
        yield Tree(os.open(self._parent, os.O_RDONLY | os.O_DIRECTORY))


class PrefixScratch(Scratch):
    """In a prefix's own records. The next command deletes one that is not locked, as after a kill."""

    def __init__(self, prefix: str, owner: str | None, feedback: Feedback) -> None:
        if not is_version_directory(prefix):  # CANN 8's `latest` must not get records of its own
            prefix = vendor_prefix(prefix)
        super().__init__(os.path.join(prefix, STATE_DIR), "unpack-")
        self._prefix, self._owner, self._feedback = prefix, owner, feedback

    @contextmanager
    def _open_parent(self) -> Iterator[Tree]:
        """The prefix is locked meanwhile, so that no sweep comes between making the directory and locking it."""
        ids = parse_owner(self._owner, current_ids()) if self._owner else None
        with open_prefix(self._prefix, Access.CREATE, self._feedback, ids) as prefix:
            prefix.writable_directory()
            self.callback(self._leave_no_trace)
            yield prefix.tree.subtree(STATE_DIR)

    def _leave_no_trace(self) -> None:
        """An empty .opp-pack goes when the prefix is closed. In a read-only prefix, that takes the lock."""
        with suppress(OSError, PackError):
            if not os.listdir(self._parent):
                with open_prefix(self._prefix, Access.WRITE, self._feedback):
                    pass


def staged(releases: Sequence[Release], scratch: Scratch, feedback: Feedback) -> list[Release]:
    """The same releases, with the content of their archive in files, which is what the package writers read."""
    releases = list(map(self_contained, releases))
    packed = {
        entry.source: entry
        for release in releases
        for entry in (*release.declarations, *release.attachments)
        if entry.kind == FILE and isinstance(entry.source, Member)
    }
    names: dict[object, str] = {source: str(number) for number, source in enumerate(packed)}
    files = [entry._replace(path=names[source], mode=0o600, owner=DEFAULT_OWNER) for source, entry in packed.items()]
    written = write_files(files, None, scratch.open(), str, {DEFAULT_OWNER: current_ids()}, feedback) if files else []
    digests = {entry.path: digest for entry, digest, _ in written}

    def on_disk(entries: Sequence[Entry]) -> list[Entry]:
        return [
            entry._replace(source=os.path.join(scratch.path, name), digest=digests[name])
            if (name := names.get(entry.source))
            else entry
            for entry in entries
        ]

    return [
        each._replace(declarations=on_disk(each.declarations), attachments=on_disk(each.attachments))
        for each in releases
    ]


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
