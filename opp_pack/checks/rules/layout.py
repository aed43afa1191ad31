"""Lint rules on the tree that a source installs: its links, and names that a file system may confuse."""

from collections.abc import Iterator, Sequence

from opp_pack.engine.model.entries import FILE, LINK, Entry, Rank
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import follow, parent

from ..findings import Finding, from_error


def check_layout(entries: Sequence[Entry]) -> Iterator[Finding]:
    yield from _links(entries)
    yield from _case_clashes(entries)


def check_covered_files(declarations: Sequence[Entry]) -> Iterator[Finding]:
    """A link from install_softlink takes the place of whatever else has its path."""
    links = {entry.path: entry for entry in declarations if entry.scope.rank == Rank.SOFTLINK}
    for entry in declarations:
        if entry.path in links and entry.kind == FILE and entry.scope.rank < Rank.UNLISTED:
            link = links[entry.path]
            yield Finding(
                "link-hides-file",
                link.scope.origin,
                f"the link {link.path} -> {link.target} takes the place of a listed file, which is left out",
                "Give the link another path, or drop the file.",
                entry.path,
                (f"listed at  {entry.scope.origin}",),
            )


def _links(entries: Sequence[Entry]) -> Iterator[Finding]:
    paths = {"", *(entry.path for entry in entries)}
    # A link at an absolute path is a driver's, and has no prefix to stay in.
    links = [entry for entry in entries if entry.kind == LINK and not entry.path.startswith("/")]
    targets = {link.path: link.target for link in links}
    for link in links:
        try:
            reached = follow(link.path, targets, link.scope.origin)
        except PackError as error:
            fix = "Make it a relative link to a path under the prefix, or follow it with dereference."
            yield from_error("escaping-link", error, fix, link.path)
            continue
        if reached not in paths:
            message = f"the link {link.path} -> {link.target} leads to nothing in this package"
            yield Finding("dangling-link", link.scope.origin, message, f"Ship {reached} too.", link.path)


def _case_clashes(entries: Sequence[Entry]) -> Iterator[Finding]:
    first: dict[str, Entry] = {}
    for entry in entries:
        rival = first.setdefault(entry.path.casefold(), entry)
        if rival is not entry and parent(rival.path) == parent(entry.path):  # else their directories clash
            yield Finding(
                "case-clash",
                entry.scope.origin or rival.scope.origin,
                f"{entry.path} and {rival.path} differ only in case",
                "Rename one: a file system that ignores case holds only one of them.",
                entry.path,
            )
