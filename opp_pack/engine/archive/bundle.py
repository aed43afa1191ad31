"""The engine as a zip that Python can import: the installer in a .run, and the uninstaller in a prefix."""

from __future__ import annotations

import io
import os
import zipfile
from functools import lru_cache

from ..model.errors import PackError

_ENGINE = "opp_pack/engine"
_ROOT = __file__.rpartition(f"/{_ENGINE}/")[0]  # a directory, or the zip itself


@lru_cache(maxsize=1)
def engine_zip(comment: bytes = b"") -> bytes:
    """The same bytes wherever this version of the engine runs from.

    `comment` goes to the last member, because Python 3.7 cannot import from a zip that has a comment itself.
    """
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, source in sorted(sources().items()):
            archive.writestr(zipfile.ZipInfo(name), source)
        archive.infolist()[-1].comment = comment
    return content.getvalue()


def script(name: str) -> bytes:
    return sources()[f"{_ENGINE}/scripts/{name}"]


@lru_cache(maxsize=1)
def sources() -> dict[str, bytes]:
    if os.path.isfile(_ROOT):
        try:
            with zipfile.ZipFile(_ROOT) as archive:  # checks the CRCs, which importing does not
                return {name: archive.read(name) for name in archive.namelist()}
        except zipfile.BadZipFile as error:
            raise PackError("the installer in this file is damaged", where=_ROOT) from error
    files = {"opp_pack/__init__.py": b""}  # the real one is the API, which needs a newer Python
    for directory, _, names in os.walk(f"{_ROOT}/{_ENGINE}"):
        for path in (f"{directory}/{name}" for name in names if name.endswith((".py", ".sh", ".bash"))):
            files[path[len(_ROOT) + 1 :]] = _read(path)
    return files


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
