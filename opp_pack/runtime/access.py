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
        self._closed_directory = cache(self._closed_directory_uncached)

    def barrier(self, path: str) -> str | None:
        """The first path on the way to this one that stops the user from reading it. None if it is absent."""
        if not self.uid:
            return None
        real = os.path.realpath(path)
        closed = self._closed_directory(os.path.dirname(path)) or self._closed_directory(os.path.dirname(real))
        return closed or (None if self._may(real, _ENTER if os.path.isdir(real) else _READ) else real)

    def file_barrier(self, entry: Entry) -> str | None:
        """The same for a scanned file, whose mode settles nearly every case without another system call."""
        path = str(entry.source)
        if not self.uid or (entry.mode & 0o444 == 0o444 and not self._closed_directory(path.rpartition("/")[0])):
            return None
        return self.barrier(path)

    def _closed_directory_uncached(self, directory: str) -> str | None:
        parent = os.path.dirname(directory)
        if parent != directory and (closed := self._closed_directory(parent)):
            return closed
        if os.path.islink(directory) and os.path.isdir(directory):
            return self._closed_directory(os.path.realpath(directory))
        return None if self._may(directory, _ENTER) else directory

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
