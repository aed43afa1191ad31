"""Content that lies in an open archive of any kind, such as a wheel or a compressed tar."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

START_BYTES = 64  # an ELF header


class Archive(ABC):
    """Threads and forked workers may read from one at the same time."""

    def __init__(self, path: str, worker_bytes: int = 0) -> None:
        self.path = path
        self.worker_bytes = worker_bytes  # the memory of a worker that reads from it, if that is more than usual

    @abstractmethod
    def chunks(self, member: Member) -> Iterator[memoryview]:
        """A member's content. Each chunk is good until the next is asked for."""

    def start(self, member: Member) -> bytes:
        return bytes(next(self.chunks(member), b"")[:START_BYTES])

    def stream_of(self, member: Member) -> int | None:
        """Members of one stream are cheap to read only in order, by one worker. None: it stands alone."""
        return None

    def unpacked(self, member: Member) -> tuple[int, str] | None:
        """The open directory and name of a private file that has the member's content, and may be moved away."""
        return None


class Member(NamedTuple):
    archive: Archive
    position: int  # unique in the archive, and rising in the order in which it is best read
    size: int
