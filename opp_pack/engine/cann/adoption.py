"""Makes a record for a package that has none, so that it can be upgraded and rolled back to like one of ours."""

from __future__ import annotations

import csv
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ..model.entries import DIR, FILE, Entry, Identity, Rank, ids_of, same_content
from ..model.paths import all_ancestors, path_error, tree_order
from ..model.selection import INSTALL_TYPES, Selection
from ..state.records import Installed, Layout, Options, Record
from ..state.table import EXTERNAL, Layer, Table, layers_of, renamed
from ..system.tree import stamp
from ..system.users import current_ids
from ..transaction.observe import lstat_all, observe
from ..transaction.prefix import Prefix
from . import registries, stock
from .filelist import FileList
from .layout import FILELIST, INSTALL_INFO, VERSION_INFO, info_path

_PLACEHOLDERS = ("/acl/acl_base_mdl.h", "/acl/acl_mdl.h", "/acl/acl_op.h")
_BYTECODE = re.compile(r"/__pycache__(/[^/]+\.pyc)?$")
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


def adopt(
    prefix: Prefix, new: Identity, shipped: Sequence[Entry], is_anothers: Callable[[str], bool]
) -> tuple[Installed, Record]:
    """The package that is on disk under the name of `new`. What that ships tells what the old list omits."""
    name, tree = new.share_name, prefix.tree
    listed, registration = FileList.read(prefix, name), stock.registration(prefix, name)
    own = prefix.real(info_path(name, "x")).rpartition("/")[0]
    paths = {path for path in (*listed.paths, own) if not path_error(path)}
    paths.update(inner for directory in (listed.subtrees & paths) | {own} for inner in tree.walk(directory))
    paths.update(
        path for path in _unlisted(prefix, new, shipped, listed) if not path_error(path) and not is_anothers(path)
    )
    # Python writes bytecode anew whenever it likes, so a rollback must not insist on the present one.
    bytecode = {path for path in paths if _BYTECODE.search(path)}
    if bytecode:
        paths -= bytecode.difference(entry.path for entry in shipped)
    paths -= {*registries.SHARED_FILES, *registration.prereq_checks}
    statuses = lstat_all(tree, sorted(paths, key=tree_order))
    statuses = lstat_all(tree, sorted(all_ancestors(statuses).union(statuses), key=tree_order))
    record = Record.of(observe(tree, statuses, (), prefix.feedback).values())
    for path, entry in record.entries.items():
        record.owners[entry.owner] = ids_of(entry)
        if entry.kind == FILE and path in listed.configurable:
            record.entries[path] = entry._replace(digest=listed.configurable[path], configurable=True)
        elif entry.kind == FILE:
            record.stamps[path] = stamp(statuses[path])
    types = [
        value
        for key, value in stock.settings(prefix, name, INSTALL_INFO).items()
        if key.upper().endswith("_INSTALL_TYPE")
    ]
    table = statuses.get(prefix.real(info_path(name, FILELIST)))
    options = Options(
        Selection(next((value for value in types if value in INSTALL_TYPES), "full")),
        (table.st_uid, table.st_gid) if table else current_ids(),
        stock.installed_for_all(prefix),
        Layout.CANN,
    )
    return Installed(stock.identity(prefix, name)._replace(name=new.name), options, registration, stock=True), record


def with_adopted(table: Table, records: Mapping[str, Record], key: str, name: str, record: Record) -> Table:
    """The table in which the adopted package `name` holds its paths as `key`. Completes its record."""
    result = renamed(table, EXTERNAL + name, key)
    for path in record.entries.keys() & set(table).union(*(other.entries for other in records.values())):
        layers, entry = layers_of(path, table, records), record.entries[path]
        covered = [layer for layer in layers[:-1] if EXTERNAL + name in layer.holders]
        if covered:  # what is on disk is another package's
            record.entries[path] = covered[0].entry
            record.owners[covered[0].entry.owner] = ids_of(covered[0].entry)
            record.stamps.pop(path, None)
            continue
        others = [each._replace(holders=tuple(set(each.holders) - {key, EXTERNAL + name})) for each in layers]
        layers = [layer for layer in others if layer.holders]
        if layers and same_content(layers[-1].entry, entry):
            result[path] = [*layers[:-1], layers[-1]._replace(holders=(*sorted(layers[-1].holders), key))]
        else:
            result[path] = [*layers, Layer(entry, (key,))]
    earlier = records.get(key, Record.of())  # our package that the stock one replaced
    record.entries.update((path, entry) for path, entry in earlier.entries.items() if path not in record.entries)
    record.owners.update({**earlier.owners, **record.owners})
    return result


