"""The plan: all that a manifest ships from a staging tree, sorted and checked for collisions."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from opp_pack.conventions.additions import apply_conventions
from opp_pack.engine.archive.contents import copy_and_hash, generated, read
from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.layout import FILELIST_NAME, INFO, RECORD, VERSION_INFO, info_path, read_settings
from opp_pack.engine.model.entries import FILE, Entry, Identity, Rank
from opp_pack.engine.model.errors import PackError, raise_all
from opp_pack.engine.model.selection import resolve_collisions

from .expansion import Absent, Copy, Directory, Expansion, with_content
from .extras import Extras, extra_entries
from .filelist import FileList
from .rules import Manifest
from .staging import Stage, require_within_limit
from .variables import NO_VERSION, with_version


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
        script = self.manifest.settings.get("install_script")
        if script and os.path.lexists(self.stage.root + script) and not script.startswith(f"{INFO}/"):
            return [f"note: {script} is never run. Put steps of your own into a hook beside it."]
        return []

    def _version_info(self) -> bytes:
        """The staged version.info, with the version that the package really has."""
        text = with_version(self.manifest.version_info.text, self.identity.version)
        return os.fsencode(text if "version_dir" in read_settings(text) else text.rstrip("\n") + "\nversion_dir=cann\n")


def make_plan(manifest: Manifest, extras: Extras | None = None, errors: list[PackError] | None = None) -> Plan:
    """Raises all faults at once. Given a list for `errors`, adds them to that and plans what it can."""
    stage = Stage(manifest.target.stage or "", {rule.name for block in manifest.blocks for rule in block.files})
    expansion = Expansion(manifest, stage)
    identity, declarations, found = _identity(manifest), expansion.declarations, expansion.errors
    try:
        identity, declarations = apply_conventions(identity, declarations, read, _scripts(manifest, stage))
    except PackError as error:
        found.append(error)
    if extras:
        declarations += extra_entries(extras, declarations, stage.root, manifest.variables)
    require_within_limit(len(declarations), manifest.path)
    declarations = _with_one_version(manifest, declarations)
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


def _with_one_version(manifest: Manifest, declarations: list[Entry]) -> list[Entry]:
    """A version.info that the package ships about itself states the version that the package has."""
    found, own = manifest.version_info, info_path(manifest.share_name, VERSION_INFO)
    staged = os.path.normpath(found.where) if "Version" in read_settings(found.text) else None

    def corrected(entry: Entry) -> Entry:
        is_staged_one = isinstance(entry.source, str) and os.path.normpath(entry.source) == staged
        if entry.kind != FILE or not found.version or not (entry.path == own or is_staged_one):
            return entry
        content = read(entry)
        wanted = os.fsencode(with_version(os.fsdecode(content), found.version))
        return entry if wanted == content else with_content(entry, wanted)

    return [corrected(entry) if entry.path.endswith(VERSION_INFO) else entry for entry in declarations]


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


def _scripts(manifest: Manifest, stage: Stage) -> list[Entry]:
    """The files that are staged beside the install script."""
    script = manifest.settings.get("install_script")
    if not script:
        return []
    directory = posixpath.dirname(posixpath.normpath(script).lstrip("/"))
    paths = [posixpath.join(directory, name) for name in stage.names(directory)]
    found = (stage.find(path, True, manifest.path) for path in paths if os.path.isfile(stage.root + path))
    return [Entry(file.path, FILE, file.mode, size=file.size, source=stage.source(file.path)) for file in found if file]


def _identity(manifest: Manifest) -> Identity:
    return Identity(
        manifest.name,
        manifest.version_info.version or NO_VERSION,
        manifest.target.arch,
        manifest.share_name,
        manifest.settings.get("product_name", ""),
        manifest.settings.get("chip_name", ""),
    )
