"""Reads the versions that a package requires of others from its version.info."""

from __future__ import annotations

import operator
import re
from typing import NamedTuple

from ..model.errors import PackError
from ..model.versions import parse_version
from .layout import read_settings

_KEY = re.compile(r"required_package_(.+)_version")
_TERM = re.compile(r"(>=|<=|==|>|<|=|)\s*([vV]?[0-9][\w.!+-]*)")
_TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}


class Bound(NamedTuple):
    sign: str  # one of >= <= > < =
    version: str

    def admits(self, version: str) -> bool:
        wanted, found = parse_version(self.version), parse_version(version)
        cut = found.cut_to(wanted).order()
        if self.sign == ">" and cut == wanted.order():  # to CANN, 8.5.0 is more than 8.5
            return len(found.release) + found.is_milestone > len(wanted.release) + wanted.is_milestone or (
                found.order() > cut
            )
        return bool(_TESTS[self.sign](cut, wanted.order()))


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
        # An upper bound closes the lower bounds before it. Any other term stands alone.
        closed = [bounds for bounds in ranges if bounds[-1].sign[0] == ">" and bound.sign[0] == "<"]
        for bounds in closed:
            bounds.append(bound)
        if not closed:
            ranges.append([bound])
    return ranges
