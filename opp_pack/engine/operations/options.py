"""What the user asks of an install, and the options that a package then has."""

from __future__ import annotations

from typing import NamedTuple

from ..cann import stock
from ..model.entries import Ids
from ..model.selection import Selection
from ..state.records import Installed, Options
from ..system.users import current_ids, user_name
from ..transaction.prefix import Prefix


class InstallOptions(NamedTuple):
    """What the user asked for. None: as it was installed, or else the default."""

    prefix: str
    type: str | None = None
    chip: str | None = None
    feature: str | None = None
    owner: str | None = None
    for_all: bool | None = None
    for_all_by_default: bool = False  # for a first install; a .run that root calls says so
    dry_run: bool = False
    overwrite: bool = False
    force: bool = False
    hooks: bool = True
    rollback: bool = True  # keep what is replaced
    quiet: bool = False  # passed on to hooks
    upgrade_only: bool = False
    layout: str | None = None
    docker_root: str = ""  # the start of the prefix that will not be there when the tree is used


def options_for(
    prefix: Prefix, asked: InstallOptions, before: Installed | None, ids: Ids | None, is_stock: bool
) -> Options:
    """An upgrade keeps the choices of the install. In another user's prefix, root installs for that user."""
    kept = before.options if before else Options(Selection(), prefix.owner or current_ids(), for_all=False)
    if not before and not ids and prefix.owner:
        prefix.feedback.message(
            f"The prefix belongs to {user_name(kept.ids[0])}, and so will the files (--owner overrides that)."
        )
    everyone = kept.for_all if asked.for_all is None else asked.for_all
    if asked.for_all is None and (not before or is_stock):
        everyone = asked.for_all_by_default or stock.installed_for_all(prefix)
        if everyone and not asked.for_all_by_default:
            prefix.feedback.message(
                "This tree was installed for all users, so this package is too (--no-for-all declines)."
            )
    selection = kept.selection.overridden(asked.type, asked.chip, asked.feature)
    return Options(selection, ids or kept.ids, everyone, asked.layout or kept.layout)
