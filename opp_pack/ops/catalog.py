"""Chooses the files that declare operators, and gathers them into one catalog."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from opp_pack.engine.archive import contents
from opp_pack.engine.archive.release import Release
from opp_pack.engine.model.entries import FILE
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import tree_order

from .model import Catalog, Operator
from .readers.checkpoints import read_registration
from .readers.cpp import read_cpp
from .readers.ops_info import read_ops_info
from .readers.prototypes import read_prototype
lazy from .paddle.pdmodel import read_model

_CPP = re.compile(r".*\.(h|hh|hpp|hxx|inc|cc|cpp|cxx|cu)", re.IGNORECASE | re.DOTALL)
_OPS_INFO = re.compile(r".*ops[-_]info.*\.json", re.DOTALL)
_MACROS = {"REG_OP": read_prototype, "REGISTER_OP_VERSION": read_registration}


def read_source(source: Path) -> Catalog:
    """The operators of a directory or of a single file."""
    if source.is_dir():
        return _gather(_files_under(source), _read_file)
    if source.suffix.lower() == ".pdmodel":
        versions = sorted(read_model(source).versions.items())
        return Catalog([Operator(name, str(source), version=version) for name, version in versions])
    catalog = _gather([str(source)], _read_file)
    if catalog == Catalog() and not _CPP.fullmatch(source.name) and source.suffix.lower() != ".json":
        raise PackError(
            "no operators can be read from this kind of file",
            "Give a package, a directory, an ops-info .json, a header, C++ source or a .pdmodel.",
            where=str(source),
        )
    return catalog


def read_release(release: Release) -> Catalog:
    """The operators of a package or a plan. Only the frames that can hold a declaration are unpacked."""
    files = {entry.path: entry for entry in release.declarations if entry.kind == FILE}
    paths = sorted(filter(may_declare, files), key=tree_order)
    return _gather(paths, lambda path: contents.read(files[path], release.package))


def _read_file(path: str) -> bytes:
    return Path(path).read_bytes()


def may_declare(path: str) -> bool:
    *directories, name = path.split("/")
    if name.startswith("."):
        return False
    # The C++ under op_impl is kernel source. It declares nothing, and lies between a package's binaries.
    return bool(_OPS_INFO.fullmatch(name) or (_CPP.fullmatch(name) and "op_impl" not in directories))


def _files_under(directory: Path) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise error

    for parent, directories, names in os.walk(directory, onerror=fail):
        # Hidden directories hold other versions of the same files: a repository's, or those kept for a rollback.
        directories[:] = sorted(name for name in directories if not name.startswith("."))
        for path in sorted(os.path.join(parent, name) for name in names):
            if may_declare(path.removeprefix(str(directory))) and os.path.isfile(path):
                yield path


def _gather(paths: Iterable[str], read: Callable[[str], bytes]) -> Catalog:
    whole = Catalog()
    for path in paths:
        data = read(path)
        try:
            part = read_ops_info(data, path) if path.lower().endswith(".json") else read_cpp(data, path, _MACROS)
        except PackError as fault:
            part = Catalog(faults=[fault])
        whole.operators.extend(part.operators)
        whole.faults.extend(part.faults)
        whole.warnings.extend(part.warnings)
    return _merged(whole)


def _merged(catalog: Catalog) -> Catalog:
    """One operator for each name and chip, with its interface and its history joined."""
    interfaces: dict[tuple[str, str], Operator] = {}
    histories: dict[tuple[str, str], Operator] = {}
    # As at run time, a vendor's operator takes the place of a built-in one.
    for operator in sorted(catalog.operators, key=lambda operator: "vendors/" not in operator.where):
        table = interfaces if operator.version is None else histories
        first = table.setdefault((operator.name, operator.chip), operator)
        if first is not operator and table is histories:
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
    return replace(catalog, operators=[interfaces[key] for key in sorted(interfaces)])
