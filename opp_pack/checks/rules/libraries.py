"""Rules on libraries: that those which are needed are there, and that none hides one of CANN's."""

import posixpath
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

from opp_pack.engine.model.entries import DIR, Entry
from opp_pack.linking import runs_on_card
from opp_pack.runtime.binaries import Binary, run_path
from opp_pack.runtime.library_names import comes_with_the_program, is_cann_library, is_system_library
from opp_pack.runtime.trees import API_DIRECTORY, ProviderTree

from ..findings import Finding


def check_needed(
    binaries: Sequence[tuple[Entry, Binary]], entries: Sequence[Entry], trees: Sequence[ProviderTree]
) -> Iterator[Finding]:
    shipped = defaultdict(set)  # directories, by the name of a library
    for entry in entries:
        if entry.kind != DIR and ".so" in entry.path:
            shipped[posixpath.basename(entry.path)].add(posixpath.dirname(entry.path))
    for entry, binary in binaries:
        for name in () if runs_on_card(entry.path) else binary.linking.needed:
            if is_system_library(name) or is_cann_library(name) or comes_with_the_program(name):
                continue
            if name not in shipped:
                lack = "which is not shipped, and is neither CANN's nor the system's"
                fix = "Ship it, or link it statically."
            elif _is_reachable(entry, binary, shipped[name], trees):
                continue
            else:
                lack = f"which is shipped in {min(shipped[name])}, where the dynamic linker does not look"
                fix = "Add that directory to the RUNPATH, relative to $ORIGIN."
            yield Finding(
                "unshipped-library", entry.scope.origin, f"{entry.path} needs {name}, {lack}", fix, entry.path
            )


def check_hiding(tree: ProviderTree, installed: Container[str] = ()) -> Iterator[Finding]:
    """`installed` has the names of CANN's libraries on this host, beside those that every CANN has."""
    for name, entry in () if tree.is_built_in else tree.files.items():
        directory, _, library = name.rpartition("/")
        if directory == API_DIRECTORY and (is_cann_library(library) or library in installed):
            message = f"{tree.root}{name} hides CANN's {library}, once the vendor's set_env.bash has been sourced"
            yield Finding("hides-cann-library", entry.scope.origin, message, "Leave it out.", tree.root + name)


def _is_reachable(entry: Entry, binary: Binary, directories: set[str], trees: Sequence[ProviderTree]) -> bool:
    """Only a vendor's search path is known. CANN's set_env.sh, or a program, sets that of any other library."""
    vendors = [tree for tree in trees if not tree.is_built_in]
    if not any(entry.path.startswith(vendor.root) for vendor in vendors):
        return True
    searched = {vendor.root + API_DIRECTORY for vendor in vendors}
    searched.update(run_path(binary, posixpath.dirname(entry.path)))
    return any(directory in searched or directory.endswith("lib64") for directory in directories)
