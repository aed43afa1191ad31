import json
import os
import subprocess
import sys

import pytest
import yaml

from opp_pack.checks.rules.runpaths import check_runpaths
from opp_pack.engine.archive.contents import generated
from opp_pack.linking import read_linking
from tests.checks.binaries import library
from tests.support import NATIVE, REPOSITORY, config, tool, write_tree

TYPO = '<dir_info><path value="lib" install_mode="550"/></dir_info>'
LITERAL = '<dir_info><path value="lib/x86_64"/></dir_info>'
LIB = '<file_info><file value="lib"/></file_info>'
PROJECT = 'manifest = "ops.xml"\nfrom = "stage"\n'


def rules(done):
    return [finding["rule"] for finding in json.loads(done.stdout)]


def test_an_error_fails_and_is_told_with_its_place_and_fix(cli, tmp_path):
    write_tree(tmp_path, {"ops.xml": config(TYPO)})
    assert cli("lint", "ops.xml", status=1).stdout == (
        "ops.xml:3: error: <path> has no attribute install_mode [unknown-attribute]\n  Did you mean install_mod?\n"
    )
    (finding,) = json.loads(cli("lint", "ops.xml", "--format", "json", status=1).stdout)
    assert (finding["file"], finding["line"], finding["severity"]) == ("ops.xml", 3, "error")


def test_a_warning_fails_only_when_strict(cli, tmp_path):
    write_tree(tmp_path, {"ops.xml": config(LITERAL)})
    assert rules(cli("lint", "ops.xml", "--json")) == ["literal-arch"]
    cli("lint", "ops.xml", "--strict", status=1)


def test_names_stay_text_in_an_annotation(cli, tmp_path):
    write_tree(tmp_path, {"ci/a,b:c.xml": config(), "ci/stage/100%\n::error::x": ""})
    words = "lint", "a,b:c.xml", "--from", "stage", "--format", "github"
    (line,) = cli(*words, cwd=tmp_path / "ci", env={"GITHUB_WORKSPACE": str(tmp_path)}).stdout.splitlines()
    assert line.startswith(r"::warning file=ci/a%2Cb%3Ac.xml,line=1,title=unshipped-file::100%25\n::error::x is")
    assert "%0AAdd a <file>" in line


def test_a_rule_is_switched_off_wholly_or_for_some_paths(cli, tmp_path):
    ignore = '[lint]\nignore = ["unknown-attribute", "unshipped-file: *.debug", "unshipped-file:doc/"]'
    staged = {f"stage/{name}": "" for name in ("a.debug", "doc/a", "docs")}
    write_tree(tmp_path, {"ops.xml": config(TYPO), "opp-pack.toml": PROJECT + ignore, **staged})
    done = cli("lint", "--json")
    assert [finding["path"] for finding in json.loads(done.stdout)] == ["docs"]
    assert "3 ignored" in done.stderr
    cli("lint", "--strict", "--ignore", "unshipped-file")


def test_a_misspelled_rule_is_refused(cli, tmp_path):
    write_tree(tmp_path, {"ops.xml": config()})
    assert "Did you mean case-clash?" in cli("lint", "ops.xml", "--ignore", "case_clash", status=2).stderr
    write_tree(tmp_path, {"opp-pack.toml": 'lint.ignore = ["wrong-arch"]'})
    assert "opp-pack.toml: error: unknown lint rule" in cli("lint", "ops.xml", status=1).stderr


def test_a_tree_that_is_not_built_yet_is_left_out_unless_it_was_asked_for(cli, tmp_path):
    write_tree(tmp_path, {"ops.xml": config(LIB), "opp-pack.toml": PROJECT})
    assert "alone, since there is no stage" in cli("lint").stderr
    assert "is not a directory" in cli("lint", "--from", "stage", status=1).stdout
    (tmp_path / "stage").mkdir()
    assert rules(cli("lint", "--json", status=1)) == ["missing-file"]
    cli("lint", "--no-stage")


def test_a_runpath_into_the_staging_tree_is_found_wherever_that_is():
    entry = generated("a.so", library(NATIVE, "-rpath=/opt/work/stage/lib"), 0o550)
    linking = read_linking(entry)
    assert [finding.rule for finding in check_runpaths(entry, linking, "/opt/work/stage")] == ["build-runpath"]
    assert list(check_runpaths(entry, linking, "/opt/work/st")) == []


@pytest.mark.parametrize("manifest", ["ops_example.xml", "vendor_example.xml"])
def test_the_examples_are_clean(cli, manifest):
    assert cli("lint", REPOSITORY / "manifests" / manifest, "--strict").stdout == ""


def test_the_pre_commit_hook_stops_a_typo_in_a_block(tmp_path):
    pre_commit, definition = [sys.executable, "-m", "pre_commit"], REPOSITORY / ".pre-commit-hooks.yaml"
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "PRE_COMMIT_HOME": str(tmp_path / "cache")}
    subprocess.run([*pre_commit, "validate-manifest", definition], check=True, env=env)
    # With this opp-pack, so that nothing is downloaded.
    hooks = [
        hook | {"language": "system", "language_version": "default"} for hook in yaml.safe_load(definition.read_text())
    ]
    files = {
        ".pre-commit-config.yaml": yaml.dump({"repos": [{"repo": "local", "hooks": hooks}]}),
        "opp-pack.toml": PROJECT,
        "ops.xml": config('<block_info><block name="Part"/></block_info>'),
    }
    repository = write_tree(tmp_path / "repository", files)
    subprocess.run([tool("git"), "init", "-q"], cwd=repository, check=True)

    def hook(body):
        write_tree(repository, {"module/ascend/Part.xml": f'<block name="Part">{body}</block>'})
        command = [*pre_commit, "run", "--files", "module/ascend/Part.xml"]
        return subprocess.run(command, cwd=repository, env=env, capture_output=True, text=True).stdout

    assert "Passed" in hook(LIB)
    assert "Failed" in (output := hook(TYPO)) and "Part.xml:1: error" in output


def test_a_fault_that_the_manifest_and_the_plan_both_show_is_told_once(cli, tmp_path):
    write_tree(tmp_path, {"ops.xml": config('<dir_info><path value="../a"/></dir_info>'), "stage/a": ""})
    done = cli("lint", "ops.xml", "--from", "stage", status=1)
    assert done.stdout.count("leaves the prefix") == 1
    assert done.stderr.endswith("1 error, 0 warnings.\n")
