"""The stored state of a prefix, whose large parts are read when they are first needed."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from ..model.entries import Backup
from ..model.errors import DamagedState, PackError
from ..system.tree import Tree
from .directory import JOURNAL, STATE, StateDirectory
from .encoding import FORMAT, decode_kept_files, decode_record, decode_state, decode_table
from .records import Installed, KeptFiles, KeptVersion, Record, State
from .reserve import RESERVE
from .table import Table, backups_in


class Database:
    def __init__(self, directory: StateDirectory | None, prefix: Tree) -> None:
        """Without a directory it is empty."""
        self.state = State(0, {}, {})
        self.format = FORMAT  # on disk; an older one has been converted in memory
        self._directory = directory
        self._records: dict[str, Record] = {}
        self._kept_files: dict[str, KeptFiles] = {}
        self._table: Table | None = None
        if directory and not _is_unused(directory):
            self._load(directory, prefix)

    def record(self, package: Installed) -> Record:
        if package.record not in self._records:
            assert self._directory
            self._records[package.record] = self._directory.load(package.record, decode_record)
        return self._records[package.record]

    def records(self) -> dict[str, Record]:
        return {key: self.record(package) for key, package in self.state.packages.items()}

    def kept_files(self, kept: KeptVersion) -> KeptFiles:
        if kept.backups not in self._kept_files:
            if not self._directory or not kept.backups:
                return KeptFiles.empty()
            self._kept_files[kept.backups] = self._directory.load(kept.backups, decode_kept_files)
        return self._kept_files[kept.backups]

    def earlier(self, key: str) -> tuple[Record, KeptFiles]:
        """The version that is kept for a package. Damage to it harms nothing else."""
        kept = self.state.kept[key]
        try:
            return self.record(kept.package) if kept.package else Record.of(), self.kept_files(kept)
        except DamagedState as error:
            raise PackError(
                f"{error.message}, so {key} cannot be rolled back",
                f"To discard the earlier version, install {key} again with --no-rollback.",
                where=error.where,
            ) from error

    def table(self) -> Table:
        if self._table is None:
            name = self.state.table
            self._table = self._directory.load(name, decode_table) if self._directory and name else {}
        return self._table

    def sweep(self, thinned: Iterable[str] = ()) -> None:
        """Delete all that the state does not refer to. In the backup directories `thinned`, look at each file."""
        directory, state = self._directory, self.state
        if not directory:
            return
        if self.format < FORMAT:  # its files are needed until the migration is committed
            names = set(directory.numbered_names()) - {f"kept-{state.transaction + 1}"}
            directory.sweep([name for name in names if not name.startswith("new-")])
            return
        packages = [*state.packages.values(), *(kept.package for kept in state.kept.values() if kept.package)]
        backups = {backup.name for backup in backups_in(self.table())}
        files = {
            state.table,
            *(package.record for package in packages),
            *(kept.backups for kept in state.kept.values()),
        }
        directories = set(map(directory_of, backups)).union(*(kept.directories for kept in state.kept.values()))
        directory.sweep(files | directories)
        for name in directories.intersection(thinned):
            with suppress(OSError, DamagedState):
                users = [self.kept_files(kept) for kept in state.kept.values() if name in kept.directories]
                directory.delete(name, keep=backups.union(*map(backup_names, users)))

    def _load(self, directory: StateDirectory, prefix: Tree) -> None:
        self.format, document = directory.load(STATE, lambda document: (int(document["format"]), document))
        if self.format > FORMAT:
            raise PackError(
                f"this prefix has state format {self.format}, and this opp-pack reads up to {FORMAT}",
                "Upgrade opp-pack.",
                where=directory.path,
            )
        if self.format == FORMAT:
            self.state = directory.load(STATE, decode_state)
            return
        from .migration import migrate  # a .run compiles what it imports, and few prefixes need this

        self.state, self._records, self._kept_files, self._table = directory.load(
            STATE, lambda _: migrate(document, lambda name: directory.load(name, dict), directory.tree, prefix)
        )


def backup_names(files: KeptFiles) -> set[str]:
    return {entry.source.name for entry in files.entries.values() if isinstance(entry.source, Backup)}


def directory_of(backup_name: str) -> str:
    return backup_name.partition("/")[0]


def _is_unused(directory: StateDirectory) -> bool:
    """Whether no transaction was ever committed. Otherwise a missing state file is a lost one."""
    if directory.tree.lstat(STATE):
        return False
    if directory.tree.lstat(JOURNAL):
        return directory.load(JOURNAL, lambda document: bool(document["transaction"] == 1))
    return set(directory.numbered_names()) <= {"new-1", "kept-1"} and not directory.tree.lstat(RESERVE)
