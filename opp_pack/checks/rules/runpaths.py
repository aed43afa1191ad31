"""Lint rules on where a binary looks for its libraries."""

import os
import re
from collections.abc import Iterator

from opp_pack.engine.model.entries import Entry
from opp_pack.linking import Linking

from ..findings import Finding

_FROM_ORIGIN = re.compile(r"\$(ORIGIN|\{ORIGIN\})(/|$)")
_LIKE_A_BUILD = re.compile(r"^(/var)?/tmp/|/(_?build|cmake-build)([-_][^/]*)?/")
_ON_ANY_TARGET = re.compile(r"^/(usr|lib|lib64|opt)/|/Ascend/")
_FIX = "Link it with directories relative to $ORIGIN, or with none (CMake: CMAKE_SKIP_RPATH)."


def check_runpaths(entry: Entry, linking: Linking, stage: str) -> Iterator[Finding]:
    """`stage` is empty for a source that has no staging tree."""

    def finding(rule: str, what: str) -> Finding:
        return Finding(rule, entry.scope.origin, f"{entry.path} {what}", _FIX, entry.path)

    stages = (os.path.abspath(stage) + "/", os.path.realpath(stage) + "/") if stage else ()
    for tag, text in (("RUNPATH", linking.runpath), ("RPATH", linking.rpath)):
        for directory in text.split(":") if text else ():  # the loader passes over a wholly empty one
            inside = os.path.normpath(directory) + "/"
            if not directory:
                what = f'has an empty element in its {tag} "{text}", which means the current directory'
                yield finding("unsafe-runpath", what)
            elif _FROM_ORIGIN.match(directory):
                continue
            elif not directory.startswith("/"):
                yield finding("unsafe-runpath", f"has the {tag} {directory}, relative to the current directory")
            elif inside.startswith(stages) or _LIKE_A_BUILD.search(inside):
                yield finding("build-runpath", f"has the {tag} {directory}, which is in the build directory")
            elif not _ON_ANY_TARGET.search(inside):
                yield finding("absolute-runpath", f"has the {tag} {directory}, which other machines may lack")
