import json
import os
import pty
import resource
import subprocess
import sys

import pytest

from opp_pack import __version__
from opp_pack.cli.main import COMMANDS
from tests.support import CROSS_ARCH, NATIVE, Link, config, mode, payload, snapshot, write_tree

BODY = """<file_info install_path="opp"><file value="lib" install_mod="440" subdir_mod="550"/>
<file value="extra.so" optional="true"/></file_info>"""
MANIFEST = ["ops.xml", "--from", "stage", "--version", "1.0"]


@pytest.fixture
def project(tmp_path):
    return write_tree(tmp_path, {"ops.xml": config(BODY), "stage/lib/a": "text", "stage/lib/b": Link("a")})


def test_list_as_json_table_and_tree(cli, project):
    listed = cli("list", *MANIFEST, "--format", "json", "--for-all", "--owner", "u:g")
    assert json.loads(listed.stdout)[2:] == [
        {"path": "opp/lib/a", "kind": "file", "mode": "444", "owner": "u:g", "size": 4, "target": None},
        {"path": "opp/lib/b", "kind": "link", "mode": "777", "owner": "u:g", "size": 0, "target": "a"},
    ]
    assert listed.stderr == "ops.xml:4: note: optional opp/extra.so is absent\n"
    table = cli("list", *MANIFEST).stdout.splitlines()
    assert table[3].split() == ["440", "$username:$usergroup", "4", "opp/lib/a"]
    tree = cli("list", *MANIFEST, "--format", "tree").stdout.splitlines()
    assert [line[tree[0].index("PATH") :] for line in tree[1:]] == [
        "opp/",
        "└── lib/",
        "    ├── a",
        "    └── b -> a",
    ]


@pytest.mark.parametrize("form", ["json", "filelist"])
def test_a_package_lists_as_its_manifest_does(cli, project, form):
    cli("build", *MANIFEST, "--format", "run")
    (package,) = project.glob("dist/*.run")
    assert cli("list", package, "--format", form).stdout == cli("list", *MANIFEST, "--format", form).stdout


def test_the_life_of_a_package(cli, project):
    at = ["--prefix", "cann"]
    planned = cli("install", *MANIFEST, *at, "--dry-run")
    assert ["add", "440"] in [line.split()[:2] for line in planned.stdout.splitlines() if "opp/lib/a" in line]
    assert not (project / "cann").exists()
    assert f"Prefix: {project}/cann (from --prefix)\nInstalled ops 1.0" in cli("install", *MANIFEST, *at).stderr
    (project / "stage/lib/a").write_text("new")
    assert json.loads(cli("install", *MANIFEST[:-1], "2.0", *at, "--json").stdout)["previous_version"] == "1.0"
    assert "1.0 (" in cli("status", *at).stdout
    assert cli("status", "cann/opp/lib/a", *at).stdout == cli("status", "opp/lib/a", *at).stdout == "opp/lib/a: ops\n"
    cli("status", "opp/other", *at, status=1)
    assert "Would free" in cli("prune", *at, "--dry-run").stderr
    cli("rollback", "ops", *at)
    cli("verify", *at)
    (project / "cann/opp/lib/a").chmod(0o600)
    assert cli("verify", "ops", *at, status=1).stdout == "ops: opp/lib/a: mode is 600, not 440\n"
    assert "Installed by opp-pack: ops" in cli("uninstall", "other", *at, status=1).stderr
    cli("uninstall", "ops", *at)
    assert json.loads(cli("status", *at, "--json").stdout) == []


@pytest.mark.parametrize("locale", [{"LC_ALL": "C"}, {"LC_ALL": "C", "PYTHONUTF8": "0"}])
def test_awkward_names_survive_in_any_locale(cli, project, locale):
    write_tree(project, {"stage/lib/算子 '$*,\n": "x"})
    before = snapshot(project / "stage")
    cli("build", *MANIFEST, env=locale)
    cli("install", *project.glob("dist/*.tar.zst"), "--prefix", "cann", env=locale)
    assert (project / "cann/opp/lib/算子 '$*,\n").read_text() == "x"
    assert "opp/lib/算子 '$*,\\n\n" in cli("list", *MANIFEST, env=locale).stdout
    assert snapshot(project / "stage") == before


