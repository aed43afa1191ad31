"""Writes a user's output file whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def atomic_file(path: os.PathLike[str] | str, mode: int = 0o644) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path`, which takes its place if the block ends without an error."""
    partial = os.path.join(os.path.dirname(path), f".opp-pack-{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "x+b") as file:
            os.fchmod(file.fileno(), mode)
            yield file
        os.replace(partial, path)
    except OSError as error:
        if error.filename in (partial, None):
            error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):
            os.unlink(partial)
