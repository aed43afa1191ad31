"""Decides whether a user may read a path, without becoming that user."""

import os
import pwd
import stat
import struct
from collections.abc import Iterator
from functools import cache

from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import UsageError

_READ, _ENTER = 4, 1
_ACL_USER, _ACL_OWNING_GROUP, _ACL_GROUP = 2, 4, 8


class User:
    """The named user, or the one who runs this process."""

    def __init__(self, name: str | None = None) -> None:
        self.is_current = name is None
        if name is None:
            self.name, self.uid, self.groups = "you", os.geteuid(), {os.getegid(), *os.getgroups()}
        elif account := _account(name):
            self.name, self.uid = account.pw_name, account.pw_uid
            self.groups = set(os.getgrouplist(account.pw_name, account.pw_gid))
        elif name.isascii() and name.isdecimal():  # as in a container, which has no account for its user
            self.name, self.uid, self.groups = name, int(name), {int(name)}
        else:
            raise UsageError(f'there is no user "{name}" on this machine')
        self._closed_directories = cache(self._closed_directories_uncached)

    def barrier(self, path: str) -> str | None:
        """The first path on the way to this one that stops the user from reading it. None if it is absent."""
        return next(iter(self.barriers(path)), None)

    def barriers(self, path: str) -> tuple[str, ...]:
        """All such paths, from the top down."""
        if not self.uid:
            return ()
        real = os.path.realpath(path)
        closed = (*self._closed_directories(os.path.dirname(path)), *self._closed_directories(os.path.dirname(real)))
        is_open = self._may(real, _READ) and (not os.path.isdir(real) or self._may(real, _ENTER))
        return tuple(dict.fromkeys(closed if is_open else (*closed, real)))

    def file_barriers(self, entry: Entry) -> tuple[str, ...]:
        """The same for a scanned file, whose mode settles nearly every case without another system call."""
        path = str(entry.source)
        if self.uid and entry.mode & 0o444 == 0o444:
            return self._closed_directories(path.rpartition("/")[0])
        return self.barriers(path)

    def _closed_directories_uncached(self, directory: str) -> tuple[str, ...]:
        parent = os.path.dirname(directory)
        above = self._closed_directories(parent) if parent != directory else ()
        if os.path.islink(directory) and os.path.isdir(directory):
            return (*above, *self._closed_directories(os.path.realpath(directory)))
        return above if self._may(directory, _ENTER) else (*above, directory)

    def _may(self, path: str, right: int) -> bool:
        try:
            info = os.stat(path)
        except OSError, ValueError:
            return True
        if self.is_current:
            return os.access(path, right, effective_ids=True)
        mode = stat.S_IMODE(info.st_mode)
        if info.st_uid == self.uid:
            return bool(mode >> 6 & right)
        acl = list(_acl(path)) or [(_ACL_OWNING_GROUP, 7, 0)]
        own = [rights for tag, rights, who in acl if tag == _ACL_USER and who == self.uid]
        groups = {_ACL_OWNING_GROUP: lambda _: info.st_gid in self.groups, _ACL_GROUP: self.groups.__contains__}
        granted = own or [rights for tag, rights, who in acl if tag in groups and groups[tag](who)]
        # With an ACL, the mode's group bits are the mask.
        return any(rights & mode >> 3 & right for rights in granted) if granted else bool(mode & right)


def _account(name: str) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
    except KeyError, ValueError, OverflowError:
        return None


def _acl(path: str) -> Iterator[tuple[int, int, int]]:
    """The tag, the rights and the user or group of each entry."""
    try:
        return struct.iter_unpack("<HHI", os.getxattr(path, "system.posix_acl_access")[4:])
    except OSError:
        return iter(())
