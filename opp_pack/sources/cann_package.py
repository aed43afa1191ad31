"""Makes a release of the payload of a stock CANN package, by following its filelist.csv as its installer does."""

import os
import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from opp_pack.conventions.additions import apply_conventions
from opp_pack.engine.archive.contents import generated, read
from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.layout import (
    FILELIST,
    FILELIST_NAME,
    INFO,
    RECORD,
    SCENE_INFO,
    VERSION_INFO,
    info_path,
    read_settings,
)
from opp_pack.engine.model.entries import (
    ARCHITECTURES,
    DIR,
    FILE,
    IMPLIED_MODE,
    LINK,
    LINK_MODE,
    Entry,
    Identity,
    Rank,
    Scope,
    check_name,
)
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import all_ancestors, parent, relative_target
from opp_pack.engine.model.selection import require_inside, resolve_collisions
from opp_pack.manifest.staging import require_within_limit

from .archives.payload import Payload
from .filelist import Instruction, read_table

_TABLE = re.compile(rf"{INFO}/([^/]+)/{FILELIST}")
# The packages whose name is not that of their directory under share/info, with `-` for `_`.
_NAMES = frozendict(runtime="npu-runtime")


def share_names(payload: Payload) -> list[str]:
    return [match[1] for path, entry in payload.items() if (match := _TABLE.fullmatch(path)) and entry.kind == FILE]


def cann_release(payload: Payload, share_name: str, where: str) -> Release:
    described = descriptions(payload, share_name)
    identity = _identity(payload, share_name, where)
    rows = read_table(os.fsdecode(described[FILELIST_NAME]), f"{where}/{info_path(share_name, FILELIST)}")
    directory = parent(info_path(share_name, FILELIST))
    scripts = [entry for path, entry in payload.items() if parent(path) == directory]
    try:
        identity, declarations = apply_conventions(identity, _Installer(payload, rows, where).entries(), read, scripts)
    except PackError as error:  # one about a wheel names only its path in the payload
        inside = error.where if error.where.startswith(where) else f"{where}/{error.where}"
        raise PackError(error.message, *error.details, where=inside) from error
    require_inside(resolve_collisions(declarations))
    return Release(identity, declarations, [generated(name, text, 0o440) for name, text in described.items()])


def descriptions(payload: Payload, share_name: str) -> dict[str, bytes]:
    """What a release has as attachments, by name."""
    places = {FILELIST_NAME: FILELIST, RECORD: RECORD, VERSION_INFO: VERSION_INFO}
    return {name: description(payload, info_path(share_name, place)) for name, place in places.items()}


def description(payload: Payload, path: str) -> bytes:
    """The content of a file that describes a package. Empty if it is absent."""
    entry = payload.get(path)
    return read(entry) if entry and entry.kind == FILE else b""


def _identity(payload: Payload, share_name: str, where: str) -> Identity:
    def setting(file: str, key: str) -> str:
        path = info_path(share_name, file)
        if value := read_settings(os.fsdecode(description(payload, path))).get(key):
            return value
        raise PackError(f"this package has no {key}=... in {path}", where=where)

    version, arch = setting(VERSION_INFO, "Version"), setting(SCENE_INFO, "arch")
    name = _NAMES.get(share_name, share_name.replace("_", "-"))
    for what, text in (("a package's name", share_name), ("a version", version)):
        check_name(what, text, where)
    if arch not in ARCHITECTURES:
        raise PackError(f'this package is for the unknown architecture "{arch}"', where=where)
    # Only the file's name says which chip it was built for. That matters for the name of a converted package.
    named = re.match(rf"([a-zA-Z]+)-(?:(\w+)-)?{re.escape(name)}_", os.path.basename(where), re.ASCII)
    return Identity(name, version, arch, share_name, *(named.groups("") if named else ()))


class _Installer:
    def __init__(self, payload: Payload, rows: Sequence[Instruction], where: str) -> None:
        # Some versions of makeself pack only the directories that are empty.
        self._payload = {path: Entry(path, DIR, IMPLIED_MODE) for path in sorted(all_ancestors(payload))} | payload
        self._rows, self._where, self._paths = rows, where, sorted(self._payload)
        # The table does not record copy_all. With it the payload has the installed layout, and all of it is copied.
        self._copy_all = all(row.staged == (row.path or ".") for row in rows if row.staged)
        self._configurable = {row.path for row in rows if row.configurable}
        self._named: set[str] = set()

    def entries(self) -> list[Entry]:
        directories = [row for row in self._rows if row.operation == "mkdir"]
        copies = [row for row in self._rows if row.staged]
        entries = [
            Entry(row.path, DIR, row.mode or IMPLIED_MODE, row.owner, scope=row.scope._replace(rank=Rank.DIRECTORY))
            for row in directories
            if row.path
        ]
        for row in copies:
            entries += [entry for entry in self._copy(row) if entry.path]
            require_within_limit(len(entries), self._where)  # many rows may copy one directory
        entries += [
            Entry(link, LINK, LINK_MODE, row.owner, target=relative_target(link, row.path), scope=scope)
            for row in directories + copies
            for scope in [row.scope._replace(rank=Rank.SOFTLINK)]
            for link in row.links
        ]
        return entries + self._unlisted() if self._copy_all else entries

    def _copy(self, row: Instruction) -> Iterator[Entry]:
        """A row that a later one lies inside has `del` for its operation, and still gives that file its mode."""
        staged = "" if row.staged == "." else row.staged
        found = [self._payload[staged]] if staged in self._payload else []
        found += self._below(staged)
        if not found and not self._copy_all and posixpath.basename(staged) != RECORD:
            raise PackError(f"{row.staged} is listed, but is not in the package", where=row.scope.origin)
        is_entity = row.operation == "copy_entity"
        scope = row.scope._replace(rank=Rank.ENTITY if is_entity else Rank.FILE)
        for entry in found:
            self._named.add(entry.path)
            path = posixpath.join(row.path, entry.path[len(staged) :].lstrip("/")).rstrip("/")
            mode = row.mode
            if entry.kind == DIR and not is_entity:  # its own mkdir row outranks this
                mode = IMPLIED_MODE
            yield entry._replace(
                path=path,
                mode=entry.mode if mode is None or entry.kind == LINK else mode,
                owner=row.owner,
                configurable=entry.kind == FILE and path in self._configurable,
                scope=scope,
            )

    def _below(self, directory: str) -> list[Entry]:
        start, end = (bisect_left(self._paths, directory + mark) for mark in "/0") if directory else (0, None)
        return [self._payload[path] for path in self._paths[start:end]]

    def _unlisted(self) -> list[Entry]:
        """A directory that holds something comes with that, and so not with what is left out of an install."""
        occupied, scope = set(map(parent, self._paths)), Scope(Rank.UNLISTED, origin=self._where)
        return [
            entry._replace(mode=IMPLIED_MODE if entry.kind == DIR else entry.mode, scope=scope)
            for path, entry in self._payload.items()
            if path not in self._named and path not in occupied
        ]
