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


def kind_of(path: str | None) -> str:
    """What no kind recognises is taken for a manifest, whose reader says what is wrong with it."""
    return recognise(path)[0] if path else MANIFEST


def recognise(path: str) -> tuple[str, Callable[[Request], Source] | None]:
    """The kind, and how to open it unless it is a manifest."""
    start = None if os.path.isdir(path) else _start(path)
    for module in _kinds():
        if kind := module.recognise(path, start):
            return kind, module.open_source
    for module in _kinds():
        if suffix := next(filter(path.endswith, module.SUFFIXES), None):
            if start and start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
                hint = "A download that fails or needs a login can give one. Download the file again."
                raise PackError("this is a web page, not a package", hint, where=path)
            return module.SUFFIXES[suffix], module.open_source
    return MANIFEST, None


def is_binary(path: str) -> bool:
    """Whether it is no text, not even in UTF-16, which has a NUL beside each `<`."""
    start = _start(path)
    return b"\0" in start and not start.lstrip(b"\0\xff\xfe \t\r\n").startswith(b"<")


def _start(path: str) -> bytes:
    if not os.path.isfile(path):  # reading from a pipe would take the bytes away
        return b""
    with open(path, "rb") as file:
        return file.read(_START_BYTES)


@cache
def _kinds() -> list[ModuleType]:
    return [import_module(found.name) for found in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}.")]
