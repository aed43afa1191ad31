"""Reads what a provider offers: its operators, their kernels, and its functions."""

import os
import posixpath
import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from opp_pack.engine.archive.contents import for_each, open_content
from opp_pack.engine.cann.search import TBE, package_rank
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.linking import parse_exports, parse_linking
from opp_pack.ops.json_file import parse_json
from opp_pack.ops.readers.functions import read_functions
from opp_pack.ops.readers.kernel_index import KERNEL_INDEX, read_kernel_index

from .chips import is_for
from .trees import API_DIRECTORY, API_LIBRARY, BUILT_IN_HEADERS, BUILT_IN_LIBRARIES, KERNELS, ProviderTree

OPS_INFO, CPU_OPS_INFO, INDEX, HEADER, LIBRARY = "ops-info", "AI CPU ops-info", "kernel index", "header", "library"

_ROLES = frozendict(
    {
        OPS_INFO: re.compile(rf"{TBE}/config/(?P<chip>[^/]+)/[^/]+\.json"),
        CPU_OPS_INFO: re.compile(r"op_impl/(?:cpu|aicpu(?:/aicpu_kernel)?)/config/[^/]*aicpu[^/]*\.json"),
        INDEX: re.compile(rf"{KERNELS}/config/(?P<chip>[^/]+)/(?:[^/]+/)?{re.escape(KERNEL_INDEX)}"),
        HEADER: re.compile(rf"(?:op_api/include|{BUILT_IN_HEADERS})/.+\.h"),
        LIBRARY: re.compile(rf"(?:{API_DIRECTORY}|{BUILT_IN_LIBRARIES})/[^/]+\.so[.\d]*"),
    }
)


class Declaration(NamedTuple):
    file: str
    op_file: str  # the name of its source file and of its kernels' directory


class Indexed(NamedTuple):
    file: str
    kernels: tuple[tuple[str, ...], ...]  # of each, the binary and the JSON that describes it


class Unreadable(NamedTuple):
    role: str
    chip: str
    reason: str


@dataclass
class Inventory:
    """Files are named as in `tree.files`. Where several say the same, the one that the runtime takes is kept."""

    tree: ProviderTree
    declared: dict[str, dict[str, Declaration]] = field(default_factory=dict)  # by chip and operator
    indexed: dict[str, dict[str, Indexed]] = field(default_factory=dict)  # by chip and operator
    cpu_operators: dict[str, Declaration] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)  # by the function that they declare
    exported: dict[str, str] = field(default_factory=dict)  # the libraries, by aclnn function
    unreadable: dict[str, Unreadable] = field(default_factory=dict)

    def for_chip(self, chip: str) -> Self:
        return replace(
            self,
            declared={name: table for name, table in self.declared.items() if is_for(name, chip)},
            indexed={name: table for name, table in self.indexed.items() if is_for(name, chip)},
            unreadable={name: it for name, it in self.unreadable.items() if not it.chip or is_for(it.chip, chip)},
        )

    def indexed_binaries(self) -> set[str]:
        """Named as their entries are, or would be."""
        kernels = (each.kernels for table in self.indexed.values() for each in table.values())
        return {self.tree.root + binary for variants in kernels for binary, _ in variants}

    def chips_of(self, operator: str) -> list[str]:
        tables: list[tuple[str, Container[str]]] = [*self.declared.items(), *self.indexed.items()]
        return sorted({chip for chip, table in tables if operator in table})


