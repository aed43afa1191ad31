"""The state of a prefix as JSON.

Several releases of opp-pack may work in one prefix. So a field that this one does not know is written back as it was
read, and the format number rises only when an older reader would do harm.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ..model import columns
from ..model.entries import ABSENT, DIR, FILE, LINK, SPECIAL, Backup, Entry, Identity, Rank, Scope, ids_of
from ..model.paths import invalid_paths
from ..model.selection import Selection
from .records import Installed, KeptFiles, KeptVersion, Options, Record, Registration, State
from .table import Layer, Table

FORMAT = 2

_FILE_NAME = re.compile(r"([a-z]+(-[0-9]+)+\.json)?")
_BACKUP_NAME = re.compile(r"[a-z]+-[0-9]+(/[a-z0-9-]+)?")


def encode_state(state: State) -> dict[str, Any]:
    return {
        **(state.stored or {}),
        "format": FORMAT,
        "transaction": state.transaction,
        "packages": {key: _encode_package(package) for key, package in state.packages.items()},
        "kept": {
            key: {**_fields(kept), "package": kept.package and _encode_package(kept.package)}
            for key, kept in state.kept.items()
        },
        "table": state.table,
    }


def decode_state(document: Any) -> State:
    kept = {
        key: KeptVersion(
            fields["package"] and decode_package(fields["package"]),
            _checked(_FILE_NAME, fields["backups"]),
            [_checked(_BACKUP_NAME, name) for name in fields["directories"]],
            int(fields["size"]),
            list(map(str, fields["vendor_order"])),
            fields,
        )
        for key, fields in document["kept"].items()
    }
    packages = {key: decode_package(fields) for key, fields in document["packages"].items()}
    return State(int(document["transaction"]), packages, kept, _checked(_FILE_NAME, document["table"]), document)


def decode_package(fields: Any) -> Installed:
    identity, options = Identity(**_known(Identity, fields["identity"])), fields["options"]
    lines = _known(Registration, fields["registration"])
    lines.update({name: tuple(value) for name, value in lines.items() if isinstance(value, list)})
    registration = Registration(**lines)
    named = [identity.share_name, identity.install_hook, identity.uninstall_hook, registration.share_name]
    named += [registration.uninstaller, registration.vendor_list, *registration.prereq_checks]
    validate_paths([path for path in named if path])
    uid, gid = map(int, options["ids"])
    return Installed(
        identity,
        Options(
            Selection(**_known(Selection, options["selection"])), (uid, gid), options["for_all"], options["layout"]
        ),
        registration,
        _checked(_FILE_NAME, fields["record"]),
        int(fields["files"]),
        int(fields["size"]),
        str(fields["settings"]),
        bool(fields["stock"]),
        bool(fields.get("hook_skipped")),
        fields,
    )


def encode_record(record: Record) -> dict[str, Any]:
    return {
        **(record.stored or {}),
        "entries": columns.encode(list(record.entries.values())),
        "owners": record.owners,
        "stamps": list(map(record.stamps.get, record.entries)),
    }


def decode_record(document: Any) -> Record:
    stored = dict(document)
    entries, owners, stamps = map(stored.pop, ("entries", "owners", "stamps"))
    paths = validate_paths(entries["path"])
    if not {trait[2] for trait in entries["traits"]} <= owners.keys():
        raise ValueError("an owner has no numbers")
    return Record(
        dict(zip(paths, columns.decode(entries))),
        {owner: (int(uid), int(gid)) for owner, (uid, gid) in owners.items()},
        {path: stamp for path, stamp in zip(paths, stamps) if stamp is not None},
        stored,
    )


def encode_table(table: Table) -> dict[str, Any]:
    def encode(layer: Layer, is_last: bool) -> dict[str, Any]:
        found = None if is_last else layer.found  # the disk will say
        entries = {"entry": layer.entry, "found": found, "hooked": layer.hooked}
        return {**_fields(layer), **{name: entry and _encode_entry(entry) for name, entry in entries.items()}}

    return {"paths": {path: [encode(layer, layer is layers[-1]) for layer in layers] for path, layers in table.items()}}


def decode_table(document: Any) -> Table:
    def decode(path: str, fields: Any) -> Layer:
        found, hooked = (fields[name] and _decode_entry(path, fields[name]) for name in ("found", "hooked"))
        entry, holders = _decode_entry(path, fields["entry"]), tuple(map(str, fields["holders"]))
        return Layer(entry, holders, found, hooked, str(fields["hooked_by"]), bool(fields["created"]), fields)

    paths = document["paths"]
    table = {path: [decode(path, fields) for fields in paths[path]] for path in validate_paths(list(paths))}
    if not all(layers and all(layer.holders for layer in layers) for layers in table.values()):
        raise ValueError("a path has no holder")
    return table


def encode_kept_files(kept: KeptFiles) -> dict[str, Any]:
    entries = {path: _encode_entry(entry) for path, entry in kept.entries.items()}
    return {"entries": entries, "covering": sorted(kept.covering), "covered": kept.covered}


def decode_kept_files(document: Any) -> KeptFiles:
    rows = document["entries"]
    entries = {path: _decode_entry(path, rows[path]) for path in validate_paths(list(rows))}
    return KeptFiles(entries, set(document["covering"]), dict(document["covered"]))


def validate_paths(paths: list[str]) -> list[str]:
    """Whoever owns the prefix can rewrite its state, and root must not be led out of the prefix by that."""
    if invalid_paths(paths):
        raise ValueError("a path leaves the prefix")
    return paths


def _encode_package(package: Installed) -> dict[str, Any]:
    stored = package.stored or {}
    options = _fields(package.options, stored.get("options"))
    options["selection"] = _fields(package.options.selection, stored.get("options", {}).get("selection"))
    return {
        **_fields(package),
        "identity": _fields(package.identity, stored.get("identity")),
        "options": options,
        "registration": _fields(package.registration, stored.get("registration")),
    }


def _fields(value: Any, stored: Any = None) -> dict[str, Any]:
    """The fields of a named tuple, over those that it was read from."""
    fields = value._asdict()
    return {**(fields.pop("stored", stored) or {}), **fields}


def _known(kind: Any, fields: Any) -> dict[str, Any]:
    return {name: fields[name] for name in kind._fields if name in fields}


def _encode_entry(entry: Entry) -> list[Any]:
    backup = entry.source.name if isinstance(entry.source, Backup) else ""
    return [*entry[1:8], entry.scope.rank == Rank.PLACEHOLDER, backup]


def _decode_entry(path: str, row: Sequence[Any]) -> Entry:
    kind, mode, owner, size, digest, target, configurable, is_placeholder, backup = row[:9]
    if kind not in (FILE, DIR, LINK, SPECIAL, ABSENT) or mode & ~0o7777:
        raise ValueError("an entry has an impossible kind or mode")
    source = Backup(_checked(_BACKUP_NAME, backup)) if backup else None
    scope = Scope(Rank.PLACEHOLDER if is_placeholder else Rank.IMPLIED)
    entry = Entry(path, kind, mode, owner, int(size), str(digest), str(target), bool(configurable), source, scope)
    ids_of(entry)
    return entry


def _checked(pattern: re.Pattern[str], name: str) -> str:
    if not pattern.fullmatch(name):
        raise ValueError("a file has an impossible name")
    return name
