"""Reads what each binary among some entries is built for, and how it is linked."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from opp_pack.engine.archive.contents import for_each, read_start
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.linking import NPU, Linking, machine, parse_linking
from opp_pack.seekable import open_content

_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")


class Binary(NamedTuple):
    built_for: str | None  # None if it is no ELF file, or cannot be read
    linking: Linking = Linking()
    fault: str = ""  # why it cannot be read


def run_path(binary: Binary, origin: str) -> list[str]:
    """The directories that a library names itself. `origin` is the one that it lies in."""
    elements = (binary.linking.runpath or binary.linking.rpath).split(":")
    return [os.path.normpath(_ORIGIN.sub(lambda _: origin, element)) for element in elements if element]


def read_binaries(entries: Sequence[Entry], feedback: Feedback) -> list[tuple[Entry, Binary]]:
    return for_each(read_binary, entries, None, feedback, "Checking")


def read_binary(entry: Entry) -> Binary:
    built_for = None
    try:
        built_for = machine(read_start(entry.source))
        if built_for in (None, NPU):
            return Binary(built_for)
        with open_content(entry) as file:
            return Binary(built_for, parse_linking(file, entry.path))
    except OSError as error:
        return Binary(None, fault=f"{entry.source!s} cannot be read: {error.strerror}")
    except PackError as error:
        if built_for is None:  # the archive is damaged, not the file in it
            raise
        return Binary(built_for, fault=error.message)
