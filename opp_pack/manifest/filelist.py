"""Writes filelist.csv and RECORD, from which CANN's tools learn what a package installed."""

import io
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

from opp_pack.engine.archive.contents import copy_and_hash
from opp_pack.engine.cann.layout import RECORD, info_path
from opp_pack.engine.model.entries import DEFAULT_OWNER, DIR, FILE, LINK, Entry
from opp_pack.engine.model.paths import all_ancestors, ancestors

from .expansion import Copy, Directory
from .rules import Manifest, Rule

# CANN's scripts split rows at commas and spaces, expand them in a shell, and then delete recursively.
_UNSAFE = re.compile(r"""[,\s*?\[\\"`$]""")
_NONE = "NA"
_BATCH = 2000


class Row(NamedTuple):
    module: str
    operation: str
    relative_path_in_pkg: str
    relative_install_path: str
    is_in_docker: str
    permission: str
    owner_group: str
    install_type: str
    softlink: str
    feature: str
    is_common_path: str
    configurable: str
    hash: str
    block: str
    pkg_inner_softlink: str
    chip: str

    @property
    def links(self) -> list[str]:
        return [link for link in self.softlink.split(";") if link not in ("", _NONE)]


class FileList:
    """With `as_written`, a * that the manifest itself has in a name keeps its row, as in CANN's table."""

    def __init__(
        self, manifest: Manifest, directories: Sequence[Directory], copies: Sequence[Copy], as_written: bool = False
    ) -> None:
        self._manifest, self._directories, self._copies = manifest, directories, copies
        self._written = {rule.original_name for block in manifest.blocks for rule in block.files if as_written}
        self._common = manifest.variables.values["TARGET_ENV"]
        self._copy_rows = [row for copy in copies if (row := self._copy_row(copy))]
        if "parallel" in manifest.switches:
            self._copy_rows = self._without_nested(self._copy_rows)
        self._declared_directories = [_row(f.rule, "mkdir", f.entry.path) for f in directories if not f.copied]
        self._above_links = all_ancestors(
            link
            for row in (*self._declared_directories, *self._copy_rows)
            for link in row.links
            if row.relative_install_path.startswith(self._common) and not link.startswith(self._common)
        )

    def table(self) -> bytes:
        content = io.BytesIO()
        for lines in batched(self._lines(), _BATCH, strict=False):  # all at once would be in memory three times
            content.write(os.fsencode("\n".join(lines) + "\n"))
        return content.getvalue()

    def _lines(self) -> Iterator[str]:
        yield ",".join(Row._fields).replace("owner_group", "owner:group")
        yield from self._mkdir_lines()
        yield from (",".join(self._placed(row)) for row in self._copy_rows)
        for copy in self._copies:
            yield from self._del_lines(copy)
        name = self._manifest.share_name
        path = info_path(name, RECORD)
        if not _UNSAFE.search(path):
            yield f"NA,copy,{path},{path},FALSE,550,{_owner(DEFAULT_OWNER)},all,NA,all,N,FALSE,NA,{name},NA,all"

    def record(self) -> bytes:
        rows = [row for row in self._copy_rows if row.operation != "del"]
        paths = [link for row in self._declared_directories for link in row.links]
        paths += [path for row in rows for path in (row.relative_install_path, *row.links)]
        return os.fsencode("".join(f"{path}\n" for path in dict.fromkeys(paths)))

    def _mkdir_lines(self) -> Iterator[str]:
        rows: dict[int, Row] = {}  # one for each rule, since a directory may hold thousands
        for directory in self._directories:
            rule, path = directory.rule, directory.entry.path if directory.copied else directory.rule.value
            if id(rule) not in rows:
                rows[id(rule)] = row = _row(rule, "mkdir", path)
                if directory.copied:
                    mode = rule.get("subdir_mod") or row.permission
                    rows[id(rule)] = row._replace(module=_field(rule.value), permission=mode, softlink=_NONE)
            if directory.entry.path and not _UNSAFE.search(path):
                row = rows[id(rule)]
                yield ",".join((*row[:3], path, *row[4:10], self._commonness(path), *row[11:]))

    def _copy_row(self, copy: Copy) -> Row | None:
        rule = copy.rule
        staged, path = (posixpath.join(rule.get(key), rule.name) for key in ("dst_path", "install_path"))
        checked = staged + path
        if not copy.entry.path or _UNSAFE.search(checked.replace("*", "") if rule.name in self._written else checked):
            return None
        row = _row(rule, "copy_entity" if rule.is_true("entity") else "copy", path)
        return _with_hash(row._replace(relative_path_in_pkg=staged), copy.entry)

    def _del_lines(self, copy: Copy) -> Iterable[str]:
        if copy.rule.is_true("entity") or not copy.members:
            return []
        row = _row(copy.rule, "del", "")
        head, tail = ",".join(row[:3]), ",".join(row[4:])

        def unusual(entry: Entry) -> str:
            to_directory = entry.kind == LINK and os.path.isdir(str(entry.source))
            own = row._replace(relative_install_path=entry.path, softlink=_NONE if to_directory else row.softlink)
            return ",".join(_with_hash(own, entry))

        members = [entry for entry in copy.members if entry.kind != DIR]
        paths = [entry.path for entry in members]
        if any(_UNSAFE.search("".join(batch)) for batch in batched(paths, _BATCH, strict=False)):
            members = [entry for entry in members if not _UNSAFE.search(entry.path)]
        return (
            f"{head},{entry.path},{tail}" if entry.kind == FILE and not entry.configurable else unusual(entry)
            for entry in members
        )

    def _without_nested(self, rows: list[Row]) -> list[Row]:
        """Copies run in parallel, so none may lie inside another."""
        directories = {c.entry.path for c in self._copies if c.entry.kind == DIR and not c.rule.is_true("entity")}
        result: list[Row] = []
        for row in rows:
            path = posixpath.normpath(row.relative_install_path)
            if row.operation == "copy" and not directories.isdisjoint(ancestors(path)):
                result.append(row._replace(operation="del"))
            elif path not in directories or row not in result:
                result.append(row)
        return result

    def _placed(self, row: Row) -> Row:
        return row._replace(is_common_path=self._commonness(row.relative_install_path))

    def _commonness(self, path: str) -> str:
        return "Y" if path.startswith(self._common) else "YY" if path in self._above_links else "N"


def _row(rule: Rule, operation: str, path: str) -> Row:
    types = rule.items("install_type")
    links = [link for link in rule.items("install_softlink") if not _UNSAFE.search(link)]
    return Row(
        module=_field(rule.module),
        operation=operation,
        relative_path_in_pkg=_NONE,
        relative_install_path=path,
        is_in_docker="TRUE" if "all" in types or "run" in types else "FALSE",
        permission=_field(rule.get("install_mod")),
        owner_group=_owner(rule.get("install_own")),
        install_type=_field(";".join(types)),
        softlink=";".join(links) or _NONE,
        feature=_field(";".join(rule.features) or "all"),
        is_common_path="N",
        configurable="FALSE",
        hash=_NONE,
        block=_field(rule.block),
        pkg_inner_softlink=_NONE,
        chip=_field(";".join(rule.chips) or "all"),
    )


def _with_hash(row: Row, entry: Entry) -> Row:
    return row._replace(configurable="TRUE", hash=copy_and_hash(entry, None)) if entry.configurable else row


def _owner(owner: str) -> str:
    return "\\\\$".join(_UNSAFE.sub("_", part) for part in owner.split("$")) or _NONE


def _field(text: str) -> str:
    return _UNSAFE.sub("_", text) or _NONE
