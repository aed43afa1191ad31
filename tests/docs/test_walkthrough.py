import os
import re
import subprocess
import sys

from tests.support import REPOSITORY, tool


def without_measures(text):
    return re.sub(r"\([\d.]+ k?B\)|in [\d.]+ s", "", text)


def test_the_walkthrough_prints_what_it_shows(tmp_path):
    tool("aarch64-linux-gnu-gcc")
    tool("x86_64-linux-gnu-gcc")
    page = (REPOSITORY / "docs/walkthrough.md").read_text()
    lines = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL)).splitlines(keepends=True)
    printed = subprocess.run(
        ["sh", "-c", "".join(line[2:] for line in lines if line.startswith("$ "))],
        cwd=tmp_path,
        env={**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout.replace(str(tmp_path), "/home/you/acme")
    shown = "".join(line for line in lines if not line.startswith("$ "))
    assert without_measures(printed) == without_measures(shown)
