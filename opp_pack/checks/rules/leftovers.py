"""Lint rules on what is staged but named by no entry."""

import os
from collections import defaultdict
from collections.abc import Iterator

from opp_pack.engine.model.entries import DIR
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import all_ancestors, ancestors
from opp_pack.engine.model.text import count
from opp_pack.manifest.plan import Plan
from opp_pack.manifest.staging import Staged

from ..findings import Finding, from_error

# CANN's packager takes these from the staging tree without any entry.
_SCRIPT_SETTINGS = ("install_script", "help", "cleanup")


def check_leftovers(plan: Plan) -> Iterator[Finding]:
    used = _used(plan)
    if "" in used:
        return
    try:
        staged = plan.stage.walk("", False, plan.manifest.path, skip=used)
    except PackError as error:
        yield from_error("unreadable-file", error, "Remove it from the staging tree.")
        return
    on_the_way = all_ancestors(used)
    left = [each for each in staged if each.path not in on_the_way]
    yield from _optional_nearby(plan, left)
    if "copy_all" not in plan.manifest.switches:
        yield from _unshipped(plan, left, on_the_way)


def _used(plan: Plan) -> set[str]:
    """The staged paths that the manifest accounts for, by their own names and by where links lead."""
    root, manifest = plan.stage.root, plan.manifest
    real_root = os.path.realpath(root)
    used = {copy.staged for copy in plan.copies}
    used |= {os.path.normpath(manifest.settings.get(key) or ".") for key in _SCRIPT_SETTINGS}
    for rule in (rule for block in manifest.blocks for rule in block.files):  # left out on purpose
        used |= {os.path.normpath(os.path.join(rule.get("dst_path"), name)) for name in rule.items("exclude")}
    wheels = {entry.scope.origin for entry in plan.declarations if isinstance(entry.source, bytes)}
    used |= {path.removeprefix(root) for path in (*wheels, manifest.version_info.where) if path}
    reached = [os.path.join(os.path.realpath(root + head), tail) for head, tail in map(os.path.split, used)]
    for copy in (copy for copy in plan.copies if "dereference" in copy.rule.attributes):
        sources = (entry.source for entry in (copy.entry, *copy.members))
        reached += [os.path.realpath(each) for each in sources if isinstance(each, str) and os.path.islink(each)]
    return used | {os.path.relpath(path, real_root) for path in reached}


def _optional_nearby(plan: Plan, left: list[Staged]) -> Iterator[Finding]:
    root, namesakes = plan.stage.root, defaultdict(list)
    for staged in left if plan.absent else ():
        namesakes[os.path.basename(staged.path).lower()].append(staged.path)
    for absent in plan.absent:
        if found := namesakes.get(absent.rule.name.lower()):
            yield Finding(
                "optional-nearby",
                absent.rule.where,
                f"the optional {absent.rule.name} is skipped, though it is staged elsewhere",
                "Correct the entry's dst_path or name, or move the file.",
                absent.path,
                (f"looked for  {root}{absent.staged}", *(f"found       {root}{path}" for path in found[:3])),
            )


def _unshipped(plan: Plan, left: list[Staged], on_the_way: set[str]) -> Iterator[Finding]:
    """A directory from which nothing is shipped is one finding."""
    groups: dict[str, list[str]] = defaultdict(list)
    for path in (staged.path for staged in left if staged.kind != DIR):
        unused = [directory for directory in ancestors(path) if directory not in on_the_way]
        groups[unused[-1] if unused else path].append(path)
    for paths in groups.values():
        path = os.path.commonpath(paths) if paths[1:] else paths[0]
        what = f"{path}/ ({count(len(paths), 'file')})" if paths[1:] else path
        fix = "Add a <file> for it, or take it out of the staging tree."
        where = plan.manifest.blocks[0].root.where
        yield Finding("unshipped-file", where, f"{what} is staged, but no entry ships it", fix, path)
