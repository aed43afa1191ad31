"""Turns the `user:group` of a manifest into this machine's numbers, and numbers back into names."""

from __future__ import annotations

import grp
import os
import pwd
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache

from ..model.entries import Entry, Ids
from ..model.errors import PackError

_MAX_ID = 2**32 - 2


def current_ids() -> Ids:
    return os.geteuid(), os.getegid()


def parse_owner(text: str, chosen: Ids, where: str = "") -> Ids:
    """`user:group` or a bare user, by name or number. `$username` and `$usergroup` stand for `chosen`."""
    user, _, group = (part.strip() for part in text.partition(":"))
    uid = chosen[0] if user == "$username" else _number("user", user, lambda n: pwd.getpwnam(n).pw_uid, where)
    if group == "$usergroup":
        return uid, chosen[1]
    if group:
        return uid, _number("group", group, lambda name: grp.getgrnam(name).gr_gid, where)
    try:
        return uid, pwd.getpwuid(uid).pw_gid
    except KeyError:
        raise PackError(f"user {user} has no group of its own", "Write USER:GROUP.", where=where) from None


def resolve_owners(entries: Iterable[Entry], chosen: Ids) -> dict[str, Ids]:
    """The numbers for every owner that the entries name."""
    examples = {entry.owner: entry for entry in entries}
    return {owner: parse_owner(owner, chosen, entry.scope.origin) for owner, entry in examples.items()}


def may_grant(ids: Ids) -> bool:
    """Whether this process may give a file to this owner."""
    return os.geteuid() == 0 or (ids[0] == os.geteuid() and ids[1] in (os.getegid(), *os.getgroups()))


def require_grantable(owners: Iterable[Ids]) -> None:
    """Refuse owners to whom this process may not give a file."""
    for ids in owners:
        if not may_grant(ids):
            raise PackError(f"only root can install files that belong to {owner_name(ids)}")


def primary_group(uid: int, default: int) -> int:
    """For a user without a name, `default`, but never root's group."""
    try:
        return pwd.getpwuid(uid).pw_gid
    except KeyError:
        return default or uid


def user_name(uid: int) -> str:
    return owner_name((uid, 0)).partition(":")[0]


@lru_cache(maxsize=None)
def owner_name(ids: Ids) -> str:
    """`user:group`, with a number where there is no name, as is common in containers."""
    user, group = map(str, ids)
    with suppress(KeyError):
        user = pwd.getpwuid(ids[0]).pw_name
    with suppress(KeyError):
        group = grp.getgrgid(ids[1]).gr_name
    return f"{user}:{group}"


def _number(what: str, name: str, look_up: Callable[[str], int], where: str) -> int:
    if name.isascii() and name.isdigit() and int(name) <= _MAX_ID:
        return int(name)
    try:
        return look_up(name)
    except (KeyError, ValueError):
        raise PackError(f'there is no {what} "{name}" on this machine', where=where) from None
