"""Finds the compiled kernels that an operator had for a chip, and has no more."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from opp_pack.engine.model.text import count

from .differences import EVERYONE, Difference
from .model import IndexEntry
from .readers.ascend_types import DTYPE_CONSTANTS, FORMAT_NAMES, dtype_name

type _Combination = dict[str, str]  # what a kernel's key says of each port


def kernel_differences(
    old: Sequence[IndexEntry], new: Sequence[IndexEntry], dropped: Mapping[str, Collection[str]]
) -> Iterator[Difference]:
    """`old` and `new` are the entries of all vendors, since the runtime takes any one's kernel for a combination.

    `dropped` has the data types that each port no longer declares.
    """
    if not new:
        yield Difference("kernel.lost", EVERYONE, "lost all its compiled kernels")
        return
    before, after = _combinations(old), _combinations(new)
    # A port that came or went is a difference of its own.
    ports = [port for port in next(iter(before), ()) if all(port in each for each in before + after)]
    remaining = {tuple(each[port] for port in ports) for each in after}
    lost = sorted({tuple(each[port] for port in ports) for each in before} - remaining)
    # So is a dropped data type.
    lost = [
        cells
        for cells in lost
        if not any(_types(cell)[0] in dropped.get(port, ()) for port, cell in zip(ports, cells, strict=True))
    ]
    if lost and after:
        example = ", ".join(
            f"{port}={' '.join(_types(cell))}".removesuffix(" ND") for port, cell in zip(ports, lost[0], strict=True)
        )
        words = f"lost the compiled kernel for {count(len(lost), 'combination')} of types, such as {example}"
        yield Difference("kernel.combinations.lost", EVERYONE, words)


def _combinations(entries: Sequence[IndexEntry]) -> list[_Combination]:
    """The parts of a key that belong to no port, such as attributes, go by their position after the ports."""
    return [
        dict(zip([*entry.ports, *(f"key{n}" for n in range(len(cells)))], cells, strict=False))
        for entry in entries
        for cells in sorted({cells for kernel in entry.kernels for cells in kernel.combinations})
    ]


def _types(cell: str) -> tuple[str, ...]:
    """The names of the data type and the format in a part of a key, or else that part as it is."""
    found = re.fullmatch(r"([0-9]{1,9}),([0-9]{1,9})", cell)
    if not found or int(found[1]) not in DTYPE_CONSTANTS:
        return (cell,)
    return dtype_name(DTYPE_CONSTANTS[int(found[1])]), FORMAT_NAMES.get(int(found[2]), f"format {found[2]}")
