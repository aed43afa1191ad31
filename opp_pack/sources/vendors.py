"""Finds the vendors in a payload or a directory, and makes a release that installs them under opp/vendors."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from opp_pack.chips import chip_family
from opp_pack.engine.archive.contents import generated, read, read_start
from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.layout import FILELIST_NAME, RECORD, VENDORS, VERSION_INFO
from opp_pack.engine.cann.search import CONFIG, format_config, parse_config
from opp_pack.engine.model.entries import (
    ARCHITECTURES,
    DIR,
    FILE,
    Entry,
    Identity,
    check_name,
    machine_arch,
    normal_arch,
)
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import parent
from opp_pack.linking import machine
from opp_pack.manifest.variables import NO_VERSION

from .archives.payload import Payload
from .options import SourceOptions
lazy from .filelist import vendor_table

# Directories stay writable, so that whoever installed a vendor can delete it with rm -rf.
DIRECTORY_MODE, PROGRAM_MODE, DATA_MODE = 0o750, 0o550, 0o440

_MARKS = ("op_api", "op_impl", "op_proto", "op_graph", "framework")  # a vendor has at least one of these directories
SET_ENV = "bin/set_env.bash"
LIBRARY = re.compile(r"\.so(\.\d+)*$")

# It lies in vendors/, or else it declares operators as a vendor does.
_VENDOR = re.compile(
    rf"(.+?)/(?<!/built-in/)op_impl/(?:ai_core/tbe|cpu)/config/|((?:.*?/)??vendors/[^/]+)/(?:{'|'.join(_MARKS)})/",
    re.DOTALL,
)
_CHIP = re.compile(r"op_impl/ai_core/tbe/(?:config|kernel/config)/([^/]+)/")
_HOST_LIBRARY = re.compile(rf"/lib/linux/({'|'.join(ARCHITECTURES)})/")
_BUILD_OUTPUTS = ("packages/vendors", "vendors", "opp/vendors")
_MAX_CONFIG_BYTES = 1 << 20

# A vendor's entries, with paths that start below its directory.
type Vendor = Sequence[Entry]


def find_vendors(payload: Payload) -> dict[str, Vendor]:
    """Each vendor's directory in a payload, by its path."""
    found: dict[str, list[Entry]] = {match[1] or match[2]: [] for path in payload if (match := _VENDOR.match(path))}

    @cache
    def root_of(directory: str) -> str:
        return directory and (root_of(parent(directory)) or (directory if directory in found else ""))

    for path in sorted(payload):
        if root := root_of(parent(path)):
            found[root].append(payload[path]._replace(path=path[len(root) + 1 :]))
    return {root: entries for root, entries in sorted(found.items()) if entries}


def vendor_directories(path: str) -> dict[str, str]:
    """The vendors that a directory is or holds, by name, each as a path that starts there."""
    name = os.path.basename(os.path.abspath(path))
    if name != "built-in" and _is_vendor(path):
        return {name: ""}
    if any(os.path.isdir(os.path.join(path, built_in)) for built_in in ("built-in", "opp/built-in")):
        return {}
    for above in ("", *_BUILD_OUTPUTS) if name == "vendors" else _BUILD_OUTPUTS:
        directory = os.path.join(path, above)
        # A staging tree or a prefix has more than opp/, and that must not be dropped in silence.
        if os.path.isdir(directory) and (above != "opp/vendors" or _holds_only(path, above)):
            names = [each for each in sorted(os.listdir(directory)) if _is_vendor(os.path.join(directory, each))]
            if names:
                return {each: os.path.join(above, each) for each in names}
    return {}


def chips_of(vendors: Iterable[Vendor]) -> list[str]:
    return sorted({match[1] for vendor in vendors for entry in vendor if (match := _CHIP.match(entry.path))})


def is_chip(asked: str, names: Iterable[str]) -> bool:
    return chip_family(asked) in map(chip_family, names)


def require_chip(vendors: Iterable[Vendor], chip: str | None, where: str) -> None:
    """A vendor is installed whole, so --chip can only say that it is the wrong one."""
    if chip and chip != "all" and (chips := chips_of(vendors)) and not is_chip(chip, chips):
        raise PackError(
            f"this has no operators for the chip {chip}", f"It has them for {', '.join(chips)}.", where=where
        )


