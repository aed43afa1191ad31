"""deb and rpm, judged by the real dpkg and rpm."""

import os
import random
import sys

import pytest

from opp_pack.formats.frames import FRAME
from tests.pipelines.projects import BODY, FILES, directory_at, run
from tests.pipelines.roots import Dpkg
from tests.support import CROSS_ARCH, Link, mode, payload, snapshot, tool, write_tree

PREFIX = "/opt/cann"
FIXED = ("--prefix", PREFIX)
DATABASE = "var/ascend_package_db.info"
VENDOR_LIST = "opp/vendors/config.ini"
HOOK = '#!/bin/sh\necho "$*" >>"${3#*=}/../hooks.log"\n'
HOOKED = {
    "files": {"files/ops_custom_install.sh": HOOK, "files/ops_custom_uninstall.sh": HOOK + "exit 3\n"},
    "body": directory_at("script"),
    "info": "<install_script>files/install.sh</install_script>",
}


def vendor(name):
    return {"name": f"vendor-{name}", "files": {"files/a.o": name}, "body": directory_at(f"opp/vendors/{name}")}


def test_installs_what_an_install_for_all_does_in_canns_place(system, build, cli, tmp_path):
    package = build(system.suffix, version="9.1.0")
    cli("install", "--version", "9.1.0", "--for-all", "--prefix", tmp_path / "own", cwd=package.parent.parent)
    system.install(package)

    prefix = system.at("/usr/local/Ascend/cann-9.1.0")
    assert payload(prefix) == payload(tmp_path / "own")
    assert mode(prefix / "opp/kernels/add.o") == 0o444
    assert (prefix / DATABASE).read_text() == (tmp_path / "own" / DATABASE).read_text() == "ops|ops\n"
    assert mode(prefix / DATABASE) == 0o640
    assert (prefix / "share/info/ops/version.info").read_text().startswith("Version=9.1.0\n")
    assert not list(prefix.rglob("*uninstall.sh"))

    assert system.differences("ops") == ""
    (prefix / "opp/kernels/add.o").write_text("sub")
    assert "opp/kernels/add.o" in system.differences("ops")

    system.remove("ops")
    assert not prefix.exists()


