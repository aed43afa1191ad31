"""Applies one patch file to a program."""

from collections import Counter
from collections.abc import Callable, Iterable

from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.text import count

from . import kinds
from .kinds import Json, Misfit
from .parameter import patch_parameter
from .patch import Action, AttributeAction, OperatorPatch, Patch, TagAction, ValueAction
from .program import MALFORMED, Program, named_attributes, outputs, settle_attributes


def apply_patch(program: Program, patch: Patch) -> Counter[Action]:
    """Change the program in place, and count the places that each action changed."""
    return _Pass(program, patch).run()


class _Pass:
    """One walk over the operators. Attributes and types are replaced and never altered, so can be shared."""

    def __init__(self, program: Program, patch: Patch) -> None:
        self.program = program
        self.patch = patch
        self.index = 0
        self.done: list[Action] = []
        # For each action that adds outputs: the operator that got one last, and the value.
        self.latest: dict[ValueAction, tuple[int, object]] = {}
        self.deleted: dict[object, ValueAction] = {}

    def run(self) -> Counter[Action]:
        patches, attribute_kinds, types = self.patch.operators, self.patch.attribute_kinds, self.patch.types
        if types:
            self._retag(self.program.arguments, "TT", types, kinds.retag_type)
        try:
            for self.index, op in enumerate(self.program.ops):  # noqa: B020
                if op["#"] in patches:
                    self._patch_operator(op, patches[op["#"]])
                if attribute_kinds:
                    self._retag(named_attributes(op), "AT", attribute_kinds, kinds.retag_attribute)
                if types:
                    self._retag(outputs(op), "TT", types, kinds.retag_type)
                if self.deleted:
                    self._refuse_deleted_inputs(op)
        except MALFORMED as cause:
            raise self.program.malformed(self.index, cause) from None
        return Counter(self.done)

    def _patch_operator(self, op: Json, patch: OperatorPatch) -> None:
        if op["#"] == kinds.PARAMETER:
            self.done.extend(patch_parameter(op, patch))
            return
        for action in patch.new_inputs:
            self._reach(op["I"], action, "input", past_end=True).insert(
                action.position, {"%": self._produced_for(action)}
            )
        for action in patch.deleted_inputs:
            del self._reach(op["I"], action, "input")[action.position]
        for action in patch.retyped_outputs:
            self._reach(op["O"], action, "output")[action.position]["TT"] = action.type
        for action in patch.new_outputs:
            value = object()  # It gets its number when the program is written.
            self._reach(op["O"], action, "output", past_end=True).insert(
                action.position, {"%": value, "TT": action.type}
            )
            self.latest[action] = self.index, value
        for action in patch.deleted_outputs:
            self.deleted[self._reach(op["O"], action, "output").pop(action.position)["%"]] = action
        if patch.new_attributes or patch.edits:
            self._patch_attributes(op, patch)
        if patch.renames:
            op["#"] = patch.renames[-1].tag
            self.done.append(patch.renames[-1])

    def _reach(self, values: list[Json], action: ValueAction, side: str, past_end: bool = False) -> list[Json]:
        """The list, once the action's position is known to be in it."""
        if action.position >= len(values) + past_end:
            raise self._refusal(action, f"position {action.position} is out of range for {count(len(values), side)}")
        self.done.append(action)
        return values

    def _produced_for(self, action: ValueAction) -> object:
        if action.producer not in self.latest:
            return 0
        producer, value = self.latest[action.producer]
        outer, inner = self.program.scopes[producer], self.program.scopes[self.index]
        if inner[: len(outer)] != outer or any(owner == producer for owner, _ in inner):
            cause = f"the new output of {self.program.describe(producer)} is undefined in this block"
            raise self._refusal(action, cause)
        return value

    def _refuse_deleted_inputs(self, op: Json) -> None:
        for position, use in enumerate(op.get("I", ())):
            if use["%"] in self.deleted:
                cause = f"the value would be undefined, but is still used as input {position}"
                raise self._refusal(self.deleted[use["%"]], cause)

    def _patch_attributes(self, op: Json, patch: OperatorPatch) -> None:
        plain, of_outputs = op["A"], op.get("OA", [])
        for action in patch.new_attributes:
            if action.name not in [named["N"] for named in plain + of_outputs]:
                (of_outputs if action.of_outputs else plain).append({"AT": action.value, "N": action.name})
                self.done.append(action)
        edits = patch.edits
        kept = [each for each in plain + of_outputs if each["N"] not in edits or self._edit(each, edits[each["N"]])]
        settle_attributes(op, kept, self.program.trainable)

    def _edit(self, named: Json, edits: list[AttributeAction]) -> bool:
        """Apply the edits to a named attribute, and tell whether it is still there."""
        value: Json | None = named["AT"]
        for edit in edits:
            old = value
            try:
                if edit.effect == "replace":
                    value = edit.value
                elif edit.effect == "delete":
                    value = None
                elif edit.effect == "rename":
                    named["N"] = edit.argument
                elif value is not None:
                    retag = kinds.retag_attribute if edit.effect == "retag" else kinds.retag_elements
                    value = retag(value, edit.argument)
            except Misfit as misfit:
                raise self._refusal(edit, str(misfit)) from None
            if value != old or edit.effect == "rename":
                self.done.append(edit)
        named["AT"] = value
        return value is not None

    def _retag(
        self,
        holders: Iterable[Json],
        key: str,
        actions: dict[str, TagAction],
        retag: Callable[[Json, str], Json],
    ) -> None:
        for holder in holders:
            if action := actions.get(holder[key]["#"]):
                try:
                    if action.tag is None:
                        raise Misfit("the program still uses it")
                    holder[key] = retag(holder[key], action.tag)
                except Misfit as misfit:
                    raise self._refusal(action, str(misfit), at_argument="#" in holder) from None
                self.done.append(action)

    def _refusal(self, action: Action, cause: str, at_argument: bool = False) -> PackError:
        place = f"a block argument of {self.program.path}" if at_argument else self.program.describe(self.index)
        return PackError(f"{action.subject}: cannot {action.words}: {cause}", f"at {place}", where=action.where)
