import os
import subprocess

import pytest

from tests.support import DIRECTORY, NATIVE, Link, mode, snapshot, tool, write_tree

VENDOR = "opp/vendors/{}/op_api/lib/libcust_opapi.so"


def test_an_install_describes_itself_to_canns_tools(machine, packages):
    info = "<share_info_name>ops_nn</share_info_name>"
    machine.install(packages.release({"opp/a": "a"}, "9.1.0", "ops-nn", info=info), type="run")
    settings = machine.read("share/info/ops_nn/ascend_install.info").splitlines()
    assert settings[2:] == [
        "OPS_NN_INSTALL_TYPE=run",
        f"OPS_NN_INSTALL_PATH_VAL={machine.path}",
        "OPS_NN_VERSION=9.1.0",
    ]
    assert machine.read("share/info/ops_nn/version.info") == "Version=9.1.0\nversion_dir=cann\n"
    assert machine.read("share/info/ops_nn/RECORD") == "opp\n"
    assert "NA,del,NA,opp/a," in machine.read("share/info/ops_nn/script/filelist.csv")
    assert machine.read("var/ascend_package_db.info") == "ops-nn|ops_nn\nops_nn|ops_nn\n"
    assert machine.read("cann_uninstall.sh").splitlines()[-2:] == [
        'uninstall_package "share/info/ops_nn/script"',
        'exit "$failed"',
    ]
    assert [mode(machine.path / name) for name in ("var/ascend_package_db.info", "cann_uninstall.sh")] == [
        0o640,
        0o500,
    ]


@pytest.mark.parametrize(
    "name, script, start, keys",
    [
        ("runtime", None, "Runtime", 8),
        ("hixl", "", "HIXL", 8),
        ("hcomm", "#!/bin/sh", "Hcomm", 8),
        ("ge-x", 'keys="GE-X_Install_Type GE-X_UserName GE-X_UserGroup GE-X_Install_Path_Param"', "GE-X", 4),
    ],
)
def test_each_package_has_its_own_spelling_of_its_settings(machine, packages, name, script, start, keys):
    files = {"opp/a": "a"} | ({} if script is None else {f"share/info/{name}/script/install.sh": script})
    machine.install(packages.release(files, name=name), type="devel")
    settings = machine.read(f"share/info/{name}/ascend_install.info").splitlines()
    assert {f"{start}_Install_Type=devel", f"{start}_Install_Path_Param={machine.path.parent}"} < set(settings)
    assert len(settings) == keys


def test_files_name_the_directory_that_the_link_cann_leads_to(cli, packages, tmp_path):
    write_tree(tmp_path, {"cann-9/share/info": DIRECTORY, "cann": Link("cann-9")})
    files = {"s/ops_custom_install.sh": '#!/bin/sh\necho "$2"', "share/info/ops/bin/prereq_check.bash": ""}
    package = packages.build(files, info="<install_script>s/install.sh</install_script>")
    assert "--version-dir=cann-9\n" in cli("install", package, "--prefix", "cann").stderr
    assert f"VAL={tmp_path}/cann-9\n" in (tmp_path / "cann/share/info/ops/ascend_install.info").read_text()
    assert (tmp_path / f"cann/{NATIVE}-linux/bin/prereq_check.bash").read_text().splitlines() == [
        "#!/usr/bin/env bash",
        f"{tmp_path}/cann-9/share/info/ops/bin/prereq_check.bash",
    ]
    cli("uninstall", "ops", "--prefix", "cann")
    assert set(snapshot(tmp_path / "cann-9")) == {"share", "share/info"}


def test_a_rollback_gives_a_vendor_its_place_in_the_list_again(machine, packages):
    machine.write("opp/vendors/config.ini", "# notes\nother=1\n", 0o644)
    before = machine.tree()
    for name, vendor, version in (("a", "a", "1"), ("b", "b", "1"), ("a", "c", "2")):
        machine.install(packages.release({VENDOR.format(vendor): ""}, version, name))
    machine.rollback("a")
    assert machine.read("opp/vendors/config.ini") == "load_priority=b,a\n# notes\nother=1\n"
    machine.uninstall("a")
    machine.uninstall("b")
    assert machine.tree() == before


