"""How the conventions read the content of a package, and add to it."""

from collections.abc import Callable

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.model.entries import Entry, Rank, Scope
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import path_error

type Read = Callable[[Entry], bytes]

FILE_MODE, PROGRAM_MODE = 0o440, 0o550
MAX_UNPACKED_BYTES = 1 << 30  # of one wheel or device archive, which is held in memory


def added_file(path: str, content: bytes, origin: str, mode: int = FILE_MODE, rank: int = Rank.UNLISTED) -> Entry:
    """A file that is part of every install type, and gives way to one that the manifest lists."""
    if fault := path_error(path):
        raise PackError(f"{path} {fault}", where=origin)
    return generated(path, content, mode)._replace(scope=Scope(rank, origin=origin))


def origin_of(entry: Entry) -> str:
    """What a message calls a file: its staged path if it has one."""
    return entry.source if isinstance(entry.source, str) else entry.path
