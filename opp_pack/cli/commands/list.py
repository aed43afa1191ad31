"""`opp-pack list`."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

from typer import Option

from opp_pack.api.listing import filelist, list_entries
from opp_pack.engine.model.entries import DIR, FILE, LINK
from opp_pack.engine.model.feedback import Feedback
from opp_pack.engine.model.listing import LIST_HEADER, ListedEntry, display_path, list_rows
from opp_pack.engine.model.paths import parent
from opp_pack.engine.model.selection import Selection
from opp_pack.engine.model.text import count, human_size
from opp_pack.engine.standalone.console import print_json, print_message
from opp_pack.sources.options import SourceOptions

from .. import options
from ..terminal import print_table


class ListFormat(StrEnum):
    table = "table"
    tree = "tree"
    json = "json"
    filelist = "filelist"


def command(
    source: options.Source = None,
    format: Annotated[ListFormat, Option("--format", help="filelist is CANN's CSV.")] = ListFormat.table,
    stage: options.Stage = None,
    arch: options.Arch = None,
    version: options.Version = None,
    chip_name: options.ChipName = None,
    timestamp: options.Timestamp = None,
    type: options.Type = None,
    chip: options.Chip = None,
    feature: options.Feature = None,
    owner: options.Owner = None,
    for_all: options.ForAll = None,
    json: options.Json = False,
) -> None:
    """List what a source installs: a manifest, package, stock .run, wheel or directory.

    \b
    Examples:
      opp-pack list --arch aarch64 --format tree
      opp-pack list ops.xml --from stage --type run --json
      opp-pack list dist/cann-ops_9.1.0_linux-aarch64.run
      opp-pack list fbgemm_ascend-1.5.0-*.whl --chip ascend910b
    """
    given, feedback = SourceOptions(stage, arch, version, chip_name, timestamp), Feedback(print_message)
    if format == ListFormat.filelist and not json:
        sys.stdout.buffer.write(filelist(source, given, feedback))
        return
    choice = Selection().overridden(type and type.value, chip, feature)
    listing = list_entries(source, given, choice, owner, bool(for_all), feedback)
    entries = listing.entries
    if json or format == ListFormat.json:
        print_json(entries)
        return
    rows = list_rows(entries)
    if format == ListFormat.tree:
        rows = [(*row[:3], branch) for row, branch in zip(rows, _branches(entries), strict=True)]
    print_table(LIST_HEADER, rows)
    kinds = [entry.kind for entry in entries]
    numbers = (count(kinds.count(kind), noun) for kind, noun in ((FILE, "file"), (DIR, "directory"), (LINK, "link")))
    print_message(f"{listing.title}: {', '.join(numbers)}, {human_size(sum(entry.size for entry in entries))}.")


def _branches(entries: Sequence[ListedEntry]) -> list[str]:
    """Each entry's name, behind the lines that tie it into the tree."""
    last = {parent(entry.path): entry.path for entry in entries}
    indents, branches = {"": ""}, []
    for entry in entries:
        directory, _, name = entry.path.rpartition("/")
        fork, trunk = (
            ("", "") if not directory else ("└── ", "    ") if last[directory] == entry.path else ("├── ", "│   ")
        )
        branches.append(
            indents[directory] + fork + display_path(name if directory else entry.path, entry.kind, entry.target)
        )
        indents[entry.path] = indents[directory] + trunk
    return branches
