"""Lint rules on NPU kernels: that each has its binary, each operator its kernel, and all the right chip."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from opp_pack.engine.archive.contents import read
from opp_pack.engine.model.entries import DIR, FILE, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.manifest.plan import Plan

from ..findings import Finding

_CHIP = r"(?i:ascend|kirin)[^/]+"
_KERNEL = re.compile(rf"((?:.*/)?kernel/{_CHIP})/.+", re.DOTALL)
_OPS_INFO = re.compile(rf"((?:.*/)?)config/({_CHIP})/aic-[^/]*ops-info[^/]*\.json", re.DOTALL)
_SERIES = {"a2": "910b", "a3": "910_93"}
# A model of a chip, such as 910b3 or 910_9391, runs the kernels of its family.
_FAMILY = re.compile(r"910_93|\d{3}[bp](?!r)|\d{3}(?!\d)")


def check_kernels(plan: Plan, npu_files: set[str]) -> Iterator[Finding]:
    """`npu_files` has the paths of the ELF files that are built for an NPU."""
    directories: dict[str, list[Entry]] = defaultdict(list)  # by kernel/<chip>
    declarations = []
    for entry in (entry for entry in plan.entries if entry.kind != DIR):
        if "kernel/" in entry.path and (match := _KERNEL.fullmatch(entry.path)):
            directories[match[1]].append(entry)
        elif "ops-info" in entry.path and entry.kind == FILE and (match := _OPS_INFO.fullmatch(entry.path)):
            declarations.append((entry, f"{match[1]}kernel/{match[2]}"))
    paths = {entry.path for entry in plan.entries}
    for directory, entries in directories.items():
        kernels = [entry for entry in entries if entry.path in npu_files]
        for entry in (entry for entry in entries if entry.kind == FILE and entry.path.endswith(".json")):
            document = _load(entry)
            if isinstance(document, Finding):
                yield document
            elif "binFileName" in document:
                kernels.append(entry)
                yield from _check_binary(entry, document, paths)
        yield from _check_chip(directory, kernels, plan.identity.chip)
    for entry, directory in declarations:
        if directory in directories:  # a chip with no kernels at all compiles its operators when they are called
            yield from _check_operators(entry, directory, directories[directory])


def _load(entry: Entry) -> dict[str, Any] | Finding:
    try:
        document = json.loads(read(entry))
    except (ValueError, RecursionError, OSError, PackError) as error:
        message = f"{entry.path} cannot be read as JSON: {error}"
        return Finding("unreadable-file", entry.scope.origin, message, "Build it again.", entry.path)
    return document if isinstance(document, dict) else {}


def _check_binary(entry: Entry, document: dict[str, Any], paths: set[str]) -> Iterator[Finding]:
    name = f"{document['binFileName']}{document.get('binFileSuffix', '.o')}"
    if posixpath.normpath(posixpath.join(entry.path, "..", name)) not in paths:
        message = f"{entry.path} names the binary {name}, which is not shipped"
        fix = "Stage the binary beside it, or remove the JSON file."
        yield Finding("kernel-without-binary", entry.scope.origin, message, fix, entry.path)


def _check_chip(directory: str, kernels: list[Entry], package_chip: str) -> Iterator[Finding]:
    """An entry whose `chip` names the kernels' own chip ships them on purpose."""
    chip = posixpath.basename(directory)
    stray = [entry for entry in kernels if _family(chip) not in map(_family, entry.scope.chips)]
    if stray and package_chip and _family(package_chip) != _family(chip):
        message = f"{directory} holds kernels for {chip}, but the package is for {package_chip}"
        fix = f"Leave them out, or give --chip-name {chip}."
        yield Finding("wrong-chip", stray[0].scope.origin, message, fix, directory)


def _family(chip: str) -> str:
    name = chip.lower().removeprefix("ascend")
    match = _FAMILY.match(name)
    return match[0] if match else _SERIES.get(name, name)


def _check_operators(declaration: Entry, directory: str, entries: list[Entry]) -> Iterator[Finding]:
    """A kernel lies in a directory named after its operator or its opFile, and is called Operator_HASH.o."""
    document = _load(declaration)
    if isinstance(document, Finding):
        yield document
        return
    binaries = [e.path[len(directory) + 1 :].split("/") for e in entries if not e.path.endswith(".json")]
    present = {_plain(name) for parts in binaries for name in parts[:-1]}
    present |= {_plain(posixpath.splitext(parts[-1])[0].rsplit("_", 1)[0]) for parts in binaries}
    for operator, fields in document.items():
        source = fields.get("opFile") if isinstance(fields, dict) else None
        name = str(source.get("value", operator)) if isinstance(source, dict) else operator
        if not present & {_plain(operator), _plain(name)}:
            yield Finding(
                "operator-without-kernel",
                declaration.scope.origin,
                f"{operator} is declared for {posixpath.basename(directory)}, but has no kernel",
                "Build its kernel for this chip, or remove the declaration.",
                f"{directory}/{name}",
                (f"declared in  {declaration.path}", f"looked in    {directory}/{name}"),
            )


def _plain(name: str) -> str:
    """The same for AddCustom and add_custom."""
    return name.replace("_", "").lower()
