"""Finds the oldest glibc that a release's libraries and programs run on."""

from collections.abc import Iterable, Sequence

from opp_pack.engine.archive.contents import for_each, read_start
from opp_pack.engine.model.entries import FILE, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.linking import machine, newest, read_linking, runs_on_card

_KERNELS_AND_SOURCES = (".o", ".json", ".h", ".hpp", ".cpp", ".py")  # nearly all of a package, and not worth opening


def required_glibc(entries: Sequence[Entry], arch: str, feedback: Feedback) -> str:
    """Such as "2.34". Empty if nothing links to glibc."""
    files = [entry for entry in entries if entry.kind == FILE and may_link(entry.path)]
    found = for_each(lambda entry: glibc_of(entry, read_start(entry.source), arch), files, None, feedback, "Checking")
    return newest_glibc(version for _, version in found)


def may_link(path: str) -> bool:
    return not path.endswith(_KERNELS_AND_SOURCES)


def glibc_of(entry: Entry, start: bytes, arch: str) -> str:
    """For the file that starts so. The host loads neither the card's code nor another architecture's stubs."""
    if machine(start) != arch or runs_on_card(entry.path):
        return ""
    try:
        return read_linking(entry).requires("GLIBC")
    except PackError:  # a damaged library, which lint reports
        return ""


def newest_glibc(versions: Iterable[str]) -> str:
    return newest({f"GLIBC_{version}" for version in versions}, "GLIBC")
