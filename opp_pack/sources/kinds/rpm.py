"""An RPM package. Its header describes the files, and a compressed cpio archive has their content."""

import os
import struct
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from typing import Any

from opp_pack.engine.model.entries import FILE, Entry, Identity
from opp_pack.engine.model.members import Member

from ..archives.streams import Chunks, Damaged, Reader, decompressed, file_range, read_ahead, reading
from ..source import RPM, Request, Source
lazy from ..archives.payload import Collector, Payload, owner_text
lazy from ..archives.solid import SolidArchive
lazy from ..system_package import system_source

SUFFIXES = frozendict({".rpm": RPM})

_LEAD_BYTES, _HEADER_MAGIC = 96, b"\x8e\xad\xe8\x01"
_MAX_TAGS, _MAX_HEADER_BYTES = 0xFFFF, 256 << 20  # rpm's own limits
_NUMBERS = frozendict({3: "H", 4: "I", 5: "Q"})  # a tag's type, and its format for `struct`
_TEXTS = (6, 8)
# The tags that are read, from rpmtag.h.
_TAGS = frozendict(
    {
        1000: "name",
        1001: "version",
        1022: "arch",
        1028: "sizes",
        1030: "modes",
        1035: "digests",
        1036: "targets",
        1037: "flags",
        1039: "users",
        1040: "groups",
        1096: "inodes",
        1116: "directory_numbers",
        1117: "names",
        1118: "directories",
        5008: "sizes",
    }
)
_CONFIG, _GHOST = 1 << 0, 1 << 6
_SHA256_DIGITS = 64
_NEWC, _STRIPPED = b"070701", b"07070X"  # the second has only a file's number; rpm writes it for files over 4 GiB


def recognise(path: str, start: bytes | None) -> str | None:
    return RPM if start and start.startswith(b"\xed\xab\xee\xdb") else None


def open_source(request: Request) -> Source:
    request.refuse_manifest_options("an rpm")
    descriptor, path = request.open_file(), request.path
    with reading("this rpm", path):
        try:
            signature_end = _header(descriptor, _LEAD_BYTES)[2]
            index, store, start = _header(descriptor, signature_end + -signature_end % 8)
            tags = _tags(index, store)
            size = os.fstat(descriptor).st_size - start
            payload = _payload(tags, lambda: decompressed(file_range(descriptor, start, size), path), path)
            identity = Identity(*(tags[key][0] for key in ("name", "version", "arch", "name")))
        except (struct.error, LookupError, ValueError, TypeError, AttributeError) as error:
            raise Damaged("its header cannot be read") from error
    return system_source(path, RPM, "rpm", identity, payload)


def _header(descriptor: int, position: int) -> tuple[bytes, bytes, int]:
    """The index, the data that it points into, and where both end."""
    magic, count, size = struct.unpack(">4s4xII", os.pread(descriptor, 16, position))
    if magic != _HEADER_MAGIC or count > _MAX_TAGS or size > _MAX_HEADER_BYTES:
        raise ValueError
    store = position + 16 + 16 * count
    return os.pread(descriptor, 16 * count, position + 16), os.pread(descriptor, size, store), store + size


def _tags(index: bytes, store: bytes) -> dict[str, Any]:
    tags: dict[str, Any] = defaultdict(tuple)
    for number, kind, offset, count in struct.iter_unpack(">IIII", index):
        if number in _TAGS and kind in _NUMBERS:
            tags[_TAGS[number]] = struct.unpack_from(f">{count}{_NUMBERS[kind]}", store, offset)
        elif number in _TAGS and kind in _TEXTS:
            tags[_TAGS[number]] = list(map(os.fsdecode, store[offset:].split(b"\0", count)[:count]))
    return tags


def _payload(tags: dict[str, Any], stream: Callable[[], Chunks], path: str) -> Payload:
    collector, archive = Collector(path, set_id=True), SolidArchive(path, stream)
    entries = [
        collector.admit(
            "./" + tags["directories"][tags["directory_numbers"][n]] + name,
            *(tags[key][n] for key in ("modes", "sizes", "targets")),
        )._replace(owner=owner_text(tags["users"][n], tags["groups"][n]), configurable=bool(tags["flags"][n] & _CONFIG))
        for n, name in enumerate(tags["names"])
    ]
    with closing(read_ahead(stream())) as chunks:
        contents = _read_cpio(chunks, entries, tags["inodes"], archive)
    for number, entry in enumerate(entries):
        if tags["flags"][number] & _GHOST:  # the package owns it, and does not bring it
            continue
        content, digest = contents.get(tags["inodes"][number], (None, "")) if entry.kind == FILE else (None, "")
        stated = tags["digests"][number]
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
