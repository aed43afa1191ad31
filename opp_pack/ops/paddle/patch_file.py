"""Reads a patch file, and refuses whatever in it could not be applied as written."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from opp_pack.engine.model.errors import PackError, raise_all

from . import kinds, values
from .nodes import Node, read_yaml
from .patch import AttributeAction, OperatorPatch, Patch, TagAction, ValueAction

_ATTRIBUTE_ACTIONS = (
    *("add_attr", "modify_attr", "delete_attr", "modify_attr_name"),
    *("add_output_attr", "modify_output_attr", "delete_output_attr", "modify_output_attr_name"),
)
_OPERATOR_ACTIONS = (*_ATTRIBUTE_ACTIONS, "delete_input", "add_output", "modify_output_type", "modify_name")


def read_patch(path: Path) -> Patch:
    # In this order, whatever the file's: an operator's own actions come before those of its pairs.
    readers: dict[str, tuple[str, Callable[[Patch, Node, Node], None]]] = {
        "op_patches": ("op_name", _read_operator_action),
        "op_pair_patches": ("op_pair", _read_pair_action),
        "attr_patches": ("attr_name", _read_kind_action),
        "type_patches": ("type_name", _read_type_action),
    }
    root = read_yaml(path)
    lists = root.fields(optional=tuple(readers)) if root.value else {}
    patch = Patch()
    errors: dict[str, PackError] = {}
    for name, (selector, read) in readers.items():
        for entry in _entries(lists.get(name)):
            fields = entry.fields(selector, "actions")
            for action in _entries(fields["actions"]):
                try:
                    read(patch, fields[selector], action)
                except PackError as error:
                    errors[str(error)] = error  # A bad selector fails once for each of its actions.
    raise_all(list(errors.values()))
    return patch


def _entries(node: Node | None) -> list[Node]:
    return node.items() if node and node.value not in ("", "~", "null") else []


def _fields(action: Node, *required: str) -> dict[str, Node]:
    optional = tuple(key for key in ("object", "type", "data") if key not in required)
    return action.fields("action", *required, optional=optional)


def _verb(action: Node, *known: str) -> str:
    return _fields(action)["action"].choice(known, "action")


def _operator_tag(name: Node) -> str:
    if not re.fullmatch(r"\w+(\.[\w-]+)+", name.text(), re.ASCII):
        raise name.error(f"'{name.text()}' is not a full operator name, such as pd_op.pool2d")
    return kinds.operator_tag(name.text())


def _operator(patch: Patch, name: Node) -> OperatorPatch:
    return patch.operators.setdefault(_operator_tag(name), OperatorPatch())


def _attribute_name(node: Node) -> str:
    if not node.text():
        raise node.error("the attribute's name is empty")
    return node.text()


def _position(node: Node) -> int:
    if (position := values.integer(node)) < 0:
        raise node.error(f"position {position} is out of range: positions count from 0")
    return position


def _output_action(verb: str, name: Node, action: Node, position: int) -> ValueAction:
    fields = _fields(action, "type")
    value_type = values.value_type(fields["type"], fields.get("data"))
    words = f"{verb} output {position} as {fields['type'].text()}"
    return ValueAction(action.where, name.text(), words, position, value_type)


def _deletion(side: str, name: Node, action: Node, position: int) -> ValueAction:
    return ValueAction(action.where, name.text(), f"delete {side} {position}", position)


def _read_operator_action(patch: Patch, name: Node, action: Node) -> None:
    operator = _operator(patch, name)
    verb = _verb(action, *_OPERATOR_ACTIONS)
    if verb == "modify_name":
        new = _fields(action, "data")["data"]
        if (tag := _operator_tag(new)) == kinds.PARAMETER and name.text() != new.text():
            raise new.error("no operator can become builtin.parameter, which is saved in a form of its own")
        operator.renames.append(TagAction(action.where, name.text(), f"rename to {new.text()}", tag))
    elif verb in _ATTRIBUTE_ACTIONS:
        edit = _attribute_action(verb, name, action, patch.warnings)
        group = operator.new_attributes if edit.effect == "add" else operator.edits.setdefault(edit.name, [])
        group.append(edit)
    else:
        position = _position(_fields(action, "object")["object"])
        if verb == "delete_input":
            operator.deleted_inputs.append(_deletion("input", name, action, position))
        elif verb == "add_output":
            operator.new_outputs.append(_output_action("add", name, action, position))
        else:
            operator.retyped_outputs.append(_output_action("retype", name, action, position))


def _attribute_action(verb: str, operator: Node, action: Node, warnings: list[str]) -> AttributeAction:
    fields = _fields(action, "object")
    name = _attribute_name(fields["object"])
    make = partial(AttributeAction, action.where, operator.text(), name=name, of_outputs="output" in verb)
    if verb.endswith("_name"):
        new = _attribute_name(_fields(action, "data")["data"])
        return make(f"rename attribute {name} to {new}", effect="rename", argument=new)
    if verb.startswith("add"):
        _fields(action, "type", "data")
    elif "type" not in fields and "data" not in fields:
        # As in Paddle, it is the arguments that tell a deletion from a change, and not the verb.
        return make(f"delete attribute {name}", effect="delete")
    tag = values.attribute_tag(_fields(action, "type")["type"])
    if "data" not in fields:
        return make(f"retype attribute {name} as {kinds.NAMES[tag]}", effect="retag", argument=tag)
    if tag == kinds.ARRAY and not verb.startswith("add") and (inner := _element_tag(fields["data"])):
        words = f"retype the elements of {name} as {kinds.NAMES[inner]}"
        return make(words, effect="retag elements", argument=inner)
    value = values.attribute(tag, fields["data"], warnings)
    if verb.startswith("add"):
        return make(f"add attribute {name} as {kinds.NAMES[tag]}", effect="add", value=value)
    return make(f"set attribute {name} as {kinds.NAMES[tag]}", effect="replace", value=value)


def _element_tag(data: Node) -> str | None:
    """The new kind of an array's elements, if the patch gives a kind and no values."""
    elements = [element.fields("type", optional=("data",)) for element in data.items()]
    tags = [values.attribute_tag(element["type"]) for element in elements]
    return tags[0] if elements and "data" not in elements[0] else None


