"""A stock .run: a makeself archive that holds a CANN package, a vendor, or a toolkit of further .run files."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.layout import FILELIST_NAME
from opp_pack.engine.model.entries import DIR, Entry, Identity, machine_arch, normal_arch
from opp_pack.engine.model.errors import PackError, truncate_lines
from opp_pack.engine.model.members import Member
lazy from opp_pack.manifest.variables import NO_VERSION

from ..archives.makeself import MAX_HEADER_BYTES, START_BYTES, Part, checked, is_makeself, parse_header
from ..archives.streams import Chunks, Reader, decompressed, file_range, read_ahead, reading
from ..source import STOCK, Request, Source, Unsupported
lazy from ..archives.payload import Allowance, Collector, Payload, require_links_inside
lazy from ..archives.solid import SolidArchive
lazy from ..archives.tar import scan_tar
lazy from ..cann_package import cann_release, share_names
lazy from ..vendors import Vendor, by_priority, config_in, find_vendors, separate_releases

SUFFIXES: frozendict[str, str] = frozendict()  # a .run that is no makeself archive is taken for one of ours

_VENDORS, _PACKAGES = "packages/vendors", "run_package/"
_INNER_PACKAGE = re.compile(rf"{_PACKAGES}[^/]+\.run")
_MAX_NESTING = 3
# In chunks. Large files wait for the inflater and small ones for the disk, so it works ahead during the small ones.
_INFLATED_AHEAD = 32
_HARDWARE = re.compile(r"(driver|firmware)/")

# Gives the bytes of a file from a position on, up to a size.
type _Reopen = Callable[[int, int], Chunks]


class _Unpacked(NamedTuple):
    """One makeself archive. A toolkit's inner ones come as others."""

    where: str
    payload: Payload


def recognise(path: str, start: bytes | None) -> str | None:
    return STOCK if start and is_makeself(start) else None


def open_source(request: Request) -> Source:
    request.refuse_manifest_options("a stock .run", allowed=["version"])
    releases: list[Release] = []
    refused: list[str] = []
    for where, payload in _Scan(request).unpack():
        try:
            releases += _releases(payload, request, where)
        except Unsupported as reason:
            releases.append(_as_it_is(payload, request, where))
            refused.append(str(reason) if where == request.path else f"{os.path.basename(where)}: {reason}")
    advice = "Run the file itself."
    if len(refused) < len(releases):
        advice += " Its --noexec --extract=DIR puts its packages into DIR/run_package, where you can choose among them."
    refusal = PackError(
        "opp-pack cannot do what the installer of this file does", *truncate_lines(refused), advice, where=request.path
    )
    return Source(request.path, STOCK, tuple(releases), refusal=refusal if refused else None)


class _Scan:
    """The one pass over the file. One thread reads and checks it, another inflates, and the caller's unpacks."""

    def __init__(self, request: Request) -> None:
        self._request, self._allowance = request, Allowance(request.path)
        self._descriptor = request.open_file()
        self._size, self._done = os.fstat(self._descriptor).st_size, 0
        self._caller = threading.get_ident()

    def unpack(self) -> list[_Unpacked]:
        reopen = partial(file_range, self._descriptor)
        return self._archives(Reader(self._counted(reopen(0, self._size))), self._size, reopen, self._request.path, 0)

    def _archives(self, file: Reader, size: int, reopen: _Reopen, where: str, depth: int) -> list[_Unpacked]:
        """The archive at the reader, or for a toolkit those inside it."""
        collector, inner = Collector(where, self._allowance), list[_Unpacked]()
        with reading("this .run file", where):
            for part in parse_header(file.peek(MAX_HEADER_BYTES), size):
                file.skip_to(part.start)
                stream = partial(_tar_stream, reopen, part, where)
                archive = SolidArchive(where, stream, self._allowance, self._request.scratch)
                with (
                    closing(read_ahead(checked(file.chunks(part.size), part))) as compressed,
                    closing(read_ahead(decompressed(compressed, where), _INFLATED_AHEAD)) as chunks,
                ):
                    tar = Reader(self._reporting(chunks))
                    scan_tar(tar, archive, collector, divert=partial(self._divert, tar, archive, depth, inner))
        payload = collector.payload()
        if not inner:
            return [_Unpacked(where, payload)]
        # What else lies beside the packages would be installed too, so it must not be dropped in silence.
        others = (entry for entry in payload.values() if entry.path.startswith(_PACKAGES) and entry.kind != DIR)
        return inner + [_Unpacked(f"{where}/{entry.path}", {entry.path: entry}) for entry in others]

    def _divert(self, tar: Reader, outer: SolidArchive, depth: int, found: list[_Unpacked], entry: Entry) -> bool:
        """If the member is a package of a toolkit, read it as it passes."""
        if not _INNER_PACKAGE.fullmatch(entry.path) or not is_makeself(tar.peek(min(entry.size, START_BYTES))):
            return False
        if depth >= _MAX_NESTING:
            raise PackError(f"this is beyond the limit of {_MAX_NESTING} levels of .run files", where=outer.path)
        position = tar.position

        def reopen(start: int, size: int) -> Iterator[memoryview]:
            return outer.chunks(Member(outer, position + start, size))

        file, where = Reader(tar.chunks(entry.size)), f"{outer.path}/{entry.path}"
        found += self._archives(file, entry.size, reopen, where, depth + 1)
        return True

    def _counted(self, chunks: Chunks) -> Chunks:
        for chunk in chunks:
            self._done += len(chunk)
            yield chunk

    def _reporting(self, chunks: Chunks) -> Chunks:
        """While a package inside a toolkit is read, another thread takes the toolkit's chunks, and stays silent."""
        for chunk in chunks:
            if threading.get_ident() == self._caller:
                self._request.feedback.progress("Reading", self._done, self._size)
            yield chunk


def _tar_stream(reopen: _Reopen, part: Part, where: str) -> Chunks:
    return decompressed(reopen(part.start, part.size), where)


def _releases(payload: Payload, request: Request, where: str) -> tuple[Release, ...]:
    names = share_names(payload)
    if hardware := next(filter(None, map(_HARDWARE.match, [f"{name}/" for name in names] or payload)), None):
        what = "a driver" if hardware[1] == "driver" else "firmware"
        raise Unsupported(f"it is {what}, which changes the system outside a prefix")
    if len(names) == 1:
        request.refuse_manifest_options("a CANN package")
        return (cann_release(payload, names[0], where),)
    if names:
        raise Unsupported(f"it holds several CANN packages in one tree: {', '.join(names[:8])}")
    vendors = {
        os.path.basename(path): _as_installed(vendor)
        for path, vendor in find_vendors(payload).items()
        if os.path.dirname(path) == _VENDORS
    }
    if vendors:
        require_links_inside(payload, where)
        return separate_releases(by_priority(vendors, config_in(payload, _VENDORS)), request.options, where)
    if any(os.path.basename(path) == FILELIST_NAME for path in payload):
        raise Unsupported("it has the layout of an older CANN, without share/info")
    raise Unsupported("it holds neither a CANN package (share/info/NAME) nor a vendor (packages/vendors/NAME)")


def _as_installed(vendor: Vendor) -> Vendor:
    """A vendor's install.sh moves this one file."""
    return [e._replace(path="framework/caffe/custom.proto") if e.path == "custom.proto" else e for e in vendor]


def _as_it_is(payload: Payload, request: Request, where: str) -> Release:
    """So that it can still be listed, linted and compared."""
    name, arch = os.path.basename(where), normal_arch(request.options.arch or machine_arch())
    return Release(Identity(name, NO_VERSION, arch, name), list(payload.values()), ())
