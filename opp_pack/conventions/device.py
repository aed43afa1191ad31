"""Reads a device archive: what a CANN repository builds for the card, as a part of its staging tree."""

import posixpath
import re
lazy import tarfile
lazy import zlib

from opp_pack.engine.model.entries import DIR, IMPLIED_MODE, LINK, LINK_MODE, Entry, Scope
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import MAX_ENTRIES, all_ancestors, path_error

from .content import MAX_UNPACKED_BYTES, added_file

DEVICE_ARCHIVE = re.compile(r"device-.+\.tar\.gz")


def unpack_device_archive(archive: str) -> dict[str, Entry]:
    """Its members and the directories above them, by their paths in the staging tree."""
    entries: dict[str, Entry] = {}
    size = 0
    try:
        with tarfile.open(archive, "r:gz") as tar:
            for number, member in enumerate(tar):
                size += member.size
                if size > MAX_UNPACKED_BYTES or number >= MAX_ENTRIES:
                    limit = f"1 GiB and {MAX_ENTRIES:,} files"
                    raise PackError(f"this archive is beyond the limit of {limit}", where=archive)
                if (path := posixpath.normpath(member.name)) != ".":
                    entries[path] = _entry(tar, member, path, entries, archive)
            while tar.fileobj.read(1 << 20):  # gzip compares its checksum only at the end
                pass
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise PackError(f"this archive cannot be unpacked: {error}", where=archive) from error
    for path in all_ancestors(entries):
        entries.setdefault(path, Entry(path, DIR, IMPLIED_MODE, scope=Scope(origin=archive)))
    return entries


def _entry(tar: tarfile.TarFile, member: tarfile.TarInfo, path: str, earlier: dict[str, Entry], archive: str) -> Entry:
    if path_error(path):
        raise PackError(f"{member.name} is no path inside the staging tree", where=archive)
    if member.isdir():
        return Entry(path, DIR, IMPLIED_MODE, scope=Scope(origin=archive))
    if member.issym():
        return Entry(path, LINK, LINK_MODE, target=member.linkname, scope=Scope(origin=archive))
    if member.islnk() and (original := earlier.get(posixpath.normpath(member.linkname))):
        return original._replace(path=path)
    if member.isfile() and (content := tar.extractfile(member)):
        return added_file(path, content.read(), archive, member.mode & 0o7777)
    raise PackError(f"{member.name} is no file, directory or link to another member", where=archive)