def _read_pair_action(patch: Patch, pair: Node, action: Node) -> None:
    producer, consumer = pair.items("producer", "consumer")
    verb = _verb(action, "add_value", "delete_value")
    output, input_ = map(_position, _fields(action, "object")["object"].items("output", "input"))
    if verb == "add_value":
        source = _output_action("add", producer, action, output)
        words = f"add input {input_} from {producer.text()}"
        use = ValueAction(action.where, consumer.text(), words, input_, producer=source)
        _operator(patch, producer).new_outputs.append(source)
        _operator(patch, consumer).new_inputs.append(use)
    else:
        _operator(patch, producer).deleted_outputs.append(_deletion("output", producer, action, output))
        _operator(patch, consumer).deleted_inputs.append(_deletion("input", consumer, action, input_))


def _read_kind_action(patch: Patch, name: Node, action: Node) -> None:
    retag = _tag_action(name, action, "delete_attr", values.attribute_tag)
    patch.attribute_kinds[values.attribute_tag(name)] = retag


def _read_type_action(patch: Patch, name: Node, action: Node) -> None:
    patch.types[values.type_tag(name)] = _tag_action(name, action, "delete_type", values.type_tag)


def _tag_action(name: Node, action: Node, deletion: str, tag_of: Callable[[Node], str]) -> TagAction:
    if _verb(action, "modify_name", deletion) == deletion:
        return TagAction(action.where, name.text(), "delete", None)
    new = _fields(action, "type")["type"]
    return TagAction(action.where, name.text(), f"retype as {new.text()}", tag_of(new))
