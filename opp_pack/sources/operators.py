"""Reads the operators that a source declares."""

import os
import re
from collections import defaultdict
from pathlib import Path

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.search import CONFIG, format_config
from opp_pack.engine.model.feedback import Feedback
from opp_pack.ops.catalog import read_release, read_source
from opp_pack.ops.model import Catalog
from opp_pack.project import find_project

from .opening import kind_of, open_source
from .options import SourceOptions
from .source import DIRECTORY, MANIFEST, PREFIX, VENDORS, WHEEL, Source

_IN_A_VENDOR = re.compile(r"(.*/vendors)/([^/]+)/", re.DOTALL)


def load_catalog(source: str, feedback: Feedback, interfaces_only: bool = False) -> Catalog:
    """With `interfaces_only`, the libraries and kernel indexes stay unread."""
    if _is_read_in_place(source):
        catalog = read_source(Path(source), interfaces_only)
    else:
        with open_source(source, SourceOptions(), find_project().for_source(source), feedback) as opened:
            catalog = read_release(_with_load_priority(opened), interfaces_only)
    for warning in catalog.warnings:
        feedback.message(warning)
    return catalog


def _with_load_priority(source: Source) -> Release:
    """A wheel gives its vendors in the order of its config.ini, but not that file itself."""
    vendors: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in source.declarations() if source.kind == WHEEL else ():
        if found := _IN_A_VENDOR.match(entry.path):
            vendors[f"{found[1]}/{CONFIG}"][found[2]] = None
    lists = [generated(path, os.fsencode(format_config(list(names))), 0o644) for path, names in vendors.items()]
    release = source.merged()
    return release._replace(declarations=[*lists, *release.declarations])


def _is_read_in_place(source: str) -> bool:
    """A directory may be a source tree, and a single file a header or a model. Messages then name their own paths."""
    kind = kind_of(source)
    return kind in (VENDORS, PREFIX, DIRECTORY) or (kind == MANIFEST and not source.lower().endswith(".xml"))
