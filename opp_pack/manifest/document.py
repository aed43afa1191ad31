"""Loads one XML file into plain elements that know their file and line."""

import os
from dataclasses import dataclass

from lxml import etree

from opp_pack.engine.model.errors import PackError, did_you_mean

MAX_BYTES = 64 << 20


@dataclass(frozen=True)
class Node:
    """An XML element. Its text and attribute values have no spaces around them."""

    tag: str
    attributes: dict[str, str]
    text: str
    children: tuple[Node, ...]
    file: str
    line: int

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"

    def all(self, tag: str) -> list[Node]:
        return [child for child in self.children if child.tag == tag]


def load_document(path: str) -> Node:
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise PackError("this is beyond the limit of 64 MiB for a manifest", where=path)
    parser = etree.XMLParser(
        resolve_entities="internal",
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        reason = str(error.msg).partition(", line ")[0].strip()
        hints = ["External entities are never loaded."] if reason.startswith("Entity '") else []
        raise PackError(f"broken XML: {reason}", *hints, where=f"{path}:{error.lineno or 1}") from None
    return _node(root, path)


def find_block(name: str, manifest: str, where: str) -> str:
    """The file of a block: in module/ascend, in the nearest directory above the manifest that has one."""
    directory = os.path.dirname(os.path.abspath(manifest))
    while not os.path.isdir(blocks := os.path.join(directory, "module", "ascend")):
        if directory == os.path.dirname(directory):
            hint = "There is no module/ascend directory beside the manifest or above it."
            raise PackError(f"unknown block {name}", hint, where=where)
        directory = os.path.dirname(directory)
    blocks = blocks if os.path.isabs(manifest) else os.path.relpath(blocks)
    path = os.path.join(blocks, f"{name}.xml")
    if not os.path.isfile(path):
        known = [file.removesuffix(".xml") for file in os.listdir(blocks)]
        raise PackError(f"unknown block {name}", f"looked for  {path}", *did_you_mean(name, known), where=where)
    return path


def _node(element: etree._Element, file: str) -> Node:
    # Attributes in a namespace, such as the one that names an editor's schema, are not the format's.
    attributes = {str(k): str(v).strip() for k, v in element.attrib.items() if not str(k).startswith("{")}
    children = tuple(_node(child, file) for child in element if isinstance(child.tag, str))
    line = element.sourceline if isinstance(element.sourceline, int) else 1
    return Node(str(element.tag).rpartition("}")[2], attributes, (element.text or "").strip(), children, file, line)