def config_in(payload: Payload, directory: str) -> str:
    """The text of the config.ini in a directory of vendors, if there is one."""
    entry = payload.get(os.path.join(directory, CONFIG))
    return os.fsdecode(read(entry)) if entry and entry.kind == FILE and entry.size <= _MAX_CONFIG_BYTES else ""


def by_priority(vendors: Mapping[str, Vendor], config: str) -> dict[str, Vendor]:
    """First the vendor that counts most. Those that config.ini omits come last."""
    return {name: vendors[name] for name in (*parse_config(config).names, *vendors) if name in vendors}


def separate_releases(vendors: Mapping[str, Vendor], options: SourceOptions, where: str) -> tuple[Release, ...]:
    """A package for each vendor, with its name. A vendor states no version, so that comes from the options.

    The one that counts most comes last, since each goes to the front of config.ini when it is installed.
    """
    require_chip(vendors.values(), options.chip, where)
    version = options.version or NO_VERSION
    return tuple(vendor_release(name, version, {name: vendors[name]}, options, where) for name in list(vendors)[::-1])


def vendor_release(
    name: str, version: str, vendors: Mapping[str, Vendor], options: SourceOptions, where: str, chip: str = ""
) -> Release:
    """One package of these vendors, which are given by name and in the order of their priority."""
    for what, text in (("a package's name", name), ("a version", version), *(("a vendor's name", v) for v in vendors)):
        check_name(what, text, where)
    # Its own directory under share/info, so that no vendor's name can stand for one of CANN's packages.
    share_name = "vendor_" + re.sub(r"[^\w-]", lambda found: f"_{ord(found[0]):x}", name, flags=re.ASCII)
    identity = Identity(name, version, _architecture(vendors.values(), options), share_name, chip=chip)
    entries = [
        entry._replace(path=f"{VENDORS}/{vendor}/{entry.path}", mode=_mode(entry))
        for vendor, content in vendors.items()
        for entry in content
    ]
    table, record = vendor_table(share_name, [f"{VENDORS}/{vendor}" for vendor in vendors], DIRECTORY_MODE)
    texts = {FILELIST_NAME: table, RECORD: record, VERSION_INFO: f"Version={version}\nversion_dir=cann\n"}
    if list(vendors) != sorted(vendors):
        texts[CONFIG] = format_config(list(vendors))
    return Release(identity, entries, [generated(file, os.fsencode(text), DATA_MODE) for file, text in texts.items()])


def without_set_env(entries: Sequence[Entry]) -> list[Entry]:
    """A vendor's own script names the directory where it was built. The engine writes a new one."""
    return [e for e in entries if not (e.path.endswith(f"/{SET_ENV}") and e.path.rsplit("/", 3)[0] == VENDORS)]


def _holds_only(path: str, below: str) -> bool:
    first, _, rest = below.partition("/")
    return os.listdir(path) == [first] and (not rest or _holds_only(os.path.join(path, first), rest))


def _is_vendor(path: str) -> bool:
    return any(os.path.isdir(os.path.join(path, mark)) for mark in _MARKS)


def _mode(entry: Entry) -> int:
    """The modes in a wheel or a build directory come from the builder's umask, and are often 600."""
    if entry.kind != FILE:
        return DIRECTORY_MODE if entry.kind == DIR else entry.mode
    return PROGRAM_MODE if entry.mode & 0o100 or LIBRARY.search(entry.path) else DATA_MODE


def _architecture(vendors: Iterable[Vendor], options: SourceOptions) -> str:
    """That of the host's libraries. Vendors that have none, or have them for both, suit any machine."""
    files = [entry for vendor in vendors for entry in vendor if entry.kind == FILE and LIBRARY.search(entry.path)]
    found = {match[1] for entry in files if (match := _HOST_LIBRARY.search(entry.path))}
    if not found:
        starts = (read_start(entry.source) for entry in files if entry.path.startswith(("op_api/", "op_proto/")))
        found = {arch for arch in map(machine, starts) if arch and arch in ARCHITECTURES}
    return found.pop() if len(found) == 1 else normal_arch(options.arch or machine_arch())
