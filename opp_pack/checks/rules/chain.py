"""Rules on the chain that a call needs: function, tiling library, ops-info, kernel index and kernel."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from opp_pack.chips import is_for
from opp_pack.engine.archive.contents import read_start
from opp_pack.engine.cann.search import TBE
from opp_pack.engine.model.text import count
from opp_pack.linking import machine
from opp_pack.ops.readers.kernel_index import KERNEL_INDEX
from opp_pack.runtime.inventory import CPU_OPS_INFO, HEADER, INDEX, OPS_INFO, Inventory
from opp_pack.runtime.trees import API_LIBRARY, KERNELS, ProviderTree, plain_name

from ..findings import Finding, name_lines

_RULE_FOR_UNREADABLE = frozendict(
    {
        OPS_INFO: "broken-ops-info",
        CPU_OPS_INFO: "broken-ops-info",
        INDEX: "broken-kernel-index",
        HEADER: "unreadable-file",
    }
)
_SHIP_ALL = "Ship all that the operator build wrote, and all from one build."


def check_chain(inventory: Inventory, arch: str, wanted_chip: str = "") -> Iterator[Finding]:
    """That what a provider's indexes name is there, and can be used."""
    tree = inventory.tree
    for name, unreadable in inventory.unreadable.items():
        if rule := _RULE_FOR_UNREADABLE.get(unreadable.role):
            message = f"{tree.root}{name} cannot be read: {unreadable.reason}"
            yield _finding(rule, tree, name, message, "Build it again.")
    for chip in _kernel_names(tree).keys() - inventory.indexed.keys() - _broken(inventory, INDEX):
        if is_for(chip, wanted_chip):
            name = f"{KERNELS}/config/{chip}/{KERNEL_INDEX}"
            message = f"{tree.root}{name} is missing, so no kernel for {chip} is found"
            yield _finding("broken-kernel-index", tree, name, message, _SHIP_ALL)
    for chip, table in inventory.indexed.items():
        gone = {
            name: operator
            for operator, indexed in table.items()
            for files in indexed.kernels
            for name in files
            if name not in tree.files or not tree.files[name].size
        }
        if gone:
            first = min(gone)
            lacking = count(len(gone), "missing or empty file" if tree.files.keys() & gone else "missing file")
            message = f"the kernel index for {chip} names {lacking}, such as {tree.root}{first}"
            yield _finding("missing-kernel", tree, first, message, _SHIP_ALL, gone.values())
    if not tree.is_built_in:  # CANN divides the rest among several packages
        yield from _check_tiling(inventory, arch)
        for chip in inventory.indexed.keys() - _broken(inventory, OPS_INFO):
            if undeclared := inventory.indexed[chip].keys() - inventory.declared.get(chip, {}).keys():
                name = f"{TBE}/config/{chip}"
                message = f"{tree.root}{name} does not declare {count(len(undeclared), 'operator')} of the kernel index"
                yield _finding("undeclared-operator", tree, name, message, _SHIP_ALL, undeclared)


def check_functions(inventory: Inventory) -> Iterator[Finding]:
    """That the API library exports what the headers declare. The aclnnInner functions are not for callers."""
    tree = inventory.tree
    missing = [name for name in inventory.headers.keys() - inventory.exported.keys() if "aclnnInner" not in name]
    name = next(iter(inventory.exported.values()), "") if tree.is_built_in else API_LIBRARY
    if not name:  # another of CANN's packages has the library
        return
    if name in inventory.unreadable:
        message = f"{tree.files[name].path} cannot be read: {inventory.unreadable[name].reason}"
        yield _finding("missing-function", tree, name, message, "Build it again.")
    elif missing:
        lack = (
            f"{tree.files[name].path} does not export" if name in tree.files else f"there is no {tree.root}{name} for"
        )
        message = f"{lack} {count(len(missing), 'function')} that the headers declare"
        if name in tree.files and not _is_elf(tree, name):
            message, missing = f"{tree.files[name].path} is not a library", []
        fix = "Ship the library that was built with these headers."
        yield _finding("missing-function", tree, name, message, fix, missing)


