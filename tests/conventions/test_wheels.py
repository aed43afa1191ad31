import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest
from installer.records import RecordEntry

from opp_pack.conventions.wheels import unpack_wheel
from opp_pack.engine.model.errors import PackError
from tests.conventions.wheels import wheel
from tests.support import write_tree

NAME = "es-1.0-py3-none-any.whl"


def unpacked(*arguments):
    entries = unpack_wheel(NAME, wheel("es", *arguments))
    return {entry.path.removeprefix("python/site-packages/"): entry for entry in entries}


def test_each_part_goes_where_pip_puts_it_and_the_record_says_so(tmp_path):
    files = {
        "es/__init__.py": "code",
        "es/__pycache__/__init__.cpython-39.pyc": "",
        "es-1.0.data/platlib/more.py": "",
        "es-1.0.data/headers/es.h": "",
        "es-1.0.data/scripts/es": "#!python\n",
    }
    entries = unpacked(files)
    assert {path: entry.mode for path, entry in entries.items() if "dist-info" not in path} == {
        "es/__init__.py": 0o440,
        "more.py": 0o440,
        "include/python/es/es.h": 0o440,
        "bin/es": 0o550,
    }
    assert entries["bin/es"].source == b"#!/usr/bin/env python3\n"
    write_tree(tmp_path, {path: entry.source for path, entry in entries.items()})
    rows = list(csv.reader((tmp_path / "es-1.0.dist-info/RECORD").read_text().splitlines()))
    assert {row[0] for row in rows} == set(entries)
    for row in rows:
        with open(tmp_path / row[0], "rb") as file:
            assert RecordEntry.from_elements(*row).validate_stream(file)


def test_a_console_script_runs_with_the_python_of_the_target(tmp_path):
    entries = unpacked({"es.py": "def main(): print('hi')"}, "[console_scripts]\ngreet = es:main\n")
    write_tree(tmp_path, {path: entry.source for path, entry in entries.items()})
    (tmp_path / "bin/greet").chmod(entries["bin/greet"].mode)
    environment = {"PYTHONPATH": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    assert subprocess.check_output([tmp_path / "bin/greet"], env=environment) == b"hi\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"text", "not a zip file"),
        (wheel("other", {}), "doesn't match wheel filename"),
        (wheel("es", {"../../../x": ""}), "leaves the prefix"),
        (wheel("es", {"/etc/x": ""}), "absolute"),
        (wheel("es", {"es-1.0.data": ""}), "not in a subdirectory"),
        (wheel("es", {"es-1.0.data/odd/x": ""}), "valid .data subdirectory"),
        (wheel("es", {}, "[console_scripts]\n../../../x = es:main\n"), "leaves the prefix"),
        (wheel("es", {}, "[console_scripts]\nx = es\n"), "malformed entry point"),
        (wheel("es", {"es.py": "payload"}).replace(b"payload", b"PAYLOAD"), "Bad CRC"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_wheel_is_refused_by_name(content, message):
    with pytest.raises(PackError, match=message) as caught:
        unpack_wheel(NAME, content)
    assert caught.value.where == NAME
