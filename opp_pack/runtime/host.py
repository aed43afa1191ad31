"""Finds the CANN of this host, and lists the files of its providers."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from opp_pack.engine.cann.layout import ROOT_INSTALL_PATH, default_install_path
from opp_pack.engine.cann.search import (
    CONFIG,
    CUSTOM_PATH,
    TBE,
    Provider,
    list_names,
    parse_config,
    read_text,
    search_order,
)
from opp_pack.engine.model.entries import FILE, Entry, Scope, machine_arch
from opp_pack.engine.model.errors import UsageError

from .trees import BUILT_IN_HEADERS, BUILT_IN_LIBRARIES, KERNELS, ProviderTree

OPP_PATH, HOME_PATH = "ASCEND_OPP_PATH", "ASCEND_HOME_PATH"
BY_OPTION = "from --prefix"

_VERSION_DIRECTORIES = ("cann", "ascend-toolkit/latest", "nnae/latest", "nnrt/latest")


@dataclass(frozen=True)
class Host:
    """What CANN's variables are, or would be once its set_env.sh has been sourced."""

    home: str
    opp: str
    chosen: str  # how those two were chosen, in words
    custom_path: str
    library_path: str
    arch: str

    @property
    def vendors(self) -> str:
        return os.path.join(self.opp, "vendors")

    @property
    def config(self) -> str:
        return os.path.join(self.vendors, CONFIG)

    @cached_property
    def providers(self) -> list[Provider]:
        """Without the directories in which the runtime finds nothing, such as the one that holds the vendors."""
        searched = search_order(self.opp, self.home, self.custom_path)
        found = (it for it in searched if it.is_built_in or may_be_vendor(it.directory))
        return [provider._replace(directory=os.path.abspath(provider.directory)) for provider in found]

    def listed_vendors(self) -> list[str]:
        return parse_config(read_text(self.config)).names

    def is_misspelt(self, provider: Provider) -> bool:
        """Whether config.ini has it only in a way that the runtime misreads, such as with spaces."""
        as_written = rf"priority.*[=,]{re.escape(provider.name)}(,|\r*$)"
        return provider.found_by == CONFIG and not re.search(as_written, read_text(self.config), re.MULTILINE)

    def prefix_meant(self) -> str | None:
        """People also name opp itself, or the install path above it. In the variable they name the prefix."""
        below = (f"{self.home}/{name}" for name in (*_VERSION_DIRECTORIES, "latest"))
        near = [self.home, self.opp, os.path.dirname(self.home), *below]
        return next((path for path in near if f"{path}/opp" != self.opp and os.path.isdir(f"{path}/opp")), None)

    def unlisted_vendors(self) -> list[Provider]:
        """Those in opp/vendors that the runtime does not search."""
        searched = {os.path.realpath(provider.directory) for provider in self.providers}
        present = (Provider(name, os.path.join(self.vendors, name), "") for name in list_names(self.vendors))
        return [it for it in present if is_vendor(it.directory) and os.path.realpath(it.directory) not in searched]


def find_host(prefix: str | None) -> Host:
    home, opp = os.environ.get(HOME_PATH, ""), os.environ.get(OPP_PATH, "")
    if prefix == "":
        raise UsageError("--prefix is empty")
    if prefix:
        home, opp, chosen = os.path.expanduser(prefix), "", BY_OPTION
    elif opp:
        home, chosen = home or os.path.join(opp, ".."), f"from ${OPP_PATH}"
    elif home:
        chosen = f"from ${HOME_PATH}"
    else:
        usual = [
            f"{top}/{name}" for top in (default_install_path(), ROOT_INSTALL_PATH) for name in _VERSION_DIRECTORIES
        ]
        home, chosen = next((path for path in usual if os.path.isdir(f"{path}/opp")), usual[0]), "the default"
    custom_path, library_path = (os.environ.get(name, "") for name in (CUSTOM_PATH, "LD_LIBRARY_PATH"))
    opp = os.path.abspath(opp or os.path.join(home, "opp"))
    return Host(os.path.abspath(home), opp, chosen, custom_path, library_path, machine_arch())


def is_vendor(directory: str) -> bool:
    return not {"op_api", "op_impl", "op_proto", "framework", "libcust_opapi.so"}.isdisjoint(list_names(directory))


def may_be_vendor(directory: str) -> bool:
    """Of a directory that this process may not list, nobody can tell."""
    return is_vendor(directory) or (
        os.path.isdir(directory) and not os.access(directory, os.R_OK | os.X_OK, effective_ids=True)
    )


def scan(host: Host, provider: Provider, with_kernels: bool = True) -> tuple[ProviderTree, list[str]]:
    """Its files, with paths relative to it, and the directories that this process may not list."""
    scope, closed = Scope(origin=provider.directory), []

    def is_wanted(name: str) -> bool:
        if name == f"{TBE}/impl":  # the sources of CANN's operators
            return False
        parent, _, last = name.rpartition("/")
        return with_kernels or not ((parent == KERNELS and last != "config") or (parent == TBE and "_impl" in last))

    def walk(directory: str, prefix: str, above: frozenset[tuple[int, int]]) -> Iterator[tuple[str, Entry]]:
        try:
            items = list(os.scandir(directory))
        except OSError as error:
            closed.extend([directory] if isinstance(error, PermissionError) else [])
            return
        for item in items:
            try:
                info, name = item.stat(), prefix + item.name
            except OSError as error:  # else a link that leads nowhere
                closed.extend([item.path] if isinstance(error, PermissionError) else [])
                continue
            if stat.S_ISREG(info.st_mode):
                owner, mode = f"{info.st_uid}:{info.st_gid}", stat.S_IMODE(info.st_mode)
                yield name, Entry(name, FILE, mode, owner, info.st_size, "", "", False, item.path, scope)
            elif stat.S_ISDIR(info.st_mode) and (info.st_dev, info.st_ino) not in above and is_wanted(name):
                yield from walk(item.path, name + "/", above | {(info.st_dev, info.st_ino)})

    files = dict(walk(provider.directory, "", frozenset()))
    if provider.is_built_in:
        outside = dict(walk(f"{host.home}/{BUILT_IN_HEADERS}", f"{BUILT_IN_HEADERS}/", frozenset()))
        libraries = walk(f"{host.home}/{BUILT_IN_LIBRARIES}", f"{BUILT_IN_LIBRARIES}/", frozenset())
        outside |= {name: entry for name, entry in libraries if name.startswith(f"{BUILT_IN_LIBRARIES}/libopapi")}
        files |= {name: entry._replace(path=str(entry.source)) for name, entry in outside.items()}
    return ProviderTree(provider.name, "", files), closed
