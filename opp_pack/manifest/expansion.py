"""Applies rules to a staging tree: which entries each one declares."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.cann.layout import FILELIST_NAME
from opp_pack.engine.model.entries import DIR, FILE, IMPLIED_MODE, LINK, LINK_MODE, Entry, Rank, Scope
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import parent, path_error, relative_target

from .generated import generate
from .rules import Block, Manifest, Rule
from .staging import Stage, Staged, require_within_limit

_GENERATED_MODE = 0o644  # without an install_mod


class NotStaged(PackError):
    """A file that a rule needs is absent from the staging tree."""


@dataclass(frozen=True)
class Copy:
    """A staged or generated file, link or directory, as one rule ships it."""

    rule: Rule
    staged: str  # its path in the staging tree
    entry: Entry
    members: tuple[Entry, ...] = ()  # all that a directory holds


@dataclass(frozen=True)
class Absent:
    """An optional file that is not staged."""

    rule: Rule
    staged: str
    path: str


@dataclass(frozen=True)
class Directory:
    """The first declaration of a directory in a block: by a `<path>`, or by a `<file>` that holds it."""

    rule: Rule
    entry: Entry
    copied: bool


class Expansion:
    """Goes on after a fault, so that all missing files are reported at once."""

    def __init__(self, manifest: Manifest, stage: Stage) -> None:
        self.manifest, self.stage = manifest, stage
        self.declarations: list[Entry] = []
        self.directories: list[Directory] = []
        self.copies: list[Copy] = []
        self.absent: list[Absent] = []
        self.errors: list[PackError] = []
        # CANN writes generated files into the staging tree, where other rules then find them.
        self._generated: dict[str, bytes] = {}
        for rule in (rule for block in manifest.blocks for rule in block.generated):
            try:
                self._generated[self._staged_path(rule, rule.name)] = generate(rule)
            except PackError as error:
                self.errors.append(error)
        self._walks: dict[tuple[str, bool], list[Staged]] = {}
        self._patterns: dict[tuple[str, str], list[str]] = {}
        if not self.errors:
            self._count()
            for block in manifest.blocks:
                self._expand(block)
            self._walks.clear()
            self._link()
            if "copy_all" in manifest.switches:
                self._add_unlisted()

    def _count(self) -> None:
        """Refuse too many entries before they exist, since a small manifest can ship one directory many times."""
        rules = [rule for block in self.manifest.blocks for rule in block.files]
        total = sum(len(self._matching_names(rule)) or 1 for rule in rules)
        require_within_limit(total, self.manifest.path)
        for rule in (rule for written in rules for rule in self._matches(written)):
            follow = "dereference" in rule.attributes
            with suppress(PackError):  # the expansion meets it again, and reports it with the others
                found = (self.stage.find(self._staged_path(rule, name), follow, rule.where) for name in rule.names)
                total += len(self._walk(next(filter(None, found), None), follow, rule))
            require_within_limit(total, self.manifest.path)

    def _expand(self, block: Block) -> None:
        declared: set[str] = set()
        for rule in block.directories:
            try:
                path = installed_path(rule.value, rule)
            except PackError as error:
                self.errors.append(error)
                continue
            if path not in declared:
                declared.add(path)
                mode = IMPLIED_MODE if rule.mode is None else rule.mode
                entry = Entry(path, DIR, mode, rule.owner, scope=rule.scope(Rank.DIRECTORY))
                self.directories.append(Directory(rule, entry, copied=False))
                self.declarations += [entry] if path else []
        for rule in (rule for written in block.files + block.generated for rule in self._matches(written)):
            try:
                self._copy(rule, declared)
            except PackError as error:
                self.errors.append(error)

    def _matches(self, rule: Rule) -> Iterator[Rule]:
        """A rule for each name that a pattern matches. One that matches none stays, to be found missing."""
        names = self._matching_names(rule)
        if not names:
            yield rule
        yield from (replace(rule, value=name) for name in names if name not in rule.items("exclude"))

    def _matching_names(self, rule: Rule) -> list[str]:
        pattern = rule.original_name
        if "expand_asterisk" not in self.manifest.switches or "*" not in pattern:
            return []
        directory = posixpath.normpath(rule.get("dst_path")).lstrip("/")
        if (directory, pattern) not in self._patterns:
            visible = [name for name in self.stage.names(directory) if name[0] != "." or pattern[0] == "."]
            self._patterns[directory, pattern] = [name for name in visible if fnmatchcase(name, pattern)]
        return self._patterns[directory, pattern]

    def _walk(self, top: Staged | None, follow: bool, rule: Rule) -> list[Staged]:
        """All that a staged directory holds."""
        if top is None or top.kind != DIR:
            return []
        if (top.path, follow) not in self._walks:
            self._walks[top.path, follow] = self.stage.walk(top.path, follow, rule.where)
        return self._walks[top.path, follow]

    def _copy(self, rule: Rule, declared: set[str]) -> None:
        path = installed_path(posixpath.join(rule.get("install_path"), rule.name), rule)
        follow = "dereference" in rule.attributes
        top = self._find(rule, follow)
        if top is None:
            staged = self._staged_path(rule, rule.name)
            if rule.is_true("optional"):
                self.absent.append(Absent(rule, staged, path))
                return
            details = self.stage.near_misses(staged, self.manifest.target.arch)
            if "/" in rule.value.strip("/"):
                details.append("Only the last part of a value counts. The staged directory belongs in dst_path.")
            if "*" in rule.name and "expand_asterisk" not in self.manifest.switches:
                details.append("A * is a pattern only with <expand_asterisk>true</expand_asterisk>.")
            raise NotStaged(f"{rule.name} is not staged", *details, where=rule.where)
        found = [top, *self._walk(top, follow, rule)]
        self._walks.pop((top.path, follow), None)
        present = {staged.path for staged in found} if self._generated else set()
        entries = self._entries(rule, found, path)
        self.copies.append(Copy(rule, top.path, entries[0], tuple(entries[1:])))
        if top.kind == DIR:
            inside = top.path + "/" if top.path else ""
            extra = [_as_staged(p) for p in self._generated if p.startswith(inside) and p not in present]
            entries += self._entries(rule, [top, *extra], path)[1:]
        if top.kind == DIR and not rule.is_true("entity"):
            for number, entry in enumerate(entries):
                if entry.kind != DIR:
                    continue
                if entry.path in declared:  # it counts only if the first declaration is not selected
                    entries[number] = entry._replace(scope=entry.scope._replace(rank=Rank.FILE))
                else:
                    declared.add(entry.path)
                    self.directories.append(Directory(rule, entry, copied=True))
        self.declarations += entries if path else entries[1:]

    def _find(self, rule: Rule, follow: bool) -> Staged | None:
        for name in rule.names:
            staged = self._staged_path(rule, name)
            if staged in self._generated:
                return _as_staged(staged)
            if name == FILELIST_NAME:  # the plan supplies its content
                self._generated[staged] = b""
                return _as_staged(staged)
            if found := self.stage.find(staged, follow, rule.where):
                return found
        return None

    def _entries(self, rule: Rule, found: list[Staged], path: str) -> list[Entry]:
        """The entries for what is staged at `found[0]` and below, when that is installed at `path`.

        Empties `found` as it goes, so that the entries can take over its memory.
        """
        entity, configurable = rule.is_true("entity"), rule.is_true("configurable")
        scope = rule.scope(Rank.ENTITY if entity else Rank.FILE)
        directory_scope = scope if entity else rule.scope(Rank.DIRECTORY)
        modes = (rule.mode,) if entity else (rule.subdir_mode, rule.mode)
        directory_mode = next((mode for mode in modes if mode is not None), IMPLIED_MODE)
        root, owner, mode, make = self.stage.root, rule.owner, rule.mode, Entry._make
        top, unpacked = found[0].path, self.stage.contents
        cut, start = len(top) + 1 if top else 0, path + "/" if path else ""
        entries = []
        found.reverse()
        while found:
            staged, kind, staged_mode, size, target = found.pop()
            where = path if staged == top else start + staged[cut:]
            if kind == DIR:
                entry = make((where, DIR, directory_mode, owner, 0, "", "", False, root + staged, directory_scope))
            elif kind == LINK:
                entry = make((where, LINK, LINK_MODE, owner, 0, "", target, False, root + staged, scope))
            else:
                file_mode = staged_mode if mode is None else mode
                entry = make((where, FILE, file_mode, owner, size, "", "", configurable, root + staged, scope))
                if staged in self._generated:
                    entry = with_content(entry, self._generated[staged])
                elif staged in unpacked:
                    entry = with_content(entry, unpacked[staged])
            entries.append(entry)
        return entries

    def _link(self) -> None:
        """The links of install_softlink, in the order in which CANN makes them: for directories first."""
        linked = [(directory.rule, directory.entry) for directory in self.directories if not directory.copied]
        for rule, entry in linked + [(copy.rule, copy.entry) for copy in self.copies]:
            for link in rule.items("install_softlink"):
                self._add_link(link, entry.path, rule, rule.scope(Rank.SOFTLINK))

    def _add_link(self, link: str, destination: str, rule: Rule, scope: Scope) -> None:
        try:
            path = installed_path(link, rule)
        except PackError as error:
            self.errors.append(error)
            return
        target = destination if destination.startswith("/") else relative_target(path, destination)
        self.declarations.append(Entry(path, LINK, LINK_MODE, rule.owner, target=target, scope=scope))

    def _add_unlisted(self) -> None:
        scope = Scope(Rank.UNLISTED, origin=self.manifest.path)
        named = {copy.staged for copy in self.copies}
        for rule in (rule for block in self.manifest.blocks for rule in block.package_links):
            named.add(posixpath.normpath(rule.value))
            destination = posixpath.normpath(rule.get("src_path"))
            self._add_link(rule.value, destination, rule, scope._replace(origin=rule.where))
            if destination.split("/")[0] in ("..", "."):
                self.errors.append(PackError("src_path must be a path in the package", where=rule.where))
        try:
            found = [] if "" in named else self.stage.walk("", False, self.manifest.path, skip=named)
        except PackError as error:
            self.errors.append(error)
            return
        # A directory that holds something comes with that, and so not with what is left out of an install.
        occupied = {parent(path) for path in named} | {parent(staged.path) for staged in found}
        source = self.stage.source
        self.declarations += [
            Entry(path, kind, mode or IMPLIED_MODE, size=size, target=target, source=source(path), scope=scope)
            for path, kind, mode, size, target in found
            if path not in occupied
        ]

    def _staged_path(self, rule: Rule, name: str) -> str:
        path = posixpath.normpath(posixpath.join(rule.get("dst_path"), name)).lstrip("/")
        if path.split("/")[0] == "..":
            raise PackError(f"{path} leaves the staging tree", where=rule.where)
        return "" if path == "." else path


def with_content(entry: Entry, content: bytes) -> Entry:
    made = generated(entry.path, content, entry.mode)
    return entry._replace(size=made.size, digest=made.digest, source=content)


def _as_staged(path: str) -> Staged:
    return Staged(path, FILE, _GENERATED_MODE)


def installed_path(written: str, rule: Rule) -> str:
    """A plain path; "" for the prefix itself. An absolute one passes, so that it can be listed."""
    path = posixpath.normpath(written)
    if path in (".", "/"):
        return ""
    if fault := path_error(path.lstrip("/")):
        raise PackError(f"{written} {fault}", where=rule.where)
    return path
