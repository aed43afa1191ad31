"""Works out whether the dynamic linker could load a library, without loading it."""

import glob
import os
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from opp_pack.engine.cann.search import TBE, list_names, read_text
from opp_pack.engine.model.entries import FILE, Entry
from opp_pack.linking import newest

from .access import User
from .binaries import Binary, read_binary, run_path
from .host import Host
from .library_names import comes_with_the_program, is_cann_library, is_system_library

MISSING, NOT_IN_CANN, OFF_PATH, TOO_OLD = "missing", "not in CANN", "off the path", "too old"
CLOSED = "closed to the user"

_DEFAULT_DIRECTORIES = ("/lib64", "/usr/lib64", "/lib", "/usr/lib")
_CORE_OF_CANN = "libascendcl.so"  # every program that uses the card loads it


class Obstacle(NamedTuple):
    """Why a library does not load."""

    kind: str
    needed: str  # the name of a library
    text: str
    path: str = ""  # of a library that is closed to the user


class Loader:
    """Searches as ld.so does, with the directories that CANN's set_env.sh adds. It reads each library once."""

    def __init__(self, host: Host, user: User) -> None:
        self.host, self.user = host, user
        self._read: dict[str, Binary] = {}

    @cached_property
    def cann_libraries(self) -> dict[str, str]:
        """Their paths by their names."""
        home, arch = self.host.home, self.host.arch
        directories = [
            *(f"{home}/{name}" for name in ("lib64", f"{arch}-linux/lib64", "runtime/lib64", "compiler/lib64")),
            *(f"{home}/lib64/plugin/{name}" for name in ("opskernel", "nnengine")),
            *(f"{self.host.opp}/built-in/{TBE}/op_tiling{name}" for name in (f"/lib/linux/{arch}", "")),
        ]
        paths = {name: f"{directory}/{name}" for directory in reversed(directories) for name in list_names(directory)}
        return {name: path for name, path in paths.items() if ".so" in name and os.path.isfile(path)}

    @cached_property
    def _system_directories(self) -> list[str]:
        return [*_configured("/etc/ld.so.conf", set()), *_DEFAULT_DIRECTORIES]

    def finds_cann(self) -> bool:
        """Whether this shell's own search path leads to CANN's libraries, if they are installed."""
        directories = [*filter(None, self.host.library_path.split(":")), *self._system_directories]
        is_found = any(os.path.exists(f"{directory}/{_CORE_OF_CANN}") for directory in directories)
        return is_found or _CORE_OF_CANN not in self.cann_libraries

    def binary(self, path: str) -> Binary:
        if path not in self._read:
            self._read[path] = read_binary(Entry(path, FILE, 0, source=path))
        return self._read[path]

    def obstacles(self, path: str, own_directory: str) -> Iterator[Obstacle]:
        """Also of the libraries that it needs. `own_directory` is the one that its vendor's set_env.bash adds."""
        arch = self.binary(path).built_for
        pending: list[tuple[str, list[str]]] = [(path, [])]
        loaded: dict[str, str | None] = {}
        for needer, inherited in pending:
            binary = self.binary(needer)
            named = run_path(binary, os.path.dirname(needer))
            # An RPATH comes before the variable, and also serves the libraries below. A RUNPATH does neither.
            first, last = ([], named) if binary.linking.runpath else ([*named, *inherited], [])
            directories = [*first, *filter(None, self.host.library_path.split(":")), *last]
            for name in binary.linking.needed:
                if (
                    name in loaded
                    or comes_with_the_program(name)
                    or (arch != self.host.arch and is_system_library(name))
                ):
                    continue
                found = self._find(name, directories, arch) or self.cann_libraries.get(name)
                found = loaded[name] = found or self._find(name, self._system_directories, arch)
                if not found and self._find(name, [own_directory], arch):
                    yield Obstacle(OFF_PATH, name, f"needs {name}, whose directory is not in $LD_LIBRARY_PATH")
                elif not found and is_cann_library(name):
                    yield Obstacle(NOT_IN_CANN, name, f"needs {name}, which the installed CANN does not have")
                elif not found:
                    yield Obstacle(MISSING, name, f"needs {name}, which is not found")
                elif self.user.barrier(whole := os.path.abspath(found)):
                    yield Obstacle(CLOSED, name, f"needs {whole}, which {self.user.name} cannot read", whole)
                elif name not in self.cann_libraries and not is_system_library(name):
                    pending.append((found, first or inherited))
            yield from self._too_old(binary, loaded)

    def _find(self, name: str, directories: list[str], arch: str | None) -> str | None:
        paths = [name] if "/" in name else (os.path.join(directory, name) for directory in directories)
        return next((path for path in paths if os.path.isfile(path) and self.binary(path).built_for == arch), None)

    def _too_old(self, binary: Binary, loaded: dict[str, str | None]) -> Iterator[Obstacle]:
        absent: dict[tuple[str, str, str], list[str]] = {}
        for name, version in binary.linking.required_versions:
            path = loaded.get(name)
            defined = self.binary(path).linking.defined_versions if path else ()
            if path and defined and version not in defined:  # a library with no versions at all passes
                absent.setdefault((name, path, version.rpartition("_")[0]), []).append(version)
        for (name, path, family), versions in absent.items():
            wanted, has = newest(versions, family), newest(self.binary(path).linking.defined_versions, family)
            lack = f"has only {family}_{has}" if wanted and has else "lacks it"
            yield Obstacle(TOO_OLD, name, f"needs {f'{family}_{wanted}' if wanted else versions[0]}, but {path} {lack}")


def _configured(path: str, seen: set[str]) -> Iterator[str]:
    """The directories in ld.so.conf and the files that it includes."""
    seen.add(path)
    for line in read_text(path).splitlines():
        match line.partition("#")[0].split():
            case ["include", *patterns]:
                for pattern in patterns:
                    for included in sorted(set(glob.glob(os.path.join(os.path.dirname(path), pattern))) - seen):
                        yield from _configured(included, seen)
            case [directory]:
                yield directory
