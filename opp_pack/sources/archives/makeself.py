"""Reads a makeself archive, versions 2.1 to 2.5. Its header is parsed as text, and nothing in it is ever run."""

import hashlib
import re
import zlib
from collections.abc import Buffer
from typing import NamedTuple

from .streams import Chunks, Damaged

MAX_HEADER_BYTES = 1 << 20  # it may hold a licence and a help text
START_BYTES = 4096  # enough for `is_makeself`

_SIGNATURE = re.compile(rb'^(?:# This script was generated using Makeself|CRCsum="|filesizes=")', re.MULTILINE)
# The header's length in lines. Before 2.4.2 it stands only in the commands that use it.
_LINES = re.compile(rb'^skip="(\d{1,7})"$|^[ \t]*offset=`head -(?:n )?(\d{1,7}) "?\$[01]', re.MULTILINE)
_SIZES = re.compile(rb'^filesizes="(\d{1,15}(?: \d{1,15}){0,999})"$', re.MULTILINE)
# The strongest first. Each variable has a value for each part, and one of zeros if it was not computed.
_CHECKSUMS = frozendict({"SHA-256": b"SHA", "MD5": b"MD5", "CRC": b"CRCsum"})
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Part(NamedTuple):
    """A compressed tar. There are several if the archive was made with --append."""

    start: int
    size: int
    algorithm: str  # "" if the archive has no checksum
    checksum: str


def is_makeself(start: bytes) -> bool:
    return start.startswith(b"#!") and bool(_SIGNATURE.search(start))


def parse_header(start: bytes, file_size: int) -> list[Part]:
    """`start` is the first MAX_HEADER_BYTES of the file."""
    lines = _LINES.search(start)
    if not lines:
        raise Damaged(_unreadable(start, "its header does not give its own length"))
    count = int(lines[1] or lines[2])
    *header, rest = start.split(b"\n", count)
    if len(header) != count:
        raise Damaged("it is cut short" if file_size <= len(start) else "its header is beyond the limit of 1 MiB")
    position = len(start) - len(rest)
    sizes = _SIZES.findall(start, 0, position)
    if not sizes:
        raise Damaged("its header does not give the size of its content")
    parts = []
    for number, size in enumerate(map(int, sizes[-1].split())):  # the last, since a licence comes before it
        parts.append(Part(position, size, *_checksum(start[: len(start) - len(rest)], number)))
        position += size
    if position > file_size:
        raise Damaged(f"it is cut short, at {file_size:,} of {position:,} bytes")
    return parts


def checked(chunks: Chunks, part: Part) -> Chunks:
    """Passes a part's bytes on, and compares its checksum at their end."""
    if not part.algorithm:
        yield from chunks
        return
    hasher = _Cksum() if part.algorithm == "CRC" else hashlib.new(part.algorithm, usedforsecurity=False)
    for chunk in chunks:
        hasher.update(chunk)
        yield chunk
    if hasher.hexdigest().lstrip("0") != part.checksum.lstrip("0"):
        raise Damaged(f"its {part.algorithm} checksum does not match")


def _unreadable(start: bytes, otherwise: str) -> str:
    is_converted = start.partition(b"\n")[0].endswith(b"\r")
    return "its line ends were changed, as by a transfer in text mode" if is_converted else otherwise


def _checksum(header: bytes, part: int) -> tuple[str, str]:
    for algorithm, variable in _CHECKSUMS.items():
        if not (found := re.search(rb'^%s="(.*)"$' % variable, header, re.MULTILINE)):
            continue
        text = b"".join(found[1].split()[part : part + 1])
        if not re.fullmatch(rb"[0-9]{0,10}" if algorithm == "CRC" else rb"[0-9a-fA-F]*", text):
            raise Damaged(f"its header has no valid {algorithm} checksum")
        if text.strip(b"0"):
            return algorithm, f"{int(text):x}" if algorithm == "CRC" else text.decode().lower()
    return "", ""


class _Cksum:
    """The CRC of POSIX cksum. It is zlib's with the bits of each byte reversed, over the data and then its length."""

    def __init__(self) -> None:
        self._crc, self._size = 0xFFFFFFFF, 0

    def update(self, data: Buffer) -> None:
        mirrored = bytes(data).translate(_REVERSED_BITS)
        self._crc, self._size = zlib.crc32(mirrored, self._crc), self._size + len(mirrored)

    def hexdigest(self) -> str:
        length = self._size.to_bytes((self._size.bit_length() + 7) // 8, "little")
        crc = zlib.crc32(length.translate(_REVERSED_BITS), self._crc)
        return crc.to_bytes(4, "little").translate(_REVERSED_BITS).hex()
