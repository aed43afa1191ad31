"""Decompressors for a package's frames that need nothing from PyPI."""

from __future__ import annotations

import mmap
import zlib
from contextlib import suppress
from typing import Callable

from ..model.errors import PackError

ZSTD, GZIP = "zstd", "gzip"
MAX_FRAME_BYTES = 64 << 20

# Takes one frame and the size of its content. Raises ValueError if the frame is damaged. What it returns
# is good until the next call.
Decompress = Callable[[bytes, int], "bytes | memoryview"]

_STEP = 32 << 10  # compression.zstd copies any larger result once more, which halves its speed


def decompressor(codec: str) -> Decompress:
    """A decompressor for one thread."""
    if codec == GZIP:
        return _gunzip
    if codec != ZSTD:
        raise ValueError("its compression is unknown")
    try:
        return _system_zstd()
    except PackError:
        with suppress(ImportError):  # before Python 3.14
            return _python_zstd()
        raise


def working_memory(codec: str, frame_size: int) -> int:
    """libzstd decodes straight into our buffer. zlib and compression.zstd hold the content a second time."""
    with suppress(PackError):
        if codec == ZSTD:
            _system_zstd()
            return frame_size
    return 2 * frame_size


def _gunzip(frame: bytes, size: int) -> bytes:
    member = zlib.decompressobj(wbits=31)
    try:
        data = member.decompress(frame, size + 1)
    except zlib.error as error:
        raise ValueError(str(error)) from error
    if not member.eof:
        raise ValueError("a frame does not end where it should")
    return data


def _python_zstd() -> Decompress:
    from compression.zstd import ZstdDecompressor, ZstdError  # novermin

    room = _reusable_memory()

    def unzstd(frame: bytes, size: int) -> memoryview:
        content, decoder, filled = room(size), ZstdDecompressor(), 0
        try:
            piece = decoder.decompress(frame, _STEP)
            while piece and filled + len(piece) <= size:
                content[filled : filled + len(piece)] = piece
                filled += len(piece)
                piece = b"" if decoder.eof else decoder.decompress(b"", _STEP)
        except ZstdError as error:
            raise ValueError("a frame cannot be decompressed") from error
        if piece or not decoder.eof:
            raise ValueError("a frame does not end where it should")
        return content[:filled]

    return unzstd


def _system_zstd() -> Decompress:
    try:
        import ctypes

        library = ctypes.CDLL("libzstd.so.1")
    except (ImportError, OSError) as error:
        raise PackError(
            f"this package needs libzstd.so.1 and Python's ctypes module ({error})",
            "Debian, Ubuntu:    apt-get install libzstd1",
            "openEuler, Fedora: dnf install libzstd",
            "Or ask for a build with gzip compression, which needs neither.",
        ) from error
    decompress = library.ZSTD_decompress
    decompress.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t]
    decompress.restype = ctypes.c_size_t
    room = _reusable_memory()

    def unzstd(frame: bytes, size: int) -> memoryview:
        content = room(size)
        if decompress((ctypes.c_char * size).from_buffer(content), size, frame, len(frame)) != size:
            raise ValueError("a frame cannot be decompressed")
        return content

    return unzstd


def _reusable_memory() -> Callable[[int], memoryview]:
    """A page costs memory only once it is touched, and time only the first time."""
    shared = memoryview(mmap.mmap(-1, MAX_FRAME_BYTES, flags=mmap.MAP_PRIVATE))
    return lambda size: shared[:size] if size <= len(shared) else memoryview(bytearray(size))
