"""A stock .run: a makeself archive that holds a CANN package, a vendor, or a toolkit of further .run files."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from opp_pack.engine.archive.release import Release
from opp_pack.engine.model.entries import Entry, Identity, machine_arch, normal_arch
from opp_pack.engine.model.errors import PackError, truncate_lines
from opp_pack.engine.model.members import Member
lazy from opp_pack.manifest.variables import NO_VERSION

from ..archives.makeself import MAX_HEADER_BYTES, Part, checked, is_makeself, parse_header
from ..archives.streams import Chunks, Reader, decompressed, file_range, read_ahead, reading
from ..source import STOCK, Request, Source
lazy from ..archives.payload import Collector, Payload, require_links_inside
lazy from ..archives.solid import SolidArchive
lazy from ..archives.tar import scan_tar
lazy from ..cann_package import cann_release, share_names
lazy from ..vendors import Vendor, find_vendors, separate_releases

SUFFIXES: frozendict[str, str] = frozendict()  # a .run that is no makeself archive is taken for one of ours

_INNER_PACKAGE = re.compile(r"run_package/[^/]+\.run")
_MAX_NESTING = 3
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
    descriptor = request.open_file()
    size, reopen = os.fstat(descriptor).st_size, partial(file_range, descriptor)

    def with_progress() -> Chunks:
        done = 0
        for chunk in reopen(0, size):
            done += len(chunk)
            scan.done = done
            yield chunk

    scan = _Scan(request, size)
    releases: list[Release] = []
    refused: list[str] = []
    for where, payload in scan.archives(Reader(with_progress()), size, reopen, request.path):
        if found := _releases(payload, request, where):
            releases += found
        else:
            releases.append(_as_it_is(payload, request, where))
            refused.append(f"{os.path.basename(where)}: {_why_not(payload)}")
    refusal = PackError(
        "opp-pack cannot do what the installer of this file does",
        *truncate_lines(refused),
        "Run the file itself. For a toolkit, its --noexec --extract=DIR gives the packages in DIR/run_package.",
        where=request.path,
    )
    return Source(request.path, STOCK, tuple(releases), refusal=refusal if refused else None)


class _Scan:
    """The one pass over the file."""

    def __init__(self, request: Request, size: int) -> None:
        self._request, self._size = request, size
        self.done = 0  # bytes of the file; the thread that reads ahead counts them

    def archives(self, file: Reader, size: int, reopen: _Reopen, where: str, depth: int = 0) -> list[_Unpacked]:
        """The archive at the reader, or for a toolkit those inside it."""
        collector, inner = Collector(where), []
        with reading("this .run file", where):
            for part in parse_header(file.peek(MAX_HEADER_BYTES), size):
                file.skip_to(part.start)
                archive = SolidArchive(where, partial(_tar_stream, reopen, part, where), self._request.scratch)
                with closing(read_ahead(decompressed(checked(file.chunks(part.size), part), where))) as chunks:
                    tar = Reader(chunks if depth else self._reporting(chunks))

                    def divert(entry: Entry, tar: Reader = tar, archive: SolidArchive = archive) -> bool:
                        found = self._inner(entry, tar, archive, depth)
                        inner.extend(found)
                        return bool(found)

                    scan_tar(tar, archive, collector, divert=divert)
        payload = collector.payload()
        # What else lies in run_package would be installed too, so it must not be dropped in silence.
        others = [_Unpacked(f"{where}/{path}", {}) for path in payload if inner and _INNER_PACKAGE.fullmatch(path)]
        return [*inner, *others] or [_Unpacked(where, payload)]

    def _inner(self, entry: Entry, tar: Reader, outer: SolidArchive, depth: int) -> list[_Unpacked]:
        if not _INNER_PACKAGE.fullmatch(entry.path) or not is_makeself(tar.peek(min(entry.size, 4096))):
            return []
        if depth >= _MAX_NESTING:
            raise PackError(f"this is beyond the limit of {_MAX_NESTING} levels of .run files", where=outer.path)
        position = tar.position

        def reopen(start: int, size: int) -> Iterator[memoryview]:
            return outer.chunks(Member(outer, position + start, size))

        return self.archives(
            Reader(tar.chunks(entry.size)), entry.size, reopen, f"{outer.path}/{entry.path}", depth + 1
        )

    def _reporting(self, chunks: Chunks) -> Chunks:
        for chunk in chunks:
            self._request.feedback.progress("Reading", self.done, self._size)
            yield chunk


def _tar_stream(reopen: _Reopen, part: Part, where: str) -> Chunks:
    return decompressed(reopen(part.start, part.size), where)


def _releases(payload: Payload, request: Request, where: str) -> tuple[Release, ...]:
    """None if the payload is not one whose installer we can stand in for."""
    if any(map(_HARDWARE.match, payload)) and not share_names(payload):
        return ()
    vendors = {
        os.path.basename(path): _as_installed(vendor)
        for path, vendor in find_vendors(payload).items()
        if os.path.dirname(path) == "packages/vendors"
    }
    if vendors:
        require_links_inside(payload, where)
        return separate_releases(vendors, request.options, where)
    names = share_names(payload)
    if len(names) != 1 or _HARDWARE.match(f"{names[0]}/"):
        return ()
    request.refuse_manifest_options("a CANN package")
    return (cann_release(payload, names[0], where),)


def _as_installed(vendor: Vendor) -> Vendor:
    """A vendor's install.sh moves this one file."""
    return [e._replace(path="framework/caffe/custom.proto") if e.path == "custom.proto" else e for e in vendor]


def _as_it_is(payload: Payload, request: Request, where: str) -> Release:
    """So that it can still be listed, linted and compared."""
    name, arch = os.path.basename(where), normal_arch(request.options.arch or machine_arch())
    return Release(Identity(name, NO_VERSION, arch, name), list(payload.values()), ())


def _why_not(payload: Payload) -> str:
    names = [*payload, *(f"{name}/" for name in share_names(payload))]
    if hardware := next(filter(None, map(_HARDWARE.match, names)), None):
        return (
            f"it is {'a driver' if hardware[1] == 'driver' else 'firmware'}, which changes the system outside a prefix"
        )
    if any(path.endswith("/script/filelist.csv") and not path.startswith("share/") for path in payload):
        return "it has the layout of CANN 8 and older, without share/info"
    return "it holds neither one CANN package (share/info/NAME/script/filelist.csv) nor a vendor (packages/vendors)"
