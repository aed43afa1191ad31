"""Finds the compiled kernels that an operator had for a chip, and has no more."""

from collections.abc import Iterator, Sequence

from opp_pack.engine.model.text import count

from .differences import EVERYONE, Difference
from .model import IndexEntry, Operator
from .readers.ascend_types import DTYPE_CONSTANTS, FORMAT_NAMES, dtype_name

type _Combination = dict[str, str]  # what a kernel's key says of each port


def kernel_differences(
    old: Sequence[IndexEntry], new: Sequence[IndexEntry], now: Operator | None
) -> Iterator[Difference]:
    """`old` and `new` are the entries of all vendors, since the runtime takes any one's kernel for a combination."""
    if not new:
        yield Difference("kernel.lost", EVERYONE, "lost all its compiled kernels")
        return
    before, after = _combinations(old), _combinations(new)
    # A port that came or went is a difference of its own.
    ports = [port for port in next(iter(before), ()) if all(port in each for each in before + after)]
    remaining = {tuple(each[port] for port in ports) for each in after}
    lost = sorted({tuple(each[port] for port in ports) for each in before} - remaining)
    # So is a data type that a port no longer declares.
    declared = {port.name: port.dtypes for port in (*now.inputs, *now.outputs) if port.dtypes} if now else {}
    lost = [cells for cells in lost if all(map(_is_declared, map(declared.get, ports), cells, strict=True))]
    if lost and after:
        example = ", ".join(f"{port}={_cell_words(cell)}" for port, cell in zip(ports, lost[0], strict=True))
        words = f"lost the compiled kernel for {count(len(lost), 'combination')} of types, such as {example}"
        yield Difference("kernel.combinations.lost", EVERYONE, words)


def _combinations(entries: Sequence[IndexEntry]) -> list[_Combination]:
    """The parts of a key that belong to no port, such as attributes, go by their position after the ports."""
    return [
        dict(zip([*entry.ports, *(f"key{n}" for n in range(len(cells)))], cells, strict=False))
        for entry in entries
        for cells in sorted({cells for kernel in entry.kernels for cells in kernel.combinations})
    ]


def _types(cell: str) -> tuple[str, str] | None:
    dtype, _, layout = cell.partition(",")
    if not (dtype.isdecimal() and layout.isdecimal() and int(dtype) in DTYPE_CONSTANTS):
        return None
    return dtype_name(DTYPE_CONSTANTS[int(dtype)]), FORMAT_NAMES.get(int(layout), f"format {layout}")


def _is_declared(dtypes: Sequence[str] | None, cell: str) -> bool:
    types = _types(cell)
    return not dtypes or not types or types[0] in dtypes


def _cell_words(cell: str) -> str:
    return " ".join(_types(cell) or [cell]).removesuffix(" ND")
