"""Collects the members of an archive from outside, and refuses those that no package may hold."""

import stat

from opp_pack.engine.model.entries import DEFAULT_OWNER, DIR, FILE, LINK, LINK_MODE, Entry, Rank, Scope
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.members import Member
from opp_pack.engine.model.paths import MAX_ENTRIES, MAX_PATH_LENGTH, all_ancestors, follow, path_error

MAX_UNPACKED_BYTES = 128 << 30
_MAX_KEPT_BYTES = 32 << 20

# The files of an archive or directory by their paths in it, before anything says where they are installed.
type Payload = dict[str, Entry]

_KINDS = frozendict({stat.S_IFREG: FILE, stat.S_IFDIR: DIR, stat.S_IFLNK: LINK})
_SPECIAL = frozendict({stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"})


def whole_scope(origin: str) -> Scope:
    """For what no manifest describes: every install type, chip and feature has it."""
    return Scope(Rank.UNLISTED, origin=origin)


def owner_text(user: str, group: str) -> str:
    """A deb or an rpm has root where a manifest has whoever installs."""
    return f"{'$username' if user in ('root', '0') else user}:{'$usergroup' if group in ('root', '0') else group}"


class Allowance:
    """How much one file may hold. The archives inside a toolkit count together."""

    def __init__(self, where: str) -> None:
        self._where = where
        self._count = self._size = self._kept = 0

    def spend(self, size: int) -> None:
        """For one entry."""
        self._count, self._size = self._count + 1, self._size + size
        if self._count > MAX_ENTRIES:
            raise PackError(f"this is beyond the limit of {MAX_ENTRIES:,} entries", where=self._where)
        if self._size > MAX_UNPACKED_BYTES:
            raise PackError(f"this is beyond the limit of {MAX_UNPACKED_BYTES >> 30} GiB, unpacked", where=self._where)

    def may_keep(self, size: int) -> bool:
        """Whether this much more content may stay in memory."""
        fits = self._kept + size <= _MAX_KEPT_BYTES
        self._kept += size * fits
        return fits


class Collector:
    """A later member takes the place of an earlier one with its name, as it does when an archive is unpacked."""

    def __init__(self, where: str, allowance: Allowance, set_id: bool = False) -> None:
        """`set_id` admits set-uid and set-gid files, for an archive that is only ever looked at."""
        self._where, self._scope, self._set_id = where, whole_scope(where), set_id
        self._entries: Payload = {}
        self._allowance = allowance

    def admit(self, name: str, mode: int, size: int = 0, target: str = "") -> Entry:
        """Judge a member by its header, before any content is read. `mode` has the file's type too."""
        path, kind = self._path(name), _KINDS.get(stat.S_IFMT(mode))
        if not kind:
            raise self._refusal(name, f"is {_SPECIAL.get(stat.S_IFMT(mode), 'a device')}")
        if kind == FILE and mode & (stat.S_ISUID | stat.S_ISGID) and not self._set_id:
            raise self._refusal(name, f"is a set-{'uid' if mode & stat.S_ISUID else 'gid'} file")
        if kind == LINK and (not target or "\0" in target or len(target) > MAX_PATH_LENGTH):
            raise self._refusal(name, "is a link without a valid target")
        if size < 0 or (kind != DIR and not path):
            raise self._refusal(name, "has an impossible name or size")
        self._allowance.spend(size)
        kept = LINK_MODE if kind == LINK else mode & (0o7777 if self._set_id else 0o777)
        return Entry(
            path,
            kind,
            kept,
            DEFAULT_OWNER,
            size if kind == FILE else 0,
            "",
            target if kind == LINK else "",
            scope=self._scope,
        )

    def add(self, entry: Entry, content: Member | None = None, digest: str = "") -> None:
        if entry.path:
            self._entries[entry.path] = Entry._make((*entry[:5], digest, *entry[6:8], content, entry.scope))

    def add_hard_link(self, name: str, original: str) -> None:
        """It becomes a file of its own, with the same content."""
        entry = self._entries.get(self._path(original))
        if not entry or entry.kind == DIR:
            raise self._refusal(name, f"is a hard link to {original[:200]}, which is no file before it")
        kind = stat.S_IFREG if entry.kind == FILE else stat.S_IFLNK
        path = self.admit(name, kind | entry.mode, entry.size, entry.target).path
        self._entries[path] = entry._replace(path=path)

    def payload(self) -> Payload:
        for directory in sorted(all_ancestors(self._entries) & self._entries.keys()):
            if (kind := self._entries[directory].kind) != DIR:
                below = next(path for path in self._entries if path.startswith(directory + "/"))
                raise self._refusal(below, f"would be written through the {kind} {directory}")
        return self._entries

    def _path(self, name: str) -> str:
        parts = [part for part in name.split("/") if part and part != "."]
        path = "/".join(parts)
        if name.startswith("/") or ".." in parts:
            raise self._refusal(name, "leaves the archive")
        if path and (fault := path_error(path)):
            raise self._refusal(name, fault)
        return path

    def _refusal(self, name: str, fault: str) -> PackError:
        return PackError(f"the member {name[:200]} {fault}", where=self._where)


def require_links_inside(payload: Payload, where: str) -> None:
    links = {entry.path: entry.target for entry in payload.values() if entry.kind == LINK}
    for path, target in links.items():
        try:
            follow(path, links)
        except PackError:
            message = f"the link {path[:200]} -> {target[:200]} leads out of the archive, or into a loop"
            raise PackError(message, where=where) from None
