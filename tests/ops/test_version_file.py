import pytest

from opp_pack.ops.catalog import read_source

VERSIONS = """- op : embedding
  version :
    - checkpoint : Pad.
      action :
        - add_attr : mode
          comment : How.
          default : std::string("zeros")
        - delete_input : Lod
          comment : Unused.
    - checkpoint : Widen.
      action :
        - fix_bug : fix_bug
          comment : Takes int64.
"""
GENERATED = """REGISTER_OP_VERSION(lookup_table_v2)
    .AddCheckpoint("Pad.", OpVersionDesc().NewAttr("mode", "How.", std::string("zeros")).DeleteInput("Lod", "Unused."))
    .AddCheckpoint("Widen.", OpVersionDesc().BugfixWithBehaviorChanged("Takes int64."));"""


def test_the_file_gives_the_registrations_that_paddle_generates_from_it(write, catalog, tmp_path):
    write("yaml/op_compat.yaml", "- op : abs\n  backward : abs_grad\n\n- op : embedding (lookup_table_v2)\n")
    generated = catalog("generated.cc", GENERATED).operators
    assert (
        catalog("yaml/op_version.yaml", b"\xef\xbb\xbf" + VERSIONS.replace("\n", "\r\n").encode()).operators
        == generated
    )
    both = read_source(tmp_path)
    assert (both.operators, both.faults) == (generated, [])


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [("delete_input", "drop_input", 8, "unknown key"), ("- fix_bug : fix_bug", "-", 13, "expected one of")],
)
def test_a_broken_entry_is_a_fault_and_the_rest_is_read(catalog, old, new, line, message):
    found = catalog("op_version.yaml", VERSIONS.replace(old, new) + VERSIONS.replace("embedding", "other"))
    [fault] = found.faults
    assert fault.where.endswith(f":{line}") and message in fault.message
    assert [operator.name for operator in found.operators] == ["other"]
