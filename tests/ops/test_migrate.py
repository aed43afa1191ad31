import json

import pytest

from opp_pack.engine.model.errors import PackError
from tests.ops.programs import actions, body, op, program, region

MARKS = {n: actions("pd_op.a", f"add_attr, object: v{n}, type: pir::BoolAttribute, data: y") for n in (0, 1, 2, 4)}
MIGRATE = ("ops", "migrate", "old.json", "--patches", "2.yaml")


@pytest.mark.parametrize(
    ("version", "to", "applied", "reached"),
    [(2, None, "v2 v4", 4), (1, 3, "v1 v2", 3), (4, None, "", 4), (2, 0, "v2 v4 v0", 0), (0, 0, "", 0)],
)
def test_files_apply_from_the_programs_own_version(migrated, version, to, applied, reached):
    new = migrated(program(op("1.a"), version=version), MARKS | {3: "# nothing\n"}, to)
    assert ([each["N"] for each in body(new)[0]["A"]], new["base_code"]["version"]) == (
        applied.split(),
        reached,
    )


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (program(version=5), "cannot take it back"),
        (program(version=0), "development build"),
        ({"base_code": {"magic": "other"}}, "its magic is 'other'"),
        ([], "not a PIR program"),
        ('{\n"base_code": ,', r"old\.json:2: error: not valid JSON"),
        (program(op("1.a", [7])), "undefined value 7"),
        (program(op("1.a", [], [1, 1])), "a second time"),
        (program({"#": "1.a"}), "operator 1 .* malformed: the key 'A' is missing"),
    ],
)
def test_an_unfit_program_is_refused(migrated, document, message):
    with pytest.raises(PackError, match=message):
        migrated(document, MARKS)


@pytest.fixture
def old(write):
    write("2.yaml", MARKS[2])
    return write("old.json", program(op("1.a"), op("1.a")))


def test_a_dry_run_lists_the_changes_and_writes_nothing(cli, old, tmp_path):
    assert "add attribute v2" in cli(*MIGRATE, "--dry-run").stdout
    report = json.loads(cli(*MIGRATE, "--dry-run", "--json", "--out", "new.json").stdout)
    assert [(step["where"], step["places"]) for step in report["changes"]] == [("2.yaml:4", 2)]
    assert not (tmp_path / "new.json").exists()


def test_no_name_for_the_input_overwrites_it(cli, old, tmp_path):
    before = old.read_bytes()
    (tmp_path / "link.json").symlink_to(old)
    assert "would overwrite" in cli(*MIGRATE, "--out", "link.json", status=1).stderr
    assert "--out" in cli(*MIGRATE, status=2).stderr
    assert old.read_bytes() == before


def test_a_refusal_leaves_an_earlier_output_as_it_was(cli, old, write):
    write("2.yaml", actions("pd_op.a", "delete_input, object: 0"))
    out = write("new.json", "earlier")
    assert cli(*MIGRATE, "--out", out, status=1).stderr.startswith("2.yaml:4: error:")
    assert out.read_text() == "earlier"


def test_regions_nest_deeply(cli, old, tmp_path):
    opening, closing = json.dumps(op("1.a", regions=[region("HOLE")])).split('"HOLE"')
    old.write_text(json.dumps(program("HOLE")).replace('"HOLE"', opening * 200 + closing * 200))
    cli(*MIGRATE, "--out", "new.json")
    assert (tmp_path / "new.json").read_text().count('"v2"') == 200
