"""One way to read and order versions, for CANN's names and for those of PEP 440."""

from __future__ import annotations

import re
from typing import NamedTuple, Tuple

from .errors import PackError

POST = "post"
PRERELEASES = ("alpha", "beta", "rc")  # oldest first. Any other word, such as dev, comes before them all

_SYNONYMS = {"a": "alpha", "b": "beta", "c": "rc", "pre": "rc", "preview": "rc", "r": POST, "rev": POST, "": POST}
_RANKS = {**{word: rank for rank, word in enumerate(PRERELEASES, 1)}, POST: len(PRERELEASES) + 2}
_NO_LABEL = (len(PRERELEASES) + 1, "", ())

_NUMBERS = r"[0-9]{1,30}(?:\.[0-9]{1,30})*"
_START = re.compile(rf"[vV]?(?:([0-9]{{1,30}})!)?({_NUMBERS})")
_LABEL = re.compile(rf"([a-z]+)(?:[._-]?({_NUMBERS}))?|({_NUMBERS})")
_REST = re.compile(r"(?:[._~-]?[A-Za-z0-9])*(?:\+[A-Za-z0-9](?:[._+-]?[A-Za-z0-9])*)?")

_Numbers = Tuple[int, ...]


class Label(NamedTuple):
    """What follows the numbers: `beta.2`, `RC1`, `post1`."""

    word: str
    numbers: _Numbers


class Version(NamedTuple):
    release: _Numbers
    labels: tuple[Label, ...] = ()
    # In 8.2.RC1 the first label stands for the third number: it is a release of its own, before all of 8.2.0.
    is_milestone: bool = False
    epoch: int = 0

    def order(self) -> tuple[int, _Numbers, list[tuple[int, str, _Numbers]]]:
        """A sort key. 9.1 equals 9.1.0, a prerelease comes before its release, and a post-release after it."""
        release = (*self.release, -1) if self.is_milestone else (*_trimmed(self.release), 0, 0, 0)  # -1 < 0
        labels = [(_RANKS.get(word, 0), word, _trimmed(numbers)) for word, numbers in self.labels]
        return self.epoch, release, [*labels, _NO_LABEL]

    def cut_to(self, other: Version) -> Version:
        """With only as many parts as `other` has."""
        if other.labels:
            labels = self.labels[: len(other.labels)]
            last = [label._replace(numbers=label.numbers[: len(other.labels[-1].numbers)]) for label in labels[-1:]]
            return self._replace(labels=(*labels[:-1], *last))
        if self.is_milestone and len(other.release) > len(self.release):
            return self
        return Version(self.release[: len(other.release)], epoch=self.epoch)


def parse_version(text: str) -> Version:
    """Takes any text, since others wrote the versions in a prefix. A `+build` has no part in the order."""
    text = text.partition("+")[0].lower()
    start = _START.match(text)
    release, rest = (_numbers(start[2]), text[start.end() :]) if start else ((), text)
    labels = [Label(_SYNONYMS.get(word, word), _numbers(after or bare)) for word, after, bare in _LABEL.findall(rest)]
    is_milestone = len(release) == 2 and bool(re.match(r"\.(rc|t)[0-9]", rest))
    return Version(release, tuple(labels), is_milestone, int(start[1] or 0) if start else 0)


def check_version(text: str, where: str = "") -> None:
    start = _START.match(text)
    if not (start and _REST.fullmatch(text, start.end())):
        raise PackError(f'"{text}" is not a version', "Examples: 9.1.0, 8.2.RC1, 9.0.0-beta.1, 1.4.post1", where=where)


def _numbers(text: str) -> _Numbers:
    return tuple(map(int, text.split("."))) if text else ()


def _trimmed(numbers: _Numbers) -> _Numbers:
    end = len(numbers)
    while end and not numbers[end - 1]:
        end -= 1
    return numbers[:end]
