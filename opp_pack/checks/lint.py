"""Runs the lint rules: those that need only a manifest, and those that need its plan."""

from collections.abc import Iterator

from opp_pack.engine.archive.contents import for_each, read_start
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import ManyErrors, PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.linking import NPU, machine
from opp_pack.manifest.expansion import NotStaged
from opp_pack.manifest.plan import Plan
from opp_pack.manifest.rules import Manifest

from .findings import Finding, from_error
from .rules.architecture import check_architecture, shipped_files
from .rules.markup import check_markup
from .rules.modes import check_staged_modes, check_written_modes
from .rules.places import check_places
lazy from .rules.kernels import check_kernels
lazy from .rules.layout import check_layout
lazy from .rules.leftovers import check_leftovers
lazy from .rules.runpaths import check_runpaths


def lint_manifest(manifest: Manifest) -> Iterator[Finding]:
    yield from check_markup(manifest)
    yield from check_places(manifest)
    yield from check_written_modes(manifest)


def lint_plan(plan: Plan, errors: list[PackError], feedback: Feedback) -> Iterator[Finding]:
    """`errors` are those that arose on the way to the plan."""
    yield from check_staged_modes(plan)
    yield from check_layout(plan)
    if all(isinstance(error, NotStaged) for error in errors):  # after any other, what is left says nothing
        yield from check_leftovers(plan)
    yield from _check_binaries(plan, feedback)


def refusals(errors: list[PackError]) -> Iterator[Finding]:
    """What reading a manifest or making its plan has raised."""
    for error in errors:
        if isinstance(error, ManyErrors):
            yield from refusals(list(error.errors))
        elif isinstance(error, NotStaged):
            yield from_error("missing-file", error, 'Stage it, correct dst_path, or add optional="true".')
        else:
            yield from_error("invalid-manifest", error, "No package can be built until this is mended.")


def _check_binaries(plan: Plan, feedback: Feedback) -> Iterator[Finding]:
    def examine(entry: Entry) -> tuple[str | None, list[Finding]]:
        try:
            built_for = machine(read_start(entry.source))
        except OSError as error:
            message = f"{entry.source!s} cannot be read: {error.strerror}"
            return None, [Finding("missing-file", entry.scope.origin, message, "Make it readable.", entry.path)]
        if built_for in (None, NPU):
            return built_for, []
        wrong = check_architecture(entry, built_for, plan.identity.arch)
        return built_for, [*wrong, *check_runpaths(entry, plan.stage.root)]

    examined = for_each(examine, shipped_files(plan), None, feedback, "Checking")
    yield from (finding for _, (_, findings) in examined for finding in findings)
    yield from check_kernels(plan, {entry.path for entry, (built_for, _) in examined if built_for == NPU})
