"""The plan: all that a manifest ships from a staging tree, sorted and checked for collisions."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from opp_pack.engine.archive.contents import copy_and_hash, generated
from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.layout import FILELIST_NAME, RECORD, VERSION_INFO, read_settings
from opp_pack.engine.model.entries import FILE, Entry, Identity, Rank
from opp_pack.engine.model.errors import PackError, raise_all
from opp_pack.engine.model.paths import MAX_ENTRIES
from opp_pack.engine.model.selection import resolve_collisions

from .expansion import Absent, Copy, Directory, Expansion, with_content
from .extras import Extras, empty_entries, wheel_entries
from .filelist import FileList
from .rules import Manifest
from .staging import Stage
from .variables import NO_VERSION


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    stage: Stage
    identity: Identity
    declarations: Sequence[Entry]  # all, since a part is chosen before collisions are settled
    entries: Sequence[Entry]  # those of a full install
    directories: Sequence[Directory]
    copies: Sequence[Copy]
    absent: Sequence[Absent]

    def filelist(self, as_written: bool = False) -> FileList:
        return FileList(self.manifest, self.directories, self.copies, as_written)

    def release(self) -> Release:
        """The plan as the engine and the package writers take it."""
        filelist = self.filelist()
        attachments = {
            FILELIST_NAME: filelist.table(),
            RECORD: filelist.record(),
            VERSION_INFO: self._version_info(),
        }
        entries = [generated(name, content, 0o440) for name, content in attachments.items()]
        return Release(self.identity, self.declarations, entries)

    def notes(self) -> list[str]:
        """What a builder should know about the staged scripts."""
        notes, script = [], self.manifest.settings.get("install_script")
        if script and os.path.lexists(self.stage.root + script):
            notes.append(
                f"note: {script} is CANN's own installer, and is never run. "
                "If it unpacks wheels or creates files, name those in opp-pack.toml."
            )
        installed = (self.identity.install_hook, self.identity.uninstall_hook)
        for staged, path in zip(_hooks(self.manifest), installed, strict=True):
            if staged and not path and os.path.lexists(self.stage.root + staged):
                notes.append(f"warning: no entry ships {staged}, so that hook will not run")
        return notes

    def _version_info(self) -> bytes:
        """The staged version.info, with the version that the package really has."""
        found, version = self.manifest.version_info, self.identity.version
        lines = [line for line in found.text.splitlines() if "Version" not in read_settings(line)]
        if "version_dir" not in read_settings(found.text):
            lines.insert(0, "version_dir=cann")
        return os.fsencode("".join(f"{line}\n" for line in [f"Version={version}", *lines]))


def make_plan(manifest: Manifest, extras: Extras | None = None, errors: list[PackError] | None = None) -> Plan:
    """Raises all faults at once. Given a list for `errors`, adds them to that and plans what it can."""
    stage = Stage(manifest.target.stage or "")
    expansion = Expansion(manifest, stage)
    declarations, found = expansion.declarations, expansion.errors
    if extras:
        declarations += wheel_entries(extras, stage.root, manifest.variables)
        shipped = {entry.path for entry in declarations} if extras.empty_files else set()
        declarations += [e for e in empty_entries(extras, manifest.variables) if e.path not in shipped]
    if len(declarations) > MAX_ENTRIES:
        raise PackError(f"this is beyond the limit of {MAX_ENTRIES:,} entries", where=manifest.path)
    tables = {copy.entry.path for copy in expansion.copies if copy.rule.name == FILELIST_NAME}
    if tables:
        table = FileList(manifest, expansion.directories, expansion.copies).table()
        declarations = [with_content(e, table) if e.path in tables and e.kind == FILE else e for e in declarations]
    collisions: dict[str, PackError] = {}

    def check(earlier: Entry, later: Entry) -> None:
        if _two_sources(earlier, later):
            collisions[later.path] = PackError(
                f"{later.path} has two sources",
                *(f"{_source(entry)}  ({entry.scope.origin})" for entry in (earlier, later)),
                where=later.scope.origin,
            )

    entries = resolve_collisions(declarations, check)
    found += collisions.values()
    if errors is None:
        raise_all(found)
    else:
        errors += found
    identity = _identity(manifest, stage, entries)
    return Plan(
        manifest,
        stage,
        identity,
        declarations,
        entries,
        expansion.directories,
        expansion.copies,
        expansion.absent,
    )


def _two_sources(one: Entry, other: Entry) -> bool:
    """Whether both are staged or generated, neither gives way by rank, and they differ."""
    if one.source is None or other.source is None or one.source == other.source:
        return False
    if (one.scope.rank == Rank.UNLISTED) != (other.scope.rank == Rank.UNLISTED):
        return False
    if one.kind != other.kind or one.target != other.target or one.size != other.size:
        return True
    return one.kind == FILE and copy_and_hash(one, None) != copy_and_hash(other, None)


def _source(entry: Entry) -> str:
    return entry.source if isinstance(entry.source, str) else "generated"


def _hooks(manifest: Manifest) -> list[str]:
    """Where the install and the uninstall hook would be staged."""
    script = manifest.settings.get("install_script")
    names = (f"{manifest.share_name}_custom_{stage}.sh" for stage in ("install", "uninstall"))
    return [posixpath.normpath(posixpath.join(script.lstrip("/"), "..", name)) if script else "" for name in names]


def _identity(manifest: Manifest, stage: Stage, entries: Sequence[Entry]) -> Identity:
    hooks = [
        next((entry.path for entry in entries if entry.source == stage.root + staged), "")
        if staged and os.path.isfile(stage.root + staged)
        else ""
        for staged in _hooks(manifest)
    ]
    return Identity(
        manifest.name,
        manifest.version_info.version or NO_VERSION,
        manifest.target.arch,
        manifest.share_name,
        manifest.settings.get("product_name", ""),
        manifest.settings.get("chip_name", ""),
        *hooks,
    )
