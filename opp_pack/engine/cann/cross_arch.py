"""Cross builds: a package for another architecture that joins the native package of its name."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..model.entries import DIR, Entry, Identity, machine_arch
from ..model.paths import all_ancestors
from ..transaction.prefix import Prefix
from . import stock
from .filelist import FileList

_LIBRARY = re.compile(r"\.(a|so(\.[0-9]+)*)$|(^|/)(lib|lib64|devlib)/")


def key_for(prefix: Prefix, identity: Identity) -> str:
    """The package's name, or `name:arch` if it is to be tracked beside the native package."""
    is_cross_arch = f"{identity.name}:{identity.arch}"
    if is_cross_arch in prefix.state.packages:
        return is_cross_arch
    if identity.arch == machine_arch():
        return identity.name
    if identity.share_name in stock.external_names(prefix):
        present = stock.identity(prefix, identity.share_name)
    elif identity.name in prefix.state.packages:
        present = prefix.state.packages[identity.name].identity
    else:
        return identity.name
    return identity.name if present.arch == identity.arch else is_cross_arch


def additions(prefix: Prefix, identity: Identity, entries: Sequence[Entry]) -> list[Entry]:
    """The libraries whose path names the other architecture, except those that the native package has."""
    native = prefix.state.packages.get(identity.name)
    taken = prefix.record(native).entries if native else {}
    listed = FileList.read(prefix, identity.share_name)
    prefix.feedback.message(
        f"note: {identity.name} is installed for another architecture, so only the libraries for "
        f"{identity.arch} are added, as {identity.name}:{identity.arch}"
    )
    libraries = {
        entry.path
        for entry in entries
        if entry.kind != DIR and identity.arch in entry.path and _LIBRARY.search(entry.path)
        if entry.path not in taken and not listed.holds(entry.path)
    }
    wanted = libraries | {directory for directory in all_ancestors(libraries) if identity.arch in directory}
    return [entry for entry in entries if entry.path in wanted]
