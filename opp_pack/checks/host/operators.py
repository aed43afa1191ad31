"""Rules on all providers together: who hides whose operators, and whether the chip has any."""

import shlex
from collections.abc import Iterator, Mapping

from opp_pack.engine.cann.search import CUSTOM_PATH, Provider, hidden_operators, some_names
from opp_pack.engine.model.text import count
from opp_pack.runtime.host import Host
from opp_pack.runtime.inventory import Inventory

from ..findings import Finding, name_lines
from . import commands


def check_duplicates(host: Host, inventories: Mapping[Provider, Inventory], chip: str) -> Iterator[Finding]:
    providers, on_chip = list(inventories), [inventory.for_chip(chip) for inventory in inventories.values()]
    tables = [each.declared | {"AI CPU": each.cpu_operators, "functions": each.calls()} for each in on_chip]
    for (first_at, later_at), names in hidden_operators(tables).items():
        first, later = providers[first_at], providers[later_at]
        # A function goes with its operator, which may be for another chip. Only the others count by themselves.
        shared = inventories[first].operators() & inventories[later].operators()
        hidden = names - {f"aclnn{inner}{operator}" for operator in shared for inner in ("", "Inner")}
        if not hidden:
            continue
        if later.is_built_in:
            rule, whose, dropped, own = "hides-built-in", "CANN", first, on_chip[first_at]
            advice = f"If that is not meant, stop using {first.name}"
        else:
            rule, whose, dropped, own = "duplicate-operator", later.directory, later, on_chip[later_at]
            advice = f"Build one of them without these, or stop using {later.name}"
        others = len(own.operators() - hidden)
        cost = f" and its {count(others, 'other operator')}" if others else ""
        message = f"{first.name} hides {count(len(hidden), 'operator')} of {whose}"
        fix = f"{advice}{cost}: {_dropping(host, dropped)}"
        yield Finding(rule, first.directory, message, fix, later.directory, name_lines(hidden))


def check_chip(host: Host, inventories: Mapping[Provider, Inventory], chip: str) -> Iterator[Finding]:
    """A vendor for another chip does no harm if it has no kernels, or if others provide its operators."""
    offered = {provider: inventory.for_chip(chip).operators() for provider, inventory in inventories.items()}
    available = set().union(*offered.values())
    if not available:
        others = some_names(name for inventory in inventories.values() for name in inventory.declared)
        message = f"no provider has an operator for {chip}{f', only for {others}' if others else ''}"
        fix = f"Check the chip's name with `npu-smi info`. Install CANN's operators for it: {commands.install(host)}"
        yield Finding("no-kernels-for-chip", host.opp, message, fix, host.opp)
        return
    for provider, inventory in inventories.items():
        own = inventory.for_chip(chip)
        if inventory.declared and not (provider.is_built_in or own.declared or own.unreadable):
            fix = commands.reinstall(host, provider, f"in a build for {chip}")
            lost = inventory.operators() - available if inventory.indexed else set()
            message = f"{provider.name} has nothing for {chip}, only for {some_names(inventory.declared)}"
            rule = "no-kernels-for-chip" if lost else "vendor-for-other-chip"
            yield Finding(rule, provider.directory, message, fix, provider.directory, name_lines(lost))


def check_built_in(host: Host, provider: Provider, inventory: Inventory, chip: str) -> Iterator[Finding]:
    """The toolkit declares CANN's operators. Their kernels and functions come in a package for each chip."""
    if not inventory.indexed and not inventory.unreadable:
        message = f"CANN has no compiled kernels{f' for {chip}' if chip else ''}"
    elif inventory.headers and not inventory.exported:
        message = f"CANN declares aclnn functions, but no {host.home}/lib64/libopapi*.so exports them"
    elif inventory.indexed and not inventory.tree.tiling_libraries(host.arch):
        message = f"CANN has kernels, but no tiling library in {inventory.tree.tiling_place(host.arch)}"
    else:
        return
    fix = commands.reinstall(host, provider, f"for {chip or 'your chip'}")
    yield Finding("incomplete-cann", provider.directory, message, fix, provider.directory)


def _dropping(host: Host, vendor: Provider) -> str:
    """The command that takes a vendor out of the search. It may be both in the variable and in the list."""
    listed, elements = host.listed_vendors(), host.custom_path.split(":")
    names = [name for name in listed if not vendor.is_at(f"{host.vendors}/{name}")]
    rest = [element for element in elements if not (element and vendor.is_at(element))]
    steps = [f"export {CUSTOM_PATH}={shlex.quote(':'.join(filter(None, rest)))}"] if rest != elements else []
    return "; ".join(steps + ([commands.write_config(host, names)] if names != listed else []))
