"""A .tar.zst, .tar.gz or .run that opp-pack built."""

import os

from opp_pack.engine.archive.package import Package
from opp_pack.engine.archive.release import release_of

from ..archives.makeself import is_makeself
from ..source import PACKAGE, Request, Source

SUFFIXES = frozendict.fromkeys((".tar.zst", ".tar.gz", ".run"), PACKAGE)

_STARTS = (b"\x28\xb5\x2f\xfd", b"\x1f\x8b", b"#!")  # zstd, gzip, a script


def recognise(path: str, start: bytes | None) -> str | None:
    return PACKAGE if start and start.startswith(_STARTS) and not is_makeself(start) else None


def open_source(request: Request) -> Source:
    descriptor = request.open_file()
    request.refuse_manifest_options("a package")
    package = Package(request.path, os.dup(descriptor))
    request.resources.callback(package.close)
    return Source(request.path, PACKAGE, (release_of(package),))
