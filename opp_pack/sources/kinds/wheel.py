"""A Python wheel. Its vendors are one package, with the name and version of the wheel."""

import os
import re
from collections import defaultdict
from itertools import zip_longest
from typing import NamedTuple

from opp_pack.engine.archive.contents import read
from opp_pack.engine.model.entries import FILE
from opp_pack.engine.model.errors import PackError

from ..source import WHEEL, Request, Source
lazy from ..archives.payload import Payload, require_links_inside
lazy from ..archives.zip import read_zip
lazy from ..vendors import Vendor, by_priority, chips_of, config_in, find_vendors, is_chip, require_chip, vendor_release

SUFFIXES = frozendict({".whl": WHEEL})

_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_MAX_METADATA_BYTES = 16 << 20
_MAX_PLACES = 1000  # each is compared with each


class _Tree(NamedTuple):
    """Vendors that are installed together."""

    directory: str  # what tells its place in the wheel from the others', such as A2
    chips: list[str]
    vendors: dict[str, Vendor]

    def answers_to(self, chip: str) -> bool:
        return is_chip(chip, (self.directory, *self.chips))


def recognise(path: str, start: bytes | None) -> str | None:
    return WHEEL if start and start.startswith(b"PK\x03\x04") else None


def open_source(request: Request) -> Source:
    request.refuse_manifest_options("a wheel", allowed=["version"])
    path, options = request.path, request.options
    payload = read_zip(request.open_file(), path)
    require_links_inside(payload, path)
    name, version = _name_and_version(payload, path)
    trees = _trees(payload, path)
    if not trees:
        hint = "Operators lie in a directory vendors/NAME that has op_api/, op_impl/ or op_proto/."
        raise PackError("this wheel holds no vendor", hint, where=path)
    releases = tuple(
        vendor_release(name, options.version or version, tree.vendors, options, path, _label(tree, trees))
        for tree in _choose(trees, options.chip, path)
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


def _trees(payload: Payload, where: str) -> list[_Tree]:
    """One for each directory of vendors that excludes another. The vendors that exclude none are part of each."""
    found: dict[str, dict[str, Vendor]] = defaultdict(dict)
    for path, vendor in find_vendors(payload).items():
        place, _, name = path.rpartition("/")
        found[place][name] = vendor
    places = [
        _Tree(place, chips_of(vendors.values()), by_priority(vendors, config_in(payload, place)))
        for place, vendors in found.items()
    ]
    if len(places) > _MAX_PLACES:
        raise PackError(f"this is beyond the limit of {_MAX_PLACES} directories of vendors", where=where)
    rivals, common = [], dict[str, Vendor]()
    for one in places:
        if any(_exclude_each_other(one, other) for other in places if other is not one):
            rivals.append(one)
        else:
            common |= one.vendors
    if not rivals:
        return [_Tree("", chips_of(common.values()), common)] if common else []
    paths = [place.directory.split("/") for place in rivals]
    shared = set.intersection(*map(set, paths))
    names = ["-".join(part for part in path if part not in shared) or "default" for path in paths]
    if len(set(names)) < len(names):
        names = [str(number) for number in range(1, len(names) + 1)]
    return [_Tree(name, place.chips, place.vendors | common) for name, place in zip(names, rivals, strict=True)]


def _exclude_each_other(one: _Tree, other: _Tree) -> bool:
    """They have a vendor's name in common, or they lie side by side as A2/vendors and A3/vendors, for other chips."""
    if one.vendors.keys() & other.vendors.keys():
        return True
    differences = sum(a != b for a, b in zip_longest(one.directory.split("/"), other.directory.split("/")))
    return differences == 1 and bool(one.chips and other.chips) and set(one.chips).isdisjoint(other.chips)


def _label(tree: _Tree, trees: list[_Tree]) -> str:
    """The word for a tree that --chip takes: its chip where that tells it from the others."""
    is_plain = trees[1:] and len(tree.chips) == 1 and sum(other.answers_to(tree.chips[0]) for other in trees) == 1
    return tree.chips[0] if is_plain else tree.directory


def _choose(trees: list[_Tree], chip: str | None, where: str) -> list[_Tree]:
    if not trees[1:]:
        require_chip(trees[0].vendors.values(), chip, where)
    if not trees[1:] or not chip or chip == "all":
        return trees
    named = [tree for tree in trees if tree.directory.lower() == chip.lower()]
    if chosen := named or [tree for tree in trees if tree.answers_to(chip)]:
        return chosen
    known = (f"{tree.directory}: {', '.join(tree.chips) or 'no chip is named'}" for tree in trees)
    raise PackError(f"this has no operators for the chip {chip}. It has them for:", *known, where=where)
