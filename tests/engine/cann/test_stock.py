"""Living beside, and upgrading, packages that CANN's own installers put in a prefix."""

import pytest

from opp_pack.engine.model.errors import PackError
from tests.conventions.wheels import wheel
from tests.engine.cann.stock import install_stock, row
from tests.support import CROSS_ARCH, NATIVE, config, mode, plan_of, release_of, write_package

COPY_ALL = "<copy_all>true</copy_all>"


def test_status_and_conflicts_name_a_stock_package(machine, packages):
    install_stock(machine, "runtime")
    assert machine.status()["runtime"][:4] == ("runtime", "0.9.0", NATIVE, "CANN")
    with pytest.raises(PackError) as refusal:
        machine.install(packages.release({"opp/kernels/deep/add.o": "ours"}))
    assert "opp/kernels/deep/add.o belongs to runtime (installed by CANN)" in refusal.value.details
    with pytest.raises(PackError, match="installed by CANN's own installer"):
        machine.uninstall("runtime")


def test_our_uninstall_spares_what_a_later_stock_package_lists(machine, packages):
    machine.install(packages.release({"opp/empty/ours": "x", "opp/shared": "x"}))
    install_stock(machine, "runtime", rows=[row("mkdir", "opp/empty"), row("copy", "opp/shared")])
    machine.uninstall()
    assert {"opp/empty", "opp/shared"} <= set(machine.tree()) and "opp/empty/ours" not in machine.tree()


def test_our_build_upgrades_the_stock_package_and_rolls_back_to_it(machine, packages):
    install_stock(machine)
    before = machine.tree()
    header = '<generate_info value="h" install_path="opp" install_type="devel"/>'
    machine.install(packages.release({"opp/lib.so": "ours", "conf/ops.ini": "new"}, extra=header))
    assert {path for path in machine.tree() if path.startswith("opp")} == {"opp", "opp/lib.so"}
    assert [machine.read(name) for name in ("opp/lib.so", "conf/ops.ini", "../outside")] == [
        "ours",
        "edited",
        "precious",
    ]
    assert machine.read("var/ascend_package_db.info") == "ops|ops\n"
    assert [package.installer for package in machine.status().values()] == ["opp-pack"]
    machine.rollback()
    assert machine.tree() == before
    assert [package.installer for package in machine.status().values()] == ["CANN"]


def test_a_newer_stock_package_is_not_replaced_by_accident(machine, packages):
    install_stock(machine, version="2.0.0")
    with pytest.raises(PackError, match="is older"):
        machine.install(packages.release({"opp/lib.so": "ours"}))


def test_a_package_that_stock_scripts_removed_is_reported_and_can_be_installed_again(machine, packages):
    machine.install(packages.release({"opp/a": "a"}, "2.0"))
    for path in ("opp", "share/info/ops/RECORD", "var", "cann_uninstall.sh"):
        machine.remove(path)
    assert machine.status()["ops"].state == "removed by CANN's scripts"
    machine.install(packages.release({"opp/a": "a"}, "1.0"))
    assert machine.status()["ops"].state == "installed" and machine.faults() == set()
    assert machine.read("var/ascend_package_db.info") == "ops|ops\n"


def test_a_stock_install_over_ours_is_reported_and_survives_our_uninstall(machine, packages):
    machine.install(packages.release({"opp/lib.so": "ours", "opp/only-ours": "x"}))
    install_stock(machine)
    machine.uninstall()
    assert machine.read("opp/lib.so") == "stock" and "opp/only-ours" not in machine.tree()
    assert machine.read("var/ascend_package_db.info") == "Common|ops\n"


@pytest.mark.parametrize("native", ["ours", "stock"])
def test_a_foreign_build_adds_its_libraries_beside_the_native_package(machine, packages, native):
    def files(arch):
        return {"opp/lib.so": arch, f"opp/linux/{arch}/lib.so": arch, f"{arch}-linux/include/a.h": arch}

    if native == "ours":
        machine.install(packages.release(files(NATIVE)))
    else:
        install_stock(machine)
    before = machine.tree()
    machine.install(packages.release(files(CROSS_ARCH), "0.1", arch=CROSS_ARCH))
    after = machine.tree()
    assert {path for path in before if before[path] != after[path]} == {"cann_uninstall.sh"}
    assert machine.read(f"opp/linux/{CROSS_ARCH}/lib.so") == CROSS_ARCH
    assert set(machine.status()) == {"ops", f"ops:{CROSS_ARCH}"} and f"{CROSS_ARCH}-linux" not in after
    machine.uninstall(f"ops:{CROSS_ARCH}")
    assert machine.tree() == before


def test_a_foreign_build_on_its_own_is_installed_whole(machine, packages):
    machine.install(packages.release({"opp/lib.so": "1"}, arch=CROSS_ARCH))
    machine.install(packages.release({"opp/lib.so": "2"}, "2", arch=CROSS_ARCH))
    assert machine.read("opp/lib.so") == "2" and mode(machine.path / "opp") == 0o550


def test_a_stock_install_of_the_same_version_is_noticed_too(machine, packages):
    machine.install(packages.release({"opp/lib.so": "ours"}))
    install_stock(machine, version="1.0.0")
    machine.write("share/info/ops/ascend_install.info", "OPS_VERSION=1.0.0\n")
    machine.uninstall()
    assert machine.read("opp/lib.so") == "stock"


