"""The files in which a deb or rpm of ours records what neither format can say, under share/info/PKG/opp-pack.

`package.json` has the identity. `layout` is for the package's scripts, and has a line of fields with tabs between:

    dir          MODE  OWNER   PATH     a directory that the manifest declares
    link         -     TARGET  PATH     a symbolic link
    placeholder  -     NAME    PATH     a file that is copied from NAME, beside the layout, while nothing is at PATH
"""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.cann.layout import INFO, info_path
from opp_pack.engine.model.entries import DIR, LINK, Entry, Identity, Rank, Scope

LAYOUT = "layout"

_DIRECTORY, _DESCRIPTION, _PLACEHOLDER = "opp-pack", "package.json", "placeholder"
_DESCRIBED = re.compile(rf"(.*)/{INFO}/[^/]+/{_DIRECTORY}/{re.escape(_DESCRIPTION)}")


class Recovered(NamedTuple):
    prefix: str
    identity: Identity
    glibc: str
    entries: list[Entry]  # below the prefix


def records_directory(identity: Identity) -> str:
    return info_path(identity.share_name, _DIRECTORY)


def is_declared(directory: Entry) -> bool:
    return directory.scope.rank < Rank.IMPLIED


def system_owner(entry: Entry) -> str:
    """The user and group of an entry when root installs it."""
    return ":".join("root" if part in ("$username", "$usergroup", "0") else part for part in entry.owner.split(":"))


def with_records(entries: Sequence[Entry], identity: Identity, glibc: str) -> list[Entry]:
    """What the package manager unpacks. It gets no placeholder at its path, so none can conflict."""
    directory = records_directory(identity)
    records = [Entry(directory, DIR, 0o755)]
    lines: list[str] = []
    for entry in entries:
        if entry.scope.rank == Rank.PLACEHOLDER:
            name = f"{_PLACEHOLDER}-{len(lines)}"
            lines.append(f"{_PLACEHOLDER}\t-\t{name}\t{entry.path}\n")
            records.append(entry._replace(path=f"{directory}/{name}"))
        elif entry.kind == LINK:
            lines.append(f"{LINK}\t-\t{entry.target}\t{entry.path}\n")
        elif entry.kind == DIR and is_declared(entry):
            lines.append(f"{DIR}\t{entry.mode:o}\t{system_owner(entry)}\t{entry.path}\n")
    texts = {
        _DESCRIPTION: json.dumps({"identity": identity._asdict(), "glibc": glibc}) + "\n",
        LAYOUT: "".join(sorted(lines)),  # so that one chmod serves many directories
    }
    records += [generated(f"{directory}/{name}", os.fsencode(text), 0o444) for name, text in texts.items()]
    return [entry for entry in entries if entry.scope.rank != Rank.PLACEHOLDER] + records


def recover(members: Sequence[Entry], read_all: Callable[[list[Entry]], Mapping[str, bytes]]) -> Recovered | None:
    """Undo `with_records`, for members with absolute paths. None if the package has no records.

    Records of the wrong shape raise one of the errors that `columns.parsing` reports.
    """
    match = next(filter(None, (_DESCRIBED.fullmatch(member.path) for member in members)), None)
    if not match:
        return None
    prefix, directory = match[1], os.path.dirname(match[0])
    by_path = {member.path: member for member in members}
    texts = read_all([by_path[match[0]], by_path[f"{directory}/{LAYOUT}"]])
    for line in texts[f"{directory}/{LAYOUT}"].splitlines():
        kind, mode, detail, path = os.fsdecode(line).split("\t")
        path = f"{prefix}/{path}"
        if kind == DIR:
            by_path[path] = by_path[path]._replace(mode=int(mode, 8), owner=detail)
        elif kind == _PLACEHOLDER:
            by_path[path] = by_path[f"{directory}/{detail}"]._replace(scope=Scope(Rank.PLACEHOLDER))
    entries = [
        member._replace(path=path[len(prefix) + 1 :])
        for path, member in by_path.items()
        if path.startswith(prefix + "/") and not f"{path}/".startswith(directory + "/")
    ]
    description = json.loads(texts[match[0]])
    return Recovered(prefix, Identity(**description["identity"]), description["glibc"], entries)
