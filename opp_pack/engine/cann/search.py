"""The order in which CANN's runtime searches for an operator.

The rules are those of opbase (indv_collector.cpp, op_kernel_lib.cpp), which serves aclnn calls, and of
ge (plugin_manager.cc), which serves graphs.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..model.errors import printable

CUSTOM_PATH = "ASCEND_CUSTOM_OPP_PATH"
CONFIG = "config.ini"
BUILT_IN = "built-in"
TBE = "op_impl/ai_core/tbe"
# Where operators of the AI CPU are declared, which run on every chip: in a vendor, and in two releases of CANN.
CPU_CONFIGS = ("op_impl/cpu/config", "op_impl/aicpu/config", "op_impl/aicpu/aicpu_kernel/config")

# CANN's own operator packages, first the one that counts most. Any other comes after these, and legacy last.
_PACKAGES = ("math", "nn", "cv", "transformer", "oam")
_PACKAGE = re.compile(r"(?:ops-info-|libopapi_|(?:^|/)ops_)([a-z]+)(?:[./]|$)")
_IN_A_VENDOR = re.compile(r"((?:.*/)?vendors)/([^/]+)/", re.DOTALL)
_OPS_INFO = re.compile(rf"(?:{TBE}/config/([^/]+)/|(?:{'|'.join(CPU_CONFIGS)})/(?=.*aicpu))[^/]+\.json")
_LIST_LINE = re.compile(r"(?!\ufeff?#).*priority", re.IGNORECASE)
_COMMENT = re.compile(r"\s+(?=[#;])")
_MAX_NAMED = 8


class VendorList(NamedTuple):
    """What vendors/config.ini says."""

    names: list[str]  # first the one that counts most
    other_lines: list[str]
    faults: list[str]  # why aclnn calls or graphs do not see `names`; none once the text is `format_config`'s


class Provider(NamedTuple):
    """A directory in which the runtime looks for operators."""

    name: str  # a vendor's, or BUILT_IN
    directory: str
    found_by: str  # CUSTOM_PATH, CONFIG or BUILT_IN

    @property
    def is_built_in(self) -> bool:
        return self.found_by == BUILT_IN

    def is_at(self, directory: str) -> bool:
        return os.path.realpath(directory) == os.path.realpath(self.directory)


class Disk:
    """The files as they are, or as a dry run says that they would be."""

    def __init__(self, planned: Mapping[str, str] | None = None) -> None:
        """`planned` has the text that files would have. That of a file which would be removed is empty."""
        self._planned = {os.path.realpath(path): text for path, text in (planned or {}).items()}

    def read_text(self, path: str) -> str:
        real = os.path.realpath(path)
        return self._planned[real] if real in self._planned else read_text(path)

    def list_names(self, directory: str) -> list[str]:
        return sorted({*list_names(directory), *self._planned_in(directory)})

    def is_directory(self, path: str) -> bool:
        return "\0" not in path and (os.path.isdir(path) or bool(self._planned_in(path)))  # Python 3.7 raises for a NUL

    def _planned_in(self, directory: str) -> list[str]:
        start = os.path.realpath(directory) + "/"
        return [path[len(start) :].partition("/")[0] for path in self._planned if path.startswith(start)]


_AS_IT_IS = Disk()


def parse_config(text: str) -> VendorList:
    """The list as it was meant. opbase, ge and torch_npu each read the file in a way of their own."""
    lines = text.rstrip("\n").split("\n") if text else []
    number = next((n for n, line in enumerate(lines) if _LIST_LINE.match(line)), None)
    line = "" if number is None else lines.pop(number)
    others = [other.strip("\ufeff\r") for other in lines]
    value, *comment = _COMMENT.split(line.partition("=")[2], maxsplit=1)
    others += [each.strip() for each in comment]
    written = [name for name in value.split(",") if name]
    names = list(dict.fromkeys(filter(None, (name.strip().strip("\"'") for name in written))))
    if "\0" in text and not names:
        return VendorList([], [], ["it has NUL bytes, as UTF-16 does"])
    if not names:
        return VendorList([], others, ["its list is empty" if line else "it has no load_priority line"])
    faults = ["load_priority is not its first line, which is the only line that graphs read"] if number else []
    if "priority" not in line.partition("=")[0]:
        faults.append("load_priority is not written in lower case")
    elif not line.startswith("load_priority="):
        faults.append("torch_npu does not see the list, since other characters stand around load_priority")
    if any(name != name.strip() for name in written):
        faults.append("spaces or a Windows line end in its list count as part of a vendor's name")
    if comment or any(mark in value for mark in "\"'"):
        faults.append("a comment or quotation marks in its list count as part of a vendor's name")
    return VendorList(names, others, faults)


def format_config(names: Sequence[str], other_lines: Sequence[str] = ()) -> str:
    return "\n".join([f"load_priority={','.join(names)}", *other_lines, ""])


def package_rank(path: str) -> int:
    """Where a file stands among those of one provider: an ops-info file, a kernel index or an API library."""
    packages = _PACKAGE.findall(path)
    package = packages[-1] if packages else ""
    if package == "legacy" or path.endswith("-legacy.json"):
        return len(_PACKAGES) + 1
    return _PACKAGES.index(package) if package in _PACKAGES else len(_PACKAGES)


def in_search_order(paths: Iterable[str], read_config: Callable[[str], str]) -> list[str]:
    """The paths of any tree or package, first the one that counts most.

    Vendors come by load_priority, then those that it omits by name, then all else. `read_config` is given the
    path of each vendors/config.ini that could matter, once, and returns "" if there is none.
    """
    ranks: dict[str, dict[str, int]] = {}

    def key(path: str) -> tuple[bool, str, int, str, int, str]:
        match = _IN_A_VENDOR.match(path)
        if not match:
            return True, "", 0, "", package_rank(path), path
        parent, name = match.groups()
        if parent not in ranks:
            names = parse_config(read_config(f"{parent}/{CONFIG}")).names
            ranks[parent] = {listed: rank for rank, listed in enumerate(names)}
        return False, parent, ranks[parent].get(name, len(ranks[parent])), name, package_rank(path), path

    return sorted(paths, key=key)


def search_order(opp: str, home: str, custom_path: str, disk: Disk = _AS_IT_IS) -> list[Provider]:
    """The providers on this host, each once. The arguments are the values of CANN's variables, or empty."""
    elements = filter(None, custom_path.split(":"))
    providers = [Provider(os.path.basename(os.path.abspath(each)), each, CUSTOM_PATH) for each in elements]
    if opp:
        listed = parse_config(disk.read_text(os.path.join(opp, "vendors", CONFIG))).names
        providers += [Provider(name, os.path.join(opp, "vendors", name), CONFIG) for name in listed]
    latest = os.path.join(home, "opp_latest")
    base = latest if home and os.path.exists(latest) else opp
    if base:
        providers.append(Provider(BUILT_IN, os.path.join(base, BUILT_IN), BUILT_IN))
    distinct: dict[str, Provider] = {}
    for provider in providers:
        if disk.is_directory(provider.directory):
            distinct.setdefault(os.path.realpath(provider.directory), provider)
    return list(distinct.values())


