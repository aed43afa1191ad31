"""The files of one vendor, or of CANN's built-in operators, whether they are shipped or installed."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from opp_pack.engine.cann.search import BUILT_IN, TBE
from opp_pack.engine.model.entries import FILE, LINK, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import follow

API_DIRECTORY = "op_api/lib"
API_LIBRARY = f"{API_DIRECTORY}/libcust_opapi.so"
KERNELS = f"{TBE}/kernel"
SET_ENV = "bin/set_env.bash"

# CANN's functions lie outside built-in/. Its tree has them under these names, which are relative to the prefix.
BUILT_IN_HEADERS, BUILT_IN_LIBRARIES = "include/aclnnop", "lib64"
_BUILT_IN_API = re.compile(rf"(?:\w+-linux/)?({BUILT_IN_HEADERS}/.+|{BUILT_IN_LIBRARIES}/libopapi\w*\.so)", re.DOTALL)
_SOURCE = re.compile(rf"{TBE}/[^/]*impl/(?:.*/)?([^/]+)\.py", re.DOTALL)
_ROOT = re.compile(rf"(?:[^/]+/)*?(?:vendors/[^/]+/|{BUILT_IN}/|(?={TBE}/|{re.escape(API_LIBRARY)}$))")


@dataclass(frozen=True)
class ProviderTree:
    name: str  # a vendor's, or BUILT_IN
    root: str  # what the paths of its entries start with
    files: Mapping[str, Entry]  # by their paths below the root. A link stands for the file that it leads to

    @property
    def is_built_in(self) -> bool:
        return self.name == BUILT_IN

    def sources(self) -> dict[str, str]:
        """The files from which a graph compiles its kernels, by the `plain_name` of their operator."""
        return {plain_name(match[1]): name for name in self.files if (match := _SOURCE.fullmatch(name))}

    def tiling_place(self, arch: str) -> str:
        """A vendor's tiling library, or the directory of CANN's."""
        if self.is_built_in:
            return f"{TBE}/op_host/lib/linux/{arch}/"
        return f"{TBE}/op_tiling/lib/linux/{arch}/libcust_opmaster_rt2.0.so"

    def tiling_libraries(self, arch: str) -> list[str]:
        place = self.tiling_place(arch)
        if not self.is_built_in:
            return [place] if place in self.files else []
        older = f"{TBE}/op_tiling/lib/linux/{arch}/libopmaster_rt2.0.so"
        found = sorted(name for name in self.files if name.startswith(place) and name.endswith(".so"))
        return found or ([older] if older in self.files else [])


def plain_name(name: str) -> str:
    """The same for AddCustom and add_custom."""
    return name.replace("_", "").lower()


def provider_trees(entries: Sequence[Entry]) -> list[ProviderTree]:
    """The providers among the entries of any source."""
    roots: dict[str, dict[str, Entry]] = defaultdict(dict)
    built_in_api = {}
    for path, entry in resolved_files(entries).items():
        if match := _ROOT.match(path):
            roots[match[0]][path[match.end() :]] = entry
        elif match := _BUILT_IN_API.fullmatch(path):
            built_in_api[match[1]] = entry
    names = {root: root.rstrip("/").rpartition("/")[2] or "the vendor" for root in roots}
    return [
        ProviderTree(names[root], root, files | built_in_api if names[root] == BUILT_IN else files)
        for root, files in roots.items()
    ]


def resolved_files(entries: Sequence[Entry]) -> dict[str, Entry]:
    """The file at each path that leads to one, also through a link to it or to a directory above it."""
    files = {entry.path: entry for entry in entries if entry.kind == FILE}
    links = {entry.path: entry.target for entry in entries if entry.kind == LINK}
    found = dict(files)
    for link in links:
        with suppress(PackError):  # it leaves the tree, which has a rule of its own
            reached = follow(link, links)
            if reached in files:
                found[link] = files[reached]
            elif _ROOT.match(link):
                below = (path for path in files if path.startswith(reached + "/"))
                found |= {link + path[len(reached) :]: files[path] for path in below}
    return found
