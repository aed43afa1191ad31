"""Reads what a provider offers: its operators, their kernels, and its functions."""

import os
import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from opp_pack.chips import is_for
from opp_pack.engine.archive.contents import for_each
from opp_pack.engine.cann.search import TBE, ops_info_chip, package_rank
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.linking import parse_exports, parse_linking
from opp_pack.ops.json_file import parse_json
from opp_pack.ops.readers.functions import FIRST_STEP, read_functions
from opp_pack.ops.readers.kernel_index import KERNEL_INDEX, kernel_files, read_kernel_index
from opp_pack.seekable import open_content

from .trees import API_DIRECTORY, API_LIBRARY, BUILT_IN_HEADERS, BUILT_IN_LIBRARIES, KERNELS, ProviderTree

OPS_INFO, CPU_OPS_INFO, INDEX, HEADER, LIBRARY = "ops-info", "AI CPU ops-info", "kernel index", "header", "library"

_ROLES = frozendict(
    {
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

    def operators(self) -> set[str]:
        """Those of the AI cores, for any chip."""
        return set().union(*self.declared.values())

    def calls(self) -> set[str]:
        """The exported functions that take an operator's parameters, by the name of their second step."""
        return {name.removesuffix(FIRST_STEP) for name in self.exported if name.endswith(FIRST_STEP)}

    def chips_of(self, operator: str) -> list[str]:
        tables: list[tuple[str, Container[str]]] = [*self.declared.items(), *self.indexed.items()]
        return sorted({chip for chip, table in tables if operator in table})


def take_inventory(tree: ProviderTree, feedback: Feedback, chip: str = "", operator: str = "") -> Inventory:
    """With a `chip`, the others are left out. With an `operator`, so are the kernels and headers of the others."""
    ordered = sorted(_candidates(tree), key=lambda name: (package_rank(name), name))
    roles = {name: found for name in ordered if (found := _role(name)) and (not found[1] or is_for(found[1], chip))}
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
    # For one operator, most files are only searched for its name. Workers would take longer to start than that.
    pairs = (
        zip(entries, map(read, entries), strict=True)
        if operator
        else for_each(read, entries, None, feedback, "Reading")
    )
    contents = {entry.path: content for entry, content in pairs}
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


def _role(name: str) -> tuple[str, str] | None:
    """With the chip that the file is for, if it is for one."""
    if (chip := ops_info_chip(name)) is not None:
        return OPS_INFO if chip else CPU_OPS_INFO, chip
    matches = ((role, pattern.fullmatch(name)) for role, pattern in _ROLES.items())
    return next(((role, match.groupdict().get("chip", "")) for role, match in matches if match), None)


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
        is_wanted = os.fsencode(f"aclnn{operator}") in data or not operator
        return [function.name for function in read_functions(data, name)] if is_wanted else []
    if b"\0" in data[:4]:  # Python's parser would take it, but CANN's does not
        raise PackError("not UTF-8 text, as JSON must be")
    if role == INDEX:
        if operator and tree.is_built_in and os.fsencode(f'"{operator}"') not in data:  # these are megabytes each
            return {}
        return {
            key: Indexed(name, tuple(kernel_files(each, name, tree.files.__contains__) for each in it.kernels))
            for key, it in read_kernel_index(data, name, operator).items()
            if it.kernels
        }
    document = parse_json(data, name)
    if not isinstance(document, dict):
        raise PackError("not an object that maps names to operators")
    return {key: Declaration(name, _op_file(key, fields)) for key, fields in document.items()}


def _op_file(operator: str, fields: Any) -> str:
    source = fields.get("opFile") if isinstance(fields, dict) else None
    return str(source.get("value", operator)) if isinstance(source, dict) else operator
