"""What every format learns from the staged files: hard links, changes, and the glibc that they need."""

import hashlib
import io
import os
import random
import subprocess
import tempfile

import pytest

from opp_pack.engine.model.errors import PackError
from opp_pack.formats.job import BuildJob
from opp_pack.formats.writers import FORMATS
from opp_pack.sources.glibc import required_glibc
from tests.pipelines.projects import run
from tests.pipelines.roots import Dpkg, Rpm
from tests.support import CROSS_ARCH, NATIVE, SILENT, config, mode, plan_of, release_of, tool, write_package, write_tree

EVERYTHING = config('<file_info><file value="d" install_mod="440" subdir_mod="750"/></file_info>')
CONTENT = random.Random(1).randbytes(300_000)


@pytest.fixture
def linked(tmp_path):
    """Two sets of hard links whose names alternate. One link is installed with a mode of its own."""
    stage = write_tree(tmp_path / "stage", {"d/1": CONTENT, "d/2": CONTENT[::-1], "d/4": "single"})
    for original, name in (("d/1", "d/3"), ("d/2", "d/5"), ("d/1", "d/7"), ("d/1", "program")):
        os.link(stage / original, stage / name)
    return plan_of(tmp_path, EVERYTHING.replace("</file_info>", '<file value="program"/></file_info>'))


@pytest.mark.parametrize("suffix", ["tar.gz", "deb", "rpm"])
def test_hard_links_are_packed_once(linked, tmp_path, suffix):
    package = write_package(linked, tmp_path / f"ops.{suffix}", suffix, codec="gzip", prefix="/p")
    assert package.stat().st_size < 3.2 * len(CONTENT)
    if suffix == "tar.gz":
        installed = write_tree(tmp_path / "p", {})
        run("tar", "-xpf", package, "-C", installed)
    else:
        system = {"deb": Dpkg, "rpm": Rpm}[suffix](tmp_path / "root")
        system.install(package)
        assert system.differences("ops") == ""
        installed = system.at("/p")
    assert {(installed / name).read_bytes() for name in ("d/1", "d/3", "d/7", "program")} == {CONTENT}
    assert (installed / "d/5").read_bytes() == CONTENT[::-1]
    assert mode(installed / "program") & 0o100 and not mode(installed / "d/7") & 0o100


def test_the_index_finds_the_content_of_each_hard_link(linked, tmp_path):
    release = release_of(write_package(linked, tmp_path / "ops"))
    found = {e.path: b"".join(release.package.chunks(e.source, e.size)) for e in release.declarations if e.size}
    assert found == {path: (tmp_path / "stage" / path).read_bytes() for path in found} and len(found) == 7


def test_a_deb_lists_the_md5_of_each_file(linked, tmp_path):
    sums = run(tool("dpkg-deb"), "--info", write_package(linked, tmp_path / "ops", "deb", prefix="/p"), "md5sums")
    assert {f"{hashlib.md5(CONTENT).hexdigest()}  p/d/{name}" for name in "137"} < set(sums.stdout.splitlines())


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_that_is_rewritten_at_the_same_size_is_refused(tmp_path, suffix):
    plan = plan_of(tmp_path, EVERYTHING, {"d/a": "before"})
    os.utime(tmp_path / "stage/d/a", (0, 0))
    job = BuildJob(plan.release(), plan.entries, SILENT)
    FORMATS[suffix].writer()(io.BytesIO(), job)
    (tmp_path / "stage/d/a").write_text("after!")
    with pytest.raises(PackError, match="d/a changed while it was being read"):
        FORMATS[suffix].writer()(io.BytesIO(), job)


@pytest.mark.parametrize("suffix", FORMATS)
def test_no_format_needs_a_temporary_directory(linked, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert write_package(linked, tmp_path / "ops", suffix).stat().st_size > len(CONTENT)


def library_needing(version, directory):
    def compile_c(source, name, *options):
        command = [tool("gcc"), "-shared", "-fPIC", "-nostdlib", "-xc", "-", "-xnone", "-o", name, *options]
        subprocess.run(command, input=source, text=True, cwd=directory, check=True)

    write_tree(directory, {"map": f"GLIBC_{version} {{ global: f; }};"})
    compile_c("int f(void) { return 1; }", "libc.so.6", "-Wl,-soname,libc.so.6,--version-script=map")
    compile_c("int f(void); int g(void) { return f(); }", "library", "libc.so.6")
    return (directory / "library").read_bytes()


def test_every_format_requires_the_newest_glibc_that_the_host_loads(tmp_path):
    old, new, card = (library_needing(version, tmp_path / version) for version in ("2.9", "2.17", "2.99"))
    plan = plan_of(tmp_path, EVERYTHING, {"d/old.so": old, "d/new": new, "d/device/a.so": card, "d/cut.so": card[:99]})
    packages = {suffix: write_package(plan, tmp_path / suffix, suffix) for suffix in ("run", "deb", "rpm")}
    assert release_of(packages["run"]).package.glibc == required_glibc(plan.entries, NATIVE, SILENT) == "2.17"
    assert run(tool("dpkg-deb"), "--field", packages["deb"], "Depends").stdout == "libc6 (>= 2.17)\n"
    assert "glibc >= 2.17" in run(tool("rpm"), "--dbpath", tmp_path / "db", "-qpR", packages["rpm"]).stdout
    assert required_glibc(plan.entries, CROSS_ARCH, SILENT) == ""
