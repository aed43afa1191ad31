"""A release: the entries that can be installed, and where their content is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable, NamedTuple

from ..model.entries import Entry, Identity
from .package import Package

ELF_MAGIC = b"\x7fELF"
ELF_NPU = 0x1029  # the e_machine of an Ascend kernel

# Is shown the start of each ELF file as it passes on its way into a package or prefix, and may raise.
ElfCheck = Callable[[Entry, memoryview], None]


class Release(NamedTuple):
    """All that can be installed, whether it comes from a manifest or from a package."""

    identity: Identity
    declarations: Sequence[Entry]
    # What CANN's bookkeeping needs from the manifest, by file name: filelist.csv, RECORD, version.info.
    attachments: Sequence[Entry]
    package: Package | None = None  # holds the content of entries whose source is an offset
    check_elf: ElfCheck | None = None
    glibc: str = ""  # the oldest version that its libraries run on


def release_of(package: Package) -> Release:
    return Release(package.identity, package.declarations, package.attachments, package, glibc=package.glibc)
