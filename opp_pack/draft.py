"""Drafts a short manifest that ships all of a staging tree, and that lint finds nothing in."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from opp_pack.checks.rules.architecture import ARCH_DIRECTORIES
from opp_pack.engine.archive.contents import read_start
from opp_pack.engine.cann.layout import FILELIST_NAME, INFO, VENDORS
from opp_pack.engine.model.entries import DIR, FILE
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import STATE_DIR, all_ancestors, parent
from opp_pack.linking import NPU, demanded_by, machine, runs_on_card
from opp_pack.manifest.staging import Stage, Staged
from opp_pack.sources.vendors import DATA_MODE, LIBRARY, PROGRAM_MODE, SET_ENV, vendor_directories

# Other packages install into these too, so no entry names them.
_SHARED = {"opp", "opp/built-in", VENDORS, "share", INFO}
_MAX_FILES, _MAX_NAMES = 12, 40  # in a directory whose content is named piece by piece
_DEEPEST_SPLIT_FOR_MODES = 3
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# The format has no escape. An empty variable keeps `$` from `(`, and a space from the end of its attribute.
_NOTHING = "$(OS_VER)"
_NEEDS_A_GAP = re.compile(r"(?<=\$)(?=\()|\A(?=\s)|(?<=\s)\Z")


@dataclass(frozen=True)
class Draft:
    """Directories and names are as the manifest writes them, with variables."""

    arch: str | None  # None if nothing in the tree depends on it
    # By where it is staged and where it is installed: the names to ship from each, with the mode of their files.
    directories: dict[tuple[str, str], dict[str, int]]
    patterns: bool = False
    left_out: tuple[str, ...] = ()  # staged paths


def draft_manifest(stage: Stage, arch: str | None) -> Draft:
    """A build's vendors go to opp/vendors. Any other tree is installed as it is staged."""
    vendors = vendor_directories(stage.root)
    roots = {below: f"{VENDORS}/{name}" for name, below in vendors.items()}
    if not roots or all(below == installed for below, installed in roots.items()):
        roots = {"": ""}
    staged = [each for root in roots for each in stage.walk(root, False, "")]
    if not staged:
        raise PackError(f"the staging tree {stage.root} is empty", "Lay it out as it is to be installed.")
    if any(each.path == STATE_DIR for each in staged):
        raise PackError(
            f"{stage.root}{STATE_DIR} holds opp-pack's own records, which no package can ship",
            "It comes from an install or an unpacked package. Stage the other files without it.",
        )
    files = {each.path: each for each in staged if each.kind == FILE}
    machines = {path: machine(read_start(stage.source(path))) for path in files}
    arch = arch or _architecture(staged, machines)
    programs = {
        path
        for path, file in files.items()
        if file.mode & 0o100 or machines[path] not in (None, NPU) or LIBRARY.search(path)
    }
    with_programs = programs | all_ancestors(programs)
    children = defaultdict(list)
    for each in staged:
        children[parent(each.path)].append(each)
    if roots == {"": ""} and not _nameable(children[""]):
        mode = PROGRAM_MODE if programs else DATA_MODE
        if FILELIST_NAME in files:  # a pattern would name it, and so get the packager's table in its place
            return Draft(arch, {("", ""): {".": mode}})
        starts = sorted({".*" if each.path.startswith(".") else "*" for each in children[""]})
        return Draft(arch, {("", ""): dict.fromkeys(starts, mode)}, True)
    variable = _variable_directories(children, arch)
    mixed = with_programs & all_ancestors(files.keys() - programs)
    scripts = sorted(files.keys() & {os.path.join(below, SET_ENV) for below in vendors.values()})
    worth_splitting = _SHARED | all_ancestors(variable) | all_ancestors(scripts)
    worth_splitting |= {
        directory
        for directory in mixed
        if directory.count("/") < _DEEPEST_SPLIT_FOR_MODES and all(c.kind == DIR for c in children[directory])
    }
    directories: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    left_out = _beside(stage, roots)

    def mode_for(path: str) -> int:
        return PROGRAM_MODE if path in with_programs or (programs and not path) else DATA_MODE

    def name_children(directory: str, source: str, destination: str) -> None:
        for path in (each.path for each in children[directory]):
            if path in scripts:  # it names the build's directory, and an install writes a new one
                left_out.append(path)
                continue
            name = os.path.basename(path)
            text = ARCH_DIRECTORIES[name][1] if path in variable else literal(name)
            fixed = name in ARCH_DIRECTORIES and path not in variable
            if path in worth_splitting and not fixed and children[path] and _nameable(children[path]):
                name_children(path, os.path.join(source, text), os.path.join(destination, text))
            else:
                directories[source, destination][text] = mode_for(path)

    for root, installed in roots.items():
        if _nameable(children[root]):
            name_children(root, literal(root), literal(installed))
        else:
            directories[literal(root), literal(installed)]["."] = mode_for(root)
    return Draft(arch, dict(sorted(directories.items())), left_out=tuple(left_out))


def literal(text: str) -> str:
    """The text in the form that gives it back once variables have been replaced."""
    return _NEEDS_A_GAP.sub(_NOTHING, text)


def _beside(stage: Stage, roots: Collection[str]) -> list[str]:
    """What lies on the way to the roots, and is none of them."""
    above = {parent(path) for path in {*roots, *all_ancestors(roots)} if path}
    found = (os.path.join(directory, name) for directory in above for name in stage.names(directory))
    return sorted(path for path in found if path not in above and path not in roots)


def _architecture(staged: list[Staged], machines: dict[str, str | None]) -> str | None:
    """That of most binaries whose place leaves it to the package, else the only one that directories name."""
    known = {arch for arch, _ in ARCH_DIRECTORIES.values()}
    votes = Counter(found for path, found in machines.items() if found in known and not demanded_by(path))
    if votes:
        return votes.most_common(1)[0][0]
    named = Counter(arch for each in staged if (arch := _named(each)))
    return next(iter(named)) if len(named) == 1 else None


def _named(staged: Staged) -> str | None:
    """The architecture that a host's directory is named after."""
    name = os.path.basename(staged.path)
    return ARCH_DIRECTORIES[name][0] if name in ARCH_DIRECTORIES and not runs_on_card(staged.path) else None


def _variable_directories(children: dict[str, list[Staged]], arch: str | None) -> set[str]:
    """Those named after the package's architecture, unless another lies beside them, as for cross builds."""
    return {
        each.path
        for siblings in children.values()
        if set(map(_named, siblings)) - {None} == {arch}
        for each in siblings
        if _named(each)
    }


def _nameable(siblings: list[Staged]) -> bool:
    """Whether a line for each is short, and means what it says."""
    names = [os.path.basename(each.path) for each in siblings]
    return (
        len(names) <= _MAX_NAMES
        and sum(each.kind != DIR for each in siblings) <= _MAX_FILES
        and not any(_NOT_IN_XML.search(name) or name == FILELIST_NAME or name[:5] == "real:" for name in names)
    )
