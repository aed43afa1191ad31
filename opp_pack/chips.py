"""Relates the names of chips."""

import re

_SERIES = frozendict({"a2": "910b", "a3": "910_93", "910c": "910_93", "a5": "950"})
# A model of a chip, such as 910b3 or 910_9391, runs the kernels of its family.
_FAMILY = re.compile(r"910_\d\d|\d{3}[bp](?!r)|\d{3}(?!\d)")


def chip_family(chip: str) -> str:
    """The same for Ascend910B3, ascend910b and A2."""
    name = chip.lower().strip().removeprefix("ascend").lstrip(" -_")
    match = _FAMILY.match(name)
    return _SERIES.get(name) or (match[0] if match else name)


def is_for(chip: str, wanted: str) -> bool:
    """Whether a directory for `chip` serves the wanted chip. Any does if none is wanted."""
    return not wanted or chip_family(chip) == chip_family(wanted)
