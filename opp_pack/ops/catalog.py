"""Gathers what the files of a source declare into one catalog, in the order in which the runtime finds them."""

import io
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from opp_pack.engine.archive import contents
from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.search import in_search_order
from opp_pack.engine.model.entries import FILE
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.seekable import is_streamed, open_content
lazy from opp_pack.linking import parse_exports

from .files import Role, is_built, is_companion, is_kernel, is_secondary, owner_of, role_of, role_of_named_file
from .model import ANY_CHIP, OP_DEF, REGISTRATION, VERSION_FILE, VERSION_MAP, Catalog, OnChip, Operator
from .readers.checkpoints import read_registration
from .readers.cpp import read_chains, read_tokens, wrapper_warnings
from .readers.cpp_text import mentions
from .readers.functions import read_functions
from .readers.kernel_index import kernel_files, read_kernel_index
from .readers.ops_info import chip_of, read_ops_info
from .readers.prototypes import read_prototype
lazy from .paddle.pdmodel import read_model
lazy from .paddle.version_file import read_version_file
lazy from .readers.op_def import read_op_defs

_MACROS = {"REG_OP": read_prototype, REGISTRATION: read_registration}
# CANN 8's `latest` reaches these through links, as the runtime does. People also link a vendor into vendors/.
_LINKED_PARTS = ("opp", "include", "lib64", "vendors")
_MAX_HELD_BYTES = 2 << 30


@dataclass(frozen=True)
class _Files:
    """The files of a source. With `interfaces_only`, its functions and kernels are not wanted."""

    roles: Mapping[str, Role]
    open: Callable[[str], BinaryIO]
    exists: Callable[[str], bool]
    interfaces_only: bool
    top: str = ""  # what each path starts with, because the user named the source so

    def read(self, path: str) -> bytes:
        with self.open(path) as file:
            return file.read()

    def read_if_there(self, path: str) -> bytes:
        return self.read(path) if self.exists(path) else b""


def read_source(source: Path, interfaces_only: bool = False) -> Catalog:
    """What a directory or a single file declares."""
    if source.is_dir():
        inside = {path: path.removeprefix(str(source)) for path in _files_under(source)}
        roles = {
            path: role for path in inside if (role := _wanted(inside[path], interfaces_only)) and os.path.isfile(path)
        }
        catalog = _gather(_Files(roles, _open_file, os.path.isfile, interfaces_only, str(source)))
        return replace(catalog, built=any(is_built(inside[path]) for path in roles))
    if source.suffix.lower() == ".pdmodel":
        versions = sorted(read_model(source).versions.items())
        return Catalog(
            [Operator(name, str(source), version=number, declared_by=VERSION_MAP) for name, number in versions]
        )
    role = role_of_named_file(source.name)
    catalog = _gather(_Files({str(source): role or Role.HEADER}, _open_file, os.path.isfile, interfaces_only))
    if catalog == Catalog() and not role:
        raise PackError(
            "no operators can be read from this kind of file",
            "Give a package, a wheel, a directory, an ops-info .json, a header, C++ source or a .pdmodel.",
            where=str(source),
        )
    return catalog


def read_release(release: Release, interfaces_only: bool = False) -> Catalog:
    """What a package or a plan declares. Only the files that can hold a declaration are unpacked."""
    files = {entry.path: entry for entry in release.declarations if entry.kind == FILE}
    roles = {path: role for path in files if (role := _wanted(path, interfaces_only))}
    needed = [entry for path, entry in files.items() if path in roles or is_companion(path)]
    needed = [entry for entry in needed if not is_streamed(entry)]
    if sum(entry.size for entry in needed) > _MAX_HELD_BYTES:
        limit = f"{_MAX_HELD_BYTES >> 30} GiB"
        raise PackError(f"the files that declare the operators of {release.identity} are beyond the limit of {limit}")
    pairs = contents.for_each(
        lambda entry: contents.read(entry, release.package), needed, release.package, Feedback(), ""
    )
    data = {entry.path: content for entry, content in pairs}
    paths = {entry.path for entry in release.declarations}

    def open_file(path: str) -> BinaryIO:
        is_large = path in files and is_streamed(files[path])
        return open_content(files[path]) if is_large else io.BytesIO(data.get(path, b""))

    catalog = _gather(_Files(roles, open_file, paths.__contains__, interfaces_only))
    return replace(catalog, built=True)


def may_declare(path: str) -> bool:
    """Whether a change to this file can change the catalog."""
    return bool(role_of(path)) or is_companion(path) or is_kernel(path)


def _wanted(path: str, interfaces_only: bool) -> Role | None:
    role = role_of(path)
    return None if interfaces_only and role in (Role.LIBRARY, Role.KERNEL_INDEX) else role


def _open_file(path: str) -> BinaryIO:
    return open(path, "rb")


