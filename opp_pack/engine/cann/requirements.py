"""Checks that the packages of a prefix meet each other's requirements."""

from __future__ import annotations

from ..model.entries import Identity
from ..model.errors import PackError
from ..transaction.prefix import Prefix
from . import stock
from .layout import INFO, VERSION_INFO, info_path, read_settings
from .version_info import parse_requirements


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
