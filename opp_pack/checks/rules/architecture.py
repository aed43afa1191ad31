"""Decides whether a binary is built for the processor that its place in a package calls for."""

from collections.abc import Iterator, Sequence
from functools import cache

from opp_pack.engine.archive.contents import read_start
from opp_pack.engine.archive.release import ElfCheck
from opp_pack.engine.model.entries import ARCHITECTURES, FILE, Entry
from opp_pack.engine.model.errors import PackError, truncate_lines
from opp_pack.engine.model.paths import STATE_DIR
from opp_pack.engine.model.text import count
from opp_pack.linking import NPU, demanded_by, machine, runs_on_card
lazy from opp_pack.manifest.plan import Plan

from ..findings import Exemption, Finding, reported

# A directory's name: the architecture that it names, and the variable that gives that name.
ARCH_DIRECTORIES = {
    form.format(arch): (arch, variable)
    for arch in ARCHITECTURES
    for form, variable in (("{}", "$(ARCH)"), ("{}-linux", "$(TARGET_ENV)"), ("linux-{}", "$(OS_ARCH)"))
}


def shipped_files(plan: Plan) -> list[Entry]:
    """The files of a full install, and those that only the install of a part gets."""
    files = [entry for entry in plan.entries if entry.kind == FILE]
    stored = {entry.source for entry in files}
    return files + [e for e in plan.declarations if e.kind == FILE and e.source not in stored]


def check_architecture(entry: Entry, built_for: str | None, arch: str) -> Iterator[Finding]:
    """`arch` is the package's."""
    if built_for is None or built_for == NPU:
        return
    demanded = demanded_by(entry.path)
    if built_for == (demanded or arch):
        return
    if demanded:
        why = "code that runs on the card is" if runs_on_card(entry.path) else "its path says"
        reason, fix = f"{why} {demanded}", f"Stage the {demanded} build of it."
    else:
        other = f", or give --arch {built_for}" if built_for in ARCHITECTURES else ""
        reason, fix = f"the package is for {arch}", f"Stage the {arch} build of it{other}."
    message = f"{entry.path} is built for {built_for}, but {reason}"
    yield Finding("wrong-architecture", entry.scope.origin, message, fix, entry.path)


def make_elf_check(plan: Plan, exemptions: list[Exemption], project_file: str) -> ElfCheck:
    """It costs nothing until it sees a wrong file. Then it reads the start of all, to name each wrong one."""
    arch = plan.identity.arch

    @cache
    def refuse_all() -> None:
        files = shipped_files(plan)
        found = (each for e in files for each in check_architecture(e, machine(read_start(e.source)), arch))
        if wrong := reported(found, exemptions):
            raise _refusal(wrong, project_file)

    def check_elf(entry: Entry, start: memoryview) -> None:
        built_for = machine(start)
        if built_for != NPU and (
            entry.path.startswith(STATE_DIR + "/")  # stored under a number, for the install of a part
            or reported(check_architecture(entry, built_for, arch), exemptions)
        ):
            refuse_all()

    return check_elf


def _refusal(wrong: Sequence[Finding], project_file: str) -> PackError:
    return PackError(
        f"{count(len(wrong), 'file')} of the wrong architecture",
        *truncate_lines([f"{finding.where}: {finding.message}" for finding in wrong]),
        wrong[0].fix,
        f'For a true exception, add "wrong-architecture:PATH" to lint.ignore in {project_file}.',
    )
