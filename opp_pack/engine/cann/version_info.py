"""Reads the versions that a package requires of others from its version.info."""

from __future__ import annotations

import operator
import re
from typing import NamedTuple

from ..model.errors import PackError
from ..model.versions import Version, parse_version
from .layout import read_settings

_KEY = re.compile(r"required_package_(.+)_version")
_TERM = re.compile(r"(>=|<=|==|>|<|=|)\s*(\w[\w.+-]*)")
_TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}


class Bound(NamedTuple):
    sign: str  # one of >= <= > < =
    version: str

    def admits(self, version: str) -> bool:
        wanted, found = parse_version(self.version), parse_version(version)
        if not wanted.prerelease:  # only as many parts are compared as the requirement gives
            found = Version(found.release[: len(wanted.release)], "")
        return bool(_TESTS[self.sign](found.order(), wanted.order()))


class Requirement(NamedTuple):
    package: str
    text: str
    ranges: list[list[Bound]]  # met if all the bounds of any one range are

    def admits(self, version: str) -> bool:
        return any(all(bound.admits(version) for bound in bounds) for bounds in self.ranges)


def parse_requirements(version_info: str, where: str = "") -> list[Requirement]:
    matches = ((_KEY.fullmatch(key), text) for key, text in read_settings(version_info).items())
    return [Requirement(match[1], text, _ranges(text, match[0], where)) for match, text in matches if match and text]


def _ranges(text: str, key: str, where: str) -> list[list[Bound]]:
    ranges: list[list[Bound]] = []
    for term in filter(None, map(str.strip, text.split(","))):
        match = _TERM.fullmatch(term)
        if not match:
            raise PackError(f'cannot read "{term}" in {key}', 'An example: ">=8.5, <9.2, 10.0"', where=where)
        bound = Bound(match[1].replace("==", "=") or "=", match[2])
        # A range has one lower and one upper bound at the most, and a bare version stands alone.
        signs = {other.sign[0] for other in ranges[-1]} if ranges else {"="}
        if bound.sign == "=" or signs & {"=", bound.sign[0]}:
            ranges.append([])
        ranges[-1].append(bound)
    return ranges
