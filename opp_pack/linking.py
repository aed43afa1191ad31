"""Reads what an ELF file tells the dynamic linker: its own name, the libraries that it needs, and where."""

import io
import struct
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from opp_pack.engine.archive.release import ELF_MAGIC, ELF_NPU
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import PackError

_LINKED_TYPES = (2, 3)  # ET_EXEC, ET_DYN


class Linking(NamedTuple):
    soname: str = ""
    needed: tuple[str, ...] = ()
    runpath: str = ""
    rpath: str = ""


def read_linking(entry: Entry) -> Linking:
    """Of a staged or generated file. Empty unless it is a dynamically linked library or program."""
    source = entry.source
    with io.BytesIO(source) if isinstance(source, bytes) else open(str(source), "rb") as file:
        # Kernels come by the thousand and link to nothing, so the header decides before pyelftools starts.
        magic, kind, machine = struct.unpack("<4s12xHH", file.read(20).ljust(20, b"\0"))
        if magic != ELF_MAGIC or kind not in _LINKED_TYPES or machine == ELF_NPU:
            return Linking()
        try:
            segments = [part for part in ELFFile(file).iter_segments() if isinstance(part, DynamicSegment)]
            tags = [vars(tag) for segment in segments for tag in segment.iter_tags()]
        except (ELFError, ValueError, OverflowError, OSError, AssertionError) as error:
            raise PackError(f"{entry.path} is a damaged ELF file: {error}", where=entry.scope.origin) from error
    needed = tuple(dict.fromkeys(tag["needed"] for tag in tags if "needed" in tag))
    texts = {key: tag[key] for tag in tags for key in ("soname", "runpath", "rpath") if key in tag}
    return Linking(needed=needed, **texts)
