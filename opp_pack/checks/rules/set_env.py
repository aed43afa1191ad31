"""Rules on a vendor's set_env.bash, into which CANN's installer writes a fixed directory."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from opp_pack.engine.cann.search import CUSTOM_PATH
from opp_pack.engine.model.entries import FILE, Entry
from opp_pack.runtime.trees import SET_ENV
from opp_pack.seekable import open_content

from ..findings import Finding

_IN_A_VENDOR = re.compile(rf"(?:^|/)vendors/[^/]+/{re.escape(SET_ENV)}$")
_FIXED_DIRECTORY = re.compile(rf"{CUSTOM_PATH}=(/[^:$]*)(?::|\$\{{\w+:\+|;?$)")


def fixed_directory(script: Entry) -> str | None:
    """The directory that it puts on the search path, unless it works that out when it is sourced."""
    with suppress(OSError, ValueError), open_content(script) as file:  # ValueError: a quotation never ends
        words = shlex.split(os.fsdecode(file.read()), comments=True)
        return next((match[1] for word in words if (match := _FIXED_DIRECTORY.match(word))), None)
    return None


def check_staged_set_env(entries: Sequence[Entry]) -> Iterator[Finding]:
    for entry in entries:
        if entry.kind == FILE and _IN_A_VENDOR.search(entry.path) and (directory := fixed_directory(entry)):
            message = f"{entry.path} names the builder's directory, {directory}"
            fix = "Leave it out. An install by opp-pack writes a right one in its place, but pip and cp do not."
            yield Finding("staged-set-env", entry.scope.origin, message, fix, entry.path)
