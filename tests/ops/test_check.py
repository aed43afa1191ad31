import json
import subprocess
import sys

import pytest

from opp_pack.engine.model.errors import PackError
from opp_pack.ops.paddle.check import check_model
from opp_pack.ops.paddle.pdmodel import read_model

SOURCE = """REGISTER_OP_VERSION(scale)
  .AddCheckpoint("one", OpVersionDesc().DeleteAttr("old", "unused"))
  .AddCheckpoint("two", OpVersionDesc().BugfixWithBehaviorChanged("rounds to even"))
  .AddCheckpoint("three", OpVersionDesc().NewInput("Bias", "optional"));"""
CHECK = ("ops", "check", "m.pdmodel", "--against", "a.cc")


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def model(**versions):
    """A program that uses scale, in its second block only."""
    pairs = [field(1, field(1, name.encode()) + field(2, bytes([8, n]))) for name, n in versions.items()]
    blocks = [field(1, b"\x08\x00" + field(4, field(3, name))) for name in (b"feed", b"scale")]
    return b"".join(blocks) + field(15, b"unknown") + field(5, b"".join(pairs))


@pytest.mark.parametrize(
    ("versions", "status", "between"),
    [
        ({}, "incompatible", [1, 2, 3]),
        ({"scale": 1}, "changed", [2, 3]),
        ({"scale": 2}, "compatible", [3]),
        ({"scale": 3, "unused": 9}, "current", []),
        ({"scale": 4}, "newer", []),
    ],
)
def test_the_checkpoints_in_between_decide(write, catalog, versions, status, between):
    feed, scale = check_model(read_model(write("m.pdmodel", model(**versions))), catalog("a.cc", SOURCE))
    assert (feed.status, scale.status, scale.recorded) == ("current", status, bool(versions))
    assert [checkpoint.version for checkpoint in scale.checkpoints] == between


@pytest.mark.parametrize("content", [b"", b'{"base_code": {}}', model(scale=1)[:-2]])
def test_a_file_that_is_no_model_is_refused(write, content):
    with pytest.raises(PackError, match=r"not a \.pdmodel"):
        read_model(write("m.pdmodel", content))


def test_a_changed_behaviour_warns_and_a_newer_model_fails(cli, write):
    write("a.cc", SOURCE)
    write("m.pdmodel", model(scale=1))
    assert "warning: its behaviour has changed" in cli(*CHECK).stdout
    write("m.pdmodel", model(scale=4))
    assert json.loads(cli(*CHECK, "--json", status=1).stdout)["compatible"] is False


def test_a_source_without_checkpoints_does_not_pass(cli, write):
    write("a.cc", "int main() {}")
    write("m.pdmodel", model())
    assert "no REGISTER_OP_VERSION" in cli(*CHECK, status=1).stderr


def test_a_model_lists_its_version_map(catalog):
    listed = catalog("m.pdmodel", model(scale=2, clip=1)).operators
    assert [(operator.name, operator.version) for operator in listed] == [("clip", 1), ("scale", 2)]


def test_no_reader_is_loaded_before_it_is_needed():
    code = "import sys, opp_pack.cli.main, opp_pack.cli.commands.ops; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "opp_pack.cli.commands.ops" in loaded and not {"opp_pack.ops", "yaml", "google.protobuf"} & set(loaded)
