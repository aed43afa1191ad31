"""The `$(NAME)` variables, and where the version behind them comes from."""

import os
import posixpath
import re
from dataclasses import dataclass

from opp_pack.engine.cann.layout import INFO, VERSION_INFO, read_settings
from opp_pack.engine.model.errors import PackError, did_you_mean
from opp_pack.engine.model.versions import check_version

NO_VERSION = "0.0.0"

_REFERENCE = re.compile(r"\$\(([^()]*)\)")


@dataclass(frozen=True)
class Target:
    """What a manifest is read for."""

    arch: str
    stage: str | None = None
    version: str | None = None
    chip_name: str | None = None
    timestamp: str | None = None


@dataclass(frozen=True)
class VersionInfo:
    version: str | None
    directory: str | None  # what $(VERSION_DIR) stands for
    text: str = ""  # of the staged version.info
    where: str = ""


class Variables:
    """Replaces variables, and remembers the first place that used the version."""

    def __init__(self, target: Target, found: VersionInfo | None = None) -> None:
        version = (found and found.version) or NO_VERSION
        timestamp = target.timestamp or "0"
        parts = version.split(".")
        self._of_version = {
            **dict.fromkeys(("VERSION", "ASCEND_VER", "CUR_VER"), version),
            **{f"CUR_VER[{n}]": ".".join(parts[:n]) for n in range(1, max(len(parts), 9) + 1)},
            "VERSION_DIR": (found and found.directory) or version,
            "LOWER_CUR_VER": version.lower(),
        }
        self.values = {
            "ARCH": target.arch,
            "TARGET_ENV": f"{target.arch}-linux",
            "OS_ARCH": f"linux-{target.arch}",
            "OS_NAME": "linux",
            "OS_VER": "",
            "ARM": "aarch64",
            "TIMESTAMP": timestamp,
            "TIMESTAMP_NO": timestamp.replace("_", ""),
            **self._of_version,
        }
        self.version_used_at = ""

    def replace(self, text: str, where: str) -> str:
        def value(reference: re.Match[str]) -> str:
            name = reference[1].strip()
            if name not in self.values:
                raise PackError(f"unknown variable $({name})", *did_you_mean(name, self.values), where=where)
            if name in self._of_version:
                self.version_used_at = self.version_used_at or where
            return self.values[name]

        return _REFERENCE.sub(value, text) if "$(" in text else text


def find_version(target: Target, install_script: str, share_name: str = "") -> VersionInfo:
    """The version that was given, or else the one in the staged version.info."""
    text, path = "", ""
    above_script = posixpath.dirname(posixpath.dirname(install_script))
    for directory in (above_script, f"{INFO}/{share_name}", "") if target.stage else ():
        path = os.path.join(target.stage or "", directory.lstrip("/"), VERSION_INFO)
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
                text = file.read()
            break
    if "\0" in text:
        raise PackError("this file is not UTF-8 text", "CANN's scripts could not read it either.", where=path)
    settings = read_settings(text)
    version = target.version or settings.get("Version") or None
    if version:
        check_version(version, "" if target.version else path)
    return VersionInfo(version, target.version or settings.get("version_dir"), text, path)


def with_version(text: str, version: str) -> str:
    """A version.info that states this version, and as plainly as CANN's scripts need it."""
    lines = text.lstrip("\ufeff").splitlines()
    place = next((number for number, line in enumerate(lines) if "Version" in read_settings(line)), 0)
    lines = [line for line in lines if "Version" not in read_settings(line)]
    lines.insert(place, f"Version={version}")
    return text if lines == text.split("\n") else "".join(f"{line}\n" for line in lines)
