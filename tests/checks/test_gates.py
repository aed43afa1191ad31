import pytest

from tests.checks.binaries import kernel, library
from tests.support import CROSS_ARCH, NATIVE, config, write_tree

PROJECT = 'manifest = "ops.xml"\nfrom = "stage"\nversion = "1.0"\n'
LIB = '<file_info><file value="lib"/></file_info>'


@pytest.fixture
def mixed(tmp_path):
    """Two wrong files, so far apart that different workers see them."""
    files = {"a.so": library(CROSS_ARCH), "k.o": kernel(), "m": bytes(17 << 20), "ok.so": library(NATIVE)}
    write_tree(tmp_path / "stage/lib", files | {"z": library(CROSS_ARCH)})
    return write_tree(tmp_path, {"ops.xml": config(LIB), "opp-pack.toml": PROJECT})


@pytest.mark.parametrize(
    "words",
    [
        "build",
        "build --format deb",
        "build --format rpm",
        "install --prefix cann",
        "install --prefix cann --dry-run",
    ],
)
def test_each_file_of_the_wrong_architecture_is_named_and_nothing_is_left(cli, mixed, words):
    done = cli(*words.split(), status=1)
    assert "2 files of the wrong architecture" in done.stderr and done.stdout == ""
    for name in ("a.so", "z"):
        assert f"ops.xml:3: lib/{name} is built for {CROSS_ARCH}" in done.stderr
    assert not list(mixed.glob("dist/*")) and not (mixed / "cann").exists()


def test_an_exception_holds_for_its_path_and_travels_with_the_package(cli, mixed, tmp_path_factory):
    (mixed / "opp-pack.toml").write_text(PROJECT + 'lint.ignore = ["wrong-architecture:lib/z"]')
    assert "1 file of the wrong" in cli("build", status=1).stderr
    (mixed / "stage/lib/a.so").unlink()
    cli("build")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    cli("install", *mixed.glob("dist/*.tar.zst"), "--prefix", "cann", cwd=elsewhere)
    assert (elsewhere / "cann/lib/z").read_bytes() == library(CROSS_ARCH)


@pytest.mark.parametrize(("built_for", "status"), [(CROSS_ARCH, 0), (NATIVE, 1)])
def test_a_file_that_only_a_partial_install_gets_is_judged_by_its_own_path(cli, tmp_path, built_for, status):
    body = (
        f'<file_info install_path="{CROSS_ARCH}"><file value="a.so" install_type="run"/>'
        f'<file value="b.so" install_type="devel" install_softlink="{CROSS_ARCH}/a.so"/></file_info>'
    )
    files = {"stage/a.so": library(built_for), "stage/b.so": library(CROSS_ARCH)}
    write_tree(tmp_path, {"ops.xml": config(body), "opp-pack.toml": PROJECT, **files})
    assert (f"{CROSS_ARCH}/a.so is built for" in cli("build", status=status).stderr) == bool(status)


def test_build_warns_of_what_lint_finds_in_the_manifest_and_goes_on(cli, tmp_path):
    manifest = config(LIB + "<copy_all>true</copy_all>")
    write_tree(tmp_path, {"ops.xml": manifest, "opp-pack.toml": PROJECT, "stage/lib/a": ""})
    assert "ops.xml:3: warning: <copy_all> has no effect outside" in cli("build").stderr
    (tmp_path / "opp-pack.toml").write_text(PROJECT + 'lint.ignore = ["misplaced-switch"]')
    assert "warning" not in cli("build").stderr


def test_installing_a_package_loads_no_lint_rule(cli, packages):
    words = "install", packages.build({"lib/a": ""}), "--prefix", "cann"
    loaded = cli(*words, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "opp_pack.engine.operations.install" in loaded
    assert not [name for name in ("opp_pack.checks", "lxml", "jinja2") if name in loaded]
