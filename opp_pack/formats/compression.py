"""Compresses frames, and wraps a package's locator so that ordinary tools pass over it."""

import struct
from collections.abc import Callable, Iterable
from compression.zstd import CompressionParameter as Parameter
from compression.zstd import ZstdCompressor
from functools import partial

lazy import deflate

from opp_pack.engine.archive.decompression import ZSTD
from opp_pack.engine.system.limits import affordable_workers

# Neighbouring kernels resemble each other, so it is a window over the whole frame that makes packages small.
# With that, the fastest level comes close to level 3.
_FRAMES: frozendict[int, int] = frozendict(
    {Parameter.compression_level: 1, Parameter.window_log: 25, Parameter.hash_log: 17, Parameter.checksum_flag: True}
)
# The lowest level at which a deb is no larger than one from nFPM.
_STREAM_JOB = 16 << 20
_STREAM: frozendict[int, int] = frozendict(
    {
        Parameter.compression_level: 5,
        Parameter.window_log: 23,
        Parameter.job_size: _STREAM_JOB,
        Parameter.overlap_log: 8,
        Parameter.checksum_flag: True,
    }
)
_GZIP_LEVEL = 6

type Compress = Callable[[memoryview], bytes]


def compressor(codec: str) -> Compress:
    """Turns each input into one frame. For one thread."""
    if codec == ZSTD:
        return partial(ZstdCompressor(options=dict(_FRAMES)).compress, mode=ZstdCompressor.FLUSH_FRAME)
    return lambda data: bytes(deflate.gzip_compress(data, _GZIP_LEVEL))


def compress_pieces(codec: str, pieces: Iterable[bytes], size: int) -> bytes:
    """One frame of `size` bytes of text that repeats itself only over short distances."""
    if codec == ZSTD:
        frame = ZstdCompressor(options={**_FRAMES, Parameter.window_log: 22})
        frame.set_pledged_input_size(size)  # readers of package format 1 may rely on the size in the frame's header
        return b"".join([*map(frame.compress, pieces), frame.flush()])
    whole = bytearray()  # libdeflate takes no stream
    for piece in pieces:
        whole += piece
    return compressor(codec)(memoryview(whole))


def stream_compressor(threads: int) -> ZstdCompressor:
    """Makes a single frame on zstd's own threads. The bytes are the same for any number of them."""
    threads = threads or affordable_workers(3 * _STREAM_JOB)
    return ZstdCompressor(options={**_STREAM, Parameter.nb_workers: threads})


def skippable(codec: str, data: bytes) -> bytes:
    """A frame that holds `data` and decompresses to nothing."""
    if codec == ZSTD:
        return struct.pack("<II", 0x184D2A50, len(data)) + data  # RFC 8878, 3.1.2
    # RFC 1952: a member with a comment (flag 16) and no content.
    return b"\x1f\x8b\x08\x10\0\0\0\0\0\x03" + data + b"\0" + b"\x03\0" + bytes(8)
