"""Reads what an ELF file tells the dynamic linker: its processor and name, what it needs, and what it exports."""

import io
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

lazy from elftools.common.exceptions import ELFError
lazy from elftools.elf.dynamic import DynamicSegment
lazy from elftools.elf.elffile import ELFFile

from opp_pack.engine.archive.contents import open_content
from opp_pack.engine.archive.release import ELF_MAGIC, ELF_NPU
from opp_pack.engine.model.entries import Entry, normal_arch
from opp_pack.engine.model.errors import PackError

NPU = "an NPU"

_CARD = "aarch64"
_MACHINES = {3: "i386", 21: "ppc64", 40: "32-bit arm", 62: "x86_64", 183: "aarch64", ELF_NPU: NPU}
_EI_DATA, _BIG_ENDIAN, _E_MACHINE = 5, 2, slice(18, 20)
_ON_CARD = re.compile(r"(?:^|/)(?:aicpu/kernel|cpu/aicpu_kernel|op_tiling_device|op_master_device|device)/")
_ARCH_NAME = re.compile(r"(?<![a-z0-9])(?:aarch64|x86_64|arm64|amd64)(?![a-z0-9])")
_LINKED_TYPES = (2, 3)  # ET_EXEC, ET_DYN
_FUNCTION_TYPES = (2, 10)  # STT_FUNC, STT_GNU_IFUNC
_VISIBLE = (0, 3)  # STV_DEFAULT, STV_PROTECTED
_WEAK_VERSION = 2  # VER_FLG_WEAK: the linker only warns if such a version is absent
_SYMBOL = frozendict({32: "I8xBBH", 64: "IBBH16x"})  # st_name, st_info, st_other, st_shndx


class Linking(NamedTuple):
    soname: str = ""
    needed: tuple[str, ...] = ()
    runpath: str = ""
    rpath: str = ""
    required_versions: tuple[tuple[str, str], ...] = ()  # such as ("libc.so.6", "GLIBC_2.34")
    defined_versions: tuple[str, ...] = ()

    def requires(self, family: str) -> str:
        """The newest version that it needs of GLIBC, GLIBCXX or the like, such as "2.34". Empty for none."""
        return newest((version for _, version in self.required_versions), family)


def machine(start: bytes | memoryview) -> str | None:
    """What the file that starts so is built for; None if it is no ELF file."""
    if start[:4] != ELF_MAGIC or len(start) < _E_MACHINE.stop:
        return None
    number = int.from_bytes(start[_E_MACHINE], "big" if start[_EI_DATA] == _BIG_ENDIAN else "little")
    return _MACHINES.get(number) or f"ELF machine {number}"


def runs_on_card(path: str) -> bool:
    return bool(_ON_CARD.search(path))


def demanded_by(path: str) -> str | None:
    """The architecture that a path calls for in any package."""
    if runs_on_card(path):
        return _CARD
    names = _ARCH_NAME.findall(path)
    return normal_arch(names[-1]) if names else None


def newest(versions: Iterable[str], family: str) -> str:
    """The highest number among symbol versions such as GLIBC_2.17. GLIBC_PRIVATE has none."""
    numbers = (number for name, _, number in (each.rpartition("_") for each in versions) if name == family)
    numbered = [number for number in numbers if all(part.isdecimal() for part in number.split("."))]
    return max(numbered, key=lambda number: [int(part) for part in number.split(".")], default="")


def parse_linking(content: bytes | BinaryIO, name: str, where: str = "") -> Linking:
    """Empty unless it is a dynamically linked library or program. `name` and `where` are for the error."""
    with _dynamic(content, name, where) as tables:
        return tables.linking() if tables else Linking()


def parse_exports(content: bytes | BinaryIO, name: str, where: str = "") -> frozenset[str]:
    """The functions that dlsym finds in a library. Those of C++ keep their mangled names."""
    with _dynamic(content, name, where) as tables:
        return frozenset(tables.exports() if tables else ())


def read_linking(entry: Entry) -> Linking:
    with open_content(entry) as file:
        return parse_linking(file, entry.path, entry.scope.origin)


@contextmanager
def _dynamic(content: bytes | BinaryIO, name: str, where: str) -> Iterator[_Tables | None]:
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    file.seek(0)
    # Kernels come by the thousand and link to nothing, so the header decides before pyelftools starts.
    magic, kind, machine = struct.unpack("<4s12xHH", file.read(20).ljust(20, b"\0"))
    if magic != ELF_MAGIC or kind not in _LINKED_TYPES or machine == ELF_NPU:
        yield None
        return
    try:
        segments = (part for part in ELFFile(file).iter_segments() if isinstance(part, DynamicSegment))
        yield next(map(_Tables, segments), None)
    except (ELFError, ValueError, OverflowError, OSError, AssertionError, LookupError, struct.error) as error:
        raise PackError(f"{name} is a damaged ELF file: {error}", where=where) from error


class _Tables:
    """The tables of a dynamic segment, which pyelftools finds. It would take seconds to decode large ones."""

    def __init__(self, segment: DynamicSegment) -> None:
        self.segment = segment
        self.tags = list(segment.iter_tags())
        self.values = {tag["d_tag"]: tag["d_val"] for tag in self.tags}
        self.strings = self.read(self.offset("DT_STRTAB"), self.values["DT_STRSZ"])

    def linking(self) -> Linking:
        tags = [vars(tag) for tag in self.tags]
        required = [
            (self.string(library), self.string(version))
            for at, (count, library, first) in self.chain(self.offset("DT_VERNEED"), "DT_VERNEEDNUM", "2xHIII")
            for _, (flags, version) in self.chain(at + first, count, "4xH2xII")
            if not flags & _WEAK_VERSION
        ]
        defined = [
            self.string(self.unpack(at + first, "I")[0])
            for at, (first,) in self.chain(self.offset("DT_VERDEF"), "DT_VERDEFNUM", "12xII")
        ]
        return Linking(
            needed=tuple(dict.fromkeys(tag["needed"] for tag in tags if "needed" in tag)),
            required_versions=tuple(required),
            defined_versions=tuple(defined),
            **{key: tag[key] for tag in tags for key in ("soname", "runpath", "rpath") if key in tag},
        )

    def exports(self) -> Iterator[str]:
        layout = struct.Struct("<" + _SYMBOL[self.segment.elffile.elfclass])
        table = self.read(self.offset("DT_SYMTAB"), self.segment.num_symbols() * layout.size)
        for name, info, other, section in layout.iter_unpack(table):
            if section and info >> 4 and info & 0xF in _FUNCTION_TYPES and other & 3 in _VISIBLE:
                yield self.string(name)

    def chain(self, at: int, count: int | str, layout: str) -> Iterator[tuple[int, list[int]]]:
        """Records whose last field is the distance to the next. `count` is their number, or the tag that has it."""
        for _ in range(self.values.get(count, 0) if isinstance(count, str) else count):
            *fields, distance = self.unpack(at, layout)
            yield at, fields
            if not distance:
                break
            at += distance

    def offset(self, tag: str) -> int:
        return self.segment.get_table_offset(tag)[1] or 0

    def unpack(self, at: int, layout: str) -> tuple[int, ...]:
        return struct.unpack("<" + layout, self.read(at, struct.calcsize("<" + layout)))

    def read(self, at: int, size: int) -> bytes:
        if at + size > self.segment.elffile.stream_len:
            raise ValueError("a table lies past the end of the file")
        self.segment.stream.seek(at)
        return bytes(self.segment.stream.read(size))

    def string(self, at: int) -> str:
        return self.strings[at : self.strings.index(0, at)].decode(errors="replace")
