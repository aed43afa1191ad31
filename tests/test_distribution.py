"""The project as users get it: a wheel or a git URL, installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import REPOSITORY, payload, tool


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    directory = tmp_path_factory.mktemp("sources")
    for name in run(tool("git"), "ls-files", "-coz", "--exclude-standard", cwd=REPOSITORY).split("\0")[:-1]:
        if os.path.lexists(REPOSITORY / name):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, directory / name, follow_symlinks=False)
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "all"],
    ):
        run("git", *words, cwd=directory)
    return directory


def test_a_wheel_from_the_git_url_is_whole_and_does_what_the_checkout_does(sources, tmp_path, cli):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+file://{sources}")
    (wheel,) = tmp_path.glob("*.whl")
    tracked = run("git", "ls-files", "opp_pack", "templates", cwd=sources).splitlines()
    shipped = {name.replace("opp_pack/templates", "templates") for name in zipfile.ZipFile(wheel).namelist()}
    assert set(tracked) - {"opp_pack/templates"} <= shipped
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(*pip, "--python", tmp_path / "venv/bin/python", "install", "--no-compile", wheel)
    run(sys.executable, sources / "scripts/make_stage.py")
    command = tmp_path / "venv/bin/opp-pack"
    for manifest in ("ops_example", "vendor_example"):
        words = [f"manifests/{manifest}.xml", "--from", "build/stage/aarch64", "--arch", "aarch64"]
        run(command, "build", *words, "--format", "run", "--out", tmp_path / "theirs" / manifest, cwd=sources)
        cli("install", *words, "--prefix", tmp_path / "ours", cwd=sources)
        (package,) = (tmp_path / "theirs" / manifest).glob("*.run")
        run(package, "--full", "--no-for-all", f"--install-path={tmp_path}/theirs")
        assert payload(tmp_path / "theirs/cann") == payload(tmp_path / "ours")
    assert "opp/vendors/example/bin/set_env.bash" in payload(tmp_path / "ours")
