"""Reads op_version.yaml, from which Paddle's build generates most `REGISTER_OP_VERSION` statements."""

import re

from opp_pack.engine.model.errors import PackError

from ..model import BEHAVIOUR_CHANGE, VERSION_FILE, Catalog, Checkpoint, Operator, Update
from ..readers.checkpoints import typed_default
from ..readers.cpp import tokenize
from .nodes import Node, parse_yaml

_UPDATES = {
    f"{verb}_{part.lower()}": f"{kind}{part}"
    for verb, kind in (("add", "New"), ("modify", "Modify"), ("delete", "Delete"))
    for part in ("Input", "Output", "Attr")
} | {"fix_bug": BEHAVIOUR_CHANGE}
_RENAMED = re.compile(rb"^- +op *: *(\w+) *\( *(\w+) *\)", re.MULTILINE)


def read_version_file(data: bytes, path: str, op_compat: bytes) -> Catalog:
    """`op_compat` is op_compat.yaml, whose `op : embedding (lookup_table_v2)` gives the name that models use."""
    saved_names = {new.decode(): saved.decode() for new, saved in _RENAMED.findall(op_compat)}
    root, catalog = parse_yaml(data, path), Catalog()
    for node in root.items() if root.value else ():
        try:
            fields = node.fields("op", "version")
            name = fields["op"].text()
            checkpoints = tuple(_checkpoint(*numbered) for numbered in enumerate(fields["version"].items(), 1))
        except PackError as fault:
            catalog.faults.append(fault)
            continue
        catalog.operators.append(
            Operator(
                saved_names.get(name, name),
                node.where,
                version=len(checkpoints),
                checkpoints=checkpoints,
                declared_by=VERSION_FILE,
            )
        )
    return catalog


def _checkpoint(version: int, node: Node) -> Checkpoint:
    fields = node.fields("checkpoint", "action")
    return Checkpoint(version, fields["checkpoint"].text(), tuple(map(_update, fields["action"].items())))


def _update(node: Node) -> Update:
    fields = node.fields(optional=(*_UPDATES, "comment", "default"))
    actions = [key for key in fields if key in _UPDATES]
    if len(actions) != 1:
        raise node.error(f"expected one of {', '.join(_UPDATES)}")
    kind = _UPDATES[actions[0]]
    name = "" if kind == BEHAVIOUR_CHANGE else fields[actions[0]].text()
    remark = fields["comment"].text() if "comment" in fields else ""
    if "default" not in fields:
        return Update(kind, name, remark)
    # The build pastes this text into C++.
    source = [token._replace(where=node.where) for token in tokenize(fields["default"].text(), "")]
    return Update(kind, name, remark, *typed_default(source))
