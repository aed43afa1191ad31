"""What one patch file asks for, checked and sorted into the order in which it applies."""

from dataclasses import dataclass, field
from typing import Literal

from .kinds import Json


@dataclass(frozen=True, eq=False)
class Action:
    """One thing to do. It is compared by identity, so it is a cheap key for counting its effects."""

    where: str
    subject: str
    words: str


@dataclass(frozen=True, eq=False)
class AttributeAction(Action):
    """`argument` is the new tag or the new name; `value` is the whole new attribute."""

    name: str
    effect: Literal["add", "replace", "retag", "retag elements", "delete", "rename"]
    of_outputs: bool
    argument: str = ""
    value: Json = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ValueAction(Action):
    """Acts on one input or output. A new input names the action that makes its value."""

    position: int
    type: Json = field(default_factory=dict)
    producer: ValueAction | None = None


@dataclass(frozen=True, eq=False)
class TagAction(Action):
    """Gives an operator, an attribute kind or a type another tag. With none, it is withdrawn."""

    tag: str | None


@dataclass(frozen=True)
class OperatorPatch:
    new_inputs: list[ValueAction] = field(default_factory=list)
    deleted_inputs: list[ValueAction] = field(default_factory=list)
    retyped_outputs: list[ValueAction] = field(default_factory=list)
    new_outputs: list[ValueAction] = field(default_factory=list)
    deleted_outputs: list[ValueAction] = field(default_factory=list)
    renames: list[TagAction] = field(default_factory=list)
    new_attributes: list[AttributeAction] = field(default_factory=list)
    edits: dict[str, list[AttributeAction]] = field(default_factory=dict)

    def value_actions(self) -> list[ValueAction]:
        inputs = self.new_inputs + self.deleted_inputs
        return inputs + self.retyped_outputs + self.new_outputs + self.deleted_outputs


@dataclass(frozen=True)
class Patch:
    """Each table is keyed by a tag as programs have it."""

    operators: dict[str, OperatorPatch] = field(default_factory=dict)
    attribute_kinds: dict[str, TagAction] = field(default_factory=dict)
    types: dict[str, TagAction] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
