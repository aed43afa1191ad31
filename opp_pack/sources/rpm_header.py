"""The lead and the headers of an rpm file, as rpm's manual "RPM v4 package format" describes them."""

import struct
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, BinaryIO, NamedTuple

LEAD_MAGIC = b"\xed\xab\xee\xdb"
LEAD = struct.Struct(">4sBBHH66sHH16x")
MAX_HEADER_BYTES, MAX_ARRAY = 0x0FFF_FFFF, 0xF_FFFF
CONFIG, NOREPLACE, GHOST = 1, 16, 64  # in FILEFLAGS

_MAGIC = b"\x8e\xad\xe8\x01\0\0\0\0"
_INTRO = struct.Struct(">8sII")  # the magic, the number of tags, the size of their data
_INDEX = struct.Struct(">IIiI")  # a tag, its type, the offset of its data, its count
_INT16, _INT32, _INT64, _STRING, _BIN, _STRING_ARRAY, _I18N_STRING = range(3, 10)
_INTEGERS = frozendict({1: "B", 2: "B", _INT16: "H", _INT32: "I", _INT64: "Q"})
_MAX_TAGS = 0xFFFF


class SignatureTag(IntEnum):
    REGION = 62
    SHA1, LONGSIZE, LONGARCHIVESIZE, SHA256 = 269, 270, 271, 273
    SIZE, MD5, PAYLOADSIZE, RESERVEDSPACE = 1000, 1004, 1007, 1008


class Tag(IntEnum):
    REGION, I18NTABLE = 63, 100
    NAME, VERSION, RELEASE = 1000, 1001, 1002
    SUMMARY, DESCRIPTION, BUILDTIME, BUILDHOST, SIZE = 1004, 1005, 1006, 1007, 1009
    LICENSE, PACKAGER, GROUP, OS, ARCH, SOURCERPM = 1014, 1015, 1016, 1021, 1022, 1044
    RPMVERSION = 1064
    PREIN, POSTIN, PREUN, POSTUN, PRETRANS, POSTTRANS = 1023, 1024, 1025, 1026, 1151, 1152
    PREINPROG, POSTINPROG, PREUNPROG, POSTUNPROG, PRETRANSPROG, POSTTRANSPROG = 1085, 1086, 1087, 1088, 1153, 1154
    FILESIZES, FILEMODES, FILERDEVS, FILEMTIMES, FILEDIGESTS, FILELINKTOS = 1028, 1030, 1033, 1034, 1035, 1036
    FILEFLAGS, FILEUSERNAME, FILEGROUPNAME, FILEVERIFYFLAGS = 1037, 1039, 1040, 1045
    FILEDEVICES, FILEINODES, FILELANGS = 1095, 1096, 1097
    PROVIDENAME, PROVIDEFLAGS, PROVIDEVERSION = 1047, 1112, 1113
    REQUIREFLAGS, REQUIRENAME, REQUIREVERSION = 1048, 1049, 1050
    DIRINDEXES, BASENAMES, DIRNAMES = 1116, 1117, 1118
    PAYLOADFORMAT, PAYLOADCOMPRESSOR, PAYLOADFLAGS = 1124, 1125, 1126
    LONGFILESIZES, LONGSIZE, FILEDIGESTALGO, ENCODING = 5008, 5009, 5011, 5062
    PAYLOADDIGEST, PAYLOADDIGESTALGO = 5092, 5093


class Value(NamedTuple):
    """What a tag holds, as it is stored."""

    type: int
    length: int
    data: bytes


def string(text: str, translatable: bool = False) -> Value:
    return Value(_I18N_STRING if translatable else _STRING, 1, text.encode() + b"\0")


def strings(texts: Sequence[str]) -> Value:
    return Value(_STRING_ARRAY, len(texts), "\0".join(texts).encode() + b"\0")


def integers(numbers: Sequence[int], bits: int = 32) -> Value:
    kind = {16: _INT16, 32: _INT32, 64: _INT64}[bits]
    return Value(kind, len(numbers), struct.pack(f">{len(numbers)}{_INTEGERS[kind]}", *numbers))


def binary(data: bytes) -> Value:
    return Value(_BIN, len(data), data)


def pack_header(region: int, values: Mapping[int, Value]) -> bytes:
    """All tags lie in the region, which is what digests and signatures cover."""
    index, size = [], 0
    data: list[bytes] = []
    for tag, value in sorted(values.items()):
        gap = -size % struct.calcsize(">" + _INTEGERS.get(value.type, "B"))
        index.append(_INDEX.pack(tag, value.type, size + gap, value.length))
        data += (bytes(gap), value.data)
        size += gap + len(value.data)
    count = len(index) + 1
    first, trailer = (_INDEX.pack(region, _BIN, offset, _INDEX.size) for offset in (size, -count * _INDEX.size))
    return b"".join((_INTRO.pack(_MAGIC, count, size + len(trailer)), first, *index, *data, trailer))


def read_headers(file: BinaryIO) -> dict[int, Any]:
    """The known tags of the main header, from the start of a file, which is left at the payload.

    A string is a str, binary data is bytes, and anything else is a list. Raises ValueError for damage.
    """
    try:
        if LEAD.unpack(file.read(LEAD.size))[0] != LEAD_MAGIC:
            raise ValueError("it does not start as an rpm does")
        _read_header(file)
        file.read(-file.tell() % 8)
        return _read_header(file)
    except struct.error as error:
        raise ValueError("its header is incomplete") from error


def _read_header(file: BinaryIO) -> dict[int, Any]:
    magic, count, size = _INTRO.unpack(file.read(_INTRO.size))
    if magic != _MAGIC or count > _MAX_TAGS or size > MAX_HEADER_BYTES:
        raise ValueError("its header is malformed")
    index, data = file.read(count * _INDEX.size), file.read(size)
    if len(data) != size:
        raise ValueError("its header is incomplete")
    places = {tag: place for tag, *place in _INDEX.iter_unpack(index) if tag in Tag}
    return {tag: _unpack(data, *place) for tag, place in places.items()}


def _unpack(data: bytes, kind: int, offset: int, count: int) -> Any:
    if kind in _INTEGERS:
        return list(struct.unpack_from(f">{count}{_INTEGERS[kind]}", data, offset))
    if kind == _BIN:
        return data[offset : offset + count]
    texts = [text.decode(errors="surrogateescape") for text in data[offset:].split(b"\0", count)[:-1]]
    if len(texts) != count or not texts:
        raise ValueError("its header is malformed")
    return texts[0] if kind == _STRING else texts
