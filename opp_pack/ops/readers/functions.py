"""Reads the aclnn functions that a C header declares."""

import re
from functools import lru_cache

from ..model import Function, Parameter
from .cpp_text import DIRECTIVE, cpp_text, mentions

# A call has two steps: aclnnXGetWorkspaceSize takes the operator's parameters, and aclnnX runs it.
FIRST_STEP = "GetWorkspaceSize"

_ATTRIBUTE = r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*+\)\)"
_DECLARATION = re.compile(
    rf"""
    {DIRECTIVE}
    | aclnnStatus \s+ (?:{_ATTRIBUTE}\s*|[A-Z_]+\s+)* (?P<name>aclnn\w+) \s*
      \( (?P<parameters> (?:[^();]++|\([^();]*+\))*+ ) \) \s* (?:{_ATTRIBUTE}\s*|\w+\s*)*+ ;
    """,
    re.VERBOSE | re.DOTALL,
)
_PARAMETER = re.compile(r"(?:[^,(<]++|\([^()]*+\)|<[^<>]*+>)++")
_DECORATION = re.compile(rf"{_ATTRIBUTE}|\[\[.*?\]\]|=.*|{DIRECTIVE}", re.DOTALL)
_TYPE_WORDS = frozenset({"bool", "char", "const", "double", "float", "int", "long", "short", "unsigned", "void"})


def read_functions(data: bytes, path: str) -> list[Function]:
    """The declarations, in the header's order. A definition or a call is not one."""
    if not mentions(data, "aclnnStatus"):
        return []
    text = cpp_text(data, path)
    functions, line, counted = [], 1, 0
    for found in _DECLARATION.finditer(text):
        if found["name"]:
            line += text.count("\n", counted, found.start("name"))
            counted = found.start("name")
            written = [part.strip() for part in _PARAMETER.findall(found["parameters"])]
            parameters = tuple(_parameter(part) for part in written if part not in ("", "void"))
            functions.append(Function(found["name"], f"{path}:{line}", parameters))
    return functions


@lru_cache(maxsize=4096)
def _parameter(written: str) -> Parameter:
    declarator, arrays = re.subn(r"\[[^\]]*\]", "", _DECORATION.sub("", written))
    words = re.findall(r"[\w:]+|\S", declarator)
    named = sum(word != "const" for word in words) > 1 and words[-1].isidentifier() and words[-1] not in _TYPE_WORDS
    name = words.pop() if named else ""
    return Parameter(name, re.sub(r" (?=\W)|(?<=[(<]) ", "", " ".join(words)) + "*" * arrays)
