"""Gets what was written onto the disk."""

from __future__ import annotations

import os


def sync_file_system(descriptor: int) -> None:
    """Flush the file system that holds an open file: one call, where fsync would take one for each file."""
    try:
        import ctypes
    except ImportError:  # a Python that was built without libffi
        os.sync()
        return
    if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
