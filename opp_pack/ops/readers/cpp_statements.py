"""Splits C++ tokens into statements and blocks."""

from collections.abc import Iterator
from typing import NamedTuple

from opp_pack.engine.model.errors import PackError

from .cpp import CLOSERS, Tokens

SCOPES = ("namespace", "class", "struct", "extern")
CONTROLS = ("if", "else", "for", "while", "do", "switch", "try", "catch")
_BEFORE_A_BODY = (")", "const", "override", "noexcept")
_LABELS = ("public", "protected", "private")


class Statement(NamedTuple):
    """`body` is what stands in the braces of a function, a class, a loop and the like. `head` is then before them."""

    head: Tokens
    body: Tokens | None = None


def statements(tokens: Tokens) -> Iterator[Statement]:
    start = 0
    for index, end in groups(tokens):
        word = tokens[index].text
        if word == ";":
            if start < index:
                yield Statement(tokens[start:index])
        elif word == "{" and _opens_a_block(tokens[start:index]):
            yield Statement(tokens[start:index], tokens[index + 1 : end - 1])
        elif not (word == ":" and index and tokens[index - 1].text in _LABELS):
            continue
        start = end


def groups(tokens: Tokens) -> Iterator[tuple[int, int]]:
    """The start and end of each token outside brackets, and of each pair of brackets with its content."""
    opened: list[int] = []
    for index, token in enumerate(tokens):
        if token.text in CLOSERS:
            opened.append(index)
        elif not opened:
            yield index, index + 1
        elif token.text == CLOSERS[tokens[opened[-1]].text]:
            start = opened.pop()
            if not opened:
                yield start, index + 1
    if opened:
        raise PackError(f"this '{tokens[opened[-1]].text}' is not closed", where=tokens[opened[-1]].where)


def find(tokens: Tokens, *words: str) -> int | None:
    """The first place outside brackets that has one of the words, or opens a bracket with it."""
    return next((index for index, _ in groups(tokens) if tokens[index].text in words), None)


def split(tokens: Tokens) -> list[Tokens]:
    """What stands between the commas, apart from those in brackets and in a template's arguments."""
    parts, start, angles = [], 0, 0
    for index, end in groups(tokens):
        word = tokens[index].text
        angles = max(0, angles + (word == "<") - (word == ">"))
        if word == "," and not angles:
            parts.append(tokens[start:index])
            start = end
    return [part for part in (*parts, tokens[start:]) if part]


def _opens_a_block(head: Tokens) -> bool:
    if not head or head[0].text in CONTROLS:
        return True
    return find(head, "=", "return") is None and (head[-1].text in _BEFORE_A_BODY or find(head, *SCOPES) is not None)
