"""Wheels to unpack and empty files to create, for a project that names them in opp-pack.toml."""

import glob
import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from opp_pack.conventions.additions import undeclared
from opp_pack.conventions.content import added_file
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import PackError
lazy from opp_pack.conventions.wheels import unpack_wheel

from .variables import Variables


@dataclass(frozen=True)
class Extras:
    wheels: tuple[str, ...] = ()  # patterns in the staging tree
    empty_files: tuple[str, ...] = ()  # paths under the prefix
    where: str = ""  # the file that names them


def extra_entries(extras: Extras, declarations: Sequence[Entry], stage: str, variables: Variables) -> list[Entry]:
    unpacked = []
    for pattern in (variables.replace(written, extras.where) for written in extras.wheels):
        found = sorted(glob.glob(pattern, root_dir=stage))
        if not found:
            looked = f"looked for  {os.path.join(stage, pattern)}"
            raise PackError(f"the wheel {pattern} is not staged", looked, where=extras.where)
        for wheel in (os.path.join(stage, name) for name in found):
            unpacked += unpack_wheel(wheel, Path(wheel).read_bytes())
    paths = (posixpath.normpath(variables.replace(written, extras.where)) for written in extras.empty_files)
    empty = [added_file(path, b"", extras.where) for path in paths]
    return unpacked + undeclared(undeclared(empty, declarations), unpacked)