def read_text(path: str) -> str:
    """Empty if the file cannot be read, which is all that the runtime makes of that."""
    try:
        if os.path.isfile(path):  # opening a pipe would never return
            with open(path, "rb") as file:
                return os.fsdecode(file.read())
    except OSError:
        pass
    return ""


def list_names(directory: str) -> list[str]:
    """Empty if the directory cannot be read."""
    try:
        return sorted(os.listdir(directory))
    except OSError:
        return []


def some_names(names: Iterable[str]) -> str:
    """A few names for a message, and a count of the rest."""
    ordered = sorted(set(names))
    rest = f" and {len(ordered) - _MAX_NAMED:,} more" if len(ordered) > _MAX_NAMED else ""
    return ", ".join(ordered[:_MAX_NAMED]) + rest


def ops_info_chip(path: str) -> str | None:
    """The chip of an ops-info file, given its path in a provider. Empty for the AI CPU, and None for another file."""
    match = _OPS_INFO.fullmatch(path)
    return match[1] or "" if match else None


def decides_hiding(path: str) -> bool:
    """Whether `hiding_notes` may read the file at this path of a prefix."""
    return path.endswith(f"/{CONFIG}") or bool(_OPS_INFO.search(path) and path.endswith(".json"))


def hiding_notes(opp: str, vendors: Sequence[str], paths: Iterable[str] = (), disk: Disk = _AS_IT_IS) -> list[str]:
    """Lines that say which operators a package hides, or is hidden by, once it is on the `disk`.

    It has these vendors of `opp`/vendors. Its `paths`, relative to the prefix, show what it adds to built-in/.
    """
    opp, custom_path, start = os.path.abspath(opp), os.environ.get(CUSTOM_PATH, ""), f"opp/{BUILT_IN}/"
    shipped = [path[len(start) :] for path in paths if path.startswith(start) and path.endswith(".json")]
    ours = [os.path.realpath(os.path.join(opp, "vendors", name)) for name in vendors]
    order = search_order(opp, os.path.dirname(opp), custom_path, disk)
    if ours and not {os.path.realpath(each.directory) for each in order}.intersection(ours):
        # Installed outside CANN, they are used through set_env.bash, which puts them first.
        cann = os.environ.get("ASCEND_OPP_PATH", ""), os.environ.get("ASCEND_HOME_PATH", "")
        order = search_order(*cann, ":".join([*ours, custom_path]), disk)
    own_files = [*shipped, *(path for directory in ours for path in _ops_info_files(directory, disk))]
    chips = {ops_info_chip(path) for path in own_files} if len(order) > 1 else set()
    is_ours = [os.path.realpath(each.directory) in ours for each in order]
    declared = []
    for provider in order:
        # CANN's files are megabytes each, and matter to a package of CANN's only as far as it ships them.
        files = shipped if provider.is_built_in and not ours else _ops_info_files(provider.directory, disk)
        declared.append(_declared(provider.directory, [path for path in files if ops_info_chip(path) in chips], disk))
    notes = []
    for (first, later), operators in hidden_operators(declared).items():
        if is_ours[first]:
            line = f"note: {order[first].name} hides operators of {_described(order[later])}"
        elif is_ours[later]:
            line = f"warning: {_described(order[first])} hides operators of {order[later].name}"
        elif order[later].is_built_in and shipped:
            line = f"note: {_described(order[first])} hides operators of {_described(order[later])}"
        else:
            continue
        notes.append(printable(f"{line}: {some_names(operators)}"))
    return notes


