import pytest

from tests.support import config, write_tree

SETTINGS = 'manifest = "m/ops.xml"\nfrom = "stage/$(ARCH)"\nversion = "1.0"\nprefix = "local"\nempty-files = "e"\n'
MANIFEST = config('<file_info><file value="a"/></file_info>')


@pytest.fixture
def project(tmp_path):
    return write_tree(tmp_path, {"m/ops.xml": MANIFEST, "stage/aarch64/a": "arm", "stage/x86_64/a": "x86"})


@pytest.mark.parametrize(
    "files",
    [
        {"opp-pack.toml": SETTINGS},
        {"opp-pack.toml": "\ufeff" + SETTINGS.replace("\n", "\r\n")},
        {"pyproject.toml": "[tool.opp-pack]\n" + SETTINGS},
    ],
)
def test_bare_commands_work_from_any_directory_of_the_project(cli, project, files):
    write_tree(project, files)
    cli("build", "--arch", "aarch64", cwd=project / "m")
    cli("install", "--arch", "aarch64", cwd=project / "m")
    assert (project / "dist/ops_1.0_linux-aarch64.tar.zst").exists()
    assert [(project / "local" / name).read_text() for name in "ae"] == ["arm", ""]


def test_the_command_line_wins(cli, project):
    write_tree(project, {"opp-pack.toml": SETTINGS})
    done = cli("install", "--from", "stage/x86_64", "--arch", "aarch64", "--version", "2", "--prefix", "other")
    assert "Installed ops 2 " in done.stderr and (project / "other/a").read_text() == "x86"


def test_another_manifest_gets_only_the_prefix(cli, project):
    write_tree(project, {"opp-pack.toml": SETTINGS, "other.xml": MANIFEST})
    assert "Installed ops 0.0.0" in cli("install", "other.xml", "--from", "stage/x86_64").stderr
    assert (project / "local/a").exists() and not (project / "local/e").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('manifets = "a"', "unknown key manifets\n  Did you mean manifest?"),
        ("version = 1.10", "version must be text in quotes"),
        ("\nversion = ", "broken TOML: Invalid value"),
        ('version = "1"'.encode("utf-16"), "this file is not in UTF-8"),
    ],
)
def test_a_fault_in_the_settings_is_named(cli, project, text, message):
    write_tree(project, {"opp-pack.toml": text})
    assert cli("list", status=1).stderr.startswith(f"opp-pack.toml: error: {message}")