def take_inventory(tree: ProviderTree, feedback: Feedback, chip: str = "", operator: str = "") -> Inventory:
    """With a `chip`, the others are left out. With an `operator`, so are the kernels of the others."""
    roles = {
        name: (role, match.groupdict().get("chip", ""))
        for name in sorted(_candidates(tree), key=lambda name: (package_rank(name), name))
        for role, pattern in _ROLES.items()
        if (match := pattern.fullmatch(name))
    }
    roles = {name: role for name, role in roles.items() if not role[1] or is_for(role[1], chip)}
    names = {tree.files[name].path: name for name in roles}

    def read(entry: Entry) -> Any:
        name = names[entry.path]
        try:
            return _read(entry, name, roles[name][0], tree, operator)
        except PackError as error:
            return Unreadable(*roles[name], error.message)
        except OSError as error:
            return Unreadable(*roles[name], error.strerror or str(error))

    entries = [tree.files[name] for name in names.values()]
    contents = {entry.path: content for entry, content in for_each(read, entries, None, feedback, "Reading")}
    inventory, libraries = Inventory(tree), {}
    for name, (role, its_chip) in roles.items():
        content = contents[tree.files[name].path]
        if isinstance(content, Unreadable):
            inventory.unreadable[name] = content
        elif role == OPS_INFO:
            inventory.declared[its_chip] = content | inventory.declared.get(its_chip, {})
        elif role == INDEX:
            inventory.indexed[its_chip] = content | inventory.indexed.get(its_chip, {})
        elif role == CPU_OPS_INFO:
            inventory.cpu_operators = content | inventory.cpu_operators
        elif role == HEADER:
            inventory.headers |= dict.fromkeys(content, name)
        else:
            libraries[name] = content
    for name in reversed(list(libraries) if tree.is_built_in else _searched_by_dlsym(libraries)):
        inventory.exported |= dict.fromkeys(libraries[name][0], name)
    return inventory


def _candidates(tree: ProviderTree) -> Iterable[str]:
    """All but the kernels and their sources, which are nearly all of the files."""
    return (name for name in tree.files if "/config/" in name or not name.startswith(TBE))


def _searched_by_dlsym(libraries: dict[str, tuple[list[str], tuple[str, ...]]]) -> list[str]:
    """A vendor's API library, and those beside it that it needs."""
    found = [API_LIBRARY] if API_LIBRARY in libraries else []
    for name in found:
        found += sorted({f"{API_DIRECTORY}/{needed}" for needed in libraries[name][1]} & (libraries.keys() - found))
    return found


def _read(entry: Entry, name: str, role: str, tree: ProviderTree, operator: str) -> Any:
    with open_content(entry) as file:
        if role == LIBRARY:
            functions = [function for function in parse_exports(file, name) if function.startswith("aclnn")]
            return functions, parse_linking(file, name).needed
        data = file.read()
    if role == HEADER:
        return [function.name for function in read_functions(data, name)]
    if role == INDEX:
        if operator and tree.is_built_in and os.fsencode(f'"{operator}"') not in data:  # these are megabytes each
            return {}
        return {
            key: Indexed(name, tuple(_kernel_files(tree, name, each.bin_path, each.json_path) for each in it.kernels))
            for key, it in read_kernel_index(data, name).items()
            if it.kernels and operator in ("", key)
        }
    document = parse_json(data, name)
    if not isinstance(document, dict):
        raise PackError("not an object that maps names to operators")
    return {key: Declaration(name, _op_file(key, fields)) for key, fields in document.items()}


def _op_file(operator: str, fields: Any) -> str:
    source = fields.get("opFile") if isinstance(fields, dict) else None
    return str(source.get("value", operator)) if isinstance(source, dict) else operator


def _kernel_files(tree: ProviderTree, index: str, binary: str, description: str) -> tuple[str, ...]:
    paths = [posixpath.normpath(path) for path in (binary, description or binary.removesuffix(".o") + ".json")]
    # The runtime puts the name of a built-in package, whose index lies one level down, after the chip.
    package = index[len(KERNELS) :].split("/")[3:-1]
    if package and paths[0].split("/")[1:2] != package and f"{KERNELS}/{paths[0]}" not in tree.files:
        paths = [path.replace("/", f"/{package[0]}/", 1) for path in paths]
    return tuple(f"{KERNELS}/{path}" for path in paths)
