"""Chooses the patch files between two versions, and takes a program through them."""

import re
from dataclasses import dataclass
from pathlib import Path

from opp_pack.engine.model.errors import PackError

from . import kinds
from .apply import apply_patch
from .parameter import ignored_actions
from .patch_file import read_patch
from .program import Program

DEVELOPMENT = 0


@dataclass(frozen=True)
class Step:
    """An action that changed the program, and in how many places."""

    version: int
    where: str
    subject: str
    change: str
    places: int


@dataclass(frozen=True)
class Migration:
    version: int
    files: list[Path]
    steps: list[Step]
    warnings: list[str]


def migrate(program: Program, patches: Path, target: int | None = None) -> Migration:
    """Patch the program in place, up to `target` or else to the highest version that has a file."""
    files = _numbered_files(patches, program.version + 1 if target is None else target)
    target = max(files) if target is None else target
    versions = _versions_to_apply(program, target, sorted(files))
    # Every file is read before any is applied, so that a fault in the last is found at once.
    loaded = {version: read_patch(files[version]) for version in versions}
    steps, warnings = [], []
    if len([version for version in versions if version > program.version]) < target - program.version:
        warnings.append(
            f"{patches}: warning: not every version from {program.version + 1} to {target} has a file; "
            "those without one are taken to change nothing"
        )
    for version, patch in loaded.items():
        for action, places in apply_patch(program, patch).items():
            steps.append(Step(version, action.where, action.subject, action.words, places))
        warnings += patch.warnings
        if kinds.PARAMETER in patch.operators:
            warnings += [
                f"{action.where}: warning: '{action.words}' has no effect on builtin.parameter"
                for action in ignored_actions(patch.operators[kinds.PARAMETER])
            ]
    return Migration(target, [files[version] for version in versions], steps, warnings)


def _numbered_files(patches: Path, unnumbered: int) -> dict[int, Path]:
    if not patches.is_dir():
        patches.stat()  # A mistyped name is an error even when no file would apply.
        number = _number(patches)
        return {unnumbered if number is None else number: patches}
    files: dict[int, Path] = {}
    for path in sorted(patches.iterdir()):
        if (number := _number(path)) is not None and files.setdefault(number, path) != path:
            raise PackError(f"version {number} also has the file {files[number].name}", where=str(path))
    if not files:
        raise PackError("no patch files here", "They are named by version: 2.yaml, 3.yaml.", where=str(patches))
    return files


def _number(path: Path) -> int | None:
    found = re.fullmatch(r"([0-9]+)\.ya?ml", path.name, re.IGNORECASE)
    return int(found[1]) if found else None


def _versions_to_apply(program: Program, target: int, available: list[int]) -> list[int]:
    if program.version == target:
        return []
    if program.version == DEVELOPMENT:
        message = "the program has version 0, a development build, and cannot be migrated to a release"
        raise PackError(message, where=program.path)
    # The program's own version is included, as it is in Paddle.
    later = [version for version in available if version >= program.version]
    if target == DEVELOPMENT:
        return later + [DEVELOPMENT] * (DEVELOPMENT in available)
    if program.version > target:
        message = f"the program has version {program.version}, and patches cannot take it back to {target}"
        raise PackError(message, where=program.path)
    return [version for version in later if version <= target]
