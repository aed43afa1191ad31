"""Hashes a package while it is written, and keeps the SHA256SUMS of an output directory."""

import fcntl
import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, BinaryIO

from opp_pack.engine.system.atomic import atomic_file

SUMS = "SHA256SUMS"
_LINE = re.compile(r"[0-9a-fA-F]{64} [ *](.+)")


class HashingWriter(io.RawIOBase):
    """Passes writes on to a file. It can do nothing else, so no byte gets past the hash."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.hash = sha256()

    def write(self, data: Any) -> int:
        self.hash.update(data)
        return self._file.write(data)

    def tell(self) -> int:
        return self._file.tell()


@contextmanager
def updating_sums(directory: str, digests: Mapping[str, str]) -> Iterator[set[str]]:
    """List these files once the block has put them in place. Yields the names whose content is new.

    The lines of other files stay while those are there. Builds that share a directory take turns here.
    """
    path, lock = os.path.join(directory, SUMS), os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        old, new = _lines(path), {name: f"{digest}  {name}" for name, digest in digests.items()}
        with atomic_file(path) as file:
            yield {name for name, line in new.items() if line not in old}
            kept = [
                line for line in old if _name(line) not in new and os.path.exists(os.path.join(directory, _name(line)))
            ]
            file.write(os.fsencode("".join(f"{line}\n" for line in sorted([*kept, *new.values()], key=_name))))
    finally:
        os.close(lock)


def _name(line: str) -> str:
    """The file that a line is about. For any other line the directory itself, so that it stays."""
    match = _LINE.fullmatch(line)
    return os.path.normpath(match[1]) if match else ""


def _lines(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return [os.fsdecode(line) for line in file.read().splitlines() if line]
    except FileNotFoundError:
        return []
