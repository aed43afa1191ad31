"""Runs the rules for a host, and those of lint that look at content, on all that its runtime searches."""

import os
from collections.abc import Iterator
from dataclasses import replace

from opp_pack.engine.cann.search import Provider
from opp_pack.engine.model.feedback import Feedback
from opp_pack.runtime.access import User
from opp_pack.runtime.host import Host, scan
from opp_pack.runtime.inventory import Inventory, take_inventory
from opp_pack.runtime.loader import Loader
from opp_pack.runtime.trees import API_LIBRARY, ProviderTree

from .findings import Finding
from .host import commands
from .host.operators import check_built_in, check_chip, check_duplicates
from .host.providers import check_access, check_loading, check_set_env
from .host.search_path import check_config, check_custom_path, check_variables
from .host.versions import check_compiler_version, check_requirements
from .rules.chain import check_chain, check_declared_operators, check_functions
from .rules.kernels import check_kernel_files
from .rules.libraries import check_hiding


def examine(host: Host, user: User, chip: str, checksums: bool, feedback: Feedback) -> Iterator[Finding]:
    inventories, loader = {}, Loader(host, user)
    yield from check_variables(host, loader)
    yield from check_custom_path(host, user)
    yield from check_config(host, user)
    yield from check_requirements(host)
    for provider in [*host.providers, *_out_of_reach(host)]:
        tree, unlisted = scan(host, provider)
        findings = list(check_access(provider, tree, unlisted, user))
        # What this process cannot read would look as if it were missing.
        closed = findings if user.is_current else list(check_access(provider, tree, unlisted, User()))
        if any(finding.rule == "unreadable-vendor" for finding in closed):
            findings += closed
        else:
            inventories[provider] = take_inventory(tree, feedback)
            inventory = inventories[provider].for_chip(chip)
            findings += _examine_provider(host, provider, inventory, loader, chip)
            content = _check_content(inventory, _tiling_arch(host, tree, loader), chip, checksums, feedback)
            findings += (replace(finding, fix=_mending(host, provider, inventory, finding)) for finding in content)
        yield from (replace(finding, path=os.path.join(provider.directory, finding.path)) for finding in findings)
    yield from check_duplicates(host, inventories, chip)
    if chip and inventories:
        yield from check_chip(host, inventories, chip)


def _out_of_reach(host: Host) -> list[Provider]:
    """The providers behind a directory that this process may not enter, which the search takes for absent."""
    wanted = [*filter(None, host.custom_path.split(":")), os.path.join(host.opp, "built-in")]
    paths = (os.path.abspath(path) for path in dict.fromkeys(wanted) if not os.path.exists(path))
    return [Provider(os.path.basename(path), path, "") for path in paths if User().barrier(path)]


def _mending(host: Host, provider: Provider, inventory: Inventory, finding: Finding) -> str:
    """An install does not remove a stray file, such as an editor's copy or the ._ file of a Mac."""
    if finding.rule == "broken-ops-info" and (chip := inventory.unreadable[finding.path].chip):
        declared, indexed = inventory.declared.get(chip, {}), inventory.indexed.get(chip, {})
        if not provider.is_built_in and declared and indexed.keys() <= declared.keys():
            return commands.set_aside(os.path.join(provider.directory, finding.path))
    return commands.reinstall(host, provider)


def _tiling_arch(host: Host, tree: ProviderTree, loader: Loader) -> str:
    """A vendor that is wholly for another architecture has a finding for that, and lacks no tiling library."""
    library = tree.files.get(API_LIBRARY)
    built_for = loader.binary(str(library.source)).built_for if library else None
    return built_for if built_for and tree.tiling_libraries(built_for) else host.arch


def _examine_provider(
    host: Host, provider: Provider, inventory: Inventory, loader: Loader, chip: str
) -> Iterator[Finding]:
    if provider.is_built_in:
        yield from check_built_in(host, provider, inventory, chip)
        return
    yield from check_loading(host, provider, inventory.tree, loader)
    yield from check_set_env(provider, inventory.tree)
    yield from check_compiler_version(host, provider)
    for finding in check_hiding(inventory.tree, loader.cann_libraries):
        path = os.path.join(provider.directory, finding.path)
        yield replace(finding, fix=commands.set_aside(path))


def _check_content(
    inventory: Inventory, arch: str, chip: str, checksums: bool, feedback: Feedback
) -> Iterator[Finding]:
    yield from check_chain(inventory, arch, chip)
    if not inventory.tree.is_built_in:  # CANN declares more than it compiles for any one chip
        yield from check_functions(inventory)
        yield from check_declared_operators(inventory)
    if checksums:
        yield from check_kernel_files(list(inventory.tree.files.values()), inventory.indexed_binaries(), feedback)
