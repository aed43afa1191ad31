"""Reads binary_info_config.json, which lists the compiled kernels of each operator for one chip."""

import posixpath
from collections.abc import Callable
from typing import Any

from opp_pack.engine.model.errors import PackError

from ..json_file import parse_json
from ..model import IndexEntry, Kernel

KERNEL_INDEX = "binary_info_config.json"


def read_kernel_index(data: bytes, path: str, only: str = "") -> dict[str, IndexEntry]:
    """The entries by the names of their operators, or that of the operator `only`."""
    document = parse_json(data, path)
    if not isinstance(document, dict):
        raise PackError("not a kernel index, which maps operator names to objects", where=path)
    entries = {}
    for name, entry in document.items():
        try:
            if only in ("", name):
                entries[name] = _entry(entry)
        except ValueError as fault:
            raise PackError(f"{name}: {fault}", where=path) from None
    return entries


def kernel_files(kernel: Kernel, index: str, exists: Callable[[str], bool]) -> tuple[str, ...]:
    """The binary and the JSON file that describes it. Their paths start as that of their `index` does."""
    root, _, below = index.rpartition("/config/")
    description = kernel.json_path or kernel.bin_path.removesuffix(".o") + ".json"
    paths = [posixpath.normpath(path) for path in (kernel.bin_path, description)]
    # The runtime puts the name of a built-in package, whose index lies one level down, after the chip.
    package = below.split("/")[1:-1]
    if package and paths[0].split("/")[1:2] != package and not exists(f"{root}/{paths[0]}"):
        paths = [path.replace("/", f"/{package[0]}/", 1) for path in paths]
    return tuple(f"{root}/{path}" for path in paths)


def _entry(entry: Any) -> IndexEntry:
    if not isinstance(entry, dict):
        raise ValueError("the entry is not an object")
    ports = entry.get("params") or {}
    if not isinstance(ports, dict):
        raise ValueError("params is not an object")
    # Mode 0 has the types of all but the optional ports, and mode 1 those of all. Mode 2 is the operator's own.
    mode = entry.get("simplifiedKeyMode", 0)
    keyed = [
        str(port.get("name", ""))
        for side in ("inputs", "outputs")
        for port in _objects(ports, side)
        if mode == 1 or (mode == 0 and port.get("paramType") != "optional")
    ]
    return IndexEntry(tuple(keyed), tuple(map(_kernel, _objects(entry, "binaryList"))))


def _objects(parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = parent.get(key) or []
    if not isinstance(items, list):
        raise ValueError(f"{key} is not a list")
    # The variants of a dynamic port are in a list of their own, and an absent port is null.
    objects = [item[0] if item and isinstance(item, list) else item for item in items if item is not None]
    if not all(isinstance(item, dict) for item in objects):
        raise ValueError(f"{key} is not a list of objects")
    return objects


def _kernel(item: dict[str, Any]) -> Kernel:
    binary, description, keys = item.get("binPath"), item.get("jsonPath", ""), item.get("simplifiedKey") or []
    if not binary or not isinstance(binary, str) or not isinstance(description, str):
        raise ValueError("a kernel has no binPath, or a path that is not a string")
    return Kernel(binary, description, tuple(map(str, keys)) if isinstance(keys, list) else (str(keys),))
