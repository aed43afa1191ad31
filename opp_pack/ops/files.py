"""Tells by its path what a file says about operators."""

import re
from enum import Enum, auto

from .model import VERSION_FILE
from .readers.kernel_index import KERNEL_INDEX


class Role(Enum):
    OPS_INFO = auto()
    HEADER = auto()
    CPP = auto()
    VERSIONS = auto()
    KERNEL_INDEX = auto()
    LIBRARY = auto()


_NAMES = {
    Role.OPS_INFO: r".*ops[-_]info.*\.json",
    Role.HEADER: r"(?i:.*\.(?:h|hh|hpp|hxx|inc))",
    Role.CPP: r"(?i:.*\.(?:cc|cpp|cxx|cu))",
    Role.VERSIONS: re.escape(VERSION_FILE),
    Role.KERNEL_INDEX: re.escape(KERNEL_INDEX),
    Role.LIBRARY: r"lib\w*opapi\w*\.so(?:\.[0-9]+)*",
}
_NAME = re.compile("|".join(f"(?P<{role.name}>{pattern})" for role, pattern in _NAMES.items()), re.DOTALL)
_SUFFIXES = {".json": Role.OPS_INFO, ".yaml": Role.VERSIONS, ".yml": Role.VERSIONS, ".so": Role.LIBRARY}
_COMPANION = re.compile(r"(?:^|/)(?:vendors/config\.ini|op_compat\.yaml)$")
_KERNEL = re.compile(r"(?:^|/)kernel/.*\.o$", re.DOTALL)
_BUILT = re.compile(r"(?:^|/)(?:op_impl|op_api/include|op_api/lib)/")
_SECONDARY = re.compile(r"(?:^|/)(?:experimental|examples|tests?|stub)/")


def role_of(path: str) -> Role | None:
    """Of a file in a tree."""
    *directories, name = path.split("/")
    role = None if name.startswith(".") else _by_name(name)
    # The C++ under op_impl is kernel source. It declares nothing, and lies between a package's binaries.
    if role in (Role.HEADER, Role.CPP) and "op_impl" in directories:
        return None
    # The runtime looks for an index in kernel/config/CHIP, or one level below.
    if role is Role.KERNEL_INDEX and ["kernel", "config"] not in (directories[-3:-1], directories[-4:-2]):
        return None
    # The libraries under devlib are stubs to link against, which the runtime never loads.
    return None if role is Role.LIBRARY and "devlib" in directories else role


def role_of_named_file(name: str) -> Role | None:
    """Of a file that the user names, which may be a renamed copy."""
    return _by_name(name) or next((role for end, role in _SUFFIXES.items() if name.lower().endswith(end)), None)


def _by_name(name: str) -> Role | None:
    found = _NAME.fullmatch(name)
    return Role[found.lastgroup] if found and found.lastgroup else None


def is_companion(path: str) -> bool:
    """Whether it declares nothing itself, but changes what another file means."""
    return bool(_COMPANION.search(path))


def is_kernel(path: str) -> bool:
    return bool(_KERNEL.search(path))


def is_built(path: str) -> bool:
    """Whether it lies where only a build puts files."""
    return bool(_BUILT.search(path)) or role_of(path) in (Role.LIBRARY, Role.KERNEL_INDEX)


def is_secondary(path: str) -> bool:
    """Whether it is a part of a source tree that the usual build leaves out."""
    return bool(_SECONDARY.search(path)) and "vendors/" not in path


def owner_of(path: str) -> str:
    """The directory of the vendor, or in a source tree that of the operator, to which a file belongs."""
    directories = path.split("/")[:-1]
    while directories and directories[-1] not in ("op_api", "op_impl", "op_host"):
        directories.pop()
    while directories and directories[-1] in ("op_api", "op_impl", "op_host"):
        directories.pop()
    return "/".join(directories)