def test_our_file_in_a_stock_packages_directory_is_ours_to_upgrade_and_remove(machine, packages):
    install_stock(machine, "runtime")
    before = machine.tree()
    for version in "12":
        machine.install(packages.release({"opp/kernels/ours/a.o": version}, version))
    machine.uninstall()
    assert machine.tree() == before


def test_what_a_stock_table_omits_is_upgraded_and_removed_too(machine, packages):
    install_stock(machine, rows=[row("mkdir", "extras")])
    machine.write("extras/same", "same")
    machine.write("extras/changed", "old")
    before = machine.tree()
    xml = config(info=COPY_ALL)
    plan = plan_of(packages.directory, xml, {"extras/same": "same", "extras/changed": "new"})
    release = release_of(write_package(plan, packages.directory / "ops"))
    machine.install(release)
    machine.rollback()
    assert machine.tree() == before
    machine.install(release)
    machine.uninstall()
    assert not [path for path in machine.tree() if path.startswith(("extras", "share/info/ops"))]


def test_a_stock_build_of_the_same_files_is_noticed_and_takes_our_line_away(machine, packages):
    scripts = '<file_info dst_path="share/info/ops" install_path="share/info/ops"><file value="script" entity="true"/>'
    files = {"opp/lib.so": "same", "share/info/ops/script/uninstall.sh": "#!/bin/sh\n"}
    machine.install(packages.release(files, extra=f"{scripts}</file_info>"))
    stock_line = 'uninstall_package "share/info/ops/script"'
    lines = machine.read("cann_uninstall.sh").splitlines()
    kept = [line for line in lines if stock_line not in line]  # as the stock installer's sed does
    assert len(kept) == len(lines) - 1 and machine.status()["ops"].state == "installed"
    machine.write("cann_uninstall.sh", "\n".join([*kept[:-1], stock_line, kept[-1]]))
    assert [path for path, _ in machine.faults()] == ["share/info/ops/script/filelist.csv"]
    machine.uninstall()
    assert machine.read("opp/lib.so") == "same" and stock_line in machine.read("cann_uninstall.sh")


def test_a_stock_upgrade_is_noticed_although_it_writes_the_same_settings(machine, packages):
    machine.install(packages.release({"opp/lib.so": "ours"}, name="runtime"))
    settings, uninstall_all = machine.read("share/info/runtime/ascend_install.info"), machine.read("cann_uninstall.sh")
    install_stock(machine, "runtime", "2.0")
    machine.write("share/info/runtime/ascend_install.info", settings)
    machine.write("cann_uninstall.sh", uninstall_all)
    machine.uninstall("runtime")
    assert machine.read("opp/lib.so") == "stock"


def test_new_bytecode_does_not_stop_a_rollback_to_a_stock_package(machine, packages):
    bytecode = "opp/impl/__pycache__/a.cpython-311.pyc"
    install_stock(machine, rows=[row("copy_entity", "opp/impl")], files={"opp/impl/a.py": "stock", bytecode: "stock"})
    machine.install(packages.release({"opp/impl/a.py": "ours"}))
    assert bytecode not in machine.tree()
    machine.write(bytecode, "ours")
    machine.rollback()
    assert machine.read("opp/impl/a.py") == "stock" and bytecode not in machine.tree()


def test_our_uninstall_spares_what_the_scripts_of_its_stock_successor_have_made(machine, packages):
    stubs, header = f"{NATIVE}-linux/devlib/linux/{NATIVE}", f"{NATIVE}-linux/include/acl/acl.h"
    files = {f"{stubs}/libacl.so": "", header: "", "python/site-packages/es-1.0-py3-none-any.whl": wheel("es", {})}
    xml = config(f'<file_info install_path="{stubs}"><file value="libacl.so"/></file_info>', COPY_ALL, name="runtime")
    plan = plan_of(packages.directory, xml, files, arch=NATIVE)
    machine.install(release_of(write_package(plan, packages.directory / "runtime")))
    install_stock(machine, "runtime", "2.0", [row("copy", f"{stubs}/libacl.so")], {header: "stock"})
    before = machine.tree()
    assert {f"{NATIVE}-linux/devlib/libacl.so", f"{NATIVE}-linux/include/acl/acl_op.h"} <= before.keys()
    result = machine.uninstall("runtime")
    assert before.keys() - machine.tree().keys() == {"share/info/runtime/script/uninstall.sh"}
    assert not result.not_ours


@pytest.mark.parametrize("runtime_stays", [True, False])
def test_the_placeholders_of_a_stock_runtime_return_only_while_that_is_installed(machine, packages, runtime_stays):
    header = "include/acl/acl_op.h"
    install_stock(machine, "runtime", rows=[row("mkdir", "include/acl")], files={header: "/* empty */\n"})
    machine.install(packages.release({header: "int op(void);"}, name="ge-executor"))
    if not runtime_stays:
        machine.remove("share/info/runtime")
    machine.uninstall("ge-executor")
    assert (header in machine.tree()) == runtime_stays


def test_the_mode_that_a_stock_package_gives_a_shared_directory_is_no_fault(machine, packages):
    machine.install(packages.release({"opp/shared/a": "", "opp/own/a": ""}))
    install_stock(machine, "runtime", rows=[row("mkdir", "opp/shared")], files={"other": ""})
    for name in ("shared", "own"):
        (machine.path / "opp" / name).chmod(0o750)
    assert [path for path, _ in machine.faults() if path.startswith("opp")] == ["opp/own"]
