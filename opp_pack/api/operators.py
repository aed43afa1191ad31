"""Lists and compares operators."""

from dataclasses import replace

from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.ops.diff import OperatorDiff, compare
from opp_pack.ops.model import Catalog
from opp_pack.sources.operators import load_catalog

from .context import pack_errors


@pack_errors()
def list_operators(source: str, feedback: Feedback) -> Catalog:
    catalog = load_catalog(source, feedback, interfaces_only=True)
    # A prototype adds nothing to the same operator's declaration for a chip.
    on_chips = {operator.name for operator in catalog.operators if operator.chip}
    operators = [each for each in catalog.operators if each.chip or each.version or each.name not in on_chips]
    return replace(catalog, operators=operators)


@pack_errors()
def diff_operators(old: str, new: str, feedback: Feedback) -> OperatorDiff:
    catalogs = load_catalog(old, feedback), load_catalog(new, feedback)
    changes = compare(*catalogs)
    if all(catalog.empty for catalog in catalogs):  # two wrong paths must not pass for a compatible release
        raise PackError(f"neither {old} nor {new} declares an operator")
    return OperatorDiff.of(changes)
