"""Reads the filelist.csv of a stock package, and writes one for a package that has no manifest."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from opp_pack.engine.cann.layout import FILELIST_NAME, RECORD, info_path
from opp_pack.engine.model.entries import DEFAULT_OWNER, Scope
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import path_error
from opp_pack.manifest.filelist import Row

from .source import Unsupported

_NONE = "NA"
_COPIES = ("copy", "copy_entity", "move")
_PLAIN_PATH = re.compile(r"[\w./+-]+")  # CANN's scripts expand a row in a shell, and then delete recursively


class Instruction(NamedTuple):
    """A row, with plain paths. The prefix itself is "", and the whole payload "."."""

    operation: str
    staged: str  # "" if the row copies nothing
    path: str
    mode: int | None
    owner: str
    links: tuple[str, ...]
    configurable: bool
    scope: Scope


def read_table(text: str, where: str) -> list[Instruction]:
    lines = enumerate(text.split("\n")[1:], 2)
    return [_instruction(line.strip(), where, f"{where}:{number}") for number, line in lines if line.strip()]


def vendor_table(share_name: str, directories: Sequence[str], mode: int) -> tuple[str, str]:
    """filelist.csv and RECORD for a package that owns these directories with all that they hold."""
    paths = list(filter(_PLAIN_PATH.fullmatch, directories))
    rest = rf"TRUE,{mode:o},\\$username:\\$usergroup,all,NA,all,N,FALSE,NA,{share_name},NA,all"
    lines = [",".join(Row._fields).replace("owner_group", "owner:group")]
    lines += [f"NA,copy_entity,{path},{path},{rest}" for path in paths]
    lines.append("NA,copy,{0},{0},{1}".format(info_path(share_name, RECORD), rest))
    return "".join(f"{line}\n" for line in lines), "".join(f"{path}\n" for path in paths)


def _instruction(line: str, table: str, where: str) -> Instruction:
    fields = line.split(",")
    if len(fields) < len(Row._fields):
        raise PackError(f"this row has {len(fields)} columns, not {len(Row._fields)}", where=where)
    row = Row._make(fields[: len(Row._fields)])
    if row.operation not in ("mkdir", "del", *_COPIES):
        raise PackError(f'unknown operation "{row.operation}"', where=where)
    is_copy = row.operation != "mkdir" and row.relative_path_in_pkg != _NONE
    owner = row.owner_group.replace("\\", "")
    links = _items(row.softlink) + _items(row.pkg_inner_softlink)
    return Instruction(
        row.operation,
        (_path(row.relative_path_in_pkg, where) or ".") if is_copy else "",
        _path(row.relative_install_path, where),
        _mode(row, where),
        owner if owner.count(":") == 1 else DEFAULT_OWNER,
        tuple(filter(None, (_path(link, where) for link in links))),
        row.configurable == "TRUE",
        Scope(
            block="".join(_items(row.block)),
            types=_items(row.install_type),
            chips=_items(row.chip, "all"),
            features=_items(row.feature, "all"),
            origin=table,
        ),
    )


def _items(field: str, nothing: str = _NONE) -> tuple[str, ...]:
    return tuple(item for item in field.split(";") if item not in ("", _NONE, nothing))


def _path(written: str, where: str) -> str:
    path = posixpath.normpath(written)
    if path.startswith("/"):
        raise Unsupported(f"its {FILELIST_NAME} names {path[:200]}, which is outside a prefix")
    if path != "." and (fault := path_error(path)):
        raise PackError(f"{written[:200]} {fault}", where=where)
    return "" if path == "." else path


def _mode(row: Row, where: str) -> int | None:
    if row.permission == _NONE:
        return None
    if not re.fullmatch(r"[0-7]{3,4}", row.permission):
        raise PackError(f'"{row.permission}" is no mode', where=where)
    mode = int(row.permission, 8)
    if mode & 0o6000 and row.operation != "mkdir":
        raise PackError(f"{row.relative_install_path} would be a set-uid or set-gid file", where=where)
    return mode
