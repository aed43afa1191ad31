"""Turns a C++ file into the text that the compiler would look at, with every line in its place."""

import io
import re

from opp_pack.engine.model.errors import PackError

STRING = r"""R"(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|(?P<open>\Z))|"(?:\\.|[^"\\\n])*+\""""
CHARACTER = r"'(?<![0-9a-fA-F]')(?:\\.|[^'\\\n])++'"  # in 1'000 the mark only groups digits
DIRECTIVE = r"\#(?:[^\\\n]++|\\.)*+"
_COMMENT = r"//(?:[^\\\n]++|\\.)*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/|(?P<endless>\Z))"
_COMMENT_OR_LITERAL = re.compile(f"{_COMMENT}|{STRING}|{CHARACTER}", re.DOTALL)
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:(?P<if>if(?P<zero>[ \t]+0[ \t]*$)?)|(?P<endif>endif)|el).*", re.MULTILINE)


def mentions(data: bytes, *words: str) -> bool:
    """Whether a file is worth decoding. One in UTF-16 counts, so that `cpp_text` gets to refuse it."""
    data = data.replace(b"\0", b"")
    return any(word.encode() in data for word in words)


def cpp_text(data: bytes, path: str) -> str:
    """Without comments and `#if 0` blocks. Other conditions depend on the build, so all their branches stay."""
    if b"\0" in data:
        raise PackError("the source has NUL bytes, as UTF-16 does", "Save it as UTF-8.", where=path)
    # Comments come in all encodings, and the names that matter are ASCII.
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace").read()

    def without_comment(found: re.Match[str]) -> str:
        if found["open"] is not None or found["endless"] is not None:
            line = text.count("\n", 0, found.start()) + 1
            raise PackError("this comment or raw string never ends", where=f"{path}:{line}")
        return _blank(found[0]) if found[0].startswith("/") else found[0]

    return _outside_if_zero(_COMMENT_OR_LITERAL.sub(without_comment, text))


def _blank(text: str) -> str:
    return " " + "\n" * text.count("\n")


def _outside_if_zero(text: str) -> str:
    parts, start, depth = [], 0, 0
    for found in _CONDITION.finditer(text):
        if depth:
            depth += 1 if found["if"] else -1 if found["endif"] or depth == 1 else 0
            if not depth:
                parts.append(_blank(text[start : found.end()]))
                start = found.end()
        elif found["zero"]:
            parts.append(text[start : found.start()])
            start, depth = found.start(), 1
    return "".join(parts) + ("" if depth else text[start:])
