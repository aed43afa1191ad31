"""The line at the end of every package that says which format it has and where its index is."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..model.errors import PackError

FORMAT = 1

# Every format, present or future, starts its locator with this and its number, within the last bytes.
_MAGIC = b"opp-pack package format "
_TAIL = 1024
LOCATOR_BYTES = 160  # always the same, so that the bytes around it can be hashed before it is known


class Locator(NamedTuple):
    codec: str
    start: int  # where in the file the first frame starts
    index_position: int
    index_length: int  # compressed
    index_size: int  # of the frame's content: a tar header, the index, and the end of the archive
    index_digest: str  # SHA-256 of the compressed frame

    def line(self) -> bytes:
        return (_MAGIC + " ".join(map(str, (FORMAT, *self))).encode()).ljust(LOCATOR_BYTES - 1) + b"\n"


def find_locator(descriptor: int, where: str) -> Locator:
    size = os.fstat(descriptor).st_size
    _, magic, rest = os.pread(descriptor, _TAIL, max(size - _TAIL, 0)).rpartition(_MAGIC)
    line, ended, _ = rest.partition(b"\n")
    if not magic or not ended:
        raise PackError(
            "this is not a package that opp-pack built, or its end is missing",
            "If it was downloaded or copied, compare its size with the original's.",
            where=where,
        )
    number, *fields = line.decode("ascii").split()
    if int(number) > FORMAT:
        raise PackError(
            f"this package has format {number}, and this opp-pack reads formats up to {FORMAT}",
            "Upgrade opp-pack.",
            where=where,
        )
    codec, *numbers, digest = fields
    start, position, length, content = map(int, numbers)
    if min(start, position, length, content) < 0 or position + length > size:
        raise ValueError("part of it is missing")
    return Locator(codec, start, position, length, content, digest)
