"""Lint rules on the XML as it is written: names and values that the format would pass over in silence."""

import os
import re
from collections.abc import Container, Iterator

from opp_pack.engine.model.errors import did_you_mean
from opp_pack.manifest.document import Node
from opp_pack.manifest.rules import Manifest, split_list
from opp_pack.manifest.schema import (
    ELEMENTS,
    FLAGS,
    INSTALL_TYPES,
    SETTINGS,
    SWITCHED_OFF,
    SWITCHED_ON,
    SWITCHES,
    child_key,
)

from ..findings import Finding

# ${ARCH} and $ARCH, as in a shell, and $(ARCH without its bracket.
_NEAR_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)|\$\((\w+)(?![^()]*\))")


def check_markup(manifest: Manifest) -> Iterator[Finding]:
    for node in all_nodes(manifest):
        yield from _near_variables(node, manifest.variables.values)
    for root in (block.root for block in manifest.blocks):
        if root is not manifest.blocks[0].root and root.tag != "block":
            message = f"a block's file starts with <{root.tag}>"
            yield Finding("unknown-element", root.where, message, "Start it with <block>.")
            continue
        yield from _check_element(root, root.tag)
        stem = os.path.splitext(os.path.basename(root.file))[0]
        if root.tag == "block" and (name := root.attributes.get("name", stem)) != stem:
            message = f"the block in {stem}.xml calls itself {name}"
            yield Finding("block-name", root.where, message, f'Write name="{stem}", or rename the file.')
        for extra in root.all("package_info")[1:] if root.tag == "config" else ():
            message = "a second <package_info> has no effect"
            yield Finding("misplaced-switch", extra.where, message, "Move what it holds into the first.")


def all_nodes(manifest: Manifest) -> Iterator[Node]:
    """Every element of the manifest and its blocks."""
    ahead = [block.root for block in reversed(manifest.blocks)]
    while ahead:
        yield (node := ahead.pop())
        ahead += reversed(node.children)


def _near_variables(node: Node, known: Container[str]) -> Iterator[Finding]:
    for text in (*node.attributes.values(), node.text):
        for found in _NEAR_VARIABLE.finditer(text):
            if (name := found[1] or found[2] or found[3]) in known:
                message = f"{found[0]} is no variable, and stays as it is written"
                yield Finding("unknown-value", node.where, message, f"Write $({name}).")


def _check_element(node: Node, key: str) -> Iterator[Finding]:
    element = ELEMENTS[key]
    for name, value in node.attributes.items():
        if name in element.attributes:
            yield from _check_value(node, name, value)
        elif name in SWITCHES:
            message = f"{name} has no effect as an attribute"
            fix = f"Put <{name}>{value}</{name}> into <package_info>."
            yield Finding("misplaced-switch", node.where, message, fix)
        else:
            fix = _suggest(name, element.attributes, "Remove it.")
            yield Finding("unknown-attribute", node.where, f"<{node.tag}> has no attribute {name}", fix)
    if key in SWITCHES and node.text.lower() not in ("", *SWITCHED_ON, *SWITCHED_OFF):
        message = f'<{key}> is "{node.text}", which leaves it off'
        yield Finding("unknown-value", node.where, message, "Write true or false.")
    for child in () if element.free_children else node.children:
        if child.tag in element.children:
            yield from _check_element(child, child_key(key, child.tag))
        else:
            yield _stranger(child, node, element.children)


def _check_value(node: Node, name: str, value: str) -> Iterator[Finding]:
    if name in FLAGS and value.lower() not in ("", "na", "true", "false"):
        message = f'{name}="{value}" counts as false'
        yield Finding("unknown-value", node.where, message, "Write true or false.")
    elif name == "dereference" and value.lower() in SWITCHED_OFF:
        message = f'dereference="{value}" follows links, as any value does'
        yield Finding("unknown-value", node.where, message, "Remove the attribute to keep links.")
    elif name == "install_type":
        for kind in (kind for kind in split_list(value) if kind not in INSTALL_TYPES):
            fix = _suggest(kind, INSTALL_TYPES, "Use all, run or devel, separated by semicolons.")
            yield Finding("unknown-value", node.where, f'"{kind}" is no install type', fix)


def _stranger(node: Node, parent: Node, allowed: tuple[str, ...]) -> Finding:
    if node.tag in SWITCHES or node.tag in SETTINGS:
        message = f"<{node.tag}> has no effect outside <package_info>"
        return Finding("misplaced-switch", node.where, message, "Move it into the package's <package_info>.")
    if homes := [f"<{key}>" for key, element in ELEMENTS.items() if node.tag in element.children]:
        message, fix = f"<{node.tag}> does not belong in <{parent.tag}>", f"Put it in {' or '.join(homes)}."
    else:
        message, fix = f"unknown element <{node.tag}>", _suggest(node.tag, allowed, "Remove it.")
    return Finding("unknown-element", node.where, message, fix)


def _suggest(word: str, known: tuple[str, ...], otherwise: str) -> str:
    return "".join(did_you_mean(word, known)) or otherwise
