"""A Python wheel. Its vendors are one package, with the name and version of the wheel."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from opp_pack.engine.archive.contents import read
from opp_pack.engine.model.entries import FILE
from opp_pack.engine.model.errors import PackError

from ..source import WHEEL, Request, Source
lazy from ..archives.payload import Payload, require_links_inside
lazy from ..archives.zip import read_zip
lazy from ..vendors import Vendor, chips_of, find_vendors, vendor_release

SUFFIXES = frozendict({".whl": WHEEL})

_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_MAX_METADATA_BYTES = 16 << 20


class _Tree(NamedTuple):
    """Vendors that are installed together."""

    directory: str  # what tells its place in the wheel from the others', such as A2
    chips: list[str]
    vendors: dict[str, Vendor]

    def __str__(self) -> str:
        return f"{self.directory}: {', '.join(self.chips) or 'no chip is named'}"

    def answers_to(self, chip: str) -> bool:
        return chip.lower() in (name.lower() for name in (self.directory, *self.chips))


def recognise(path: str, start: bytes | None) -> str | None:
    return WHEEL if start and start.startswith(b"PK\x03\x04") else None


def open_source(request: Request) -> Source:
    request.refuse_manifest_options("a wheel", allowed=["version"])
    path, options = request.path, request.options
    payload = read_zip(request.open_file(), path)
    require_links_inside(payload, path)
    name, version = _name_and_version(payload, path)
    trees = _trees(find_vendors(payload))
    if not trees:
        hint = "Operators lie in a directory vendors/NAME that has op_api/, op_impl/ or op_proto/."
        raise PackError("this wheel holds no vendor", hint, where=path)
    labels = _labels(trees)
    chosen = _choose(trees, options.chip, path)
    releases = tuple(
        vendor_release(name, options.version or version, tree.vendors, options, path, labels[tree.directory])
        for tree in chosen
    )
    return Source(path, WHEEL, releases, alternatives=len(releases) > 1)


def _name_and_version(payload: Payload, where: str) -> tuple[str, str]:
    for path in filter(_METADATA.fullmatch, payload):
        if payload[path].kind == FILE and payload[path].size <= _MAX_METADATA_BYTES:
            text = os.fsdecode(read(payload[path]))
            name, version = (re.search(rf"^{key}: *(\S+)", text, re.M | re.I) for key in ("Name", "Version"))
            if name and version:
                return re.sub(r"[-_.]+", "-", name[1]).lower(), version[1]  # the name as PyPI normalises it
    raise PackError("this zip file is not a wheel: no .dist-info/METADATA gives its name and version", where=where)


def _trees(found: Mapping[str, Vendor]) -> list[_Tree]:
    """Directories of vendors are alternatives only if they have a vendor's name in common."""
    places: dict[str, dict[str, Vendor]] = defaultdict(dict)
    for path, vendor in found.items():
        place, _, name = path.rpartition("/")
        places[place][name] = vendor
    together = {name: vendor for vendors in places.values() for name, vendor in vendors.items()}
    if len(together) == len(found):
        return [_Tree("", chips_of(together.values()), together)] if found else []
    shared = set.intersection(*(set(place.split("/")) for place in places))
    return [
        _Tree("-".join(part for part in place.split("/") if part not in shared), chips_of(vendors.values()), vendors)
        for place, vendors in places.items()
    ]


def _labels(trees: list[_Tree]) -> dict[str, str]:
    """The word for each tree that --chip takes: its chip where that tells it from the others."""
    return {
        tree.directory: tree.chips[0]
        if trees[1:] and len(tree.chips) == 1 and sum(other.answers_to(tree.chips[0]) for other in trees) == 1
        else tree.directory
        for tree in trees
    }


def _choose(trees: list[_Tree], chip: str | None, where: str) -> list[_Tree]:
    if not chip or chip == "all" or not (trees[1:] or trees[0].chips):
        return trees
    if chosen := [tree for tree in trees if tree.answers_to(chip)]:
        return chosen
    known = map(str, trees) if trees[1:] else [", ".join(trees[0].chips)]
    raise PackError(f"this wheel has no operators for the chip {chip}. It has them for:", *known, where=where)
