"""The examples in the manual that a program can judge."""

import re

from tests.pipelines.projects import run
from tests.support import REPOSITORY, tool


def example(language, page="pipelines"):
    text = (REPOSITORY / f"docs/{page}.md").read_text()
    (block,) = re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)
    return block


def test_the_workflow_passes_actionlint(tmp_path):
    (tmp_path / "release.yml").write_text(example("yaml"))
    assert run(tool("actionlint"), f"-shellcheck={tool('shellcheck')}", tmp_path / "release.yml").stdout == ""


def test_the_settings_reach_an_rpm(build, tmp_path):
    package = build("rpm", settings=example("toml", "system-packages"))
    query = [tool("rpm"), "--dbpath", tmp_path / "db", "-qp", "--queryformat", "%{LICENSE} %{DIRNAMES}"]
    assert run(*query, package).stdout.startswith("Apache-2.0 /usr/local/Ascend/cann/")


def test_the_dockerfile_command_installs(build, tmp_path):
    *flags, place = example("dockerfile").partition(".run ")[2].split()
    assert place.startswith("--install-path=")
    run("sh", build("run"), *flags, f"--install-path={tmp_path}/Ascend")
    assert (tmp_path / "Ascend/cann/opp/kernels/add.o").read_text() == "add"
