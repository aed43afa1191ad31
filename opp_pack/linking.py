"""Reads what an ELF file tells the dynamic linker: its processor and name, what it needs, and what it exports."""

import io
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from itertools import count, takewhile
from typing import BinaryIO, NamedTuple

from opp_pack.engine.archive.release import ELF_MAGIC, ELF_NPU
from opp_pack.engine.model.entries import Entry, normal_arch
from opp_pack.engine.model.errors import PackError
from opp_pack.seekable import open_content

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
_PT_LOAD, _PT_DYNAMIC = 1, 2


class _Layout(NamedTuple):
    """The fields that are read, as `struct` formats."""

    header: str  # e_phoff, e_phentsize, e_phnum
    segment: str  # p_type, p_offset, p_vaddr, p_filesz
    symbol: str  # st_name, st_info, st_other, st_shndx
    word: str


# By EI_CLASS: 32 and 64 bits.
_LAYOUTS = frozendict(
    {1: _Layout("28xI10xHH", "III4xI", "I8xBBH", "I"), 2: _Layout("32xQ14xHH", "I4xQQ8xQ", "IBBH16x", "Q")}
)


class _Tag(IntEnum):
    NEEDED, HASH, STRTAB, SYMTAB, STRSZ, SONAME, RPATH, RUNPATH = 1, 4, 5, 6, 10, 14, 15, 29
    GNU_HASH = 0x6FFFFEF5
    VERDEF, VERDEFNUM, VERNEED, VERNEEDNUM = range(0x6FFFFFFC, 0x70000000)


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
    magic, bits, kind, machine = struct.unpack("<4sB11xHH", file.read(20).ljust(20, b"\0"))
    if magic != ELF_MAGIC or kind not in _LINKED_TYPES or machine == ELF_NPU:
        yield None
        return
    try:
        tables = _Tables(file, _LAYOUTS[bits])
        yield tables if tables.tags else None
    except (ValueError, OSError, LookupError) as error:
        reason = "a table is missing" if isinstance(error, LookupError) else error
        raise PackError(f"{name} is a damaged ELF file: {reason}", where=where) from error


class _Tables:
    """The tables of the dynamic segment, found as the dynamic linker finds them: without section headers.

    pyelftools would take a third of the time of `which`, mostly to be imported, and seconds for a large library.
    """

    def __init__(self, file: BinaryIO, layout: _Layout) -> None:
        self.file, self.layout, self.size = file, layout, file.seek(0, io.SEEK_END)
        start, step, number = self.unpack(0, layout.header)
        self.segments = [self.unpack(start + n * step, layout.segment) for n in range(number)]
        # A file of debugging information has the segment, but not its content.
        dynamic = (
            self.records(at, size, layout.word * 2) for kind, at, _, size in self.segments if kind == _PT_DYNAMIC
        )
        self.tags = [(tag, value) for tag, value in takewhile(lambda tag: tag[0], next(dynamic, iter(())))]
        self.values = dict(self.tags)
        self.strings = self.read(self.offset(_Tag.STRTAB), self.values[_Tag.STRSZ]) if self.tags else b""

    def linking(self) -> Linking:
        required = [
            (self.string(library), self.string(version))
            for at, (number, library, first) in self.table(_Tag.VERNEED, _Tag.VERNEEDNUM, "2xHIII")
            for _, (flags, version) in self.chain(at + first, number, "4xH2xII")
            if not flags & _WEAK_VERSION
        ]
        defined = [
            self.string(self.unpack(at + first, "I")[0])
            for at, (first,) in self.table(_Tag.VERDEF, _Tag.VERDEFNUM, "12xII")
        ]
        soname, runpath, rpath = (
            self.string(self.values[tag]) if tag in self.values else ""
            for tag in (_Tag.SONAME, _Tag.RUNPATH, _Tag.RPATH)
        )
        needed = dict.fromkeys(self.string(value) for tag, value in self.tags if tag == _Tag.NEEDED)
        return Linking(soname, tuple(needed), runpath, rpath, tuple(required), tuple(defined))

    def exports(self) -> Iterator[str]:
        size = self.symbol_count() * struct.calcsize("<" + self.layout.symbol)
        for name, info, other, section in self.records(self.offset(_Tag.SYMTAB), size, self.layout.symbol):
            if section and info >> 4 and info & 0xF in _FUNCTION_TYPES and other & 3 in _VISIBLE:
                yield self.string(name)

    def symbol_count(self) -> int:
        """Only a hash table has it. In GNU's, the last symbol ends the last bucket's chain, with an odd hash."""
        if _Tag.GNU_HASH not in self.values:
            return self.unpack(self.offset(_Tag.HASH), "4xI")[0]
        at = self.offset(_Tag.GNU_HASH)
        buckets, first_hashed, filter_words = self.unpack(at, "III")
        at += 16 + filter_words * struct.calcsize("<" + self.layout.word)
        last_chain = max(self.unpack(at, f"{buckets}I"), default=0)
        if last_chain < first_hashed:
            return first_hashed
        hashes = at + 4 * (buckets - first_hashed)
        return next(symbol + 1 for symbol in count(last_chain) if self.unpack(hashes + 4 * symbol, "I")[0] & 1)

    def table(self, start: _Tag, number: _Tag, layout: str) -> Iterable[tuple[int, list[int]]]:
        return self.chain(self.offset(start), self.values[number], layout) if start in self.values else ()

    def chain(self, at: int, number: int, layout: str) -> Iterator[tuple[int, list[int]]]:
        """Records whose last field is the distance to the next, each with its offset."""
        for _ in range(number):
            *fields, distance = self.unpack(at, layout)
            yield at, fields
            if not distance:
                break
            at += distance

    def offset(self, tag: _Tag) -> int:
        """In the file. A tag gives an address in memory."""
        address = self.values[tag]
        for kind, at, start, size in self.segments:
            if kind == _PT_LOAD and start <= address < start + size:
                return at + address - start
        raise ValueError("a table lies in no segment")

    def records(self, at: int, size: int, layout: str) -> Iterator[tuple[int, ...]]:
        return struct.iter_unpack("<" + layout, self.read(at, size - size % struct.calcsize("<" + layout)))

    def unpack(self, at: int, layout: str) -> tuple[int, ...]:
        return struct.unpack("<" + layout, self.read(at, struct.calcsize("<" + layout)))

    def read(self, at: int, size: int) -> bytes:
        if size and at + size > self.size:
            raise ValueError("a table lies past the end of the file")
        self.file.seek(min(at, self.size))
        return self.file.read(size)

    def string(self, at: int) -> str:
        end = self.strings.find(0, min(at, len(self.strings)))
        if end < 0:
            raise ValueError("a name lies outside the string table")
        return self.strings[at:end].decode(errors="replace")
