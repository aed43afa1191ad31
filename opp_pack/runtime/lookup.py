"""Follows one operator or function through the providers of a host."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from opp_pack.engine.cann.search import (
    BUILT_IN,
    CONFIG,
    CUSTOM_PATH,
    TBE,
    Provider,
    parse_config,
    read_text,
    some_names,
)
from opp_pack.engine.model.errors import did_you_mean
from opp_pack.engine.model.feedback import Feedback
from opp_pack.engine.model.text import count
from opp_pack.ops.readers.functions import FIRST_STEP
from opp_pack.ops.readers.kernel_index import KERNEL_INDEX

from .access import User
from .host import Host, scan
from .inventory import CPU_OPS_INFO, HEADER, INDEX, LIBRARY, OPS_INFO, Inventory, take_inventory
from .loader import Loader
from .trees import API_DIRECTORY, API_LIBRARY, BUILT_IN_LIBRARIES, KERNELS, plain_name

_PLACES = frozendict({CUSTOM_PATH: f"in ${CUSTOM_PATH}", CONFIG: f"in {CONFIG}", BUILT_IN: "built into CANN"})


@dataclass(frozen=True)
class ChainLink:
    """One thing that a call needs."""

    link: str  # header, library, tiling, ops-info, kernel index, kernel, source, or AI CPU ops-info
    chip: str | None
    path: str  # where it is, or should be
    problem: str | None


@dataclass(frozen=True)
class OperatorProvider:
    vendor: str  # `built-in` for CANN's
    path: str
    found_by: str  # ASCEND_CUSTOM_OPP_PATH, config.ini or built-in
    wins: bool
    reason: str
    chain: tuple[ChainLink, ...]


@dataclass(frozen=True)
class WhichResult:
    operator: str
    function: str
    providers: tuple[OperatorProvider, ...]  # in the order of the search
    summary: str
    hints: tuple[str, ...]  # what else bears on the answer, or explains why there is none


def look_up(host: Host, name: str, chip: str) -> WhichResult:
    by_function = name.startswith("aclnn")
    operator = name.removeprefix("aclnn").removesuffix(FIRST_STEP) if by_function else name
    function, loader = f"aclnn{operator}", Loader(host, User())
    scans = {provider: scan(host, provider, with_kernels=False) for provider in host.providers}
    inventories = {provider: take_inventory(tree, Feedback(), chip, operator) for provider, (tree, _) in scans.items()}
    providers, winners, labels = [], dict[str, str](), _labels(host.providers)
    for provider, inventory in inventories.items():
        if _has(inventory, operator, chip):
            chain = tuple(_Chain(provider, inventory, loader, operator).links(by_function))
            if host.is_misspelt(provider):
                reason = f"in {CONFIG}, but written so that CANN does not find it"
                providers.append(OperatorProvider(*provider, False, reason, chain))
                continue
            offers = _offers(chain, by_function)
            won = [offer for offer in offers if offer not in winners]
            reason = _reason(provider, offers, won, winners, function if by_function else "")
            winners |= dict.fromkeys(won, labels[provider.directory])
            providers.append(OperatorProvider(*provider, bool(won), reason, chain))
    asked = f"{function if by_function else operator}{f' for {chip}' if chip else ''}"
    if winners:
        summary = f"{asked} comes from {some_names(winners.values())}."
    else:
        summary = f"No provider has {f'a usable {asked}' if providers else asked}."
    hints = _risks(providers, labels) if providers else _near_misses(host, inventories, name, operator, chip)
    faults = _search_faults(host, inventories, [path for _, closed in scans.values() for path in closed])
    return WhichResult(operator, function, tuple(providers), summary, (*faults, *hints))


def _labels(providers: list[Provider]) -> dict[str, str]:
    """What to call each, by its directory. Many vendors keep the default name."""
    names = Counter(provider.name for provider in providers)
    return {it.directory: it.name if names[it.name] == 1 else it.directory for it in providers}


def _has(inventory: Inventory, operator: str, chip: str) -> bool:
    """A function counts too, unless its operator is only for other chips."""
    if inventory.chips_of(operator) or operator in inventory.cpu_operators:
        return True
    function = f"aclnn{operator}"
    has_function = function in inventory.exported or function in inventory.headers
    return has_function and not _other_chips(inventory, operator, chip)


def _other_chips(inventory: Inventory, operator: str, chip: str) -> list[str]:
    return take_inventory(inventory.tree, Feedback(), "", operator).chips_of(operator) if chip else []


def _offers(chain: tuple[ChainLink, ...], by_function: bool) -> list[str]:
    """What a provider competes for: the function, or the operator on each chip."""
    usable = [link for link in chain if not link.problem]
    functions = [LIBRARY for link in usable if link.link == LIBRARY]
    chips = [link.chip or "the AI CPU" for link in usable if link.link in (OPS_INFO, CPU_OPS_INFO, INDEX)]
    return functions if by_function else list(dict.fromkeys(chips)) or functions


def _reason(provider: Provider, offers: list[str], won: list[str], winners: dict[str, str], function: str) -> str:
    place = _PLACES[provider.found_by]
    if not offers:
        return f"{place}, but {f'no library of it loads and exports {function}' if function else 'it is incomplete'}"
    if not won:
        return f"{place}, but hidden by {some_names(winners[offer] for offer in offers)}"
    part = f" for {some_names(won)}" if won != offers or (winners and not function) else ""
    return f"{place}, and nothing before it provides this{part}"


def _search_faults(host: Host, inventories: dict[Provider, Inventory], unlisted: list[str]) -> Iterator[str]:
    """What keeps the runtime, or this process, from seeing all. `unlisted` has the paths that it could not scan."""
    if closed := User().barrier(host.config):
        yield f"You cannot read {closed}, so no vendor in {CONFIG} is searched."
    elif os.path.exists(host.config) and (faults := parse_config(read_text(host.config)).faults):
        yield f"{host.config} is badly written: {'; '.join(faults)}."
    elif not os.path.isdir(host.opp) and (meant := host.prefix_meant()):
        yield f"There is no {host.opp}. Did you mean --prefix {meant}?"
    if unlisted:
        yield f"You cannot read {some_names(unlisted)}, so the answer may be incomplete."
    for inventory in inventories.values():
        for file, unreadable in inventory.unreadable.items():
            yield f"{inventory.tree.files[file].source!s} cannot be read: {unreadable.reason}."


def _risks(providers: list[OperatorProvider], labels: dict[str, str]) -> Iterator[str]:
    vendors = defaultdict(list)  # by the chip for which they have kernels
    for provider in providers:
        for link in provider.chain:
            if link.link == "kernel":
                vendors[link.chip].append(labels[provider.path])
    for names in dict.fromkeys(tuple(names) for names in vendors.values() if names[1:]):
        yield f"The kernels of {' and '.join(names)} can mix: CANN takes the first for each combination of types."
    used = [provider for provider in providers if provider.wins] or providers
    if broken := [labels[provider.path] for provider in used if any(link.problem for link in provider.chain)]:
        yield f"The chain is incomplete in {some_names(broken)}. `opp-pack doctor` says how to mend a fault."


def _near_misses(
    host: Host, inventories: dict[Provider, Inventory], name: str, operator: str, chip: str
) -> Iterator[str]:
    is_known = False
    for provider, inventory in inventories.items():
        if chips := _other_chips(inventory, operator, chip):
            is_known = True
            yield f"{provider.name} has it only for {some_names(chips)}."
    for vendor in () if User().barrier(host.config) else host.unlisted_vendors():
        tree, _ = scan(host, vendor, with_kernels=False)
        if _has(take_inventory(tree, Feedback(), chip, operator), operator, chip):
            is_known = True
            yield f"{vendor.directory} has it, but {CONFIG} does not list that vendor."
    known: set[str] = set()
    for inventory in () if is_known else inventories.values():
        known.update(inventory.operators(), inventory.cpu_operators, inventory.calls())
    yield from did_you_mean(name, known - {name, operator, f"aclnn{operator}"})
    searched = ", ".join(provider.name for provider in inventories) or "nothing"
    yield f"Searched: {searched}. `opp-pack doctor` checks the search itself."


@dataclass(frozen=True)
class _Chain:
    """The links of one operator in one provider."""

    provider: Provider
    inventory: Inventory
    loader: Loader
    operator: str

    def links(self, by_function: bool) -> Iterator[ChainLink]:
        inventory, operator, function = self.inventory, self.operator, f"aclnn{self.operator}"
        if function in inventory.headers:  # callers that use dlsym need none
            yield self.link(HEADER, inventory.headers[function])
        if by_function or function in inventory.headers or function in inventory.exported:
            yield self.library(function)
        chips = inventory.chips_of(operator)
        if any(chip in inventory.indexed for chip in chips):
            yield from self.tiling()
        for chip in chips:
            yield from self.for_chip(chip)
        if operator in inventory.cpu_operators:
            yield self.link(CPU_OPS_INFO, inventory.cpu_operators[operator].file)

    def library(self, function: str) -> ChainLink:
        exported, tree = self.inventory.exported, self.inventory.tree
        if unreadable := self.inventory.unreadable.get(API_LIBRARY):
            return self.link(LIBRARY, API_LIBRARY, problem=unreadable.reason)
        first_step = function + FIRST_STEP
        is_a_pair = first_step in self.inventory.headers or self.inventory.chips_of(self.operator)
        if lacking := [name for name in (function, first_step if is_a_pair else function) if name not in exported]:
            name = f"{self.loader.host.home}/{BUILT_IN_LIBRARIES}/libopapi*.so" if tree.is_built_in else API_LIBRARY
            is_there = tree.is_built_in or name in tree.files
            return self.link(LIBRARY, name, problem=f"does not export {lacking[0]}" if is_there else "missing")
        return self.link(LIBRARY, exported[function], problem=self.load_problem(exported[function]))

    def tiling(self) -> Iterator[ChainLink]:
        tree, arch = self.inventory.tree, self.loader.host.arch
        match tree.tiling_libraries(arch):
            case []:
                yield self.link("tiling", tree.tiling_place(arch), problem="missing")
            case [name]:
                yield self.link("tiling", name, problem=self.load_problem(name))
            case _:  # the runtime loads all of CANN's
                yield self.link("tiling", tree.tiling_place(arch))

    def for_chip(self, chip: str) -> Iterator[ChainLink]:
        inventory = self.inventory
        for name, unreadable in inventory.unreadable.items():
            if unreadable.chip == chip:
                yield self.link(unreadable.role, name, chip, unreadable.reason)
        broken = {unreadable.role for unreadable in inventory.unreadable.values() if unreadable.chip == chip}
        if declaration := inventory.declared.get(chip, {}).get(self.operator):
            yield self.link(OPS_INFO, declaration.file, chip)
        elif OPS_INFO not in broken:
            yield self.link(OPS_INFO, f"{TBE}/config/{chip}", chip, f"does not declare {self.operator}")
        if indexed := inventory.indexed.get(chip, {}).get(self.operator):
            yield self.link(INDEX, indexed.file, chip)
            problem = self.kernel_problem([self.path(name) for files in indexed.kernels for name in files])
            yield self.link("kernel", os.path.dirname(indexed.kernels[0][0]), chip, problem)
        elif declaration and (source := self.source(declaration.op_file)):
            yield self.link("source", source, chip)
        elif INDEX not in broken:
            problem = "has no kernel for it" if chip in inventory.indexed else "missing"
            if inventory.tree.is_built_in:
                problem += ", so it runs only if it is compiled at run time"
            yield self.link(INDEX, f"{KERNELS}/config/{chip}/{KERNEL_INDEX}", chip, problem)

    def kernel_problem(self, paths: list[str]) -> str | None:
        if closed := next(filter(None, map(self.loader.user.barrier, paths)), None):
            return f"you cannot read {closed}"
        gone = [path for path in paths if not os.path.isfile(path)]
        bad, lack = (gone, "missing") if gone else ([path for path in paths if not os.path.getsize(path)], "empty")
        return f"{count(len(bad), 'file')} {lack}, such as {os.path.basename(bad[0])}" if bad else None

    def source(self, op_file: str) -> str | None:
        """A graph compiles a vendor's operator from it. An aclnn call compiles nothing."""
        if self.provider.is_built_in or f"aclnn{self.operator}" in self.inventory.exported:
            return None
        sources = scan(self.loader.host, self.provider)[0].sources()
        return sources.get(plain_name(op_file)) or sources.get(plain_name(self.operator))

    def load_problem(self, name: str) -> str | None:
        if self.inventory.tree.is_built_in:
            return None
        path, arch = self.path(name), self.loader.host.arch
        binary = self.loader.binary(path)
        if binary.fault or binary.built_for != arch:
            return binary.fault or f"is built for {binary.built_for or 'no processor'}, but this host is {arch}"
        return "; ".join(it.text for it in self.loader.obstacles(path, self.path(API_DIRECTORY))) or None

    def link(self, link: str, name: str, chip: str | None = None, problem: str | None = None) -> ChainLink:
        return ChainLink(link, chip, self.path(name), problem)

    def path(self, name: str) -> str:
        entry = self.inventory.tree.files.get(name)
        return os.path.join(self.provider.directory, entry.path if entry else name)
