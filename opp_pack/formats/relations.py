"""CANN's names, versions and requirements, spelled so that dpkg and rpm compare them as CANN does."""

import re
from typing import NamedTuple

from opp_pack.engine.cann.stock import canonical_name
from opp_pack.engine.cann.version_info import Bound, parse_requirements
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.versions import POST, PRERELEASES, Label, Version, parse_version

_RENAMED = {"runtime": "npu-runtime"}
# What stands before a label. The known prereleases are in the order of the alphabet, and all others come first.
_SEPARATORS = frozendict({**dict.fromkeys(PRERELEASES, "~"), POST: "+"})
_LAST_NUMBER = 999  # of a label
_BEFORE_ANY_PRERELEASE = "~~"


class Dependency(NamedTuple):
    package: str
    ranges: list[list[Bound]]  # met if all the bounds of any one range are


def package_name(name: str) -> str:
    """By Debian's rule, the stricter of the two, so that a package has one name in both formats."""
    plain = canonical_name(name).lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", plain):
        raise PackError(
            f'"{name}" cannot be the name of a deb or rpm',
            "It needs two or more of a-z 0-9 + . - _ and a letter or digit first.",
        )
    return _RENAMED.get(plain, plain)


def package_version(text: str) -> str:
    """9.1.0-beta.2 becomes 9.1.0~beta.2: in both formats ~ sorts before everything, even the end."""
    if not re.fullmatch(r"[vV]?[0-9][A-Za-z0-9._~+-]*", text):
        raise PackError(
            f'"{text}" cannot be the version of a deb or rpm',
            "It must start with a digit, and hold only letters, digits and . _ - + ~",
        )
    spelled, build = _spelled(parse_version(text)), ".".join(re.findall(r"[A-Za-z0-9]+", text.partition("+")[2]))
    if re.match(r"[0-9p-z]", build):  # it must not sort after +post
        build = f"build.{build}"
    return f"{spelled}+{build}" if build else spelled


def dependencies(version_info: str) -> list[Dependency]:
    return [
        Dependency(
            package_name(requirement.package),
            [[plain for bound in bounds for plain in _plain_bounds(bound)] for bounds in requirement.ranges],
        )
        for requirement in parse_requirements(version_info)
    ]


def _plain_bounds(bound: Bound) -> list[Bound]:
    """CANN compares only as many parts as a bound has: to it, 10.0 is all from 10.0.0-rc1 to 10.0.99."""
    spelled, version = package_version(bound.version), parse_version(bound.version)
    start, end = _start_of(version), _start_of(_next(version))
    is_series = len(version.release) <= 2 and not version.labels  # then its RCs count as more than it
    return {
        ">=": [Bound(">=", start)],
        ">": [Bound(">=", start) if is_series else Bound(">", spelled)],
        "<": [Bound("<", start)],
        "<=": [Bound("<", end)],
        "=": [Bound(">=", start), Bound("<", end)],
    }[bound.sign]


def _next(version: Version) -> Version:
    """The version whose last part is higher by one."""
    *leading, last = (version.labels[-1].numbers or (_LAST_NUMBER,)) if version.labels else version.release
    if not version.labels:
        return version._replace(release=(*leading, last + 1))
    return version._replace(labels=(*version.labels[:-1], version.labels[-1]._replace(numbers=(*leading, last + 1))))


def _start_of(version: Version) -> str:
    if not version.labels and len(version.release) > 2 and not any(version.release[2:]):
        # 8.2.0 starts after the last 8.2.RCn, and may be written 8.2.
        return _spelled(Version(version.release[:2], (Label("rc", (_LAST_NUMBER,)),)))
    return _spelled(version) + _BEFORE_ANY_PRERELEASE


def _spelled(version: Version) -> str:
    labels = (
        _SEPARATORS.get(word, _BEFORE_ANY_PRERELEASE) + ".".join((word, *map(str, numbers)))
        for word, numbers in version.labels
    )
    return ".".join(map(str, version.release)) + "".join(labels)
