"""Decides which entries a release comes to in one prefix."""

from __future__ import annotations

import os

from ..archive.release import Release
from ..model.entries import Entry
from ..model.selection import resolve_collisions, select
from ..state.records import Layout, Options, Registration
from ..transaction.prefix import Prefix
from . import bookkeeping, cross_arch


def choose(
    prefix: Prefix, release: Release, options: Options, is_cross_arch: bool, docker_root: str = ""
) -> tuple[list[Entry], list[Entry], Registration]:
    """The declarations that apply, the bookkeeping that is added to them, and the registration."""
    chosen = select(release.declarations, options.selection)
    if is_cross_arch:
        chosen = cross_arch.additions(prefix, release.identity, resolve_collisions(chosen))
    elif options.layout != Layout.CANN:
        chosen = bookkeeping.vendors_only(chosen)
    # Like the stock scripts, write the directory itself into files, and not the link `cann` that leads there today.
    used_at = os.path.realpath(prefix.path)[len(docker_root) :] or "/"
    return bookkeeping.complete(release, chosen, options, used_at, is_cross_arch)
