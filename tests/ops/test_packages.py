import json

import pytest

from tests.support import config, release_of, write_tree

INFO = "opp/built-in/op_impl/ai_core/tbe/config/ascend910b/aic-ascend910b-ops-info.json"


def declared(*names):
    port = {"name": "x", "dtype": "float", "format": "ND", "paramType": "required"}
    return {INFO: json.dumps({name: {"input0": port} for name in names})}


@pytest.mark.parametrize("suffix", ["tar.zst", "tar.gz", "run"])
def test_operators_are_listed_from_inside_a_package(cli, packages, suffix):
    package = packages.build(declared("Add", "Cast"), suffix=suffix)
    listed = json.loads(cli("ops", "list", package, "--json").stdout)
    assert [(operator["name"], operator["chip"]) for operator in listed] == [
        ("Add", "ascend910b"),
        ("Cast", "ascend910b"),
    ]


def test_frames_without_a_declaration_are_not_unpacked(cli, packages):
    package = packages.build({"opp/built-in/op_impl/a_kernel.h": bytes(5 << 20), **declared("Add")})
    reader = release_of(package).package
    kernel = next(entry for entry in reader.declarations if entry.path.endswith(".h"))
    frames = package.read_bytes().split(b"\x28\xb5\x2f\xfd")
    frames[reader.frame_at(kernel.source) + 1] = bytes(len(frames[reader.frame_at(kernel.source) + 1]))
    package.write_bytes(b"\x28\xb5\x2f\xfd".join(frames))
    cli("verify", package, status=1)
    assert "Add" in cli("ops", "list", package).stdout


def test_a_build_ships_a_break_only_once_it_is_acknowledged(cli, packages, tmp_path):
    old = packages.build(declared("Add", "Cast"))
    settings = 'manifest = "ops.xml"\nfrom = "stage"\nversion = "2.0.0"\n'
    manifest = config('<file_info><file value="opp"/></file_info>')
    write_tree(tmp_path, {"ops.xml": manifest, "opp-pack.toml": settings})
    write_tree(tmp_path / "stage", declared("Add", "Scale"))
    assert '"Cast.removed"' in cli("build", "--compatible-with", old, status=1).stderr
    assert not (tmp_path / "dist").exists()
    write_tree(tmp_path, {"opp-pack.toml": settings + 'acknowledged-breaks = ["Cast.removed"]'})
    cli("build", "--compatible-with", old)
    assert len(list(tmp_path.glob("dist/*.tar.zst"))) == 1


def test_a_build_is_not_compatible_with_something_that_has_no_operators(cli, packages, tmp_path):
    write_tree(tmp_path, {"ops.xml": config(), "stage/unused": ""})
    words = ["build", "ops.xml", "--from", "stage", "--version", "1", "--compatible-with", "stage"]
    assert "declares no operator" in cli(*words, status=1).stderr
