"""Tells by its content which kind of source a path is."""

import os
import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType

from opp_pack.engine.model.errors import PackError

from . import kinds
from .source import MANIFEST, Request, Source

_START_BYTES = 4096
_ARCHIVE_SUFFIXES = (".tar.zst", ".tar.gz", ".run", ".whl", ".deb", ".rpm")


def kind_of(path: str | None) -> str:
    """What no kind recognises is taken for a manifest, whose reader says what is wrong with it."""
    return recognise(path)[0] if path else MANIFEST


def recognise(path: str) -> tuple[str, Callable[[Request], Source] | None]:
    """The kind, and how to open it unless it is a manifest."""
    start = None if os.path.isdir(path) else _start(path)
    for module in _kinds():
        if kind := module.recognise(path, start):
            return kind, module.open_source
    if path.endswith(_ARCHIVE_SUFFIXES):
        os.stat(path)
        raise PackError(
            "this is not a package, or its start is damaged"
            if os.path.isfile(path)
            else "a package must be a regular file",
            "If it was downloaded or copied, compare its size and checksum with the original's.",
            where=path,
        )
    return MANIFEST, None


def _start(path: str) -> bytes:
    if not os.path.isfile(path):  # reading from a pipe would take the bytes away
        return b""
    with open(path, "rb") as file:
        return file.read(_START_BYTES)


@cache
def _kinds() -> list[ModuleType]:
    return [import_module(found.name) for found in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}.")]
