"""The output formats by name. A writer is loaded only when it is used."""

from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from .job import BuildJob
lazy from . import archive, deb, rpm, run


class Format(NamedTuple):
    writer: Callable[[], Callable[[BinaryIO, BuildJob], None]]
    mode: int = 0o644
    system: bool = False  # whether the system's package manager installs it


FORMATS = frozendict(
    {
        "tar.zst": Format(lambda: archive.write_tar_zst),
        "tar.gz": Format(lambda: archive.write_tar_gz),
        "run": Format(lambda: run.write_run, 0o755),
        "deb": Format(lambda: deb.write_deb, system=True),
        "rpm": Format(lambda: rpm.write_rpm, system=True),
    }
)
