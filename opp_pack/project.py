"""Reads a project's opp-pack.toml, or the [tool.opp-pack] table of its pyproject.toml."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
lazy import tomllib

from opp_pack.engine.model.errors import PackError, did_you_mean
from opp_pack.engine.system.trust import other_writer

FILE_NAME = "opp-pack.toml"
TRUST_VARIABLE = "OPP_PACK_TRUST_PROJECT"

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
    distrust: str = ""  # why root must not obey it

    def text(self, key: str) -> str | None:
        value: str | None = self._get(key)
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(self._get(key) or ())

    def switch(self, key: str) -> bool | None:
        value: bool | None = self._get(key)
        return value

    def path(self, key: str) -> str | None:
        """A path, which the file gives relative to itself."""
        text = self.text(key)
        return text and self._resolved(text)

    def for_source(self, source: str | None) -> Project:
        """The settings that apply when the command line names this manifest or package."""
        own = self._resolved(self.values["manifest"]) if self.values.get("manifest") else None
        if source is None or own is None or os.path.realpath(source) == os.path.realpath(own):
            return self
        return replace(self, values=frozendict({key: self.values[key] for key in _GENERAL if key in self.values}))

    def _resolved(self, path: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(self.file), os.path.expanduser(path)))

    def _get(self, key: str) -> Any:
        """A file that is not to be trusted is refused when one of its settings would count."""
        if self.distrust and key in self.values:
            raise PackError(
                f"root does not take {key} from this file, because {self.distrust} can change it",
                "Run this as its owner, or make root its only writer.",
                f"To obey it all the same, set {TRUST_VARIABLE}={os.path.abspath(self.file)}",
                where=self.file,
            )
        return self.values.get(key)


def find_project(start: os.PathLike[str] | str | None = None) -> Project:
    """The project in `start` or the nearest directory above it. An empty one if there is none."""
    try:
        directory = os.path.abspath(start or ".")
    except FileNotFoundError:
        raise PackError("the current directory has been deleted", "Change to another directory.") from None
    if not os.path.isdir(directory):
        raise PackError("a project must be a directory", where=directory)
    while True:
        for name, table in ((FILE_NAME, ()), ("pyproject.toml", ("tool", "opp-pack"))):
            path = os.path.relpath(os.path.join(directory, name))
            if os.path.isfile(path) and (values := _load(path, table)) is not None:
                return Project(path, frozendict(_checked(values, path)), _distrust(path))
        if directory == os.path.dirname(directory):
            return Project()
        directory = os.path.dirname(directory)


def _distrust(path: str) -> str:
    """Who, other than root, could have written the file. As for git, the user who called sudo is no other."""
    if os.geteuid() or os.path.abspath(path) == os.environ.get(TRUST_VARIABLE):
        return ""
    users, groups = ({0, int(os.environ.get(name) or 0)} for name in ("SUDO_UID", "SUDO_GID"))
    return other_writer(os.lstat(path), users, groups) or other_writer(os.stat(path), users, groups)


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
