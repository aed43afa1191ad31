"""Runs the lint rules: those that need only a manifest, those that need its plan, and those for any source."""

from collections.abc import Iterator, Sequence

from opp_pack.engine.archive.release import Release
from opp_pack.engine.model.entries import ARCHITECTURES, FILE, Entry, Identity
from opp_pack.engine.model.errors import ManyErrors, PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.linking import NPU, runs_on_card
from opp_pack.manifest.expansion import NotStaged
from opp_pack.manifest.plan import Plan
from opp_pack.manifest.rules import Manifest
lazy from opp_pack.runtime.binaries import read_binaries
lazy from opp_pack.runtime.inventory import take_inventory
lazy from opp_pack.runtime.trees import provider_trees

from .findings import Finding, from_error
from .rules.architecture import check_architecture, shipped_files
from .rules.markup import check_markup
from .rules.modes import check_packed_modes, check_staged_modes, check_written_modes
from .rules.places import check_places
lazy from .rules.chain import check_chain, check_declared_operators, check_functions
lazy from .rules.kernels import check_chips, check_kernel_files
lazy from .rules.layout import check_covered_files, check_layout
lazy from .rules.leftovers import check_leftovers
lazy from .rules.libraries import check_hiding, check_needed
lazy from .rules.runpaths import check_runpaths
lazy from .rules.set_env import check_staged_set_env


def lint_manifest(manifest: Manifest) -> Iterator[Finding]:
    yield from check_markup(manifest)
    yield from check_places(manifest)
    yield from check_written_modes(manifest)


def lint_plan(plan: Plan, errors: list[PackError], feedback: Feedback) -> Iterator[Finding]:
    """`errors` are those that arose on the way to the plan."""
    yield from check_staged_modes(plan)
    yield from check_covered_files(plan.declarations)
    if all(isinstance(error, NotStaged) for error in errors):  # after any other, what is left says nothing
        yield from check_leftovers(plan)
    yield from check_staged_set_env(plan.entries)
    yield from _lint_content(plan.entries, shipped_files(plan), plan.identity, plan.stage.root, feedback)


def lint_tree(tree: Release, has_arch: bool, feedback: Feedback) -> Iterator[Finding]:
    """`tree` has one entry for each path. Unless it `has_arch`, it is for what most of its binaries are for."""
    entries, identity = tree.declarations, tree.identity if has_arch else tree.identity._replace(arch="")
    yield from check_packed_modes(entries)
    yield from _lint_content(entries, [entry for entry in entries if entry.kind == FILE], identity, "", feedback)


def refusals(errors: list[PackError]) -> Iterator[Finding]:
    """What reading a manifest or making its plan has raised."""
    for error in errors:
        if isinstance(error, ManyErrors):
            yield from refusals(list(error.errors))
        elif isinstance(error, NotStaged):
            yield from_error("missing-file", error, 'Stage it, correct dst_path, or add optional="true".')
        else:
            yield from_error("invalid-manifest", error, "No package can be built until this is mended.")


def _lint_content(
    entries: Sequence[Entry], files: Sequence[Entry], identity: Identity, stage: str, feedback: Feedback
) -> Iterator[Finding]:
    """`files` also has those that only the install of a part gets."""
    yield from check_layout(entries)
    binaries = [(entry, it) for entry, it in read_binaries(files, feedback) if it.built_for or it.fault]
    on_host = [it.built_for for entry, it in binaries if it.built_for in ARCHITECTURES and not runs_on_card(entry.path)]
    arch = identity.arch or max(ARCHITECTURES, key=on_host.count)
    for entry, binary in binaries:
        if not binary.built_for:
            yield Finding("missing-file", entry.scope.origin, binary.fault, "Make it readable.", entry.path)
        elif binary.fault:
            yield Finding("unreadable-file", entry.scope.origin, binary.fault, "Build it again.", entry.path)
        yield from check_architecture(entry, binary.built_for, arch)
        yield from check_runpaths(entry, binary.linking, stage)
    trees = provider_trees(entries)
    yield from check_needed(binaries, entries, trees)
    yield from check_chips([entry for entry, binary in binaries if binary.built_for == NPU], identity.chip)
    indexed: set[str] = set()
    for tree in trees:
        inventory = take_inventory(tree, feedback)
        yield from check_chain(inventory, arch)
        yield from check_declared_operators(inventory)
        yield from check_functions(inventory)
        yield from check_hiding(tree)
        indexed |= inventory.indexed_binaries()
    yield from check_kernel_files(entries, indexed, feedback)
