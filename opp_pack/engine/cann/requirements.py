"""Checks that the packages of a prefix meet each other's requirements."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

from ..archive.release import Release
from ..model.entries import Identity
from ..model.errors import PackError
from ..transaction.prefix import Prefix
from . import stock
from .layout import INFO, VERSION_INFO, info_path, read_settings
from .version_info import parse_requirements


def enforce(
    prefix: Prefix,
    new: Identity,
    version_info: str,
    force: bool,
    alongside: Sequence[tuple[Identity, str]] = (),
    allow_absent: bool = True,
) -> None:
    """Refuse a package that does not go with the installed ones, or they with it. With `force`, only warn.

    `alongside` has the identity and the version.info of the other packages in the same transaction.
    """
    warn = prefix.feedback.message
    changing = {new.share_name, *(other.share_name for other, _ in alongside)}
    others = {name: text for name, text in _installed(prefix).items() if name not in changing}
    versions = {stock.canonical_name(name): read_settings(text).get("Version") for name, text in others.items()}
    for key, package in prefix.state.natives.items():
        if package.identity.share_name in others:
            for name in (key, package.identity.share_name):
                versions[stock.canonical_name(name)] = package.identity.version
    versions.update(
        (stock.canonical_name(name), each.version) for each, _ in alongside for name in (each.name, each.share_name)
    )
    broken = []
    for requirement in parse_requirements(version_info, VERSION_INFO):
        needs = f"{new.name} {new.version} requires {requirement.package} {requirement.text}"
        version = versions.get(stock.canonical_name(requirement.package))
        if version is None and allow_absent:
            warn(f"warning: {needs}, which is not installed yet")
        elif version is None:
            broken.append(f"{needs}, which is not installed")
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


def in_dependency_order(packages: Sequence[tuple[Identity, str]]) -> list[int]:
    """The positions of packages, given with their version.info, so that each comes after those that it requires."""
    numbers = {
        stock.canonical_name(name): n for n, (each, _) in enumerate(packages) for name in (each.name, each.share_name)
    }
    seen: set[int] = set()
    order: list[int] = []

    def visit(number: int) -> None:
        if number not in seen:  # which also ends a circle
            seen.add(number)
            with suppress(PackError):  # `enforce` reports what cannot be read
                for requirement in parse_requirements(packages[number][1]):
                    visit(numbers.get(stock.canonical_name(requirement.package), number))
            order.append(number)

    for number in range(len(packages)):
        visit(number)
    return order


def installed_version_info(prefix: Prefix, name: str) -> str:
    try:
        return prefix.text(info_path(name, VERSION_INFO)) or ""
    except PermissionError:  # another user's package must not stop this one
        return ""


def require_glibc(release: Release) -> None:
    """Refuse libraries that this machine could not load."""
    with suppress(ValueError, OSError):  # there is another C library
        present = (os.confstr("CS_GNU_LIBC_VERSION") or "").split(" ")[-1]
        if release.glibc and [*map(int, present.split("."))] < [*map(int, release.glibc.split("."))]:
            raise PackError(
                f"the libraries of {release.identity.name} need glibc {release.glibc}, and this machine has {present}",
                "Build them on an older system. --force installs it all the same.",
            )


def _installed(prefix: Prefix) -> dict[str, str]:
    """The version.info of each installed package, by its directory's name."""
    packages = prefix.state.packages.values()
    gone = {p.identity.share_name for p in packages if stock.install_status(prefix, p) == stock.REMOVED}
    names = sorted(set(prefix.tree.names(prefix.destination(INFO) or INFO)) - gone)
    texts = {name: installed_version_info(prefix, name) for name in names}
    return {name: text for name, text in texts.items() if text}
