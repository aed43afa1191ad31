"""Compresses frames, and wraps a package's locator so that ordinary tools pass over it."""

import struct
import zlib
from collections.abc import Callable
from compression.zstd import CompressionParameter, ZstdCompressor
from functools import partial

from opp_pack.engine.archive.decompression import ZSTD

# Neighbouring kernels resemble each other, so it is a window over the whole frame that makes packages small.
# With that, the fastest level compresses as well as level 3 does with half the window.
_LEVEL, _WINDOW_LOG, _HASH_LOG = 1, 25, 17
_THREAD_JOB = 16 << 20

type Compress = Callable[[memoryview], bytes]


def compressor(codec: str) -> Compress:
    """Turns each input into one frame. For one thread."""
    return partial(zstd_compressor().compress, mode=ZstdCompressor.FLUSH_FRAME) if codec == ZSTD else _gzip


def zstd_compressor(threads: int = 0) -> ZstdCompressor:
    """The bytes are the same for any number of threads from 1 up."""
    options: dict[int, int] = {
        CompressionParameter.compression_level: _LEVEL,
        CompressionParameter.window_log: _WINDOW_LOG,
        CompressionParameter.hash_log: _HASH_LOG,
        CompressionParameter.checksum_flag: True,
    }
    if threads:
        options |= {CompressionParameter.nb_workers: threads, CompressionParameter.job_size: _THREAD_JOB}
    return ZstdCompressor(options=options)


def skippable(codec: str, data: bytes) -> bytes:
    """A frame that holds `data` and decompresses to nothing."""
    if codec == ZSTD:
        return struct.pack("<II", 0x184D2A50, len(data)) + data  # RFC 8878, 3.1.2
    # RFC 1952: a member with a comment (flag 16) and no content.
    return b"\x1f\x8b\x08\x10\0\0\0\0\0\x03" + data + b"\0" + b"\x03\0" + bytes(8)


def _gzip(data: memoryview) -> bytes:
    member = zlib.compressobj(6, wbits=31)
    return member.compress(data) + member.flush()
