"""Reads the operators that a source declares."""

from pathlib import Path

from opp_pack.engine.model.feedback import Feedback
from opp_pack.ops.catalog import read_release, read_source
from opp_pack.ops.model import Catalog
from opp_pack.project import find_project

from .opening import kind_of, open_source
from .options import SourceOptions
from .source import DIRECTORY, MANIFEST, PREFIX, VENDORS


def load_catalog(source: str, feedback: Feedback, interfaces_only: bool = False) -> Catalog:
    """With `interfaces_only`, the libraries and kernel indexes stay unread."""
    if _is_read_in_place(source):
        catalog = read_source(Path(source), interfaces_only)
    else:
        with open_source(source, SourceOptions(), find_project().for_source(source), feedback) as opened:
            catalog = read_release(opened.merged(), interfaces_only)
    for warning in catalog.warnings:
        feedback.message(warning)
    return catalog


def _is_read_in_place(source: str) -> bool:
    """A directory may be a source tree, and a single file a header or a model. Messages then name their own paths."""
    kind = kind_of(source)
    return kind in (VENDORS, PREFIX, DIRECTORY) or (kind == MANIFEST and not source.lower().endswith(".xml"))
