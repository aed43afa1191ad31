"""Compares the operator versions in a saved model with those that a source registers."""

from dataclasses import dataclass
from typing import Literal

from ..model import BEHAVIOUR_CHANGE, Catalog, Checkpoint
from .pdmodel import SavedModel

Status = Literal["current", "compatible", "changed", "incompatible", "newer"]


@dataclass(frozen=True)
class Verdict:
    """How one operator of a model stands. `checkpoints` are those that the model has not seen.

    A version that the model has not `recorded` counts as 0, which is weak evidence: Paddle omits some.
    """

    operator: str
    status: Status
    model_version: int
    source_version: int
    recorded: bool
    checkpoints: tuple[Checkpoint, ...]

    @property
    def fails(self) -> bool:
        return self.status in ("incompatible", "newer")


def check_model(model: SavedModel, source: Catalog) -> list[Verdict]:
    """A verdict for each operator that the model uses."""
    registered = {operator.name: operator for operator in source.operators if operator.version}
    verdicts = []
    for name in sorted(model.used):
        saved = model.versions.get(name, 0)
        history = registered[name].checkpoints if name in registered else ()
        updates = [update for checkpoint in history[saved:] for update in checkpoint.updates]
        status: Status
        if saved >= len(history):
            status = "newer" if saved > len(history) else "current"
        elif not all(update.compatible for update in updates):
            status = "incompatible"
        else:
            status = "changed" if any(update.kind == BEHAVIOUR_CHANGE for update in updates) else "compatible"
        verdicts.append(Verdict(name, status, saved, len(history), name in model.versions, history[saved:]))
    return verdicts
