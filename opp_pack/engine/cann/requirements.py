"""The versions that packages require of each other, as their version.info states them."""

from __future__ import annotations

import operator
import re
from typing import NamedTuple

from ..model.entries import Identity
from ..model.errors import PackError
from ..model.versions import Version, parse_version
from ..transaction.prefix import Prefix
from . import stock
from .layout import INFO, VERSION_INFO, info_path, read_settings

_KEY = re.compile(r"required_package_(.+)_version")
_TERM = re.compile(r"(>=|<=|==|>|<|=|)\s*(\w[\w.+-]*)")
_TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}


class Bound(NamedTuple):
    sign: str  # one of >= <= > < =
    version: str

    def admits(self, version: str) -> bool:
        wanted, found = parse_version(self.version), parse_version(version)
        if not wanted.prerelease:  # only as many parts are compared as the requirement gives
            found = Version(found.release[: len(wanted.release)], "")
        return bool(_TESTS[self.sign](found.order(), wanted.order()))


class Requirement(NamedTuple):
    package: str
    text: str
    ranges: list[list[Bound]]  # met if all the bounds of any one range are

    def admits(self, version: str) -> bool:
        return any(all(bound.admits(version) for bound in bounds) for bounds in self.ranges)


def parse_requirements(version_info: str, where: str = "") -> list[Requirement]:
    matches = ((_KEY.fullmatch(key), text) for key, text in read_settings(version_info).items())
    return [Requirement(match[1], text, _ranges(text, match[0], where)) for match, text in matches if match and text]


def enforce(prefix: Prefix, new: Identity, version_info: str, force: bool) -> None:
    """Refuse a package that does not go with the installed ones, or they with it. With `force`, only warn."""
    warn = prefix.feedback.message
    others = {name: text for name, text in _installed(prefix).items() if name != new.share_name}
    versions = {stock.canonical_name(name): read_settings(text).get("Version") for name, text in others.items()}
    for key, package in prefix.state.natives.items():
        if package.identity.share_name in others:
            for name in (key, package.identity.share_name):
                versions[stock.canonical_name(name)] = package.identity.version
    broken = []
    for requirement in parse_requirements(version_info, VERSION_INFO):
        needs = f"{new.name} {new.version} requires {requirement.package} {requirement.text}"
        version = versions.get(stock.canonical_name(requirement.package))
        if version is None:
            warn(f"warning: {needs}, which is not installed yet")
        elif not requirement.admits(version):
            broken.append(f"{needs}, but {version} is installed")
    names = {stock.canonical_name(new.name), stock.canonical_name(new.share_name)}
    for name, text in others.items():
        try:
            theirs = parse_requirements(text)
        except PackError as error:
            warn(f"warning: {info_path(name, VERSION_INFO)}: {error.message}")
            continue
        broken += [
            f"the installed {name} {versions[stock.canonical_name(name)]} requires {requirement.package} "
            f"{requirement.text}, but this is {new.version}"
            for requirement in theirs
            if stock.canonical_name(requirement.package) in names and not requirement.admits(new.version)
        ]
    if broken and not force:
        raise PackError(*broken, "--force installs it all the same.")
    for line in broken:
        warn(f"warning: {line}")


def _installed(prefix: Prefix) -> dict[str, str]:
    """The version.info of each installed package, by its directory's name."""
    packages = prefix.state.packages.values()
    gone = {p.identity.share_name for p in packages if stock.install_status(prefix, p) == stock.REMOVED}
    names = sorted(set(prefix.tree.names(prefix.destination(INFO) or INFO)) - gone)
    texts = {name: prefix.text(info_path(name, VERSION_INFO)) for name in names}
    return {name: text for name, text in texts.items() if text}


def _ranges(text: str, key: str, where: str) -> list[list[Bound]]:
    ranges: list[list[Bound]] = []
    for term in filter(None, map(str.strip, text.split(","))):
        match = _TERM.fullmatch(term)
        if not match:
            raise PackError(f'cannot read "{term}" in {key}', 'An example: ">=8.5, <9.2, 10.0"', where=where)
        bound = Bound(match[1].replace("==", "=") or "=", match[2])
        # A range has one lower and one upper bound at the most, and a bare version stands alone.
        signs = {other.sign[0] for other in ranges[-1]} if ranges else {"="}
        if bound.sign == "=" or signs & {"=", bound.sign[0]}:
            ranges.append([])
        ranges[-1].append(bound)
    return ranges
