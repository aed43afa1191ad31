"""Lint rules on the paths that a manifest writes, which need no staging tree."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from opp_pack.engine.model.errors import PackError
from opp_pack.linking import runs_on_card
from opp_pack.manifest.expansion import installed_path
from opp_pack.manifest.rules import Block, Manifest, Rule, split_list

from ..findings import Finding, from_error
from .architecture import ARCH_DIRECTORIES
from .markup import all_nodes

_PATH_ATTRIBUTES = ("dst_path", "install_path", "install_softlink")
_FEWEST_NEIGHBOURS = 2  # that make a habit


def check_places(manifest: Manifest) -> Iterator[Finding]:
    yield from _literal_architectures(manifest)
    for block in manifest.blocks:
        yield from _outside_prefix(block)
        yield from _odd_dst_paths(block)


def destinations(block: Block) -> Iterator[tuple[Rule, str]]:
    """Each rule with the path that it installs, except those whose path is unsound."""
    for rule, written in _written_paths(block):
        with suppress(PackError):
            yield rule, installed_path(written, rule)


def _written_paths(block: Block) -> Iterator[tuple[Rule, str]]:
    yield from ((rule, rule.value) for rule in block.directories)
    for rule in block.files + block.generated:
        yield rule, posixpath.join(rule.get("install_path"), rule.name)


def _outside_prefix(block: Block) -> Iterator[Finding]:
    absolute = []
    for rule, own in _written_paths(block):
        for written in (own, *rule.items("install_softlink")):
            try:
                if installed_path(written, rule).startswith("/"):
                    absolute.append((rule, written))
            except PackError as error:
                yield from_error("invalid-manifest", error, "Write a plain path under the prefix.")
    if absolute:  # a driver's manifest has nothing else, and once is enough to say so
        (rule, path), more = absolute[0], f" (and {len(absolute) - 1:,} more)" if absolute[1:] else ""
        message = f"{path}{more} is absolute, so this can be listed but not built or installed"
        yield Finding("absolute-path", rule.where, message, "Write it relative to the prefix.", path)


def _literal_architectures(manifest: Manifest) -> Iterator[Finding]:
    """Naming one architecture is meant beside the other, in devlib/ for cross builds, and for the card."""
    named: dict[str, dict[Finding, str]] = defaultdict(dict)  # by the directory above the name
    for node in all_nodes(manifest):
        keys = (*_PATH_ATTRIBUTES, "value") if node.tag in ("file", "path") else _PATH_ATTRIBUTES
        for path in (path for key in keys for path in split_list(node.attributes.get(key, ""))):
            parts = path.split("/")
            for number, part in enumerate(parts):
                if part in ARCH_DIRECTORIES and "devlib" not in parts[:number] and not runs_on_card(path):
                    arch, variable = ARCH_DIRECTORIES[part]
                    message = f"{part} is spelled out, so this fits one architecture only"
                    finding = Finding("literal-arch", node.where, message, f"Write {variable} for {part}.")
                    named["/".join(parts[:number])][finding] = arch
    for findings in named.values():
        if len(set(findings.values())) == 1:
            yield from findings


def _odd_dst_paths(block: Block) -> Iterator[Finding]:
    """Where a block stages files as it installs them, an optional file that lacks a directory goes unnoticed."""
    directories = [
        (rule, posixpath.normpath(rule.get("dst_path")), posixpath.normpath(rule.get("install_path")))
        for rule in block.files
    ]
    alike = sum(staged == installed for _, staged, installed in directories)
    if alike < max(_FEWEST_NEIGHBOURS, len(directories) / 2):
        return
    for rule, staged, installed in directories:
        if rule.is_true("optional") and installed.endswith("/" + staged):
            lacking = installed.removesuffix(staged)
            yield Finding(
                "odd-dst-path",
                rule.where,
                f"the dst_path of the optional {rule.name} lacks the {lacking} of its install_path",
                f"The files around it are staged as they are installed. Did you mean {installed}?",
                f"{installed}/{rule.name}",
            )
