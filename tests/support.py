"""What the tests share: making trees and packages, and looking at the result."""

import functools
import hashlib
import os
import shutil
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import pytest

from opp_pack.engine.archive import release
from opp_pack.engine.archive.package import Package
from opp_pack.engine.model.entries import machine_arch
from opp_pack.engine.model.feedback import Feedback
from opp_pack.formats.job import BuildJob
from opp_pack.formats.writers import FORMATS
from opp_pack.manifest.plan import make_plan
from opp_pack.manifest.reader import read_manifest
from opp_pack.manifest.variables import Target

REPOSITORY = Path(__file__).resolve().parent.parent
NATIVE = machine_arch()
CROSS_ARCH = "aarch64" if NATIVE == "x86_64" else "x86_64"
SILENT = Feedback(message=lambda message: None)
NOBODY = 54321  # a UID with no passwd entry, as in a container
DIRECTORY = object()

OLDEST_PYTHON, CURRENT_PYTHON = "3.7", "{}.{}".format(*sys.version_info)
_NO_VERSION_OPTION = {
    "busybox": b"applet not found",
    "dash": b"Illegal option",
    "ssh-keygen": b"usage: ssh-keygen",
}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@dataclass(frozen=True)
class Link:
    target: str


@functools.cache
def _working(name):
    """The first program of this name on PATH that runs. A version manager's shim may exist and only complain."""
    for directory in os.get_exec_path():
        path = shutil.which(name, path=directory)
        if path and _starts(path):
            return path
    return None


def _starts(path):
    try:
        done = subprocess.run([path, "--version"], stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return False
    refusal = _NO_VERSION_OPTION.get(os.path.basename(path))
    return refusal in done.stderr if refusal else done.returncode == 0


def missing(what):
    """Skip the test, except in CI, which must provide everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def tool(name):
    """The path of a program that works."""
    return _working(name) or missing(name)


@functools.cache
def can_run(program, uid):
    """Whether that user can run a program, which may lie in root's home directory."""
    try:
        return subprocess.run([program, "-c", ""], capture_output=True, cwd="/", **as_user(uid)).returncode == 0
    except OSError:
        return False


def python(version, uid):
    """The real program of a Python that `uid` can run, without the shim that may stand in front of it."""
    command = [sys.executable if version == CURRENT_PYTHON else tool(f"python{version}"), "-c"]
    path = subprocess.check_output([*command, "import os, sys; print(os.path.realpath(sys.executable))"], text=True)
    return path.strip() if can_run(path.strip(), uid) else missing(f"a Python {version} that user {uid} can run")


def as_user(uid):
    """Options for subprocess."""
    return {"user": uid, "group": uid, "extra_groups": []} if os.geteuid() == 0 and uid else {}


def require_mounts():
    """Root in a container often may not mount."""
    if os.geteuid():
        pytest.skip("needs root")
    if subprocess.run([tool("unshare"), "--mount", "true"], capture_output=True).returncode:
        missing("the right to mount")


def write_tree(root, files):
    """Lay out `{path: text, bytes, Link or DIRECTORY}`."""
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is DIRECTORY:
            path.mkdir(exist_ok=True)
        elif isinstance(content, Link):
            path.symlink_to(content.target)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            path.chmod(0o644)
    return root


def snapshot(root):
    """`{path: (type and mode, uid, gid, digest or target)}` of a tree, without opp-pack's own directory."""
    found = {}
    for directory, directories, files in os.walk(root):
        directories[:] = [name for name in directories if name != ".opp-pack"]
        for path in (Path(directory, name) for name in directories + files):
            info, detail = path.lstat(), None
            if stat.S_ISLNK(info.st_mode):
                detail = os.readlink(path)
            elif stat.S_ISREG(info.st_mode):
                detail = hashlib.sha256(path.read_bytes()).hexdigest()
            found[str(path.relative_to(root))] = (
                stat.filemode(info.st_mode),
                info.st_uid,
                info.st_gid,
                detail,
            )
    return found


def payload(root):
    """A snapshot without CANN's bookkeeping."""
    return {
        path: details
        for path, details in snapshot(root).items()
        if path.split("/")[0] not in ("share", "var", "cann_uninstall.sh")
    }


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


def config(body="", info="", name="ops", attributes='install_mod="550" install_type="all"'):
    return (
        f"<config name={quoteattr(name)} {attributes}>\n"
        f"<package_info><func_name>{escape(name)}</func_name>{info}</package_info>\n{body}\n</config>\n"
    )


def plan_of(directory, xml, files=None, arch=NATIVE, version="1.0.0", blocks=None, extras=None):
    """Write `directory/ops.xml`, its blocks and `directory/stage`, and make their plan."""
    write_tree(directory, {"ops.xml": xml, **{f"module/ascend/{n}.xml": x for n, x in (blocks or {}).items()}})
    stage = write_tree(directory / "stage", files or {})
    return make_plan(read_manifest(str(directory / "ops.xml"), Target(arch, str(stage), version)), extras)


def write_package(plan, path, suffix="tar.zst", **settings):
    with open(path, "w+b") as file:
        FORMATS[suffix].writer()(file, BuildJob(plan.release(), plan.entries, SILENT, **settings))
    path.chmod(FORMATS[suffix].mode)
    return path


def release_of(path):
    return release.release_of(Package(str(path)))


class Packages:
    """Builds packages that install each staged file where it is staged."""

    def __init__(self, directory):
        self.directory = directory
        self.built = 0

    def build(self, files, version="1.0.0", name="ops", *, extra="", info="", arch=NATIVE, suffix="tar.zst"):
        """Files get 440, directories 550. Names that end in .ini are configurable, and get 640."""
        self.built += 1
        directory = self.directory / f"package-{self.built}"
        body = "".join(
            f'<file_info><file value="{top}" install_mod="440" subdir_mod="550"/></file_info>'
            for top in sorted({path.split("/")[0] for path in files if not path.endswith(".ini")})
        )
        for parent, _, last in (path.rpartition("/") for path in files if path.endswith(".ini")):
            body += (
                f'<file_info dst_path="{parent}" install_path="{parent}">'
                f'<file value="{last}" install_mod="640" configurable="true" entity="true"/></file_info>'
            )
        plan = plan_of(directory, config(body + extra, info, name), files, arch, version)
        return write_package(plan, directory / f"{name}.{suffix}", suffix)

    def release(self, *arguments, **options):
        return release_of(self.build(*arguments, **options))
