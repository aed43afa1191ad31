"""How CANN's version numbers are read and ordered."""

from __future__ import annotations

import re
from typing import NamedTuple

# How far below its release a prerelease of each kind stands.
_WEIGHTS = {"rc": 100, "beta": 200, "alpha": 300}
_OTHER_WEIGHT = 400


class Version(NamedTuple):
    release: tuple[int, ...]
    prerelease: str  # `beta.2` in 9.1.0-beta.2, `RC1` in 8.2.RC1

    @property
    def weight(self) -> int:
        if not self.prerelease:
            return 0
        return _WEIGHTS.get(re.split(r"[^a-z]", self.prerelease.lower())[0], _OTHER_WEIGHT)

    @property
    def serial(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"[0-9]{1,30}", self.prerelease)))

    def order(self) -> tuple[tuple[int, ...], int, tuple[int, ...]]:
        """A sort key. 9.1 equals 9.1.0, and a prerelease comes before its release."""
        release = self.release
        while release and not release[-1]:
            release = release[:-1]
        return release, -self.weight, self.serial


def parse_version(text: str) -> Version:
    """Any text is a version: what does not start with a number counts as a prerelease of 0."""
    text = text.partition("+")[0].lstrip("vV")
    release = re.match(r"[0-9]{1,30}(\.[0-9]{1,30})*", text)
    if not release:
        return Version((), text)
    return Version(tuple(map(int, release[0].split("."))), text[release.end() :].lstrip(".-_"))
