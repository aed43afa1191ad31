"""Carries a change to any number of packages from its plan to its commit."""

from __future__ import annotations

from ..cann import registries, stock
from ..cann.bookkeeping import uninstaller_entry
from ..cann.layout import FILELIST, INSTALL_INFO, info_path
from ..model.entries import FILE, same_content
from ..state.database import backup_names, directory_of
from ..state.encoding import FORMAT, encode_kept_files, encode_record, encode_table
from ..state.engine_copy import update_engine_copy
from ..state.records import Installed, KeptFiles, KeptVersion, Record, Registration, State
from ..state.table import EXTERNAL, Table, backups_in, is_worth_storing, renamed
from ..transaction.apply import Transaction
from ..transaction.changes import ChangeSet, Wanted
from ..transaction.plan import plan_changes
from ..transaction.preflight import check_feasible

_FORMAT_1_ENGINE = "opp-pack.zip"


class Change:
    """An operation says in these attributes what it wants. Then it calls `plan`, `apply` and `commit`."""

    def __init__(self, transaction: Transaction) -> None:
        self.transaction, self.prefix = transaction, transaction.prefix
        database = self.prefix.database
        self.records = database.records()  # as they are now
        self.table = database.table()
        self.wanted: dict[str, Wanted] = {}
        self.updates: list[registries.Update] = []
        self.adopted: set[str] = set()  # names in share/info that are no longer external
        self.unlisted: dict[str, set[str]] = {}  # by such a name, paths of an external package that its table omits
        self.packages = dict(database.state.packages)  # as they will be
        self.kept = dict(database.state.kept)
        self.to_keep: dict[str, Installed | None] = {}  # the versions that a rollback is to return to
        self._vendor_order: dict[str, list[str]] = {}
        self._files_written = 0

    @property
    def needs_engine(self) -> bool:
        return any(package.registration.uninstaller for package in self.packages.values())

    def plan(self) -> ChangeSet:
        prefix, wanted = self.prefix, dict(self.wanted)
        if prefix.database.format < FORMAT:  # an uninstall.sh of format 1 has an engine that refuses the new state
            for key in self.packages.keys() - wanted.keys():
                wanted[key] = Wanted(self.with_current_uninstaller(self.packages[key], self.records[key]), repair=False)
        in_use = {name for package in self.packages.values() for name in package.registration.vendors}
        shared_files = registries.shared_file_changes(prefix, self.updates, in_use)
        changes = ChangeSet(wanted, self.records, self.table)
        outside = stock.outside(prefix, self.adopted, self.unlisted)
        plan_changes(prefix, changes, outside, shared_files, self.transaction.attributes)
        check_feasible(prefix, changes)
        return changes

    def apply(self, changes: ChangeSet) -> None:
        transaction, needed = self.transaction, set(changes.needed)
        for key, package in self.to_keep.items():
            self._vendor_order[key] = registries.listed_vendors(
                self.prefix, package.registration.vendor_list if package else ""
            )
        for key in changes.given_up.keys() & {*self.to_keep, *self.kept}:
            needed.update(
                entry.path
                for entry in changes.given_up[key].entries.values()
                if entry.kind == FILE and not entry.source
            )
        if self.needs_engine:
            update_engine_copy(transaction.directory)
        transaction.apply(changes, needed)

    def commit(self, changes: ChangeSet) -> None:
        database, table = self.prefix.database, changes.table
        for key in changes.wanted.keys() & self.packages.keys():
            package = self.packages[key]
            if package.stock:  # a rollback has handed it back to CANN's installer
                del self.packages[key]
                table = renamed(table, key, EXTERNAL + package.identity.share_name)
            else:
                self.packages[key] = self._save_record(package, changes.records[key])
        for key in {*self.to_keep, *self.kept}:
            self._keep(key, changes.given_up.get(key, KeptFiles.empty()))
        records = {key: changes.records[key] for key in self.packages}
        table = {path: layers for path, layers in table.items() if is_worth_storing(path, layers, records)}
        self._note_freed_backups(table)
        name = self._write("table", encode_table(table)) if table else ""
        self.transaction.commit(State(0, self.packages, self.kept, name, database.state.stored))

    def registration_beneath(self, package: Installed) -> Registration:
        """What stays registered when a package goes that had covered a deb or rpm package of its name."""
        name, blocks = package.registration.share_name, package.registration.blocks
        layers = self.table.get(self.prefix.real(info_path(name, FILELIST)), []) if name else []
        return Registration(name, blocks) if layers[1:] and layers[0].is_users else Registration()

    def with_current_uninstaller(self, package: Installed, record: Record) -> Record:
        """The record with this release's uninstall.sh, and with the content for that."""
        if package.stock or not package.registration.uninstaller:
            return record
        directory = self.prefix.real(package.registration.uninstaller + "/").rstrip("/")
        entries, current = dict(record.entries), uninstaller_entry(directory)
        entries.pop(f"{directory}/{_FORMAT_1_ENGINE}", None)
        if current.path in entries:
            entries[current.path] = entries[current.path]._replace(
                size=current.size, digest=current.digest, source=current.source
            )
        return record._replace(
            entries=entries, stamps={path: mark for path, mark in record.stamps.items() if path != current.path}
        )

    def _keep(self, key: str, given_up: KeptFiles) -> None:
        """Store a new kept version, or add to the present one what it needs of the files that go now."""
        database, transaction = self.prefix.database, self.transaction
        is_migrating = database.format < FORMAT
        if key in self.to_keep:
            package, kept = self.to_keep[key], KeptVersion(None, vendor_order=self._vendor_order[key])
            record, files = self.records.get(key, Record.of()), given_up._replace(entries={})
            fresh = given_up.entries
        elif given_up.entries or is_migrating:
            kept = self.kept[key]
            package, (record, files) = kept.package, database.earlier(key)
            fresh = {
                path: entry
                for path, entry in given_up.entries.items()
                if path not in files.entries and path in record.entries and same_content(entry, record.entries[path])
            }
        else:
            return
        entries = dict(files.entries)
        for path, entry in fresh.items():
            backup = entry.source or transaction.backups.get(entry.path)
            if backup or entry.kind != FILE:
                entries[path] = entry._replace(path=path, source=backup if entry.kind == FILE else None)
        if package and (is_migrating or not package.record):
            package = self._save_record(package, record)
        files = files._replace(entries=entries)
        self.kept[key] = kept._replace(
            package=package,
            backups=self._write("kept", encode_kept_files(files)),
            directories=sorted(set(map(directory_of, backup_names(files)))),
            size=sum(entry.size for entry in entries.values()),
        )

    def _note_freed_backups(self, table: Table) -> None:
        state = self.prefix.state
        replaced = [kept for key, kept in state.kept.items() if self.kept.get(key) is not kept]
        freed = set(backups_in(self.prefix.database.table())).difference(backups_in(table))
        self.transaction.thinned.update(name for kept in replaced for name in kept.directories)
        self.transaction.thinned.update(directory_of(backup.name) for backup in freed)

    def _save_record(self, package: Installed, record: Record) -> Installed:
        sizes = [entry.size for entry in record.entries.values() if entry.kind == FILE]
        settings = record.entries.get(self.prefix.real(info_path(package.identity.share_name, INSTALL_INFO)))
        return package._replace(
            record=self._write("record", encode_record(record)),
            files=len(sizes),
            size=sum(sizes),
            settings=settings.digest if settings else "",
        )

    def _write(self, kind: str, document: object) -> str:
        self._files_written += 1
        name = f"{kind}-{self.transaction.number}-{self._files_written}.json"
        self.transaction.directory.write(name, document)
        return name
