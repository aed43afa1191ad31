"""What CANN's install scripts would add, declared instead: wheels to unpack and empty files to create."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
lazy import zipfile
lazy import zlib

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.model.entries import Entry, Rank, Scope
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import path_error

from .variables import Variables

SITE_PACKAGES = "python/site-packages"
MAX_WHEEL_BYTES = 1 << 30

# Where `pip install --target` puts the parts of a wheel's NAME.data directory.
_DATA_DIRECTORY = re.compile(r"^[^/]+\.data/(purelib|platlib|data|scripts|headers)/")
_PLACES = {"scripts": "bin/", "headers": "include/"}


@dataclass(frozen=True)
class Extras:
    wheels: tuple[str, ...] = ()  # patterns in the staging tree
    empty_files: tuple[str, ...] = ()  # paths under the prefix
    where: str = ""  # the file that names them


def wheel_entries(extras: Extras, stage: str, variables: Variables) -> Iterator[Entry]:
    for pattern in (variables.replace(written, extras.where) for written in extras.wheels):
        found = sorted(glob.glob(pattern, root_dir=stage))
        if not found:
            looked = f"looked for  {os.path.join(stage, pattern)}"
            raise PackError(f"the wheel {pattern} is not staged", looked, where=extras.where)
        for wheel in found:
            yield from _unpacked(os.path.join(stage, wheel))


def empty_entries(extras: Extras, variables: Variables) -> Iterator[Entry]:
    for written in extras.empty_files:
        yield _entry(posixpath.normpath(variables.replace(written, extras.where)), b"", 0o440, extras.where)


def _unpacked(wheel: str) -> Iterator[Entry]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if sum(member.file_size for member in members) > MAX_WHEEL_BYTES:
                raise PackError("this wheel is beyond the limit of 1 GiB, unpacked", where=wheel)
            for member in members:
                name = _DATA_DIRECTORY.sub(lambda part: _PLACES.get(part[1], ""), member.filename)
                content, executable = archive.read(member), member.external_attr >> 16 & 0o100
                if ".data/scripts/" in member.filename:
                    content, executable = re.sub(rb"\A#!pythonw?", b"#!/usr/bin/env python3", content), True
                yield _entry(f"{SITE_PACKAGES}/{name}", content, 0o550 if executable else 0o440, wheel)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise PackError(f"this wheel is damaged: {error}", where=wheel) from error


def _entry(path: str, content: bytes, mode: int, where: str) -> Entry:
    if fault := path_error(path):
        raise PackError(f"{path} {fault}", where=where)
    return generated(path, content, mode)._replace(scope=Scope(Rank.UNLISTED, origin=where))