def check_declared_operators(inventory: Inventory) -> Iterator[Finding]:
    """That each operator of the ops-info files has a kernel, or a source that is compiled at run time."""
    tree, kernel_names = inventory.tree, _kernel_names(inventory.tree)
    sources = tree.sources().keys()
    for chip, table in inventory.declared.items():
        uncompiled = []
        for operator in table.keys() - inventory.indexed.get(chip, {}).keys():
            file, op_file = table[operator]
            names = {plain_name(operator), plain_name(op_file)}
            if names & kernel_names.get(chip, set()):
                # CANN's own functions also find a kernel through a file for each operator.
                if chip in inventory.indexed and not tree.is_built_in:
                    index = f"{KERNELS}/config/{chip}/{KERNEL_INDEX}"
                    message = f"{operator} has kernels for {chip}, but is not in {tree.root}{index}"
                    yield _finding("unindexed-operator", tree, index, message, _SHIP_ALL)
            elif names & sources and f"aclnn{operator}" not in inventory.exported:  # an aclnn call compiles nothing
                continue
            elif chip in kernel_names:
                message = f"{operator} is declared for {chip}, but has no kernel"
                fix, place = "Build its kernel for this chip, or remove the declaration.", f"{KERNELS}/{chip}/{op_file}"
                details = (f"declared in  {tree.root}{file}", f"looked in    {tree.root}{place}")
                origin = tree.files[file].scope.origin
                yield Finding("operator-without-kernel", origin, message, fix, tree.root + place, details)
            else:
                uncompiled.append(operator)
        if uncompiled and not tree.is_built_in:
            message = f"{tree.name} declares {count(len(uncompiled), 'operator')} for {chip}, but has no kernel for it"
            fix = "Build the kernels for this chip, or remove the declarations."
            yield _finding("uncompiled-operator", tree, table[uncompiled[0]].file, message, fix, uncompiled)


def _check_tiling(inventory: Inventory, arch: str) -> Iterator[Finding]:
    """Graphs also take a tiling library of another name. aclnn calls do not."""
    tree, name = inventory.tree, inventory.tree.tiling_place(arch)
    others = [each for each in tree.files if each.startswith(f"{TBE}/op_tiling/") and each.endswith(".so")]
    if not inventory.indexed or (others and not inventory.exported):
        return
    if name not in tree.files:
        fix = f"Ship the tiling library, built for {arch}."
        yield _finding("missing-tiling", tree, name, f"{tree.root}{name} is missing", fix)
    elif not _is_elf(tree, name):
        yield _finding("missing-tiling", tree, name, f"{tree.root}{name} is not a library", "Build it again.")


def _is_elf(tree: ProviderTree, name: str) -> bool:
    try:
        return machine(read_start(tree.files[name].source)) is not None
    except OSError:  # which has a rule of its own
        return True


def _kernel_names(tree: ProviderTree) -> dict[str, set[str]]:
    """By chip. A kernel lies in a directory named after its operator or its opFile, and is called Operator_HASH.o."""
    start = len(KERNELS) + 1
    binaries = (name[start:-2] for name in tree.files if name.endswith(".o") and name.startswith(KERNELS + "/"))
    stems = {(directory, last.rsplit("_", 1)[0]) for directory, _, last in (name.rpartition("/") for name in binaries)}
    names: dict[str, set[str]] = defaultdict(set)
    for chip, *parts in (f"{directory}/{stem}".split("/") for directory, stem in stems if directory):
        names[chip].update(map(plain_name, parts))
    return dict(names)


def _broken(inventory: Inventory, role: str) -> set[str]:
    return {unreadable.chip for unreadable in inventory.unreadable.values() if unreadable.role == role}


def _finding(rule: str, tree: ProviderTree, name: str, message: str, fix: str, names: Iterable[str] = ()) -> Finding:
    """At the entry that ships the file, or else at one that ships the provider."""
    entry = tree.files.get(name) or next(iter(tree.files.values()))
    path = entry.path if name in tree.files else tree.root + name
    return Finding(rule, entry.scope.origin, message, fix, path, name_lines(names))
