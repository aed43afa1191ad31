"""A small project that has one of everything, and a way to build it."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

from opp_pack.engine.model.selection import resolve_collisions
from tests.support import NATIVE, config, plan_of, write_package, write_tree

FORMATS = ["tar.zst", "tar.gz", "run", "deb", "rpm"]
EVERY_FORMAT = [word for name in FORMATS for word in ("--format", name)]

BODY = """
<dir_info><path value="host/lib64" install_softlink="lib64"/></dir_info>
<dir_info><path value="host/empty" install_mod="750"/></dir_info>
<file_info dst_path="lib" install_path="host/lib64">
  <file value="libops.so" install_softlink="host/lib64/libops.so.1"/>
</file_info>
<file_info install_path="opp"><file value="kernels" install_mod="440" subdir_mod="550"/></file_info>
<file_info install_path="conf"><file value="ops.ini" install_mod="640" configurable="true"/></file_info>
<file_info install_path="python"><file value="tiling.py" install_mod="440"/></file_info>
"""
FILES = {"lib/libops.so": "library", "kernels/add.o": "add", "ops.ini": "size=1\n", "tiling.py": "SIZE = 1\n"}


def run(*words, status=0, **options):
    done = subprocess.run(list(map(str, words)), stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def directory_at(install_path):
    """A manifest's body that installs the staged directory `files`."""
    return f'<file_info install_path="{install_path}"><file value="files"/></file_info>'


class Releases:
    """Writes debs and rpms for /opt/cann in this process. Each file is installed where it is staged."""

    def __init__(self, directory):
        self.directory, self.count = directory, 0

    def __call__(self, suffix, files, version="1", name="ops", *, body="", subdir_mod=550, added=(), **settings):
        self.count += 1
        directory = self.directory / f"release-{self.count}"
        for top in sorted({path.split("/")[0] for path in files} - {"version.info"}):
            body += f'<file_info><file value="{top}" install_mod="440" subdir_mod="{subdir_mod}"/></file_info>'
        plan = plan_of(directory, config(body, name=name), files, version=version)
        declarations = [*plan.declarations, *added]
        plan = replace(plan, declarations=declarations, entries=resolve_collisions(declarations))
        return write_package(plan, directory / f"{name}.{suffix}", suffix, **{"prefix": "/opt/cann"} | settings)


class Builder:
    """Lays out a project in a new directory, and calls `opp-pack build` there."""

    def __init__(self, cli, directory):
        self.cli, self.directory, self.count = cli, directory, 0

    def project(self, files=FILES, body=BODY, name="ops", info="", settings=""):
        self.count += 1
        project = self.directory / f"project-{self.count}"
        write_tree(project / "stage", files)
        settings = f'manifest = "ops.xml"\nfrom = "stage"\n{settings}'
        return write_tree(project, {"ops.xml": config(body, info, name), "opp-pack.toml": settings})

    def run(self, project, *words, version="1.0.0", arch=NATIVE, **options):
        return self.cli("build", "--json", "--version", version, "--arch", arch, *words, cwd=project, **options)

    def __call__(self, suffix, *words, version="1.0.0", arch=NATIVE, **content):
        """The path of a new package."""
        project = self.project(**content)
        (built,) = json.loads(self.run(project, "--format", suffix, *words, version=version, arch=arch).stdout)
        return project / Path(built["path"])

    def refusal(self, suffix, *words, version="1.0.0", status=1, **content):
        """The message of a build that must fail, and leave nothing."""
        project = self.project(**content)
        done = self.run(project, "--format", "tar.zst", "--format", suffix, *words, version=version, status=status)
        assert not list(project.glob("dist/*"))
        return done.stderr
