"""Copies a file before a hook runs, because a hard link would show what the hook writes into it."""

from __future__ import annotations

import fcntl
import os

from ..archive.release import ELF_MAGIC, ELF_NPU
from ..system.tree import Tree, set_attributes
from ..system.users import may_grant

_FICLONE = 0x40049409  # shares the blocks, on file systems that can
_E_MACHINE = slice(18, 20)


def copy_file(tree: Tree, path: str, directory: Tree, name: str) -> bool:
    """False if it needs no copy: we could not write to it, or it is a kernel, which no tool on a host edits."""
    try:
        source = tree.open(path)
    except PermissionError:
        return False
    try:
        found, start = os.fstat(source), os.pread(source, _E_MACHINE.stop, 0)
        is_kernel = start.startswith(ELF_MAGIC) and int.from_bytes(start[_E_MACHINE], "little") == ELF_NPU
        if is_kernel or not may_grant((found.st_uid, found.st_gid)):
            return False
        copy = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory.root)
        try:
            try:
                fcntl.ioctl(copy, _FICLONE, source)
            except OSError:
                while os.sendfile(copy, source, None, 1 << 30):
                    pass
            set_attributes(copy, found.st_mode & 0o7777, (found.st_uid, found.st_gid))
            os.utime(copy, ns=(found.st_atime_ns, found.st_mtime_ns))
        finally:
            os.close(copy)
    finally:
        os.close(source)
    return True
