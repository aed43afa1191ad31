"""What a writer is asked to write, and how."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from opp_pack.engine.archive.decompression import ZSTD
from opp_pack.engine.archive.release import Release
from opp_pack.engine.model.entries import Entry, Identity
from opp_pack.engine.model.feedback import Feedback

from .snapshot import Snapshot, take_snapshot

DEFAULT_EPOCH = 1_735_689_600  # 2025-01-01, for all times when SOURCE_DATE_EPOCH is not set


class PackageMetadata(NamedTuple):
    """What a deb or an rpm says about itself, and no manifest does."""

    summary: str = ""
    maintainer: str = ""
    license: str = ""


@dataclass(frozen=True)
class BuildJob:
    release: Release
    entries: Sequence[Entry]  # those of a full install, with collisions resolved
    feedback: Feedback
    workers: int = 0  # 0: as many as the machine affords
    epoch: int = DEFAULT_EPOCH
    codec: str = ZSTD  # for a format whose name does not say
    prefix: str | None = None  # where a deb or an rpm installs; None for CANN's place
    metadata: PackageMetadata = field(default_factory=PackageMetadata)
    absent: tuple[str, ...] = ()  # the optional files that are not staged

    @cached_property
    def snapshot(self) -> Snapshot:
        """Taken once, so that all formats hold the same content."""
        return take_snapshot(self.release, self.workers)


def file_name(identity: Identity, suffix: str) -> str:
    """`product-chip-name_version_linux-arch.suffix`, as CANN names its packages."""
    chip = identity.chip.lower()
    chip = "A3" if chip == "ascend910_93" else identity.chip[len(chip) - len(chip.removeprefix("ascend")) :]
    stem = "-".join(filter(None, (identity.product, chip, identity.name)))
    return f"{stem}_{identity.version.lower()}_linux-{identity.arch}.{suffix}"