def successors_unlisted(prefix: Prefix, replaced: Installed, record: Record) -> set[str]:
    """The paths of one of our packages that the stock package in its place has too, although it has no row for them."""
    listed = FileList.read(prefix, replaced.identity.share_name)
    paths = record.entries.keys() & _unlisted(prefix, replaced.identity, list(record.entries.values()), listed)
    present = lstat_all(prefix.tree, sorted(paths, key=tree_order))
    return all_ancestors(present).union(present)


def stock_placeholders(prefix: Prefix, entries: Iterable[Entry]) -> list[str]:
    """Those of these paths at which runtime's stock installer has left a header that holds only a comment."""
    texts = ((entry.path, prefix.text(entry.path)) for entry in entries if entry.path.endswith(_PLACEHOLDERS))
    return [path for path, text in texts if text is not None and _is_only_comment(text)]


def without_orphaned_placeholders(prefix: Prefix, table: Table) -> Table:
    """A stock runtime that was uninstalled could not remove the placeholders that we cover. They must not return."""
    directory, result = prefix.state_directory, dict(table)
    if directory and not stock.settings(prefix, "runtime", VERSION_INFO):
        for path in (path for path in table if path.endswith(_PLACEHOLDERS)):
            lowest, *upper = table[path]
            content = directory.tree.read(lowest.backup.name) if lowest.is_users and lowest.backup else None
            if content is not None and _is_only_comment(os.fsdecode(content)):
                result[path] = upper
    return result


def _is_only_comment(header: str) -> bool:
    return not _COMMENT.sub("", header).strip()


def _unlisted(prefix: Prefix, new: Identity, shipped: Sequence[Entry], listed: FileList) -> Iterator[str]:
    """What `copy_all` and the install scripts put in place without a row in filelist.csv."""
    unlisted = [entry for entry in shipped if entry.scope.rank == Rank.UNLISTED and entry.kind != DIR]
    directories = {
        directory: prefix.real(directory + "/") for directory in {posixpath.dirname(entry.path) for entry in unlisted}
    }
    for entry in unlisted:
        directory, _, name = entry.path.rpartition("/")
        yield (directories[directory] + name).lstrip("/")
        if name == "RECORD" and directory.endswith(".dist-info"):
            yield from _wheel_files(prefix, directory)
    yield from map(prefix.real, stock_placeholders(prefix, (e for e in shipped if e.scope.rank == Rank.PLACEHOLDER)))
    devlib = f"{new.arch}-linux/devlib"
    for name in prefix.tree.names(devlib):
        if (
            f"{devlib}/linux/{new.arch}/{name}" in listed.paths
            and prefix.destination(f"{devlib}/{name}") != f"{devlib}/{name}"
        ):
            yield f"{devlib}/{name}"


def _wheel_files(prefix: Prefix, dist_info: str) -> Iterator[str]:
    """The files of each installed version of this distribution, as its RECORD has them."""
    site, _, name = dist_info.rpartition("/")
    site, start = prefix.destination(site) or site, name.partition("-")[0].lower() + "-"
    for other in prefix.tree.names(site):
        if other.lower().startswith(start) and other.endswith(".dist-info"):
            yield from prefix.tree.walk(f"{site}/{other}")
            rows = csv.reader((prefix.text(f"{site}/{other}/RECORD") or "").splitlines())
            # With --target, pip writes ../../bin/NAME for a program that it has put into bin/.
            yield from (f"{site}/{re.sub(r'^([.][.]/)+', '', row[0])}" for row in rows if row)
