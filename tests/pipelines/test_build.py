"""Reproducible bytes, SHA256SUMS, and several packages from one call."""

import hashlib
import io
import json
import os
import random
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opp_pack.engine.model.errors import PackError
from opp_pack.formats.frames import FRAME
from opp_pack.formats.job import BuildJob
from opp_pack.formats.writers import FORMATS as WRITERS
from tests.pipelines.projects import BODY, EVERY_FORMAT, FILES, FORMATS, run
from tests.support import CROSS_ARCH, NATIVE, NOBODY, SILENT, config, needs_root, plan_of, tool, write_tree


def listed(directory):
    """The names in SHA256SUMS, once sha256sum has agreed with it."""
    lines = run(tool("sha256sum"), "--check", "--strict", "SHA256SUMS", cwd=directory).stdout.splitlines()
    return sorted(line.removesuffix(": OK") for line in lines)


def test_every_format_has_the_same_bytes_from_another_setting(build):
    large = random.Random(1).randbytes(5000) * (FRAME // 4000)
    files = {**FILES, "kernels/large.o": large, "kernels/twin.o": FILES["kernels/add.o"]}
    one, other = build.project(files), build.project(dict(reversed(files.items())))
    (other / "stage/kernels/twin.o").unlink()
    os.link(other / "stage/kernels/add.o", other / "stage/kernels/twin.o")
    for number, path in enumerate(other.glob("stage/**/*")):
        os.utime(path, (number * 10**6,) * 2)
        path.chmod(0o700)
        if os.geteuid() == 0:
            os.chown(path, NOBODY, NOBODY)
    build.run(one, *EVERY_FORMAT, "--sbom", "--jobs", "1")
    elsewhere = {"TZ": "Asia/Shanghai", "LC_ALL": "C", "USER": "other", "PYTHONHASHSEED": "7"}
    build.run(other, *EVERY_FORMAT, "--sbom", "--jobs", "5", env=elsewhere, umask=0o077)
    assert len(listed(one / "dist")) == 2 * len(FORMATS)
    assert (one / "dist/SHA256SUMS").read_text() == (other / "dist/SHA256SUMS").read_text()


@needs_root
@pytest.mark.parametrize("suffix", FORMATS)
def test_another_user_builds_the_same_bytes(suffix):
    with tempfile.TemporaryDirectory() as directory:  # pytest's own is closed to others
        os.chmod(directory, 0o755)
        plan = plan_of(Path(directory), config(BODY), FILES)
        as_root, as_other = io.BytesIO(), io.BytesIO()
        WRITERS[suffix].writer()(as_root, BuildJob(plan.release(), plan.entries, SILENT))
        os.seteuid(NOBODY)
        try:
            WRITERS[suffix].writer()(as_other, BuildJob(plan.release(), plan.entries, SILENT))
        finally:
            os.seteuid(0)
    assert as_root.getvalue() == as_other.getvalue()


def test_source_date_epoch_is_the_time_of_everything(build, tmp_path):
    project, epoch = build.project(), 1_600_000_000
    words = ["--format", "deb", "--format", "rpm", "--format", "tar.gz", "--sbom"]
    done = build.run(project, *words, env={"SOURCE_DATE_EPOCH": str(epoch)})
    deb, rpm, archive = (project / package["path"] for package in json.loads(done.stdout))
    with tarfile.open(archive) as members:
        assert {member.mtime for member in members if not member.name.endswith(".py")} == {epoch}
    contents = run(tool("dpkg-deb"), "--contents", deb, env={**os.environ, "TZ": "UTC"}).stdout
    assert all("2020-09-13 12:26" in line for line in contents.splitlines() if not line.endswith(".py"))
    form = "%{BUILDTIME} -\n[%{FILEMTIMES} %{FILENAMES}\n]"
    times = run(tool("rpm"), "--dbpath", tmp_path / "db", "-qp", "--queryformat", form, rpm).stdout
    assert {int(line.split()[0]) for line in times.splitlines() if not line.endswith(".py")} == {epoch}
    assert '"2020-09-13T12:26:40Z"' in rpm.with_suffix(".rpm.cdx.json").read_text()


def test_one_call_builds_each_format_for_each_architecture(build):
    project = build.project()
    for arch in (NATIVE, CROSS_ARCH):
        write_tree(project / arch, {**FILES, "lib/libops.so": arch})
    words = ["--arch", CROSS_ARCH, "--from", "$(ARCH)", "--format", "tar.gz", "--format", "deb"]
    built = json.loads(build.run(project, *words).stdout)
    assert [(p["arch"], p["format"]) for p in built] == [
        (a, f) for a in (NATIVE, CROSS_ARCH) for f in ("tar.gz", "deb")
    ]
    for package in built:
        content = (project / package["path"]).read_bytes()
        assert (package["size"], package["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())
    with tarfile.open(project / built[2]["path"]) as members:
        assert members.extractfile("host/lib64/libops.so").read() == CROSS_ARCH.encode()
    assert listed(project / "dist") == sorted(os.path.basename(package["path"]) for package in built)


def test_sums_keep_the_packages_that_are_still_in_the_directory(build):
    project = build.project()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda version: build.run(project, version=version), ["1", "2", "3"]))
    build.run(project, "--chip-name", "a\\x", version="4")
    (project / f"dist/ops_2_linux-{NATIVE}.tar.zst").unlink()
    (project / "stage/ops.ini").write_text("changed")
    build.run(project, version="3")
    assert listed(project / "dist") == [f"{name}_linux-{NATIVE}.tar.zst" for name in ("a\\x-ops_4", "ops_1", "ops_3")]


def test_a_failed_build_changes_nothing_in_the_directory(build):
    project = build.project()
    build.run(project, "--sbom")
    before = {path.name: path.read_bytes() for path in (project / "dist").iterdir()}
    write_tree(project / "stage", {"kernels/a\nb": ""})
    build.run(project, "--format", "tar.zst", "--format", "deb", status=1)
    assert {path.name: path.read_bytes() for path in (project / "dist").iterdir()} == before


def test_a_signature_and_sbom_stay_only_while_they_are_true(build, new_key):
    project = build.project()
    build.run(project, "--sbom", "--sign", new_key("release")[0])
    build.run(project)
    assert len(os.listdir(project / "dist")) == 4
    (project / "stage/ops.ini").write_text("changed")
    assert "for an earlier build" in build.run(project).stderr
    assert sorted(os.listdir(project / "dist")) == ["SHA256SUMS", *listed(project / "dist")]
    assert len(listed(project / "dist")) == 1


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_shows_elf_files_to_the_screen(tmp_path, suffix):
    def check_elf(entry, start):
        raise PackError(f"{entry.path} starts with {bytes(start)}")

    plan = plan_of(tmp_path, config(BODY), {**FILES, "kernels/add.o": b"\x7fELF!"})
    job = BuildJob(plan.release()._replace(check_elf=check_elf), plan.entries, SILENT)
    with pytest.raises(PackError, match=r"^error: opp/kernels/add\.o starts with .*ELF!"):
        WRITERS[suffix].writer()(io.BytesIO(), job)


@pytest.mark.parametrize("suffix", ["deb", "rpm"])
def test_a_file_that_changes_after_planning_is_refused(tmp_path, suffix):
    plan = plan_of(tmp_path, config(BODY), FILES)
    (tmp_path / "stage/kernels/add.o").write_text("longer")
    with pytest.raises(PackError, match="changed while"):
        WRITERS[suffix].writer()(io.BytesIO(), BuildJob(plan.release(), plan.entries, SILENT))
