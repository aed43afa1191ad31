"""Rules on NPU kernels: that each has the binary that its JSON describes, and is for the right chip."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

from opp_pack.chips import chip_family
from opp_pack.engine.archive.contents import copy_and_hash, for_each
from opp_pack.engine.model.entries import DIR, FILE, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.ops.json_file import parse_json
from opp_pack.seekable import open_content

from ..findings import Finding

_KERNEL = re.compile(r"((?:.*/)?kernel/(?i:ascend|kirin)[^/]+)/.+", re.DOTALL)


def check_kernel_files(entries: Sequence[Entry], indexed: Container[str], feedback: Feedback) -> Iterator[Finding]:
    """A missing or empty file of a binary that is `indexed` is left to the rule on the kernel index."""
    shipped = {entry.path: entry for entry in entries if entry.kind != DIR and _KERNEL.fullmatch(entry.path)}
    descriptions = [entry for path, entry in shipped.items() if entry.kind == FILE and path.endswith(".json")]
    expected = {}
    for entry, outcome in for_each(_described, descriptions, None, feedback, "Reading kernels"):
        if isinstance(outcome, str):
            message = f"{entry.path} cannot be read as JSON: {outcome}"
            is_needed = entry.path.removesuffix(".json") + ".o" in indexed
            if entry.size or not is_needed:
                rule = "missing-kernel" if is_needed else "unreadable-file"
                yield Finding(rule, entry.scope.origin, message, "Build it again.", entry.path)
        elif outcome:
            name, digest = outcome
            path = posixpath.normpath(posixpath.join(entry.path, "..", name))
            if path not in shipped and path not in indexed:
                message = f"{entry.path} names the binary {name}, which is missing"
                fix = "Stage the binary beside it, or remove the JSON file."
                yield Finding("kernel-without-binary", entry.scope.origin, message, fix, entry.path)
            elif digest and path in shipped and shipped[path].kind == FILE:
                expected[path] = digest
    for entry, actual in for_each(_digest, [shipped[path] for path in expected], None, feedback, "Hashing kernels"):
        if actual not in (None, expected[entry.path]):
            message = f"{entry.path} does not have the sha256 that its JSON file gives"
            fix = "Build it again, and do not strip or patch it afterwards."
            yield Finding("kernel-checksum", entry.scope.origin, message, fix, entry.path)


def check_chips(kernels: Sequence[Entry], package_chip: str) -> Iterator[Finding]:
    """An entry whose `chip` names the kernels' own chip ships them on purpose."""
    directories = defaultdict(list)
    for entry in kernels if package_chip else ():
        if match := _KERNEL.fullmatch(entry.path):
            directories[match[1]].append(entry)
    for directory, entries in directories.items():
        chip = posixpath.basename(directory)
        stray = [entry for entry in entries if chip_family(chip) not in map(chip_family, entry.scope.chips)]
        if stray and chip_family(package_chip) != chip_family(chip):
            message = f"{directory} holds kernels for {chip}, but the package is for {package_chip}"
            fix = f"Leave them out, or give --chip-name {chip}."
            yield Finding("wrong-chip", stray[0].scope.origin, message, fix, directory)


def _described(entry: Entry) -> tuple[str, str] | str | None:
    """The binary's name and sha256, or why the file cannot be read. None if it describes no kernel."""
    try:
        with open_content(entry) as file:
            document = parse_json(file.read(), entry.path)
    except OSError as error:
        return str(error.strerror)
    except PackError as error:
        return error.message
    if not isinstance(document, dict) or "binFileName" not in document:
        return None
    return f"{document['binFileName']}{document.get('binFileSuffix', '.o')}", str(document.get("sha256") or "").lower()


def _digest(entry: Entry) -> str | None:
    """None for a file that cannot be read, which has a rule of its own."""
    try:
        return copy_and_hash(entry, None)
    except OSError:
        return None