def test_a_foreign_package_needs_its_architecture_named(cli, project, packages):
    package = packages.build({"opp/a": "a"}, arch=CROSS_ARCH)
    assert f"--arch {CROSS_ARCH} installs it" in cli("install", package, status=1).stderr
    assert f"is for {CROSS_ARCH}, not {NATIVE}" in cli("install", package, "--arch", NATIVE, status=1).stderr
    done = cli("install", package, "--arch", {"aarch64": "arm64", "x86_64": "amd64"}[CROSS_ARCH])
    assert "(from $ASCEND_HOME_PATH)" in done.stderr and "opp/a" in payload(project / "default-prefix")


def test_without_a_version_only_what_needs_none_goes_on(cli, project):
    assert "there is no version" in cli("build", *MANIFEST[:3], status=1).stderr
    assert "Installed ops 0.0.0" in cli("install", *MANIFEST[:3]).stderr
    write_tree(project, {"ops.xml": config('<dir_info><path value="v$(VERSION)"/></dir_info>')})
    assert "v0.0.0/" in cli("list", *MANIFEST[:3]).stdout
    assert "ops.xml:3: error: there is no version" in cli("install", *MANIFEST[:3], status=1).stderr


def test_an_unknown_owner_stops_the_install_but_not_the_build(cli, project):
    write_tree(project, {"ops.xml": config('<dir_info><path value="a" install_own="no-one:root"/></dir_info>')})
    cli("build", *MANIFEST)
    assert 'ops.xml:3: error: there is no user "no-one"' in cli("install", *MANIFEST, status=1).stderr
    assert not (project / "default-prefix").exists()


def test_nothing_is_written_inside_the_staging_tree(cli, project):
    (project / "alias").symlink_to("stage")
    before = snapshot(project / "stage")
    assert "inside the staging tree" in cli("build", *MANIFEST, "--out", "alias/out", status=1).stderr
    assert "inside the staging tree" in cli("install", *MANIFEST, "--prefix", "alias/cann", status=1).stderr
    assert snapshot(project / "stage") == before


def test_a_build_that_fails_leaves_the_earlier_package_and_nothing_else(cli, project):
    cli("build", *MANIFEST, umask=0o077)
    assert mode(*project.glob("dist/*.tar.zst")) == 0o644
    before = snapshot(project / "dist")
    (project / "stage/lib/a").write_bytes(os.urandom(200_000))
    done = cli(
        "build",
        *MANIFEST,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999,) * 2),
    )
    assert "File too large" in done.stderr and snapshot(project / "dist") == before


def test_build_says_that_the_stock_installer_is_never_run(cli, project):
    files = {"ops.xml": config(BODY, "<install_script>s/install.sh</install_script>")}
    write_tree(project, files | {"stage/s/install.sh": "", "stage/s/ops_custom_install.sh": ""})
    said = cli("build", *MANIFEST).stderr
    assert "s/install.sh is never run" in said


@pytest.mark.parametrize(
    "words",
    [
        ["list"],
        ["list", "ops.xml"],
        ["list", *MANIFEST, "--arch", "mips"],
        ["build", *MANIFEST, "--format", "zip"],
    ],
)
def test_wrong_usage_exits_with_2(cli, project, words):
    assert "rror: " in cli(*words, status=2).stderr


def test_version_help_and_completion(cli):
    assert cli("--version").stdout == f"opp-pack {__version__}\n"
    assert all("Example" in cli(name, "--help").stdout for name in COMMANDS)
    asked = {"_OPP_PACK_COMPLETE": "complete_bash", "COMP_WORDS": "opp-pack install --dry", "COMP_CWORD": "2"}
    assert cli(env=asked).stdout == "--dry-run\n"


def test_a_terminal_gets_a_table_and_a_progress_bar(project):
    program = """
import time
from opp_pack.cli.progress import progress_bar
from opp_pack.cli.terminal import print_table
with progress_bar() as on_progress:
    time.sleep(0.35)
    on_progress("Packing", 1_000_000, 2_000_000)
print_table(["MODE", "PATH"], [["550", "[red]a"]])
"""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run([sys.executable, "-c", program], stdout=theirs, stderr=theirs, env=environment, check=True)
    os.close(theirs)
    shown = os.read(ours, 1 << 16).decode()
    assert "Packing" in shown and "1.0/2.0 MB" in shown and "[red]a" in shown
