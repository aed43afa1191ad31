import json

from markdown_it import MarkdownIt

from tests.support import Link, release_of, snapshot, write_tree

INFO = "opp/tbe/config/ascend910b/aic-ascend910b-ops-info.json"
OLD = {"lib/same": "1", "lib/edit": "ab", "lib/gone": "123", "lib/link": Link("same"), "lib/kind": ""}
NEW = {"lib/same": "1", "lib/edit": "cd", "lib/link": Link("edit"), "lib/kind": Link("same")}
NEW |= {"lib/new/a": "12345", "lib/new/deep/b": "12345"}
CHANGES = {
    "lib/edit": ["content"],
    "lib/gone": "removed",
    "lib/kind": ["kind"],
    "lib/link": ["target"],
    **dict.fromkeys(["lib/new", "lib/new/a", "lib/new/deep", "lib/new/deep/b"], "added"),
}


def diff(cli, old, new, status=1):
    return json.loads(cli("diff", old, new, "--json", status=status).stdout)


def changes(report):
    return {change["path"]: change["aspects"] or change["change"] for change in report["changes"]}


def declared(*names):
    return {INFO: json.dumps({name: {} for name in names})}


def test_the_same_files_do_not_differ_whatever_the_format(cli, packages):
    done = cli("diff", packages.build(OLD), packages.build(OLD, "2.0", suffix="run"))
    assert "No path differs." in done.stdout


def test_changes_are_listed_and_summed_by_directory(cli, packages):
    old, new = packages.build(OLD), packages.build(NEW, "2.0")
    report = diff(cli, old, new)
    assert changes(report) == CHANGES
    assert report["folders"] == [
        {"folder": "lib", "added": 0, "removed": 1, "changed": 3, "growth": -3},
        {"folder": "lib/new", "added": 4, "removed": 0, "changed": 0, "growth": 10},
    ]
    text = cli("diff", old, new, status=1).stdout
    assert "lib/link  (target same to edit)" in text and "4 paths added, 1 removed, 3 changed; +7 B." in text
    assert "lib/link" not in cli("diff", old, new, "--summary", status=1).stdout


def test_a_change_of_mode_owner_or_selection_counts(cli, packages):
    def build(attributes):
        return packages.build({}, extra=f'<generate_info value="a" {attributes}/>')

    old, new = build(""), build('install_mod="640" install_own="root:root" install_type="devel"')
    words = "mode 550 to 640, owner $username:$usergroup to root:root, type all to devel"
    assert words in cli("diff", old, new, status=1).stdout


def test_only_the_indexes_are_read_when_no_declaration_differs(cli, packages):
    old, new = packages.build(OLD | declared("Add")), packages.build(NEW | declared("Add"))
    for package in (old, new):
        with open(package, "r+b") as file:
            file.write(bytes(release_of(package).package.locator.index_position))
    report = diff(cli, old, new)
    assert changes(report) == CHANGES and report["operators"] == {"breaking": False, "changes": []}


def test_operators_are_compared_too(cli, packages):
    old, new = packages.build(declared("Add", "Cast")), packages.build(declared("Add"))
    assert [change["key"] for change in diff(cli, old, new)["operators"]["changes"]] == ["Cast.removed"]
    cli("install", old, "--prefix", "cann")
    assert "operator removed" in cli("diff", "cann", new, status=1).stdout


def test_an_unreadable_declaration_does_not_hide_the_files(cli, packages):
    old, new = packages.build(OLD | declared("Add")), packages.build(NEW | {INFO: "{"})
    done = cli("diff", old, new, status=1)
    assert "lib/gone" in done.stdout and "operators were not compared" in done.stdout
    assert f"{new}: {INFO}:1: warning: not valid JSON" in done.stderr
    assert diff(cli, old, new)["operators"] is None


def test_names_stay_text_in_markdown(cli, packages):
    name = "lib/a|*b*<img>[c](d)`e`"
    old, new = packages.build({"lib/x": ""}), packages.build({"lib/x": "", name: ""})
    text = cli("diff", old, new, "--format", "markdown", status=1).stdout
    assert "<td>lib/a|*b*&lt;img&gt;[c](d)`e`</td>" in MarkdownIt().enable("table").render(text)


def test_a_prefix_equals_its_package_whatever_the_install_chose(cli, packages, tmp_path):
    devel = '<generate_info value="a.h" install_type="devel"/>'
    package = packages.build(OLD | {"opp/vendors/acme/a": "", "via/a": ""}, extra=devel)
    write_tree(tmp_path / "cann", {"lib/theirs": "", "real/theirs": "", "via": Link("real")})
    cli("install", package, "--prefix", "cann", "--for-all", "--type", "run")
    assert changes(diff(cli, package, "cann", status=0)) == {}


def test_a_prefix_is_compared_as_it_is_now_and_left_alone(cli, packages, tmp_path):
    old = packages.build(OLD)
    cli("install", old, "--prefix", "cann")
    assert changes(diff(cli, "cann", packages.build(NEW, "2.0"))) == CHANGES
    for path in ("lib", "lib/edit"):
        (tmp_path / "cann" / path).chmod(0o750)
    (tmp_path / "cann/lib/edit").write_text("ba")
    (tmp_path / "cann/lib/gone").unlink()
    before = snapshot(tmp_path)
    expected = {"lib": ["mode"], "lib/edit": ["content", "mode"], "lib/gone": "removed"}
    assert changes(diff(cli, old, "cann")) == expected
    assert snapshot(tmp_path) == before


def test_without_a_record_the_paths_of_the_package_are_compared(cli, packages, tmp_path):
    write_tree(tmp_path / "cann", {"lib/a": "old", "lib/theirs": ""})
    done = cli("diff", "cann", packages.build({"lib/a": "new"}), status=1)
    assert "lib/a  (content" in done.stdout and "theirs" not in done.stdout
    assert "did not install ops" in done.stderr


def test_what_is_no_source_is_refused(cli, packages, tmp_path):
    package = packages.build(OLD)
    assert "no staging tree" in cli("diff", package, package.parent / "ops.xml", status=2).stderr
    assert "nowhere: No such file" in cli("diff", package, "nowhere", status=1).stderr
