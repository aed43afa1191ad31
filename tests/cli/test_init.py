import json
import os
import shutil

import pytest

from tests.checks.binaries import library
from tests.support import CROSS_ARCH, DIRECTORY, NATIVE, Link, mode, payload, snapshot, write_tree

AWKWARD = ["a b", " edges ", "q\"'<&>", "$(ARCH)", "$(", "*", "a;b", "line\nbreak\t\r", "算子", "NA", "-->"]


def content(tree):
    return {path: (details[0][0], details[3]) for path, details in tree.items()}


def round_trip(cli, tmp_path, stage, *words):
    """Returns the manifest, once lint is clean and a bare build has given back the tree."""
    project = tmp_path / "project"
    wrote = json.loads(cli("init", stage, "--out", project, "--json", *words).stdout)
    assert cli("lint", "--strict", cwd=project).stdout == ""
    assert "warning" not in cli("build", cwd=project).stderr
    cli("install", *project.glob("dist/*.tar.zst"), "--prefix", "cann", "--arch", wrote["arch"] or NATIVE)
    assert content(payload(tmp_path / "cann")) == content(snapshot(stage))
    return (tmp_path / wrote["manifest"]).read_text()


def test_a_tree_is_shipped_by_directories_with_variables_and_the_usual_modes(cli, tmp_path):
    host = "opp/built-in/op_host/lib/linux"
    files = {
        f"{host}/{CROSS_ARCH}/libhost.so": library(CROSS_ARCH),
        f"{CROSS_ARCH}-linux/lib64/libapi.so": Link(f"../../{host}/{CROSS_ARCH}/libhost.so"),
        **{f"{CROSS_ARCH}-linux/include/{number}.h": "" for number in range(100)},
        "bin/run": "#!/bin/sh\n",
        "empty": DIRECTORY,
    }
    stage = write_tree(tmp_path / "build" / CROSS_ARCH, files)
    (stage / "bin/run").chmod(0o777)
    manifest = round_trip(cli, tmp_path, stage, "--name", "acme")
    assert CROSS_ARCH not in manifest and "$(ARCH)" in manifest and "$(TARGET_ENV)" in manifest
    assert manifest.count("<file ") <= 5
    paths = "bin/run", f"{host}/{CROSS_ARCH}/libhost.so", f"{CROSS_ARCH}-linux/include/7.h", "empty", "opp"
    assert [mode(tmp_path / "cann" / path) for path in paths] == [0o550, 0o550, 0o440, 0o750, 0o750]
    other = {path.replace(CROSS_ARCH, NATIVE): "" for path, what in files.items() if what is not DIRECTORY}
    write_tree(tmp_path / "build" / NATIVE, other | {"empty": DIRECTORY})
    cli("lint", "--strict", "--arch", NATIVE, cwd=tmp_path / "project")


def test_libraries_for_both_architectures_keep_their_directories(cli, tmp_path):
    files = {f"{directory}{arch}/a.so": library(arch) for arch in (NATIVE, CROSS_ARCH) for directory in ("", "stub/")}
    files |= {"lib/a.so": library(NATIVE), f"opp/{CROSS_ARCH}/a.so": library(CROSS_ARCH)}
    assert "$(ARCH)" not in round_trip(cli, tmp_path, write_tree(tmp_path / "stage", files))


def test_awkward_names_stay_names(cli, tmp_path):
    files = {f"{name}/{NATIVE}/a": name for name in AWKWARD} | {f"opp/{name}": name for name in AWKWARD}
    stage = write_tree(tmp_path / 'st"a\\ge $(ARCH)\n算\x7f\U0001f600', files)
    assert '<file value="算子"' in round_trip(cli, tmp_path, stage, "--name", "a <b> & '$(c)' \"算\"")


@pytest.mark.parametrize(
    "names", [["bell\a", ".hidden", os.fsdecode(b"\xff")], [f"{number}.h" for number in range(50)]]
)
def test_what_cannot_be_named_line_by_line_is_shipped_by_a_pattern(cli, tmp_path, names):
    stage = write_tree(tmp_path / "stage", dict.fromkeys(names, "x"))
    assert round_trip(cli, tmp_path, stage).count("<file ") <= 2


def test_a_staged_filelist_is_shipped_as_it_is(cli, tmp_path):
    round_trip(cli, tmp_path, write_tree(tmp_path / "stage", {"filelist.csv": "mine", "lib/a": ""}))


def test_a_staged_version_stays_in_charge_and_the_project_can_move(cli, tmp_path):
    write_tree(tmp_path / "acme/stage", {"version.info": "Version=1.0\n"})
    cli("init", "stage", cwd=tmp_path / "acme")
    moved = shutil.move(tmp_path / "acme", tmp_path / "moved")
    (moved / "stage/version.info").write_text("Version=2.0\n")
    assert f"acme_2.0_linux-{NATIVE}" in cli("build", cwd=moved).stderr


@pytest.mark.parametrize(
    ("files", "words", "message"),
    [
        ({"opp-pack.toml": "mine"}, ["stage"], "opp-pack.toml is already there"),
        ({"manifests/a.xml": Link("gone")}, ["stage", "--name", "a"], "a.xml is already there"),
        ({}, ["."], "inside the staging tree"),
        ({"stage/.opp-pack/index": ""}, ["stage"], "opp-pack's own records"),
        ({}, ["nowhere"], "is not a directory"),
        ({"a.whl": "PK"}, ["a.whl"], "needs no manifest"),
        ({"bare": DIRECTORY}, ["bare"], "is empty"),
        ({}, ["stage", "--name", "../a"], "cannot be a package's name"),
    ],
)
def test_a_refusal_writes_nothing(cli, tmp_path, files, words, message):
    before = snapshot(write_tree(tmp_path, {"stage/a": "", **files}))
    assert message in cli("init", *words, status=1).stderr
    assert snapshot(tmp_path) == before