def test_the_lines_of_stock_packages_stay_as_they_are(machine, packages):
    machine.write("var/ascend_package_db.info", "Zeta|runtime\nops|runtime\n", 0o644)
    machine.write("cann_uninstall.sh", '#!/bin/sh\n    exit 1\nuninstall_package "x/script"\nexit $R\n', 0o500)
    before = machine.tree()
    machine.install(packages.release({"opp/a": "a"}))
    assert machine.read("var/ascend_package_db.info") == "Zeta|runtime\nops|runtime,ops\n"
    assert machine.read("cann_uninstall.sh").endswith(
        '"x/script"\nuninstall_package "share/info/ops/script"\nexit $R\n'
    )
    machine.uninstall()
    assert machine.tree() == before


def test_a_tree_that_is_open_to_all_stays_so_unless_declined(machine, packages):
    machine.install(packages.release({"opp/a": "a"}, name="a"), for_all=True)
    machine.install(packages.release({"opp/b": "b"}, name="b"))
    assert "installed for all users" in machine.said[0]
    machine.install(packages.release({"opp/c": "c"}, name="c"), for_all=False)
    assert [mode(machine.path / "opp" / name) for name in "abc"] == [0o444, 0o444, 0o440]


def test_vendors_register_newest_first_and_the_list_goes_with_the_last(machine, packages):
    for name, version in (("a", "1"), ("b", "1"), ("a", "2")):
        machine.install(packages.release({VENDOR.format(name): version}, version, name))
    assert machine.read("opp/vendors/config.ini") == "load_priority=b,a\n"
    assert mode(machine.path / "opp/vendors/config.ini") == 0o644
    machine.uninstall("b")
    assert machine.read("opp/vendors/config.ini") == "load_priority=a\n"
    machine.uninstall("a")
    assert machine.tree() == {}


@pytest.mark.parametrize("typed", ["load_priority=x,y", "\ufeffload_priority = x, y,\r\n"])
def test_a_vendor_list_that_was_typed_by_hand_is_understood(machine, packages, typed):
    machine.write("opp/vendors/config.ini", typed, 0o600)
    machine.install(packages.release({VENDOR.format("a"): "", "opp/vendors/config.ini": "load_priority=a"}))
    assert machine.read("opp/vendors/config.ini") == "load_priority=a,x,y\n"
    assert mode(machine.path / "opp/vendors/config.ini") == 0o644


@pytest.mark.parametrize(("before", "after"), [({}, ""), ({"LD_LIBRARY_PATH": "/x"}, ":/x")])
def test_set_env_puts_the_vendor_first_and_adds_no_empty_element(machine, packages, before, after):
    name = "a b$(touch x)`y`'"
    machine.install(packages.release({VENDOR.format(name): ""}))
    directory = machine.path / "opp/vendors" / name
    script = 'set -eu; . "$1"; printf "%s\\n" "$ASCEND_CUSTOM_OPP_PATH" "$LD_LIBRARY_PATH"'
    command = [tool("bash"), "-c", script, "-", directory / "bin/set_env.bash"]
    printed = subprocess.check_output(command, env={"PATH": os.environ["PATH"], **before}, text=True)
    assert printed == f"{directory}\n{directory}/op_api/lib{after}\n"


def test_the_installed_scripts_pass_shellcheck(machine, packages):
    machine.install(packages.release({VENDOR.format("a"): "", "lib": Link("opp")}, name='a "b" $c'))
    scripts = [path for path in machine.path.rglob("*") if path.suffix in (".sh", ".bash")]
    assert len(scripts) == 3
    subprocess.run([tool("shellcheck"), *scripts], check=True)


def test_a_vendor_stays_listed_while_anyone_else_has_it(machine, packages):
    machine.write("conf/vendors.ini", "load_priority=by-hand\n")
    with machine.changing("opp/vendors/config.ini") as path:
        path.symlink_to("../../conf/vendors.ini")
    before = machine.tree()
    for name in "ab":
        machine.install(packages.release({f"opp/vendors/{v}/{name}": "" for v in ("v", "by-hand")}, name=name))
    machine.uninstall("a")
    assert machine.read("conf/vendors.ini") == "load_priority=v,by-hand\n"
    machine.uninstall("b")
    assert machine.tree() == before


def test_verify_notices_a_lost_registration(machine, packages):
    release = packages.release({VENDOR.format("a"): ""})
    machine.install(release)
    machine.remove("opp/vendors/config.ini")
    assert [path for path, _ in machine.faults()] == ["opp/vendors/config.ini"]
    assert machine.install(release).action == "repair" and machine.faults() == set()
