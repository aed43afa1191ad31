"""An archive that is one compressed stream, as in a stock .run, a deb or an rpm.

It is read once when it is opened. After that a member comes from memory, from a scratch file, or from another pass.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from hashlib import sha256

from opp_pack.engine.archive.contents import start_writeback, write_fully
from opp_pack.engine.cann.layout import INFO
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.members import START_BYTES, Archive, Member
from opp_pack.engine.system.tree import file_chunks

from .streams import Chunks, Reader, reading

# A package's description and scripts are read one by one, so they stay in memory as far as this allows.
_MAX_KEPT_BYTES = 16 << 20


class _Cursor(threading.local):
    reader: Reader | None = None


class SolidArchive(Archive):
    def __init__(self, path: str, reopen: Callable[[], Chunks], scratch: Callable[[], int] | None = None) -> None:
        """`reopen` gives the decompressed stream from its start. With `scratch`, members are unpacked there."""
        super().__init__(path)
        self._reopen, self._cursor = reopen, _Cursor()
        self._scratch = scratch
        self._kept: dict[int, bytes] = {}  # the start of each member, and all of some
        self._room = _MAX_KEPT_BYTES

    def absorb(self, entry: Entry, reader: Reader) -> tuple[Member, str]:
        """Take a file's content from the first pass. Returns where it is, and its digest."""
        member, hasher, kept = Member(self, reader.position, entry.size), sha256(), bytearray()
        wanted = START_BYTES
        if f"{INFO}/" in entry.path and entry.size <= self._room:
            wanted, self._room = entry.size, self._room - entry.size
        with ExitStack() as stack:
            descriptor = self._create(member, stack)
            for chunk in reader.chunks(entry.size):
                hasher.update(chunk)
                kept += chunk[: wanted - len(kept)]
                if descriptor is not None:
                    write_fully(descriptor, chunk)
        self._kept[member.position] = bytes(kept)
        return member, hasher.hexdigest()

    def chunks(self, member: Member) -> Iterator[memoryview]:
        kept = self._kept.get(member.position, b"")
        if len(kept) == member.size:
            return iter([memoryview(kept)])
        if found := self.unpacked(member):
            return file_chunks(os.open(found[1], os.O_RDONLY, dir_fd=found[0]))
        return self._read_again(member)

    def start(self, member: Member) -> bytes:
        return self._kept.get(member.position, b"")[:START_BYTES]

    def stream_of(self, member: Member) -> int | None:
        return None if self._scratch else 0

    def unpacked(self, member: Member) -> tuple[int, str] | None:
        if self._scratch and os.access(self._name(member), os.F_OK, dir_fd=self._scratch(), effective_ids=True):
            return self._scratch(), self._name(member)
        return None

    def _name(self, member: Member) -> str:
        return f"{id(self):x}-{member.position}"  # a toolkit's archives share the directory

    def _create(self, member: Member, stack: ExitStack) -> int | None:
        if not self._scratch:
            return None
        descriptor = os.open(self._name(member), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self._scratch())
        stack.callback(os.close, descriptor)
        stack.callback(start_writeback, descriptor, member.size)
        return descriptor

    def _read_again(self, member: Member) -> Iterator[memoryview]:
        cursor, position, end = self._cursor, member.position, member.position + member.size
        with reading("the package", self.path):
            while position < end:  # another member may be read between two chunks
                reader, cursor.reader = cursor.reader, None  # one that has raised cannot go on
                if not reader or reader.position > position:
                    reader = Reader(self._reopen())
                reader.skip_to(position)
                chunk = reader.take(end - position)
                cursor.reader, position = reader, reader.position
                yield chunk
