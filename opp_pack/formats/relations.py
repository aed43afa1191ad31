"""CANN's names, versions and requirements, spelled so that dpkg and rpm compare them as CANN does."""

import re
from typing import NamedTuple

from opp_pack.engine.cann.stock import canonical_name
from opp_pack.engine.cann.version_info import Bound, parse_requirements
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.versions import parse_version

_RENAMED = {"runtime": "npu-runtime"}
_KNOWN_PRERELEASES = ("alpha", "beta", "rc")  # whose order is that of the alphabet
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
    version = parse_version(text)
    spelled = _dotted(version.release)
    if words := re.findall(r"[a-z]+|[0-9]+", version.prerelease.lower()):
        spelled += ("~" if words[0] in _KNOWN_PRERELEASES else "~~") + ".".join(words)
    build = re.findall(r"[A-Za-z0-9]+", text.partition("+")[2])
    return f"{spelled}+{'.'.join(build)}" if build else spelled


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
    if version.prerelease:
        return [Bound(bound.sign, spelled)]
    *leading, last = version.release
    start, end = _start_of(version.release), _start_of((*leading, last + 1))
    return {
        ">=": [Bound(">=", start)],
        ">": [Bound(">=", end)],
        "<": [Bound("<", start)],
        "<=": [Bound("<", end)],
        "=": [Bound(">=", start), Bound("<", end)],
    }[bound.sign]


def _start_of(release: tuple[int, ...]) -> str:
    while len(release) > 2 and not release[-1]:  # or 8.2.RC1 would come before the start of 8.2.0
        release = release[:-1]
    return _dotted(release) + _BEFORE_ANY_PRERELEASE


def _dotted(release: tuple[int, ...]) -> str:
    return ".".join(map(str, release))
