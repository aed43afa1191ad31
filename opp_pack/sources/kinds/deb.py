"""A Debian package, as deb(5) describes it."""

import os
import re
from collections.abc import Iterator
from contextlib import closing

from opp_pack.engine.archive.contents import read
from opp_pack.engine.model.entries import FILE, Identity

from ..archives.streams import Chunks, Damaged, Reader, decompressed, file_range, read_ahead, reading
from ..source import DEB, Request, Source
lazy from ..archives.payload import Allowance, Collector, Payload
lazy from ..archives.solid import SolidArchive
lazy from ..archives.tar import scan_tar
lazy from ..system_package import system_source

SUFFIXES = frozendict({".deb": DEB})

_MAGIC = b"!<arch>\n"
_AR_HEADER = re.compile(rb"(.{16}).{32}(\d+) *`\n", re.DOTALL)
_AR_HEADER_BYTES = 60
_MAX_CONTROL_BYTES = 16 << 20
_ARCHITECTURES = frozendict(arm64="aarch64", amd64="x86_64")


def recognise(path: str, start: bytes | None) -> str | None:
    return DEB if start and start.startswith(_MAGIC + b"debian-binary") else None


def open_source(request: Request) -> Source:
    request.refuse_manifest_options("a deb")
    descriptor, path = request.open_file(), request.path
    with reading("this deb", path):
        control, data = (_payload(descriptor, name, path) for name in (b"control.tar", b"data.tar"))
        fields = dict(re.findall(r"^([\w-]+): *(.*)", _text(control, "control"), re.MULTILINE))
        if not fields.keys() >= {"Package", "Version", "Architecture"}:
            raise Damaged("its control file does not give its name, version and architecture")
        for name in _text(control, "conffiles").split("\n"):
            if entry := data.get(name.lstrip("/")):
                data[entry.path] = entry._replace(configurable=True)
    name, version, arch = fields["Package"], fields["Version"], fields["Architecture"]
    return system_source(path, DEB, "dpkg", Identity(name, version, _ARCHITECTURES.get(arch, arch), name), data)


def _payload(descriptor: int, wanted: bytes, path: str) -> Payload:
    start, size = next(((start, size) for name, start, size in _members(descriptor) if name.startswith(wanted)), (0, 0))
    if not size:
        raise Damaged(f"it has no {wanted.decode()}")

    def stream() -> Chunks:
        return decompressed(file_range(descriptor, start, size), path)

    allowance = Allowance(path)
    collector = Collector(path, allowance, set_id=True)
    with closing(read_ahead(stream())) as chunks:
        scan_tar(Reader(chunks), SolidArchive(path, stream, allowance), collector, owners=True)
    return collector.payload()


def _members(descriptor: int) -> Iterator[tuple[bytes, int, int]]:
    """The name, position and size of each member of the ar archive."""
    position = len(_MAGIC)
    while header := os.pread(descriptor, _AR_HEADER_BYTES, position):
        if not (match := _AR_HEADER.fullmatch(header)):
            raise Damaged("the header of a member cannot be read")
        position, size = position + _AR_HEADER_BYTES, int(match[2])
        yield match[1], position, size
        position += size + size % 2


def _text(control: Payload, name: str) -> str:
    entry = control.get(name)
    return os.fsdecode(read(entry)) if entry and entry.kind == FILE and entry.size <= _MAX_CONTROL_BYTES else ""
