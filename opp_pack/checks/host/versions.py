"""Rules on versions: what the installed packages require of each other, and what CANN requires of a vendor."""

import os
import re
from collections.abc import Iterator

from opp_pack.engine.cann.layout import INFO, VERSION_INFO, read_settings
from opp_pack.engine.cann.search import Provider, list_names, read_text
from opp_pack.engine.cann.version_info import parse_requirements
from opp_pack.engine.model.errors import PackError
from opp_pack.runtime.host import Host

from ..findings import Finding
from . import commands

_ABI = "required_opp_abi_version"
_ABI_RANGE = re.compile(r">=([^,]+),\s*<=([^,]+)|([^,\s][^,]*)")


def installed_packages(host: Host) -> dict[str, str]:
    """The path of each package's version.info, by its name. CANN 8 has them beside opp, and no share/info."""
    parents = (host.home, os.path.join(host.home, INFO))
    paths = ((name, os.path.join(parent, name, VERSION_INFO)) for parent in parents for name in list_names(parent))
    return {name.replace("_", "-"): path for name, path in paths if os.path.isfile(path)}


def version_in(path: str) -> str:
    return read_settings(read_text(path)).get("Version", "")


def check_requirements(host: Host) -> Iterator[Finding]:
    packages = installed_packages(host)
    for name, path in packages.items():
        try:
            requirements = parse_requirements(read_text(path), path)
        except PackError as error:
            fix = f"Install {name} again: {commands.install(host)}"
            yield Finding("absent-requirement", path, error.message, fix, path)
            continue
        for requirement in requirements:
            other = packages.get(requirement.package.replace("_", "-"))
            needs = f"{name} {version_in(path)} requires {requirement.package} {requirement.text}"
            fix = f"Install such a version of {requirement.package}: {commands.install(host)}"
            if other and (version := version_in(other)) and not requirement.admits(version):
                yield Finding("unmet-requirement", path, f"{needs}, but {version} is installed", fix, path)
            elif not other and f"/{INFO}/" in path:  # CANN 8 also names packages that are optional
                yield Finding("absent-requirement", path, f"{needs}, which is not installed", fix, path)


def check_compiler_version(host: Host, vendor: Provider) -> Iterator[Finding]:
    """As ge does it: against the compiler's range, or the runtime's if there is no compiler."""
    packages = installed_packages(host)
    path = packages.get("compiler") or packages.get("ge-compiler") or packages.get("runtime", "")
    required = read_settings(read_text(path)).get(_ABI, "")
    ranges = [(_effective(low or only), _effective(high or only)) for low, high, only in _ABI_RANGE.findall(required)]
    settings = read_settings(read_text(os.path.join(vendor.directory, VERSION_INFO)))
    built_by = next((value for key, value in settings.items() if key.endswith("compiler_version")), "")
    versions = map(_effective, built_by.split(",")) if built_by and ranges else ()
    if not all(any(low <= version <= high for low, high in ranges) for version in versions):
        message = f"{vendor.name} was built by CANN {built_by}, but this CANN takes only {required}"
        fix = commands.reinstall(host, vendor, "in a build for this CANN")
        yield Finding("rejected-vendor", vendor.directory, message, fix, vendor.directory, (f"{_ABI} is in {path}",))


def _effective(version: str) -> float:
    """ge compares the first two parts, as one decimal number."""
    match = re.match(r"\s*([0-9]+\.[0-9]+)", version)
    return float(match[1]) if match else -1