def hidden_operators(declared: Sequence[Mapping[str, Iterable[str]]]) -> dict[tuple[int, int], set[str]]:
    """What an earlier provider hides of a later one, by their positions. `declared` has their operators by chip."""
    earlier: dict[tuple[str, str], list[int]] = {}
    hidden: dict[tuple[int, int], set[str]] = {}
    for position, chips in enumerate(declared):
        for chip, operators in chips.items():
            for operator in operators:
                positions = earlier.setdefault((chip, operator), [])
                for first in positions:
                    hidden.setdefault((first, position), set()).add(operator)
                positions.append(position)
    return dict(sorted(hidden.items()))


def _described(provider: Provider) -> str:
    if provider.found_by == CUSTOM_PATH:
        return f"{provider.directory} (in ${CUSTOM_PATH})"
    return "CANN (built-in)" if provider.is_built_in else f"the vendor {provider.name}"


def _ops_info_files(provider: str, disk: Disk) -> list[str]:
    """With any other files that lie beside them."""
    directories = [*(f"{TBE}/config/{chip}" for chip in disk.list_names(f"{provider}/{TBE}/config")), *CPU_CONFIGS]
    return [f"{directory}/{name}" for directory in directories for name in disk.list_names(f"{provider}/{directory}")]


def _declared(provider: str, paths: Iterable[str], disk: Disk) -> dict[str, set[str]]:
    """The operators in these files of a provider, by chip. A damaged file declares none."""
    operators: dict[str, set[str]] = {}
    for path in paths:
        chip = ops_info_chip(path)
        if chip is not None:
            with suppress(ValueError, RecursionError):
                document = json.loads(disk.read_text(f"{provider}/{path}").lstrip("\ufeff"))
                operators.setdefault(chip, set()).update(document if isinstance(document, dict) else ())
    return operators
