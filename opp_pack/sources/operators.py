"""Reads the operators that a source declares."""

from pathlib import Path

from opp_pack.engine.archive.release import release_of
from opp_pack.engine.model.feedback import Feedback
from opp_pack.ops.catalog import read_release, read_source
from opp_pack.ops.model import Catalog

from .options import SourceOptions
from .package import is_package, open_package


def load_catalog(source: str, feedback: Feedback) -> Catalog:
    if is_package(source):
        with open_package(source, SourceOptions(), feedback) as package:
            catalog = read_release(release_of(package))
    else:
        catalog = read_source(Path(source))
    for warning in catalog.warnings:
        feedback.message(warning)
    return catalog
