"""Reads state format 1, which kept the facts about a path with each package, into format 2.

It moves no file and writes nothing. The next transaction stores the result.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Callable, NamedTuple

from ..model import columns
from ..model.entries import ABSENT, FILE, Backup, Entry, same_content, with_attributes
from ..system.tree import Tree
from .encoding import decode_package, decode_record, validate_paths
from .records import Installed, KeptFiles, KeptVersion, Record, State
from .table import NEW_CONFFILE, NEW_CONFFILE_SUFFIX, PREEXISTING, Layer, Layers, Table, is_worth_storing

Load = Callable[[str], Any]  # gives the JSON of a file in `.opp-pack/`


class Migrated(NamedTuple):
    state: State
    records: dict[str, Record]  # by file name, like the next
    kept_files: dict[str, KeptFiles]
    table: Table


class _OldRecord(NamedTuple):
    record: Record  # as shipped
    hooked: dict[str, Entry]
    new_conffiles: dict[str, Entry]
    preexisting: set[str]
    borrowed: set[str]  # mode and owner were another's to decide
    created: set[str]


class _Takeover(NamedTuple):
    taker: str
    found: Entry  # what was on disk
    losers: list[str]  # the packages that had the path


def migrate(document: Any, load: Load, directory: Tree, prefix: Tree) -> Migrated:
    packages = {key: _package(fields) for key, fields in document["packages"].items()}
    old = {key: _record(load(package.record)) for key, package in packages.items()}
    ceded = {key: set(fields["ceded"]) for key, fields in document["packages"].items()}
    takeovers = list(_takeovers(document, load, directory))
    result = Migrated(State(0, {}, {}), {packages[key].record: each.record for key, each in old.items()}, {}, {})
    kept = {}
    for key, fields in document["generations"].items():
        before, name = fields["before"] and _package(fields["before"]), f"kept-{int(fields['kept'])}"
        files = KeptFiles({}, {each.found.path for each in takeovers if each.taker == key}, {})
        if before:
            earlier = _record(load(before.record))
            for path in earlier.preexisting if before.stock else ():  # parents that its list omits
                del earlier.record.entries[path]
            result.records[before.record] = earlier.record
            files.entries.update(_backups(earlier, dict(_saved(load, name)), takeovers))
            for path in fields["before"]["ceded"]:
                takers = [taker for taker, found, losers in takeovers if found.path == path and key in losers]
                files.covered[path] = takers or sorted(packages.keys() - {key})
        result.kept_files[f"{name}.json"] = files
        kept[key] = KeptVersion(before, f"{name}.json", [name], int(fields["size"]))
    result.table.update(_table(old, ceded, takeovers, list(result.records.values()), prefix))
    return result._replace(state=State(int(document["transaction"]), packages, kept))


def _package(fields: Any) -> Installed:
    return decode_package({**fields, "record": f"record-{int(fields['record'])}.json"})._replace(stored=None)


def _record(document: Any) -> _OldRecord:
    record = decode_record(document)._replace(stored=None)
    new_conffiles = {path: record.resolved(path)._replace(configurable=True) for path in document["offers"]}
    hooked = {}
    for entry in columns.decode(document["shipped"]):
        path = validate_paths([entry.path])[0]
        hooked[path] = record.resolved(path) if path in record.entries else Entry(path, ABSENT, 0, "0:0")
        record.entries[path] = entry
    for path in (*new_conffiles, *hooked):
        record.stamps.pop(path, None)
    for path in new_conffiles:
        del record.entries[path]
    return _OldRecord(
        record, hooked, new_conffiles, *(set(document[name]) for name in ("foreign", "guests", "newcomers"))
    )


def _saved(load: Load, name: str) -> Iterator[tuple[str, Entry]]:
    """The files of a backup directory. Format 1 has no digests for them."""
    document = load(f"{name}.json")
    validate_paths(document["entries"]["path"])
    sources = [None if slot is None else Backup(f"{name}/{int(slot)}") for slot in document["slots"]]
    return ((entry.path, entry) for entry in columns.decode(document["entries"], sources))


def _backups(earlier: _OldRecord, saved: dict[str, Entry], takeovers: list[_Takeover]) -> Iterator[tuple[str, Entry]]:
    taken = {(found.path, found.digest): found for _, found, _ in takeovers}
    for path in earlier.record.entries:
        entry = earlier.hooked.get(path) or earlier.record.resolved(path)
        new_conffile = path + NEW_CONFFILE_SUFFIX
        own = saved.get(new_conffile if new_conffile in earlier.new_conffiles else path)
        backup = taken.get((path, entry.digest), own)
        if backup and entry.kind == backup.kind == FILE:
            yield path, entry._replace(source=backup.source)
        elif path in earlier.hooked:
            yield path, entry


def _takeovers(document: Any, load: Load, directory: Tree) -> Iterator[_Takeover]:
    """The oldest first."""
    numbered = sorted((int(number), key) for key, pairs in document["takeovers"].items() for number, _ in pairs)
    for number, key in numbered:
        losers = load(f"taken-{number}.json")["displaced"]
        for path, found in _saved(load, f"taken-{number}"):
            if isinstance(found.source, Backup) and found.kind == FILE:
                with suppress(OSError):  # only a user who could change the prefix can read a backup, or needs to
                    found = found._replace(digest=directory.digest(found.source.name))
            yield _Takeover(key, found, losers[path])


def _is_users(takeover: _Takeover, known: list[Record]) -> bool:
    """Whether it displaced a file that no package had, or an edit. In doubt, a configurable file counts as edited."""
    found = takeover.found
    shipped = [record.entries[found.path] for record in known if found.path in record.entries]
    is_edit = any(entry.configurable for entry in shipped) and not any(same_content(found, each) for each in shipped)
    return is_edit or not takeover.losers


def _table(
    old: dict[str, _OldRecord],
    ceded: dict[str, set[str]],
    takeovers: list[_Takeover],
    known: list[Record],
    prefix: Tree,
) -> Table:
    holders: dict[str, list[str]] = defaultdict(list)
    for key, each in old.items():
        for path in each.record.entries:
            holders[path].append(key)
    table: dict[str, Layers] = defaultdict(list)
    for takeover in reversed([each for each in takeovers if each.found.path in holders]):
        path, found = takeover.found.path, takeover.found
        waiting = [key for key in holders[path] if key in takeover.losers and path in ceded[key]]
        holders[path] = [key for key in holders[path] if key not in waiting]
        is_known = any(layer.found and same_content(layer.found, found) for layer in table[path])
        if waiting:
            table[path].insert(0, _layer(path, waiting, old, None)._replace(found=found))
        elif _is_users(takeover, known) and not is_known:
            table[path].insert(0, Layer(found._replace(source=None), (PREEXISTING,), found))
    records = {key: each.record for key, each in old.items()}
    special = set(table).union(*(set(each.hooked).union(*each[3:]) for each in old.values()))
    for path, keys in holders.items():
        if len(keys) > 1 or path in special:
            table[path] += [_layer(path, [key], old, None) for key in keys if path in ceded[key]]
            visible = [key for key in keys if path not in ceded[key]]
            table[path] += [_layer(path, visible, old, prefix)] if visible else []
    for each in old.values():
        table.update({path: [Layer(entry, (NEW_CONFFILE,))] for path, entry in each.new_conffiles.items()})
    return {path: layers for path, layers in table.items() if is_worth_storing(path, layers, records)}


def _layer(path: str, keys: list[str], old: dict[str, _OldRecord], prefix: Tree | None) -> Layer:
    entries = [old[key].record.resolved(path) for key in keys]
    deciding = [entry for key, entry in zip(keys, entries) if path not in old[key].borrowed]
    entry = (deciding or entries)[0]
    with suppress(PermissionError):
        found = None if deciding or not prefix else prefix.lstat(path)
        entry = with_attributes(entry, found.st_mode & 0o7777, (found.st_uid, found.st_gid)) if found else entry
    hooked_by = next((key for key in keys if path in old[key].hooked), "")
    return Layer(
        entry._replace(configurable=any(each.configurable for each in entries)),
        (*keys, *([PREEXISTING] if any(path in old[key].preexisting for key in keys) else [])),
        hooked=old[hooked_by].hooked[path] if hooked_by else None,
        hooked_by=hooked_by,
        created=any(path in old[key].created for key in keys),
    )
