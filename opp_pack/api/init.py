"""Starts a project: a manifest and an opp-pack.toml that ship all of a staging tree."""

import json
import os
from contextlib import ExitStack
from dataclasses import dataclass

from opp_pack.checks.rules.architecture import ARCH_DIRECTORIES
from opp_pack.draft import draft_manifest, literal
from opp_pack.engine.model.entries import check_name, machine_arch, normal_arch
from opp_pack.engine.model.errors import PackError
from opp_pack.manifest.staging import Stage
from opp_pack.manifest.variables import Target, find_version
from opp_pack.project import FILE_NAME
from opp_pack.rendering import render
from opp_pack.sources.vendors import DATA_MODE, DIRECTORY_MODE

from .context import pack_errors

FIRST_VERSION = "0.1.0"


@dataclass(frozen=True)
class NewProject:
    manifest: str
    project: str
    name: str
    version: str
    arch: str | None  # None if nothing in the tree depends on it
    left_out: tuple[str, ...]  # what is staged beside a build's vendors, and their set_env.bash


@pack_errors()
def init(stage: str, name: str | None, out: str, arch: str | None, version: str | None) -> NewProject:
    if not os.path.isdir(stage):
        hint = "A wheel or a stock .run needs no manifest: `opp-pack build FILE` converts it."
        raise PackError(f"the staging tree {stage} is not a directory", *([hint] if os.path.isfile(stage) else []))
    tree = Stage(stage)
    real_stage, real_out = os.path.realpath(stage), os.path.realpath(out)
    if os.path.commonpath([real_stage, real_out]) == real_stage:
        raise PackError(
            f"the project's directory {out} is inside the staging tree, and would ship itself",
            "Choose another with --out.",
        )
    name = (os.path.basename(real_out) if name is None else name).strip()
    check_name("a package's name", name)
    draft = draft_manifest(tree, arch and normal_arch(arch))
    staged_version = find_version(Target(draft.arch or machine_arch(), stage, version), "").version
    settings = {
        "manifest": f"manifests/{name}.xml",
        "from": _stage_setting(os.path.relpath(real_stage, real_out), draft.arch),
        "arch": draft.arch,
        "version": version or (None if staged_version else FIRST_VERSION),
    }
    manifest, project = (os.path.normpath(os.path.join(out, p)) for p in (f"manifests/{name}.xml", FILE_NAME))
    modes = {"directory_mode": DIRECTORY_MODE, "data_mode": DATA_MODE}
    _create(
        {
            manifest: render("init_manifest.xml.j2", name=name, block=literal(name), draft=draft, **modes),
            project: render("init_project.toml.j2", settings={k: _toml(v) for k, v in settings.items() if v}),
        }
    )
    return NewProject(manifest, project, name, staged_version or FIRST_VERSION, draft.arch, draft.left_out)


def _stage_setting(path: str, arch: str | None) -> str:
    """With a variable for a directory named after the architecture, so that --arch picks the other tree."""
    variables = {name: variable for name, (named, variable) in ARCH_DIRECTORIES.items() if named == arch}
    text = "/".join(variables.get(part) or literal(part) for part in path.split("/"))
    return "./" + text if text.startswith("~") else text


def _toml(text: str) -> str:
    """TOML's basic strings are JSON's, except that DEL must be escaped too."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _create(files: dict[str, str]) -> None:
    """Write all the files or none."""
    if taken := [path for path in files if os.path.lexists(path)]:
        raise PackError(
            f"{' and '.join(taken)} {'are' if taken[1:] else 'is'} already there, so nothing was written",
            "Choose another directory with --out.",
        )
    try:
        contents = {path: text.encode() for path, text in files.items()}
    except UnicodeEncodeError:
        raise PackError(f"the path of the staging tree is not UTF-8, so {FILE_NAME} cannot name it") from None
    with ExitStack() as undo:
        for path, content in contents.items():
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            with open(path, "xb") as file:
                undo.callback(os.unlink, path)
                file.write(content)
        undo.pop_all()
