"""The options that go with a source."""

from typing import NamedTuple


class SourceOptions(NamedTuple):
    """None: not given. A kind of source refuses those that do not apply to it."""

    stage: str | None = None
    arch: str | None = None
    version: str | None = None
    chip_name: str | None = None
    timestamp: str | None = None
    trust: str | None = None  # a list of allowed signers
    chip: str | None = None  # chooses among a wheel's trees
