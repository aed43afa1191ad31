"""An RPM package. Its header describes the files, and a compressed cpio archive has their content."""

import os
import struct
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from typing import Any, BinaryIO, cast

from opp_pack.engine.model.entries import FILE, Entry, Identity
from opp_pack.engine.model.members import Member
from opp_pack.seekable import PositionedFile

from ..archives.streams import Chunks, Damaged, Reader, decompressed, file_range, read_ahead, reading
from ..source import RPM, Request, Source
lazy from ..archives.payload import Allowance, Collector, Payload, owner_text
lazy from ..archives.solid import SolidArchive
lazy from ..rpm_header import CONFIG, GHOST, Tag, read_headers
lazy from ..system_package import system_source

SUFFIXES = frozendict({".rpm": RPM})

_SHA256_DIGITS = 64
_NEWC, _STRIPPED = b"070701", b"07070X"  # the second has only a file's number; rpm writes it for files over 4 GiB


def recognise(path: str, start: bytes | None) -> str | None:
    return RPM if start and start.startswith(b"\xed\xab\xee\xdb") else None


def open_source(request: Request) -> Source:
    request.refuse_manifest_options("an rpm")
    descriptor, path = request.open_file(), request.path
    with reading("this rpm", path):
        try:
            with PositionedFile(descriptor) as file:
                tags, start = defaultdict(list, read_headers(cast(BinaryIO, file))), file.tell()
            size = os.fstat(descriptor).st_size - start
            payload = _payload(tags, lambda: decompressed(file_range(descriptor, start, size), path), path)
            identity = Identity(*("".join(tags[tag]) for tag in (Tag.NAME, Tag.VERSION, Tag.ARCH, Tag.NAME)))
        except (struct.error, LookupError, ValueError, TypeError, AttributeError) as error:
            raise Damaged("its header cannot be read") from error
    return system_source(path, RPM, "rpm", identity, payload)


def _payload(tags: dict[int, Any], stream: Callable[[], Chunks], path: str) -> Payload:
    allowance = Allowance(path)
    collector, archive = Collector(path, allowance, set_id=True), SolidArchive(path, stream, allowance)
    sizes, flags, inodes = tags[Tag.LONGFILESIZES] or tags[Tag.FILESIZES], tags[Tag.FILEFLAGS], tags[Tag.FILEINODES]
    entries = [
        collector.admit(
            "./" + tags[Tag.DIRNAMES][tags[Tag.DIRINDEXES][n]] + name,
            tags[Tag.FILEMODES][n],
            sizes[n],
            tags[Tag.FILELINKTOS][n],
        )._replace(
            owner=owner_text(tags[Tag.FILEUSERNAME][n], tags[Tag.FILEGROUPNAME][n]),
            configurable=bool(flags[n] & CONFIG),
        )
        for n, name in enumerate(tags[Tag.BASENAMES])
    ]
    with closing(read_ahead(stream())) as chunks:
        contents = _read_cpio(chunks, entries, inodes, archive)
    for number, entry in enumerate(entries):
        if flags[number] & GHOST:  # the package owns it, and does not bring it
            continue
        content, digest = contents.get(inodes[number], (None, "")) if entry.kind == FILE else (None, "")
        stated = tags[Tag.FILEDIGESTS][number]
        if entry.kind == FILE and (not content or (len(stated) == _SHA256_DIGITS and stated != digest)):
            raise Damaged(f"{entry.path} does not match its checksum")
        collector.add(entry, content, digest)
    return collector.payload()


def _read_cpio(
    chunks: Chunks, entries: list[Entry], inodes: list[int], archive: SolidArchive
) -> dict[int, tuple[Member, str]]:
    """Each file's content and digest, by inode. Of several hard links, only the last one has content."""
    reader, contents = Reader(chunks), {}
    numbers = {entry.path: number for number, entry in enumerate(entries)}
    last_links = {inode: number for number, inode in enumerate(inodes)}

    def align() -> None:
        reader.read(-reader.position % 4)

    while True:
        if (magic := reader.read(6)) == _STRIPPED:
            number = int(reader.read(8), 16)
            size = entries[number].size * (last_links[inodes[number]] == number) + len(
                os.fsencode(entries[number].target)
            )
        elif magic == _NEWC:
            fields = struct.unpack(">13I", bytes.fromhex(reader.read(104).decode()))
            name, size = os.fsdecode(reader.read(fields[11])[:-1]), fields[6]
            if name == "TRAILER!!!":
                break
            number = numbers[name.removeprefix(".").lstrip("/")]
        else:
            raise Damaged("the header of a member cannot be read")
        align()
        if entries[number].kind == FILE and size == entries[number].size:
            contents[inodes[number]] = archive.absorb(entries[number], reader)
        else:
            reader.skip_to(reader.position + size)
        align()
    for _ in reader.rest():  # the checksum of the compression comes at the very end
        pass
    return contents
