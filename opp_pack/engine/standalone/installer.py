"""What a .run does when it is called."""

from __future__ import annotations

import os
from argparse import Namespace

from ..archive.package import Package
from ..archive.release import Release, release_of
from ..cann import bookkeeping, cross_arch, requirements
from ..cann.version_info import parse_requirements
from ..model.entries import machine_arch
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..model.listing import LIST_HEADER, list_entry, list_rows
from ..model.selection import INSTALL_TYPES, Selection, resolve_collisions, select
from ..model.text import aligned, count, human_size
from ..operations.extract import extract
from ..operations.install import install
from ..operations.options import InstallOptions
from ..operations.rollback import rollback
from ..operations.uninstall import remove_empty_state, uninstall
from ..operations.verify import verify_package, verify_prefix
from ..state.records import Layout
from ..transaction.prefix import Access, open_prefix
from .console import print_change_report, print_json, print_message, print_plain_table, print_verify_report, run_command
from .destination import choose_destination, image_at
from .flags import parse_flags


def main(path: str, arguments: list[str]) -> int:
    return run_command(lambda: _run(path, arguments))


def _run(path: str, arguments: list[str]) -> int:
    package, feedback = Package(path), Feedback(print_message)
    release = release_of(package)
    flags = parse_flags(path, release, arguments)
    if flags.check:
        print_message(verify_package(package, feedback).summary)
    if flags.extract and not flags.dry_run:
        extract(release, flags.extract, feedback)
        print_message(f"Unpacked {release.identity} into {flags.extract}.")
    if flags.action in ("info", "list"):
        _describe(release, flags)
    elif flags.action or flags.check:
        return _act(release, flags, feedback)
    return 0


def _act(release: Release, flags: Namespace, feedback: Feedback) -> int:
    identity = release.identity
    image = image_at(flags.docker_root)
    prefix, layout, origin = choose_destination(release, flags.install_path, image, flags.implied)
    print_message(f"Prefix: {prefix} ({origin})")
    if flags.check and flags.action in (None, *INSTALL_TYPES, "upgrade"):
        with open_prefix(prefix, Access.PREVIEW, feedback, docker_root=image.root) as opened:
            requirements.enforce(opened, identity, bookkeeping.version_info(release), flags.force, allow_absent=False)
    if not flags.action:
        return 0
    if flags.action in (*INSTALL_TYPES, "upgrade"):
        if identity.arch != machine_arch():
            print_message(f"note: this package is for {identity.arch}, and this machine is {machine_arch()}")
        print_change_report(
            install([release], _install_options(flags, prefix, layout, image.root), feedback), flags.json
        )
        if flags.setenv or (layout == Layout.LOOSE and not flags.dry_run):  # CANN does not look there by itself
            print_message("Add this to your shell's start-up file:" if flags.setenv else "To use the operators, run:")
            print_message(f"  source {bookkeeping.environment_script(release, prefix[len(image.root) :], layout)}")
        return 0
    with open_prefix(prefix, Access.PREVIEW if flags.dry_run else Access.READ, feedback) as opened:
        key = cross_arch.key_for(opened, identity)
        installed = opened.state.packages.get(key)
        if installed and installed.identity.arch != identity.arch:
            raise PackError(f"{installed.identity} is installed in {prefix}, and this is for {identity.arch}")
    if flags.action == "verify":
        result = verify_prefix(prefix, identity, feedback, image.root)
        print_verify_report(result, flags.json)
        return int(not result.ok)
    if flags.action == "rollback":
        print_change_report(rollback(prefix, [key], feedback, flags.dry_run, image.root), flags.json)
    else:
        print_change_report(
            uninstall(prefix, [key], feedback, flags.dry_run, not flags.no_hooks, flags.quiet, image.root), flags.json
        )
        if not flags.dry_run:
            remove_empty_state(prefix, feedback)
    return 0


def _install_options(flags: Namespace, prefix: str, layout: str, root: str) -> InstallOptions:
    upgrade = flags.action == "upgrade"
    return InstallOptions(
        prefix,
        type=None if upgrade else flags.action,
        chip=flags.chip,
        feature=flags.feature,
        owner=flags.owner,
        for_all=flags.for_all,
        for_all_by_default=os.geteuid() == 0,
        dry_run=flags.dry_run,
        overwrite=flags.overwrite,
        force=flags.force,
        hooks=not flags.no_hooks,
        rollback=not flags.no_rollback,
        quiet=flags.quiet,
        upgrade_only=upgrade,
        layout=layout,
        docker_root=root,
    )


def _describe(release: Release, flags: Namespace) -> None:
    selection = Selection().overridden(None, flags.chip, flags.feature)
    entries = resolve_collisions(select(release.declarations, selection))
    if flags.action == "list":
        listed = list(map(list_entry, entries))
        if flags.json:
            print_json(listed)
        else:
            print_plain_table(LIST_HEADER, list_rows(listed))
        return
    identity = release.identity
    needs = parse_requirements(bookkeeping.version_info(release))
    size = sum(entry.size for entry in entries)
    if flags.json:
        required = {requirement.package: requirement.text for requirement in needs}
        print_json({**identity._asdict(), "paths": len(entries), "size": size, "requires": required})
        return
    rows = [("Name:", identity.name), ("Version:", identity.version), ("Architecture:", identity.arch)]
    rows += [("Chip:", identity.chip)] if identity.chip else []
    rows += [("Contents:", f"{count(len(entries), 'path')}, {human_size(size)}")]
    print(aligned(rows + [("Requires:", f"{need.package} {need.text}") for need in needs]))
