"""An archive that is one compressed stream, as in a stock .run, a deb or an rpm.

It is read once when it is opened. After that a member comes from memory, from a scratch file, or from another pass.
"""

import errno
import os
import threading
from collections.abc import Callable, Iterator
from hashlib import sha256

from opp_pack.conventions.additions import may_read
from opp_pack.engine.archive.contents import start_writeback, write_fully
from opp_pack.engine.cann.layout import INFO
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.members import START_BYTES, Archive, Member
from opp_pack.engine.model.text import human_size
from opp_pack.engine.system.tree import file_chunks

from .payload import Allowance
from .streams import Chunks, Reader, reading

_WORTH_ASKING_FOR_ROOM = 8 << 20


class _Cursor(threading.local):
    reader: Reader | None = None


class SolidArchive(Archive):
    def __init__(
        self, path: str, reopen: Callable[[], Chunks], allowance: Allowance, scratch: Callable[[], int] | None = None
    ) -> None:
        """`reopen` gives the decompressed stream from its start. With `scratch`, members are unpacked there."""
        super().__init__(path)
        self._reopen, self._cursor = reopen, _Cursor()
        self._allowance, self._scratch = allowance, scratch
        self._kept: dict[int, bytes] = {}  # the start of each member, and all of some

    def absorb(self, entry: Entry, reader: Reader) -> tuple[Member, str]:
        """Take a file's content from the first pass. Returns where it is, and its digest."""
        member = Member(self, reader.position, entry.size)
        # A package's description and scripts are read one by one, and each would otherwise take another pass.
        is_wanted = not self._scratch and (f"{INFO}/" in entry.path or may_read(entry.path))
        length = entry.size if is_wanted and self._allowance.may_keep(entry.size) else min(entry.size, START_BYTES)
        self._kept[member.position] = reader.peek(length)
        chunks = reader.chunks(entry.size)
        if self._scratch and entry.size:
            return member, self._unpack(member, chunks, self._scratch())
        hasher = sha256()
        for chunk in chunks:
            hasher.update(chunk)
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
        if not self._scratch:
            return None
        directory, name = self._scratch(), self._name(member)
        return (directory, name) if os.access(name, os.F_OK, dir_fd=directory, effective_ids=True) else None

    def _name(self, member: Member) -> str:
        return f"{id(self):x}-{member.position}"  # a toolkit's archives share the directory

    def _unpack(self, member: Member, chunks: Iterator[memoryview], directory: int) -> str:
        if member.size >= _WORTH_ASKING_FOR_ROOM and member.size > _free_bytes(directory):
            raise self._no_room(member)
        hasher = sha256()
        try:
            descriptor = os.open(self._name(member), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory)
            try:
                for chunk in chunks:
                    hasher.update(chunk)
                    write_fully(descriptor, chunk)
                start_writeback(descriptor, member.size)
            finally:
                os.close(descriptor)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise self._no_room(member) from error
            raise
        return hasher.hexdigest()

    def _no_room(self, member: Member) -> PackError:
        return PackError(
            f"not enough disk space to unpack this: at least {human_size(member.position + member.size)} needed",
            "It is unpacked on the file system of the prefix, or of --out. Nothing was changed.",
            where=self.path,
        )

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


def _free_bytes(directory: int) -> float:
    disk = os.fstatvfs(directory)
    return disk.f_bfree * disk.f_frsize if disk.f_blocks else float("inf")  # some file systems do not say
