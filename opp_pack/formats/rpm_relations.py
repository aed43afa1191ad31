"""What an rpm provides and requires, as tags of its header."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opp_pack.engine.archive.decompression import ZSTD
from opp_pack.sources.rpm_header import Tag, Value, integers, strings

from .job import BuildJob
from .relations import Dependency
from .system import SystemPackage

RELEASE = "1"

_SIGNS = frozendict({"<": 2, ">": 4, "=": 8})
_FOR_SCRIPTS = 0x100 | 0x200 | 0x400 | 0x800 | 0x1000 | 0x20  # the interpreter of %pre to %postun, and %posttrans
_OF_RPM_ITSELF = 1 << 24


class _Relation(NamedTuple):
    name: str
    sign: str = ""
    version: str = ""
    flags: int = 0


def relations(package: SystemPackage, job: BuildJob, large_files: bool) -> dict[int, Value]:
    provided = [_Relation(name, "=", f"{package.version}-{RELEASE}") for name in (package.name, *package.provides)]
    required = [_Relation("/bin/sh", flags=_FOR_SCRIPTS)]
    required += [relation for dependency in package.depends for relation in _required(dependency, job)]
    if glibc := job.snapshot.glibc:
        required.append(_Relation("glibc", ">=", glibc))
    features = {
        ("BuiltinLuaScripts", "4.2.2-1"): True,
        ("CompressedFileNames", "3.0.4-1"): True,
        ("FileDigests", "4.6.0-1"): True,
        ("LargeFiles", "4.12.0-1"): large_files,
        ("PayloadFilesHavePrefix", "4.0-1"): True,
        ("PayloadIsZstd", "5.4.18-1"): job.codec == ZSTD,
        ("RichDependencies", "4.12.0-1"): any(relation.name.startswith("(") for relation in required),
        ("TildeInVersions", "4.10.0-1"): any("~" in each.name + each.version for each in (*provided, *required)),
    }
    required += [
        _Relation(f"rpmlib({name})", "<=", since, _OF_RPM_ITSELF) for (name, since), used in features.items() if used
    ]
    return {
        **dict(zip((Tag.PROVIDENAME, Tag.PROVIDEFLAGS, Tag.PROVIDEVERSION), _columns(provided), strict=True)),
        **dict(zip((Tag.REQUIRENAME, Tag.REQUIREFLAGS, Tag.REQUIREVERSION), _columns(required), strict=True)),
    }


def _columns(relations: Sequence[_Relation]) -> tuple[Value, Value, Value]:
    ordered = sorted(set(relations))
    return (
        strings([each.name for each in ordered]),
        integers([each.flags | sum(_SIGNS[character] for character in each.sign) for each in ordered]),
        strings([each.version for each in ordered]),
    )


def _required(dependency: Dependency, job: BuildJob) -> Iterator[_Relation]:
    name = dependency.package
    ranges = [[_Relation(name, sign, version) for sign, version in bounds] for bounds in dependency.ranges]
    if len(ranges) <= 1:
        yield from ranges[0] if ranges else [_Relation(name)]
    elif job.codec == ZSTD:
        terms = [[f"{name} {bound.sign} {bound.version}" for bound in bounds] for bounds in ranges]
        yield _Relation(_joined("or", [_joined("with", bounds) for bounds in terms]))
    else:  # gzip is for an rpm before 4.14, which cannot say "or" of ranges
        job.feedback.message(f"note: an rpm with gzip also accepts a version of {name} between the required ranges")
        yield _Relation(name)
        for sign, outermost in ((">", min), ("<", max)):
            ends = [[each.version for each in bounds if sign in each.sign or each.sign == "="] for bounds in ranges]
            if all(ends):
                version = outermost((end[0] for end in ends), key=_order)
                closed = any(each.version == version and "=" in each.sign for bounds in ranges for each in bounds)
                yield _Relation(name, sign + "=" * closed, version)


def _joined(word: str, terms: list[str]) -> str:
    return "(" + f" {word} ".join(terms) + ")" if len(terms) > 1 else terms[0]


def _order(version: str) -> list[tuple[int, int | str]]:
    """As rpm sorts the parts of a version: a tilde, the end, a word, a number."""
    parts = re.findall(r"~|[A-Za-z]+|[0-9]+", version)
    return [*((0, "") if part == "~" else (3, int(part)) if part.isdigit() else (2, part) for part in parts), (1, "")]
