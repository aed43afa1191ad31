"""Applies all the conventions to the entries of a package, wherever those came from."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from opp_pack.engine.cann.layout import INFO, SITE_PACKAGES
from opp_pack.engine.model.entries import DIR, FILE, LINK, LINK_MODE, Entry, Identity, Rank
from opp_pack.engine.model.paths import all_ancestors, parent

from .content import FILE_MODE, Read, added_file, origin_of
from .hooks import PURE_WHEEL, wheels_of_hook, with_hooks
lazy from .wheels import unpack_wheel

# A wheel of operator builders is installed from a directory that is then removed. One in site-packages stays.
_WHEEL = re.compile(rf"(?:(?P<removed>[^/]+)/es_packages/whl|{SITE_PACKAGES})/[^/]+\.whl")
_SCRIPT = re.compile(rf"{INFO}/[^/]+/script/[^/]+")
_OPERATOR_SOURCES = "opp/built-in/op_impl/ai_core/tbe/impl"
_PLACEHOLDERS = ("acl_base_mdl.h", "acl_mdl.h", "acl_op.h")
_PLACEHOLDER_TEXT = b"/* This placeholder lets acl.h compile. The ge-executor package has the real header. */\n"


def apply_conventions(
    identity: Identity, declarations: Sequence[Entry], read: Read, scripts: Sequence[Entry] = ()
) -> tuple[Identity, list[Entry]]:
    """The identity with its hooks, and the declarations as CANN's install scripts would leave them.

    `scripts` are the files beside the package's install script, whether or not `declarations` has them.
    """
    entries = _with_wheels_installed(declarations, read)
    for wheel in wheels_of_hook(identity, entries, scripts, read):
        entries += unpack_wheel(origin_of(wheel), read(wheel), for_pip=True)
    identity, for_hooks = with_hooks(identity, entries, scripts, read)
    made = [*_init_files(identity, entries), *_stub_links(identity, entries), *_placeholders(identity, entries)]
    return identity, entries + for_hooks + undeclared(made, entries)


def may_read(path: str) -> bool:
    """Whether `apply_conventions` may ask for the content at this path. A reader of a stream keeps those files."""
    return bool(_WHEEL.fullmatch(path) or _SCRIPT.fullmatch(path) or path.endswith(PURE_WHEEL))


def undeclared(additions: Sequence[Entry], declarations: Sequence[Entry]) -> list[Entry]:
    """The additions at paths that the package does not ship itself."""
    free = {entry.path for entry in additions}
    if free:
        free.difference_update(entry.path for entry in declarations)
    return [entry for entry in additions if entry.path in free]


def _with_wheels_installed(declarations: Sequence[Entry], read: Read) -> list[Entry]:
    candidates = {entry.path: entry for entry in declarations if entry.path.endswith(".whl") and entry.kind == FILE}
    wheels = [match for path in candidates if (match := _WHEEL.fullmatch(path))]
    entries = list(declarations)
    for directory in {wheel["removed"] for wheel in wheels if wheel["removed"]}:
        entries = _without(directory, entries)
    for wheel in (candidates[match[0]] for match in wheels):
        entries += unpack_wheel(origin_of(wheel), read(wheel))
    return entries


def _without(directory: str, entries: Sequence[Entry]) -> list[Entry]:
    """The scripts remove the whole directory. What a manifest lists there, other than the wheels, stays."""
    inside = [entry for entry in entries if f"{entry.path}/".startswith(f"{directory}/")]
    listed = {e.path for e in inside if e.kind != DIR and e.scope.rank < Rank.UNLISTED and not _WHEEL.fullmatch(e.path)}
    gone = {entry.path for entry in inside} - listed - all_ancestors(listed)
    return [entry for entry in entries if entry.path not in gone]


def _init_files(identity: Identity, entries: Sequence[Entry]) -> Iterator[Entry]:
    """The compiler imports the sources of an ops_* package as a Python package."""
    if not identity.share_name.startswith("ops_"):
        return
    top = f"{_OPERATOR_SOURCES}/{identity.share_name}"
    for directory in (top, f"{top}/dynamic"):
        inside = directory + "/"
        if any(entry.path.startswith(inside) or (entry.path == directory and entry.kind == DIR) for entry in entries):
            yield added_file(inside + "__init__.py", b"", "")


def _stub_links(identity: Identity, entries: Sequence[Entry]) -> Iterator[Entry]:
    """Linkers are pointed at devlib, and the stubs for the package's own architecture lie two levels down."""
    devlib, below = f"{identity.arch}-linux/devlib", f"linux/{identity.arch}"
    stubs = f"{devlib}/{below}"
    for entry in (entry for entry in entries if entry.path.startswith(stubs)):
        name = posixpath.basename(entry.path)
        is_library = entry.kind != DIR and name.endswith((".so", ".a")) and parent(entry.path) == stubs
        if is_library and entry.scope.rank < Rank.UNLISTED:
            yield Entry(f"{devlib}/{name}", LINK, LINK_MODE, entry.owner, target=f"{below}/{name}", scope=entry.scope)


def _placeholders(identity: Identity, entries: Sequence[Entry]) -> Iterator[Entry]:
    """The runtime's acl.h includes three headers of ge-executor, which need not be installed."""
    directory = f"{identity.arch}-linux/include/acl/"
    if identity.share_name == "runtime" and any(entry.path.startswith(directory) for entry in entries):
        for name in _PLACEHOLDERS:
            yield added_file(directory + name, _PLACEHOLDER_TEXT, "", FILE_MODE, Rank.PLACEHOLDER)
