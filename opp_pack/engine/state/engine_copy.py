"""The copy of the engine in `.opp-pack/`, which every installed uninstall.sh calls."""

from __future__ import annotations

from .. import __version__
from ..archive.bundle import engine_zip, script
from ..model.errors import PackError
from ..model.versions import parse_version
from .directory import StateDirectory

ENGINE = "engine"

_START = b"#!/bin/sh\n# opp-pack "


def update_engine_copy(directory: StateDirectory) -> None:
    """Keep the newest engine that has worked here. It reads all that older ones write."""
    present = directory.tree.read(ENGINE) or b""
    header = _START + f"{__version__}\nengine=$0\nmodule=uninstaller\n".encode() + script("launch.sh")
    if not _is_newer(present) and present != header + engine_zip():
        directory.publish(ENGINE, header + engine_zip())


def is_whole(engine: bytes | None) -> bool:
    """Whether it has its first line, and the record that ends a zip file."""
    return bool(engine and engine.startswith(_START) and engine[-22:-18] == b"PK\x05\x06")


def _is_newer(engine: bytes) -> bool:
    if not is_whole(engine):
        return False
    version = engine[len(_START) :].partition(b"\n")[0].decode(errors="replace")
    try:
        return parse_version(version).order() > parse_version(__version__).order()
    except PackError:
        return False
