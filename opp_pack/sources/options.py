"""The options that go with a source."""

from typing import NamedTuple


class SourceOptions(NamedTuple):
    """None: not given. Of these, only `arch` and `trust` apply to a package, and all but `trust` to a manifest."""

    stage: str | None = None
    arch: str | None = None
    version: str | None = None
    chip_name: str | None = None
    timestamp: str | None = None
    trust: str | None = None  # a list of allowed signers
