"""Reads a project's opp-pack.toml, or the [tool.opp-pack] table of its pyproject.toml."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
lazy import tomllib

from opp_pack.engine.model.errors import PackError, did_you_mean

FILE_NAME = "opp-pack.toml"

TEXT, TEXTS, SWITCH = "text in quotes", "a list of texts in quotes", "true or false"
# A key with a dot is one in a table.
KEYS = frozendict(
    {
        "manifest": TEXT,
        "from": TEXT,
        "arch": TEXT,
        "version": TEXT,
        "chip-name": TEXT,
        "timestamp": TEXT,
        "wheels": TEXTS,
        "empty-files": TEXTS,
        "acknowledged-breaks": TEXTS,
        "format": TEXTS,
        "compression": TEXT,
        "package-prefix": TEXT,
        "summary": TEXT,
        "maintainer": TEXT,
        "license": TEXT,
        "sbom": SWITCH,
        "out": TEXT,
        "prefix": TEXT,
        "owner": TEXT,
        "for-all": SWITCH,
        "lint.ignore": TEXTS,
    }
)
# These hold for the whole project. All others describe the project's manifest, and apply to no other.
_GENERAL = ("out", "prefix", "lint.ignore")


@dataclass(frozen=True)
class Project:
    file: str = ""
    values: Mapping[str, Any] = frozendict()

    def text(self, key: str) -> str | None:
        value: str | None = self.values.get(key)
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(self.values.get(key, ()))

    def switch(self, key: str) -> bool | None:
        value: bool | None = self.values.get(key)
        return value

    def path(self, key: str) -> str | None:
        """A path, which the file gives relative to itself."""
        text = self.text(key)
        return text and os.path.normpath(os.path.join(os.path.dirname(self.file), os.path.expanduser(text)))

    def for_source(self, source: str | None) -> Project:
        """The settings that apply when the command line names this manifest or package."""
        own = self.path("manifest")
        if source is None or own is None or os.path.realpath(source) == os.path.realpath(own):
            return self
        return Project(self.file, {key: value for key, value in self.values.items() if key in _GENERAL})


def find_project(start: os.PathLike[str] | str | None = None) -> Project:
    """The project in `start` or the nearest directory above it. An empty one if there is none."""
    directory = os.path.abspath(start or ".")
    if not os.path.isdir(directory):
        raise PackError("a project must be a directory", where=directory)
    while True:
        for name, table in ((FILE_NAME, ()), ("pyproject.toml", ("tool", "opp-pack"))):
            path = os.path.relpath(os.path.join(directory, name))
            if os.path.isfile(path) and (values := _load(path, table)) is not None:
                return Project(path, frozendict(_checked(values, path)))
        if directory == os.path.dirname(directory):
            return Project()
        directory = os.path.dirname(directory)


def _load(path: str, table: tuple[str, ...]) -> Any:
    with open(path, "rb") as file:
        content = file.read()
    if table and table[-1].encode() not in content:  # another project's, and none of our business
        return None
    try:
        values: Any = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise PackError("this file is not in UTF-8, as TOML must be", where=path) from None
    except tomllib.TOMLDecodeError as error:
        raise PackError(f"broken TOML: {error}", where=path) from None
    for name in table:
        values = values.get(name) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else None


def _checked(values: dict[str, Any], path: str, table: str = "") -> dict[str, Any]:
    checked = {}
    for name, value in values.items():
        key = table + name.replace("_", "-")
        if isinstance(value, dict) and key not in KEYS:
            checked.update(_checked(value, path, f"{key}."))
            continue
        if key not in KEYS:
            raise PackError(f"unknown key {key}", *did_you_mean(key, KEYS), where=path)
        if KEYS[key] == TEXTS and isinstance(value, str):
            value = [value]
        is_texts = isinstance(value, list) and all(isinstance(item, str) for item in value)
        if not {TEXT: isinstance(value, str), TEXTS: is_texts, SWITCH: isinstance(value, bool)}[KEYS[key]]:
            raise PackError(f"{key} must be {KEYS[key]}", where=path)
        checked[key] = value
    return checked
