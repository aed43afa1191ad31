"""A directory: vendors as a build leaves them, an installed prefix, or any other tree as it is."""

import os

from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.layout import is_version_directory
from opp_pack.engine.model.entries import DIR, FILE, Entry, Identity, machine_arch, normal_arch
from opp_pack.engine.model.errors import PackError, UsageError
from opp_pack.engine.model.paths import STATE_DIR
lazy from opp_pack.engine.cann.search import CONFIG, read_text
lazy from opp_pack.manifest.staging import Stage
lazy from opp_pack.manifest.variables import NO_VERSION

from ..source import DIRECTORY, PREFIX, VENDORS, Request, Source
lazy from ..archives.payload import whole_scope
lazy from ..vendors import Vendor, by_priority, separate_releases, vendor_directories

SUFFIXES: frozendict[str, str] = frozendict()


def recognise(path: str, start: bytes | None) -> str | None:
    if start is not None:
        return None
    if os.path.isdir(os.path.join(path, STATE_DIR)) or is_version_directory(path):
        return PREFIX
    return VENDORS if vendor_directories(path) else DIRECTORY


def open_source(request: Request) -> Source:
    path, options = request.path, request.options
    if options.trust is not None:
        raise UsageError("--trust needs a package: a directory cannot be signed", where=path)
    kind = recognise(path, None) or DIRECTORY
    request.refuse_manifest_options("a directory", allowed=["version"])
    if kind == VENDORS:
        return Source(path, kind, separate_releases(_vendors(path), options, path))
    name = os.path.basename(os.path.abspath(path))
    identity = Identity(name, options.version or NO_VERSION, normal_arch(options.arch or machine_arch()), name)
    refusal = PackError(
        "this is an installed prefix, not a package" if kind == PREFIX else "this directory holds no vendor",
        "A vendor's directory has op_api/, op_impl/ or op_proto/, and may lie in vendors/ or packages/vendors/.",
        "For any other tree, `opp-pack init` writes a manifest.",
        where=path,
    )
    return Source(path, kind, (Release(identity, _walk(path, path), ()),), refusal=refusal)


def _vendors(path: str) -> dict[str, Vendor]:
    directories = {name: os.path.join(path, below) for name, below in vendor_directories(path).items()}
    vendors = {name: _walk(directory, path) for name, directory in directories.items()}
    config = read_text(os.path.join(min(directories.values()), os.pardir, CONFIG))
    return by_priority(vendors, config)


def _walk(directory: str, origin: str) -> list[Entry]:
    stage = Stage(directory, shipped=os.listdir(directory))  # as it is, with no device archive unpacked
    scope = whole_scope(origin)
    return [
        Entry(
            path,
            kind,
            os.lstat(stage.root + path).st_mode & 0o7777 if kind == DIR else mode,
            size=size,
            target=target,
            source=stage.root + path if kind == FILE else None,
            scope=scope,
        )
        for path, kind, mode, size, target in stage.walk("", False, "", skip={STATE_DIR, ".git"})
    ]