@pytest.mark.parametrize("compression", ["zstd", "gzip"])
def test_a_file_that_spans_frames_arrives_whole(system, build, compression):
    content = random.Random(1).randbytes(1000) * (FRAME // 900)
    files = {**FILES, "kernels/large.o": content, "kernels/" + "long" * 50: "name"}
    system.install(build(system.suffix, *FIXED, "--compression", compression, files=files))
    assert system.at(f"{PREFIX}/opp/kernels/large.o").read_bytes() == content
    assert system.at(f"{PREFIX}/opp/kernels/{'long' * 50}").read_text() == "name"


def test_an_upgrade_keeps_an_edit_drops_old_files_and_outdates_bytecode(system, build):
    prefix = system.at(PREFIX)

    def size():
        return run(sys.executable, "-E", "-c", "import tiling; print(tiling.SIZE)", cwd=prefix / "python").stdout

    system.install(build(system.suffix, *FIXED, version="1.0.0-rc1", files={**FILES, "kernels/old.o": "old"}))
    (prefix / "conf/ops.ini").write_text("mine")
    assert size() == "1\n" and list(prefix.glob("python/__pycache__/*.pyc"))

    system.install(build(system.suffix, *FIXED, files={**FILES, "ops.ini": "size=2\n", "tiling.py": "SIZE = 2\n"}))
    assert size() == "2\n"
    assert (prefix / "conf/ops.ini").read_text() == "mine"
    assert not (prefix / "opp/kernels/old.o").exists()
    assert (prefix / DATABASE).read_text() == "ops|ops\n"


def test_an_upgrade_to_another_version_directory_leaves_the_old_one(system, build):
    system.install(build(system.suffix, version="1.0.0", **vendor("a")))
    system.install(build(system.suffix, version="2.0.0", **vendor("a")))
    assert os.listdir(system.at("/usr/local/Ascend")) == ["cann-2.0.0"]
    assert system.at(f"/usr/local/Ascend/cann-2.0.0/{DATABASE}").read_text() == "vendor-a|vendor-a\n"


@pytest.mark.parametrize("first, second", [("ops", "more"), ("more", "ops")])
def test_packages_share_directories_and_links_even_with_different_modes(system, build, first, second):
    body = '<dir_info><path value="host/lib64" install_softlink="lib64"/><path value="opp"/></dir_info>'
    body += directory_at("opp/kernels") + directory_at("host/lib64")
    packages = {
        "ops": build(system.suffix, *FIXED),
        "more": build(system.suffix, *FIXED, name="more", files={"files/mul.o": "mul"}, body=body),
    }
    prefix = system.at(PREFIX)
    system.install(packages[first])
    system.install(packages[second])
    assert (prefix / DATABASE).read_text() == "more|more\nops|ops\n"
    assert system.differences(first) == system.differences(second) == ""

    system.remove(first)
    assert os.readlink(prefix / "lib64") == "host/lib64"
    assert system.differences(second) == ""
    system.remove(second)
    assert not os.listdir(prefix)


def test_a_prefix_that_is_a_link_stays(system, build):
    write_tree(system.at("/opt"), {"cann-9.1.0/set_env.sh": "", "cann": Link("cann-9.1.0")})
    before = snapshot(system.at("/opt"))
    system.install(build(system.suffix, *FIXED))
    assert system.at("/opt/cann-9.1.0/lib64/libops.so").exists()
    system.remove("ops")
    assert snapshot(system.at("/opt")) == before


def test_joins_and_leaves_a_stock_database(system, build):
    stock = "Common|runtime,ops_nn\nops|xops,opsx\nzlib|runtime\n"
    database = write_tree(system.at(PREFIX), {DATABASE: stock}) / DATABASE
    system.install(build(system.suffix, *FIXED))
    assert database.read_text() == stock.replace("opsx", "opsx,ops")
    system.remove("ops")
    assert (database.read_text(), mode(database)) == (stock, 0o644)


def test_a_new_vendor_goes_first_and_an_upgrade_keeps_the_order(system, build):
    listed = system.at(PREFIX) / VENDOR_LIST
    system.install(build(system.suffix, *FIXED, **vendor("a")))
    system.install(build(system.suffix, *FIXED, **vendor("b")))
    system.install(build(system.suffix, *FIXED, version="2.0.0", **vendor("a")))
    assert (listed.read_text(), mode(listed)) == ("load_priority=b,a\n", 0o644)
    assert (listed.parent / "a/bin/set_env.bash").is_file()
    system.remove("vendor-b")
    assert listed.read_text() == "load_priority=a\n"
    system.remove("vendor-a")
    assert not os.listdir(system.at(PREFIX))


def test_an_upgrade_unlists_the_vendors_that_it_no_longer_ships(system, build):
    def release(version, *directories):
        content = vendor("a") | {"body": "".join(map(directory_at, directories))}
        return build(system.suffix, *FIXED, version=version, **content)

    listed = system.at(PREFIX) / VENDOR_LIST
    system.install(release("1.0.0", "opp/vendors/a", "opp/vendors/aa"))
    system.install(build(system.suffix, *FIXED, **vendor("b")))
    system.install(release("2.0.0", "opp/vendors/aa", "opp/vendors/c"))
    assert listed.read_text() == "load_priority=c,b,aa\n"
    system.install(release("3.0.0", "opp/built-in"))
    assert listed.read_text() == "load_priority=b\n"
    assert not list(system.at(PREFIX).rglob(".*"))


def test_a_reinstall_keeps_the_order_of_the_vendors(system, build):
    package = build(system.suffix, *FIXED, **vendor("a"))
    system.install(package)
    system.install(build(system.suffix, *FIXED, **vendor("b")))
    system.call("--install" if system.suffix == "deb" else "--reinstall", package)
    assert (system.at(PREFIX) / VENDOR_LIST).read_text() == "load_priority=b,a\n"


@pytest.mark.parametrize("text", ["load_priority = x, a\n", "load_priority=x,a\r\n"])
def test_a_vendor_list_that_was_edited_by_hand_keeps_its_other_vendors(system, build, text):
    listed = write_tree(system.at(PREFIX), {VENDOR_LIST: text}) / VENDOR_LIST
    system.install(build(system.suffix, *FIXED, **vendor("a")))
    assert listed.read_bytes() == b"load_priority=x,a\n"
    system.remove("vendor-a")
    assert listed.read_bytes() == b"load_priority=x\n"


def test_hooks_run_and_a_failing_uninstall_hook_stops_nothing(system, build):
    system.install(build(system.suffix, *FIXED, **HOOKED))
    system.install(build(system.suffix, *FIXED, version="2.0.0", **HOOKED))
    assert "the uninstall hook failed" in system.remove("ops").stderr
    calls = [line.split() for line in system.at("/opt/hooks.log").read_text().splitlines()]
    assert [call[4] for call in calls] == ["--stage=install", "--stage=upgrade", "--stage=uninstall"]
    assert calls[0][:3] == ["--install-path=/opt", "--version-dir=cann", f"--common-parse-dir={PREFIX}"]
    assert not os.listdir(system.at(PREFIX))


def test_names_that_look_like_shell_stay_text(system, build):
    odd = "it's $HOME `y` * %{name} \\n"
    system.install(build(system.suffix, "--prefix", f"/opt/{odd}", **vendor(odd) | {"name": "odd"}))
    assert (system.at("/opt") / odd / VENDOR_LIST).read_text() == f"load_priority={odd}\n"
    system.remove("odd")
    assert not os.listdir(system.at("/opt") / odd)


def test_requirements_are_enforced_under_canns_names(system, build):
    needs = 'required_package_runtime_version=">=8.5, <9.2, 10.0"\nrequired_package_ops_base_version=">=1"\n'
    package = build(system.suffix, *FIXED, files={**FILES, "version.info": needs})

    def other(name, version, info=""):
        content = {"name": name, "info": info, "files": {"files/a": ""}, "body": directory_at(name)}
        return build(system.suffix, *FIXED, version=version, **content)

    system.install(other("base", "1.0", "<share_info_name>ops_base</share_info_name>"))
    system.install(other("runtime", "9.2.0-rc1"))
    assert "npu-runtime" in system.install(package, status=1).stderr
    system.install(other("runtime", "10.0.3"))
    system.install(package)
    assert system.at(f"{PREFIX}/lib64/libops.so.1").read_text() == "library"


def test_describes_itself_for_the_other_architecture(system, build):
    settings = 'summary = "Opérateurs: 100% $HOME"\nmaintainer = "Ops <ops@example.com>"\npackage-prefix = "/x"'
    package = build(system.suffix, arch=CROSS_ARCH, version="8.2.RC1", name="Ops_Math", settings=settings)
    arch = {"aarch64": "arm64", "x86_64": "amd64"}[CROSS_ARCH] if system.suffix == "deb" else CROSS_ARCH
    assert system.fields(package) == [
        "ops-math",
        "8.2~rc.1",
        arch,
        "Ops <ops@example.com>",
        "Opérateurs: 100% $HOME",
    ]


def test_scripts_stay_inside_the_root_that_dpkg_names(build, tmp_path):
    system, prefix = Dpkg(tmp_path / "root"), tmp_path / "cann"
    system.call("--force-script-chrootless", "--install", build("deb", "--prefix", prefix, **vendor("a")))
    assert {DATABASE, VENDOR_LIST} <= set(snapshot(system.at(str(prefix))))
    assert not prefix.exists()


@pytest.mark.parametrize("content", [{}, vendor("it's $a") | {"name": "odd"}, HOOKED], ids=["plain", "vendor", "hooks"])
def test_scripts_pass_shellcheck(build, tmp_path, content):
    scripts = tmp_path / "scripts"
    run(tool("dpkg-deb"), "--control", build("deb", *FIXED, **content), scripts)
    package = build("rpm", **content)
    for tag in ("PREIN", "POSTIN", "PREUN", "POSTUN", "POSTTRANS"):
        query = [tool("rpm"), "--dbpath", tmp_path / "db", "-qp", "--queryformat", f"%|{tag}?{{%{{{tag}}}}}|"]
        (scripts / tag).write_text(run(*query, package).stdout)
    found = [path for path in scripts.iterdir() if path.read_text().startswith("#!/bin/sh")]
    assert len(found) == 8 + (content is HOOKED)
    run(tool("shellcheck"), *found)


@pytest.mark.parametrize(
    "suffix, words, content, message",
    [
        ("deb", ["--prefix", "relative"], {}, "absolute path"),
        ("rpm", ["--prefix", "/opt/.."], {}, "cannot be the prefix"),
        ("deb", [], {"version": "1!2.0"}, "cannot be the version"),
        ("deb", [], {"name": "my ops"}, "cannot be the name"),
        ("deb", [], {"settings": 'maintainer = "a\\nEssential: yes"'}, "not one line"),
        ("deb", [], {"files": {**FILES, "kernels/a\nb": ""}}, "control character"),
        ("rpm", [], {"files": {**FILES, "kernels/\udcff": ""}}, "not UTF-8"),
        ("rpm", [], {"body": BODY.replace('"libops.so"', '"libops.so" install_own="7:7"')}, "only by name"),
        ("run", ["--prefix", "/opt"], {"status": 2}, "--prefix is for a deb or rpm"),
    ],
)
def test_refuses_what_the_format_cannot_hold(build, suffix, words, content, message):
    assert message in build.refusal(suffix, *words, **content)
