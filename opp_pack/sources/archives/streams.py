"""Streams of bytes that are read once, from start to end: parts of files, and what they decompress to."""

import os
import queue
import threading
from collections.abc import Buffer, Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Protocol, cast
lazy import bz2
lazy import lzma
lazy from compression import zstd

lazy from isal import igzip_lib

from opp_pack.engine.model.errors import PackError

type Chunks = Iterator[bytes | memoryview]

CHUNK = 1 << 19
_MAX_XZ_MEMORY = 256 << 20  # xz -9 needs 65 MiB
_UNSUPPORTED = frozendict(
    {
        b"\x1f\x9d": "compressed with compress",
        b"\x89LZO": "compressed with lzop",
        b"\x04\x22\x4d\x18": "compressed with lz4",
        b"BZ3v": "compressed with bzip3",
        b"Salted__": "encrypted",
        b"U2FsdGVk": "encrypted",
        b"-----BEGIN PGP": "encrypted",
    }
)


class Damaged(Exception):
    """The bytes are not what their format calls for. `reading` makes an error for users of it."""


@contextmanager
def reading(what: str, where: str) -> Iterator[None]:
    try:
        yield
    except Damaged as fault:
        hint = "If it was downloaded or copied, compare its size and checksum with the original's."
        raise PackError(f"{what} is damaged: {fault}", hint, where=where) from fault


class Reader:
    """Cuts a stream into the pieces that a format asks for. It goes only forwards."""

    def __init__(self, chunks: Chunks) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")
        self.position = 0

    def peek(self, size: int) -> bytes:
        """The next bytes, which are fewer only at the end."""
        if len(self._rest) < size:
            pieces: list[bytes | memoryview] = [self._rest] if self._rest else []
            missing = size - len(self._rest)
            while missing > 0 and (more := next(self._chunks, None)) is not None:
                pieces.append(more)
                missing -= len(more)
            self._rest = memoryview(pieces[0] if len(pieces) == 1 else b"".join(pieces))
        return bytes(self._rest[:size])

    def take(self, most: int) -> memoryview:
        """At least one byte."""
        if not self._rest and not self.peek(1):
            raise Damaged("it is cut short")
        piece, self._rest = self._rest[:most], self._rest[most:]
        self.position += len(piece)
        return piece

    def chunks(self, size: int) -> Iterator[memoryview]:
        end = self.position + size
        while self.position < end:
            yield self.take(end - self.position)

    def rest(self) -> Iterator[memoryview]:
        while self.peek(1):
            yield self.take(CHUNK)

    def read(self, size: int) -> bytes:
        """For headers and names, which are small."""
        if not 0 <= size <= 2 * CHUNK:
            raise Damaged("a header has an impossible size")
        return bytes(self.take(size)) if 0 < size <= len(self._rest) else b"".join(self.chunks(size))

    def skip_to(self, position: int) -> None:
        while self.position < position:
            self.take(position - self.position)


def file_range(descriptor: int, start: int, size: int) -> Chunks:
    """Ends early if the file does."""
    for position in range(start, start + size, CHUNK):
        if not (chunk := os.pread(descriptor, min(CHUNK, start + size - position), position)):
            return
        yield chunk


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: Buffer, max_length: int, /) -> bytes: ...


def decompressed(chunks: Chunks, where: str) -> Chunks:
    """The first bytes tell the compression. With none, the stream passes as it is."""
    reader = Reader(chunks)
    start = reader.peek(16)
    if start.startswith(b"\x1f\x8b"):
        fault = cast(type[Exception], igzip_lib.IsalError)  # its stub declares an instance
        return _inflate(reader, lambda: igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP), fault)
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return _inflate(reader, zstd.ZstdDecompressor, zstd.ZstdError)
    if start.startswith(b"\xfd7zXZ"):
        return _inflate(reader, lambda: lzma.LZMADecompressor(memlimit=_MAX_XZ_MEMORY), lzma.LZMAError)
    if start.startswith(b"BZh"):
        return _inflate(reader, bz2.BZ2Decompressor, OSError)
    for magic, how in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise PackError(f"its content is {how}", "opp-pack reads gzip, zstd, xz and bzip2.", where=where)
    return reader.rest()


def _inflate(reader: Reader, new: Callable[[], _Decompressor], fault: type[Exception]) -> Chunks:
    """Parallel compressors write several streams, one after the other."""
    unused = b""
    while unused or reader.peek(1):
        decompressor = new()
        while not decompressor.eof:
            data = unused or (reader.take(CHUNK) if decompressor.needs_input else b"")
            try:
                piece, unused = decompressor.decompress(data, CHUNK), b""
            except fault as error:
                raise Damaged("it cannot be decompressed") from error
            if piece:
                yield piece
        unused = decompressor.unused_data


def read_ahead(chunks: Chunks, count: int = 8) -> Generator[bytes | memoryview]:
    """Produces the chunks in a thread, which ends with this generator. Inflating and hashing release the GIL."""
    ready: queue.Queue[bytes | memoryview | Exception | None] = queue.Queue(count)
    stopped = threading.Event()

    def produce() -> None:
        try:
            for chunk in chunks:
                ready.put(chunk)
                if stopped.is_set():
                    return
            ready.put(None)
        except Exception as error:
            ready.put(error)

    thread = threading.Thread(target=produce, daemon=True)
    thread.start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        stopped.set()
        while not ready.empty():  # so that the thread's last put does not block
            ready.get()
        thread.join()
