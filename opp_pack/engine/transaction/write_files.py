"""Writes entries into a private directory, on all cores, checking their content on the way."""

from __future__ import annotations

import errno
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress

from ..archive.contents import as_done, copy, start_writeback, unpacked_file, write_fully
from ..archive.release import ELF_MAGIC, Release
from ..model.entries import DIR, LINK, Backup, Entry, Ids
from ..model.feedback import Feedback
from ..model.members import Member
from ..system.tree import set_attributes, stamp

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW
_UNKNOWN = ("", 0)


def write_files(
    entries: Sequence[Entry],
    release: Release | None,
    directory: int,
    place: Callable[[str], str],
    owners: Mapping[str, Ids],
    feedback: Feedback,
) -> list[tuple[Entry, str, int]]:
    """Write each entry at `place(path)` under `directory`; return each file's digest and stamp.

    Nobody else may be able to write there. Directories are left open to their maker.
    """
    package, check_elf = (release.package, release.check_elf) if release else (None, None)
    # Root is not hindered by a directory's final mode, and giving it at once saves a second visit.
    opened = 0o700 if os.geteuid() else 0
    modes = {place(entry.path): entry.mode & 0o755 | opened for entry in entries if entry.kind == DIR}
    made = {""}
    uses: Counter[object] = Counter(entry.source for entry in entries if isinstance(entry.source, Member))

    def make_directory(path: str) -> None:
        # Workers make directories as they meet them, since that takes as long as writing a small file.
        if path not in made:
            make_directory(path.rpartition("/")[0])
            with suppress(FileExistsError):
                os.mkdir(path, modes[path], dir_fd=directory)
            os.chmod(path, modes[path], dir_fd=directory)  # whatever the umask
            made.add(path)

    def write_file(entry: Entry, descriptor: int) -> tuple[str, int]:
        first = True

        def write_all(chunk: memoryview) -> None:
            nonlocal first
            if first and check_elf and chunk[:4] == ELF_MAGIC:
                check_elf(entry, chunk)
            first = False
            write_fully(descriptor, chunk)

        try:
            digest = copy(entry, package, write_all)
            start_writeback(descriptor, entry.size)
            return digest, stamp(set_attributes(descriptor, entry.mode, owners[entry.owner]))
        finally:
            os.close(descriptor)

    def move_file(entry: Entry, path: str) -> tuple[str, int] | None:
        """Content that is already unpacked is taken as it is, unless another entry needs it too."""
        unpacked = unpacked_file(entry) if uses[entry.source] == 1 else None
        if not unpacked:
            return None
        try:
            os.rename(unpacked[1], path, src_dir_fd=unpacked[0], dst_dir_fd=directory)
        except OSError as error:
            if error.errno == errno.EXDEV:
                return None
            raise
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=directory)
        try:
            return entry.digest, stamp(set_attributes(descriptor, entry.mode, owners[entry.owner]))
        finally:
            os.close(descriptor)

    def write(entry: Entry) -> tuple[str, int]:
        path = place(entry.path)
        try:
            make_directory(path if entry.kind == DIR else path.rpartition("/")[0])
            if isinstance(entry.source, Backup):
                name, kept = entry.source
                os.link(name, path, src_dir_fd=kept, dst_dir_fd=directory, follow_symlinks=False)
            elif entry.kind == LINK:
                os.symlink(entry.target, path, dir_fd=directory)
                os.chown(path, *owners[entry.owner], dir_fd=directory, follow_symlinks=False)
            elif entry.kind != DIR:
                moved = move_file(entry, path) if uses else None
                return moved or write_file(entry, os.open(path, _CREATE, entry.mode, dir_fd=directory))
        except OSError as error:
            if error.filename != entry.source:
                error.filename = entry.path
            raise
        return _UNKNOWN

    parents = {entry.path.rpartition("/")[0] for entry in entries}
    leaves = [entry for entry in entries if entry.path not in parents]
    with closing(as_done(write, leaves, package, feedback, "Unpacking")) as results:
        # A worker sends a copy of the digest, which is not worth its memory.
        return [(e, e.digest if digest == e.digest else digest, mark) for e, (digest, mark) in results]
