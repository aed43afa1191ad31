"""The errors that users see, and how they read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


class PackError(Exception):
    """A refusal or failure with a known cause.

    `where` is a file, or `file:line`. Each detail is printed on a line of its own below the message.
    """

    status = 1

    def __init__(self, message: str, *details: str, where: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.details = details
        self.where = where

    def __str__(self) -> str:
        head = f"{self.where}: error: " if self.where else "error: "
        return "\n  ".join(map(printable, (head + self.message, *self.details)))


class UsageError(PackError):
    """The command was called wrongly."""

    status = 2


class DamagedState(PackError):
    """What a prefix remembers about its packages is lost or unreadable."""


class ManyErrors(PackError):
    """Independent faults that were found in one pass, so that all can be mended at once."""

    def __init__(self, errors: Sequence[PackError]) -> None:
        super().__init__(errors[0].message)
        self.errors = errors
        self.args = (errors,)  # for pickle, which brings it back from a process pool

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors))


class Interrupted(BaseException):
    """A signal asked the process to stop."""


def as_pack_error(cause: BaseException) -> PackError:
    if isinstance(cause, PackError):
        return cause
    if isinstance(cause, Interrupted):
        return PackError(f"stopped by {cause}")
    if isinstance(cause, OSError) and cause.strerror:
        return PackError(f"{cause.filename}: {cause.strerror}" if cause.filename else cause.strerror)
    return PackError(
        f"unexpected {type(cause).__name__}: {cause}",
        "This is a fault in opp-pack. Set OPP_PACK_TRACEBACK=1 to see where it arises.",
    )


def raise_all(errors: Sequence[PackError]) -> None:
    if errors:
        raise errors[0] if len(errors) == 1 else ManyErrors(errors)


def printable(text: str) -> str:
    """Escape newlines, terminal controls and undecodable bytes, which any file name may hold."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def truncate_lines(lines: Sequence[str], limit: int = 20) -> list[str]:
    """The first few lines, and a count of the rest."""
    rest = [f"... and {len(lines) - limit:,} more"] if len(lines) > limit else []
    return [*lines[:limit], *rest]


def did_you_mean(word: str, known: Iterable[str]) -> list[str]:
    """A detail that names the closest known word, if one is close."""
    from difflib import get_close_matches

    folded = {name.lower(): name for name in known}
    return [f"Did you mean {folded[match]}?" for match in get_close_matches(word.lower(), folded, n=1)]
