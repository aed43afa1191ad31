"""Patches `builtin.parameter`, whose compact form has fixed slots in place of named attributes."""

from collections.abc import Iterator

from opp_pack.engine.model.errors import PackError

from . import kinds
from .kinds import Json
from .patch import Action, AttributeAction, OperatorPatch

_SLOTS = {
    "A": ("is_distributed", "is_parameter", "need_clip", "parameter_name"),
    "OA": ("persistable", "stop_gradient", "trainable"),
}


def patch_parameter(op: Json, patch: OperatorPatch) -> Iterator[Action]:
    """Change the slots, and yield each action that made a difference."""
    if patch.new_attributes:
        raise PackError("builtin.parameter cannot take a new attribute", where=patch.new_attributes[0].where)
    for name, edits in patch.edits.items():
        for edit in edits:
            if edit.effect in ("delete", "rename"):
                continue
            key = "OA" if edit.of_outputs else "A"
            if name not in _SLOTS[key]:
                raise PackError(
                    f"this action cannot reach '{name}' of builtin.parameter",
                    f"modify_attr reaches {', '.join(_SLOTS['A'])}.",
                    f"modify_output_attr reaches {', '.join(_SLOTS['OA'])}.",
                    where=edit.where,
                )
            if _sets_slot(edit) and key in op:
                slot, value = _SLOTS[key].index(name), _slot_value(edit)
                if op[key][slot] != value:
                    op[key][slot] = value
                    yield edit


def ignored_actions(patch: OperatorPatch) -> list[Action]:
    edits = [edit for edits in patch.edits.values() for edit in edits if not _sets_slot(edit)]
    return [*patch.value_actions(), *patch.renames, *edits]


def _sets_slot(edit: AttributeAction) -> bool:
    return edit.effect == "replace" and edit.value["#"] in (kinds.BOOL, kinds.STRING)


def _slot_value(edit: AttributeAction) -> int | str:
    wanted = kinds.STRING if edit.name == "parameter_name" else kinds.BOOL
    if edit.value["#"] != wanted:
        raise PackError(f"{edit.name} of builtin.parameter is a {kinds.NAMES[wanted]}", where=edit.where)
    return int(edit.value["D"]) if wanted == kinds.BOOL else str(edit.value["D"])
