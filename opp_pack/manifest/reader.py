"""Reads a manifest and its blocks into rules: inheritance, variables, and the checks that need no files."""

import os
import posixpath
import re
from dataclasses import replace

from opp_pack.engine.model.entries import check_name
from opp_pack.engine.model.errors import PackError, did_you_mean, raise_all

from .document import Node, find_block, load_document
from .rules import Block, Manifest, Rule, split_list
from .schema import ELEMENTS, GENERATORS, MODE, MODE_ATTRIBUTES, SETTINGS, SWITCHED_ON, SWITCHES
from .variables import Target, Variables, find_version

_OWNER = re.compile(r"[^\s:,]+:[^\s:,]+")
_ABSOLUTE = "real:"

Attributes = dict[str, str]


def read_manifest(path: str, target: Target, errors: list[PackError] | None = None) -> Manifest:
    """Raises all faults at once. Given a list for `errors`, adds to that the ones that it can read past."""
    root = load_document(path)
    if root.tag not in ("config", "block"):
        raise PackError(f"a manifest starts with <config> or <block>, not <{root.tag}>", where=root.where)
    info = {child.tag: child for section in root.all("package_info")[:1] for child in section.children}
    settings = {tag: node.text for tag, node in info.items() if tag in SETTINGS}
    if target.chip_name is not None:
        settings["chip_name"] = target.chip_name
    name = settings.get("func_name") or root.attributes.get("name") or _stem(path)
    check_name("a package's name", name, info.get("func_name", root).where)
    for tag in ("share_info_name", "product_name", "chip_name"):
        if settings.get(tag):
            check_name(f"a {tag}", settings[tag], info.get(tag, root).where)
    version_info = find_version(target, settings.get("install_script", ""), settings.get("share_info_name") or name)
    switches = frozenset(tag for tag in SWITCHES if tag in info and info[tag].text.lower() in SWITCHED_ON)
    reader = _Reader(Variables(target, version_info), "copy_all" in switches)
    blocks = [reader.block(root, {}), *reader.included(root)]
    found = list({str(error): error for error in reader.errors}.values())
    if errors is None:
        raise_all(found)
    else:
        errors += found
    return Manifest(path, target, name, settings, switches, version_info, reader.variables, tuple(blocks))


def parse_mode(text: str) -> int | None:
    return int(text, 8) if re.fullmatch(MODE, text) else None


class _Reader:
    """Goes on after a fault, so that all are reported."""

    def __init__(self, variables: Variables, copy_all: bool) -> None:
        self.variables = variables
        self.copy_all = copy_all
        self.errors: list[PackError] = []

    def included(self, config: Node) -> list[Block]:
        blocks = []
        for section in config.all("block_info"):
            for node in section.children:
                outer = self._attributes(section) | self._attributes(node)
                try:
                    if not outer.get("name"):
                        raise PackError(f"<{node.tag}> needs a name", where=node.where)
                    root = load_document(find_block(outer["name"], config.file, node.where))
                    blocks.append(self.block(root, outer))
                except PackError as error:
                    self.errors.append(error)
        return blocks

    def block(self, root: Node, outer: Attributes) -> Block:
        """`outer` has the attributes of the `<block_info>` and `<block name>` that include it."""
        defaults = outer | {"dst_path": ""} | self._attributes(root)
        name = defaults.get("name") or _stem(root.file)
        try:
            check_name("a block's name", name, root.where)
        except PackError as error:
            self.errors.append(error)

        def rules(tag: str) -> tuple[Rule, ...]:
            found = []
            for section in root.all(tag):
                own = self._attributes(section)
                module = own.get("value", "")
                found += [self._rule(node, name, defaults | own, outer, module) for node in section.children]
            return tuple(found)

        generated = tuple(self._generated(node, name, defaults, outer) for node in root.all("generate_info"))
        return Block(root, rules("dir_info"), rules("file_info"), generated, rules("pkg_softlink"))

    def _rule(self, node: Node, block: str, around: Attributes, outer: Attributes, module: str = "") -> Rule:
        own = self._attributes(node)
        attributes = around | own
        directory = attributes["dst_path"]
        if self.copy_all:  # the staging tree has the installed layout
            attributes["dst_path"] = attributes.get("install_path", "")
        elif directory.startswith(_ABSOLUTE):
            attributes["dst_path"] = directory.removeprefix(_ABSOLUTE)
        else:
            attributes["dst_path"] = posixpath.join(outer.get("dst_path", ""), directory)
        if not node.attributes.get("value"):
            fault = "needs a value" if node.tag in ELEMENTS else "is no element that is known here"
            self.errors.append(PackError(f"<{node.tag}> {fault}", where=node.where))
        chips, features = (
            tuple(sorted({*split_list(attributes.get(key, "")), *split_list(outer.get(key, ""))}))
            for key in ("chip", "feature")
        )
        mode, subdir_mode = (parse_mode(attributes.get(key, "")) for key in MODE_ATTRIBUTES)
        return Rule(node, block, module, own.get("value", ""), attributes, mode, subdir_mode, chips, features)

    def _generated(self, node: Node, block: str, around: Attributes, outer: Attributes) -> Rule:
        pairs = {child.tag: self._replace(child.text, child) for child in node.children}
        for child in node.children:
            if len(pairs[child.tag].splitlines()) > 1:
                self.errors.append(PackError(f"the value of <{child.tag}> must be one line", where=child.where))
        return replace(self._rule(node, block, around, outer), pairs=tuple(pairs.items()))

    def _attributes(self, node: Node) -> Attributes:
        """An element's own attributes, checked here so that a message names the line that holds the fault."""
        # pkg_inner_softlink has no effect, and a variable of its own, $(FILE).
        found = {k: self._replace(v, node) for k, v in node.attributes.items() if k != "pkg_inner_softlink"}
        for key in MODE_ATTRIBUTES:
            if found.get(key, "") not in ("", "NA") and parse_mode(found[key]) is None:
                hint = "A mode is three or four octal digits, such as 550."
                self.errors.append(PackError(f'bad mode {key}="{found[key]}"', hint, where=node.where))
        if owner := found.get("install_own"):
            found["install_own"] = ":".join(map(str.strip, owner.split(":")))
            if not _OWNER.fullmatch(found["install_own"]):
                hint = "An owner is user:group, usually $username:$usergroup."
                self.errors.append(PackError(f'bad owner install_own="{owner}"', hint, where=node.where))
        if (generator := found.get("generator")) and generator not in GENERATORS:
            hints = did_you_mean(generator, GENERATORS)
            self.errors.append(PackError(f'unknown generator "{generator}"', *hints, where=node.where))
        return found

    def _replace(self, text: str, node: Node) -> str:
        try:
            return self.variables.replace(text, node.where)
        except PackError as error:
            self.errors.append(error)
            return ""


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