def _files_under(directory: Path) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise error

    def is_entered(parent: str, name: str) -> bool:
        path = os.path.join(parent, name)
        # Hidden directories hold other versions of the same files: a repository's, or those kept for a rollback.
        if name.startswith(".") or not os.path.islink(path):
            return not name.startswith(".")
        target = Path(path).resolve()
        is_new = not any(target.is_relative_to(top) or top.is_relative_to(target) for top in entered)
        if is_followed := is_new and (name in _LINKED_PARTS or os.path.basename(parent) == "vendors"):
            entered.append(target)
        return is_followed

    entered = [directory.resolve()]
    for parent, directories, names in os.walk(directory, onerror=fail, followlinks=True):
        directories[:] = [name for name in directories if is_entered(parent, name)]
        yield from (os.path.join(parent, name) for name in names)


def _gather(files: _Files) -> Catalog:
    # A vendor's functions serve the chips of its operators. A wheel may have other functions for each chip.
    chips: dict[str, set[str]] = defaultdict(set)
    for path, role in files.roles.items():
        if role is Role.OPS_INFO and is_built(path):
            chips[owner_of(path)].add(chip_of(path))
    whole = Catalog()
    ordered = in_search_order(files.roles, lambda path: os.fsdecode(files.read_if_there(path)))
    for path in sorted(ordered, key=lambda path: is_secondary(path.removeprefix(files.top))):
        try:
            _add(whole, path, files, chips.get(owner_of(path), {ANY_CHIP}))
        except PackError as fault:
            whole.faults.append(fault)
    return _merged(whole)


def _add(catalog: Catalog, path: str, files: _Files, chips: set[str]) -> None:
    role = files.roles[path]
    data = b"" if role is Role.LIBRARY else files.read(path)
    parts = []
    match role:
        case Role.OPS_INFO:
            parts = [read_ops_info(data, path)]
        case Role.VERSIONS:
            op_compat = files.read_if_there(os.path.join(os.path.dirname(path), "op_compat.yaml"))
            parts = [read_version_file(data, path, op_compat)]
        case Role.LIBRARY:
            with files.open(path) as file:
                exports = parse_exports(file, os.path.basename(path), path)
            catalog.exports.update((name, chip) for name in exports if name.startswith("aclnn") for chip in chips)
        case Role.KERNEL_INDEX:
            _add_kernels(catalog, data, path, files)
        case Role.HEADER | Role.CPP:
            parts = _read_cpp(data, path)
    if role is Role.HEADER and not files.interfaces_only:
        for function in read_functions(data, path):
            for chip in chips:
                catalog.functions.setdefault((function.name, chip), function)
    for part in parts:
        catalog.operators.extend(part.operators)
        catalog.faults.extend(part.faults)
        catalog.warnings.extend(part.warnings)


def _read_cpp(data: bytes, path: str) -> list[Catalog]:
    # OP_ADD alone is a common name in other code.
    has_classes = mentions(data, "OP_ADD") and (path.endswith("_def.cpp") or mentions(data, OP_DEF))
    if not has_classes and not mentions(data, *_MACROS):
        return []
    tokens = read_tokens(data, path)
    wrappers = Catalog(warnings=list(wrapper_warnings(tokens, [*_MACROS, *["OP_ADD"] * has_classes])))
    return [wrappers, read_chains(tokens, _MACROS), *([read_op_defs(tokens)] if has_classes else [])]


def _add_kernels(catalog: Catalog, data: bytes, path: str, files: _Files) -> None:
    """A kernel counts only if its file is there too."""
    _, found, rest = path.rpartition("/config/")
    chip = rest.partition("/")[0] if found and "/" in rest else ANY_CHIP
    for name, entry in read_kernel_index(data, path).items():
        kernels = tuple(each for each in entry.kernels if files.exists(kernel_files(each, path, files.exists)[0]))
        if kernels:
            catalog.kernels.setdefault((name, chip), []).append(replace(entry, kernels=kernels))


def _merged(catalog: Catalog) -> Catalog:
    """One operator for each name and chip, with its interface and its history joined."""
    interfaces: dict[OnChip, Operator] = {}
    histories: dict[OnChip, Operator] = {}
    # A build turns an OpDef into an ops-info entry and a prototype, and op_version.yaml into C++. Its output counts.
    for operator in sorted(catalog.operators, key=lambda operator: operator.declared_by in (OP_DEF, VERSION_FILE)):
        table = interfaces if operator.version is None else histories
        first = table.setdefault((operator.name, operator.chip), operator)
        if first is operator or first.declared_by != operator.declared_by:
            continue
        if operator.declared_by == REGISTRATION:
            message = f"{operator.name} is registered twice"
            catalog.faults.append(PackError(message, f"first at {first.where}", where=operator.where))
        elif first != operator:
            catalog.warnings.append(
                f"{operator.where}: warning: ignoring this {operator.name} for another at {first.where}"
            )
    for key, history in histories.items():
        interfaces[key] = replace(
            interfaces.get(key, history), version=history.version, checkpoints=history.checkpoints
        )
    operators = [interfaces[key] for key in sorted(interfaces)]
    return replace(catalog, operators=operators, warnings=list(dict.fromkeys(catalog.warnings)))
