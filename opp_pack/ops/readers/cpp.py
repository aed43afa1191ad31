"""Finds chains of calls, such as `MACRO(a).First(b, c).Second()`, in C++ source."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opp_pack.engine.model.errors import PackError

from ..model import Catalog, Operator
from .cpp_text import CHARACTER, DIRECTIVE, STRING, cpp_text

_TOKEN = re.compile(
    rf"""
    (?P<gap> (?:\s|\\\n)+ )
    | (?P<directive> {DIRECTIVE} )
    | (?P<string> (?:u8)?(?:{STRING}) )
    | (?P<number> \.?[0-9](?:[eEpP][-+]|[\w.'])* )
    | (?P<name> \w+ )
    | (?P<mark> {CHARACTER} | :: | . )
    """,
    re.VERBOSE | re.DOTALL,
)
_DEFINITION = re.compile(r"#\s*(?P<verb>define|undef)\s+(?P<name>\w++)(?!\()")
_MAX_EXPANDED = 200_000
_MAX_MACRO_DEPTH = 100
CLOSERS = {"(": ")", "{": "}", "[": "]"}


class Token(NamedTuple):
    kind: str
    text: str
    where: str
    after_gap: bool


Tokens = Sequence[Token]


@dataclass(frozen=True)
class Call:
    name: str
    where: str
    arguments: list[Tokens]

    def error(self, message: str, *details: str) -> PackError:
        return PackError(message, *details, where=self.where)

    def take(self, *names: str) -> list[Tokens]:
        """The arguments, of which there must be one for each name."""
        if len(self.arguments) != len(names) or not all(self.arguments):
            raise self.error(f"expected {self.name}({', '.join(names)})")
        return self.arguments


# It is given the chain, and the token that follows it if there is one.
ChainReader = Callable[[list[Call], Tokens], Operator]


def read_tokens(data: bytes, path: str) -> list[Token]:
    """A file's tokens, with the macros expanded that it defines itself and that take no arguments."""
    macros: dict[str, list[Token]] = {}
    tokens: list[Token] = []
    left = _MAX_EXPANDED

    def expand(token: Token, active: tuple[str, ...]) -> None:
        nonlocal left
        if token.text not in macros or token.text in active:
            tokens.append(token)
            return
        left -= len(macros[token.text]) + 1
        if left < 0 or len(active) > _MAX_MACRO_DEPTH:
            raise PackError(f"the macro {token.text} expands too far", where=token.where)
        for part in macros[token.text]:
            expand(part._replace(where=token.where), (*active, token.text))

    for token in tokenize(cpp_text(data, path), path):
        if token.kind == "directive" and (found := _DEFINITION.match(token.text)):
            macros.pop(found["name"], None)
            if found["verb"] == "define":
                macros[found["name"]] = list(tokenize(token.text[found.end() :], path))
        else:
            expand(token, ())
    return tokens


def read_chains(tokens: Tokens, readers: Mapping[str, ChainReader]) -> Catalog:
    """Give each chain that starts with one of the named macros to its reader."""
    catalog = Catalog()
    for start, token in enumerate(tokens):
        if token.text in readers:
            try:
                calls, end = read_chain(tokens, start)
                catalog.operators.append(readers[token.text](calls, tokens[end : end + 1]))
            except PackError as fault:
                catalog.faults.append(fault)
            except RecursionError:
                catalog.faults.append(PackError("the brackets are nested too deeply", where=token.where))
    return catalog


def read_chain(tokens: Tokens, start: int) -> tuple[list[Call], int]:
    """The calls from `start` on, and the index of the first token after them."""
    calls = []
    while True:
        head = tokens[start : start + 2]
        if len(head) < 2 or head[0].kind != "name" or head[1].text not in ("(", "{"):
            near = head[0] if head else tokens[-1]
            raise PackError(f"expected a call at '{near.text}'", where=near.where)
        arguments, end = read_arguments(tokens, start + 1)
        calls.append(Call(head[0].text, head[0].where, arguments))
        if end == len(tokens) or tokens[end].text != ".":
            return calls, end
        start = end + 1


def read_arguments(tokens: Tokens, opener: int) -> tuple[list[Tokens], int]:
    """What stands between the commas of a bracket, and the index of the first token after it."""
    arguments: list[Tokens] = []
    awaited: list[str] = []
    start = opener + 1
    for index in range(opener, len(tokens)):
        token = tokens[index]
        if token.kind == "directive":
            raise PackError("cannot follow a preprocessor line inside a registration", where=token.where)
        if token.text in CLOSERS:
            awaited.append(CLOSERS[token.text])
        elif token.text == "," and len(awaited) == 1:
            arguments.append(tokens[start:index])
            start = index + 1
        elif token.text in CLOSERS.values() or token.text == ";":
            if token.text != awaited.pop():
                break
            if not awaited:
                return arguments + [tokens[start:index]] * (start < index), index + 1
    raise PackError(f"this '{tokens[opener].text}' is not closed", where=tokens[opener].where)


def identifier(tokens: Tokens) -> str:
    if len(tokens) != 1 or tokens[0].kind != "name":
        raise PackError(f"expected a bare name, not '{source_text(tokens)}'", where=tokens[0].where)
    return tokens[0].text


def source_text(tokens: Tokens) -> str:
    """The tokens on one line, without comments."""
    return "".join(" " * token.after_gap + token.text for token in tokens).strip()


def tokenize(text: str, path: str) -> Iterator[Token]:
    line, after_gap = 1, False
    for found in _TOKEN.finditer(text):
        kind, word = found.lastgroup or "", found[0]
        if kind != "gap":
            yield Token(kind, word, f"{path}:{line}", after_gap)
        after_gap = kind == "gap"
        line += word.count("\n")


def wrapper_warnings(tokens: Tokens, macros: Iterable[str]) -> Iterator[str]:
    for token in tokens:
        if token.kind == "directive" and (definition := re.match(r"#\s*define\s+(\w+)(.*)", token.text, re.DOTALL)):
            for macro in macros:
                if re.search(rf"\b{macro}\s*\(", definition[2]):
                    yield (
                        f"{token.where}: warning: macros with arguments are not expanded, "
                        f"so operators that reach {macro} through {definition[1]} are not read"
                    )
