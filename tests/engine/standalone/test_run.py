"""A real .run, called by a real shell, on a bare Python: the oldest that it supports, and the current one."""

import json
import os
import shutil
import subprocess

import pytest

from opp_pack.engine.archive.bundle import sources
from tests.support import (
    CROSS_ARCH,
    CURRENT_PYTHON,
    NATIVE,
    OLDEST_PYTHON,
    as_user,
    mode,
    needs_root,
    payload,
    python,
    require_mounts,
    snapshot,
    tool,
    write_tree,
)


@pytest.fixture(params=[OLDEST_PYTHON, CURRENT_PYTHON])
def call(request, home, uid, scratch):
    """Call a script as `uid`, with nothing on PATH but dirname and one Python."""
    (scratch / "bin").mkdir()
    (scratch / "bin/dirname").symlink_to(tool("dirname"))
    (scratch / f"bin/python{request.param}").symlink_to(python(request.param, uid))

    def run(*words, status=0, shell="dash", env=None, cwd=home):
        environment = {"PATH": f"{scratch}/bin", "HOME": str(home), "LC_ALL": "C", **(env or {})}
        command = [tool(shell), *map(str, words)]
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, **as_user(uid))
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr and "unexpected" not in done.stderr
        return done

    return run


@pytest.fixture
def built(packages, scratch):
    def build(files, version="1.0.0", name="ops", **options):
        package = packages.build(files, version, name, suffix="run", **options)
        return shutil.copy(package, scratch / f"{package.parent.name}.run")

    return build


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_install_upgrade_rollback_and_cann_uninstall(call, built, home, uid, shell):
    old, new, prefix = built({"opp/说明 a": "old"}), built({"opp/b": "new"}, "2.0"), home / "Ascend/cann"
    where = f"--install-path={home}/Ascend"
    assert "is not installed" in call(new, "--upgrade", where, status=1).stderr
    call(old, "--full", "--quiet", "--nox11", "--pylocal", where, shell=shell)
    assert mode(prefix / "opp/说明 a") == (0o444 if uid == 0 else 0o440)
    before = snapshot(prefix)
    assert "remove" in call(new, "--upgrade", "--dry-run", where).stdout
    call(new, "--upgrade", f"--install-path={prefix}", shell=shell)
    assert set(payload(prefix)) == {"opp", "opp/b"}
    call(new, "--verify", where)
    call(new, "--rollback", where)
    assert snapshot(prefix) == before
    stock_uninstaller = {"share/info/b/script/uninstall.sh": "#!/bin/sh\nexit 9\n"}
    call(built(stock_uninstaller, name="b"), "--install", where)
    call(built({"opp/c": "c"}, name='c "$HOME;touch x" `y`\\'), "--devel", where)
    call(prefix / "cann_uninstall.sh", shell=shell)
    assert os.listdir(prefix) == [] and os.listdir(home) == ["Ascend"]


def test_the_cli_and_the_run_install_the_same_tree(call, built, home, machine, cli):
    package = built({"opp/a": "a"})
    call(package, "--full", "--no-for-all", f"--install-path={home}")
    assert json.loads(cli("install", package, "--prefix", home / "cann", "--json").stdout)["changed"] is False
    machine.write("opp/a", "b")
    assert call(package, "--verify", f"--install-path={home}", status=1).stdout == "ops: opp/a: content differs\n"
    call(package, "--uninstall", f"--install-path={home}")
    assert os.listdir(machine.path) == []


def test_it_runs_by_a_relative_path_with_spaces_from_a_read_only_directory(call, built, home, scratch):
    directory = scratch / "read only"
    directory.mkdir()
    shutil.copy(built({"opp/a": "a"}), directory / "my ops.run")
    directory.chmod(0o555)
    call("my ops.run", "--run", "--install-path=~/a b", cwd=directory, env={"TMPDIR": "/nowhere"})
    assert (home / "a b/cann/opp/a").read_text() == "a"


@needs_root
def test_it_needs_no_tmp_and_no_shared_memory(packages, tmp_path):
    package = packages.build({"opp/big": os.urandom(17 << 20), "opp/small": "x"}, suffix="run")
    script = (
        'mount --bind "$1" /mnt && for d in /tmp /dev/shm; do mount -t tmpfs -o ro,noexec t $d; done;'
        "cd /mnt && ./ops.run --full --install-path=/mnt"
    )
    require_mounts()
    env = {**os.environ, "OPP_PACK_PYTHON": python(CURRENT_PYTHON, 0)}
    subprocess.run(["unshare", "--mount", "sh", "-c", script, "-", package.parent], check=True, env=env)
    assert (package.parent / "cann/opp/small").read_text() == "x"


def test_flags_that_only_look(call, built, home):
    package = built({"opp/a": "a", "version.info": "required_package_runtime_version=9.1"})
    assert "runtime 9.1" in call(package, "--info").stdout
    assert "opp/a" in call(package, "--list").stdout
    assert "--install-path" in call(package, "--help").stdout
    assert call(package, "--version").stdout == "1.0.0\n"
    assert "runtime 9.1, which is not installed" in call(package, "--check", f"--install-path={home}", status=1).stderr
    call(package, "--pre-check", "--full", f"--install-path={home}", status=1)
    assert "say what to do" in call(package, status=2).stderr
    call(package, "--full", "--uninstall", status=2)
    call(package, "--full", "--install-path=", status=2)
    assert os.listdir(home) == []


def test_extract_only_unpacks_into_directories_that_can_be_added_to(call, built, home):
    package = built({"opp/a": "a"})
    call(package, "--noexec", "--extract=out")
    assert os.listdir(home / "out") == ["opp"] and mode(home / "out/opp") == 0o750
    assert "exists already" in call(package, "--noexec", "--extract=out", status=1).stderr


def test_docker_root_goes_in_front_but_is_not_recorded(call, built, home):
    done = call(built({"opp/a": "a"}), "--full", "--setenv", f"--docker-root={home}/", "--install-path=/opt/A")
    assert "OPS_INSTALL_PATH_VAL=/opt/A/cann\n" in (home / "opt/A/cann/share/info/ops/ascend_install.info").read_text()
    assert "set_env.sh" in done.stderr


def test_another_architecture_installs_with_a_notice(call, built, home):
    done = call(built({"opp/a": "a"}, arch=CROSS_ARCH), "--full", f"--install-path={home}")
    assert f"this package is for {CROSS_ARCH}, and this machine is {NATIVE}" in done.stderr


def test_a_piped_file_asks_to_be_saved_and_a_cut_header_fails(packages, tmp_path):
    content = packages.build({"opp/a": "a"}, suffix="run").read_bytes()
    for shell in ("dash", "bash"):
        piped = subprocess.run([tool(shell), "-s", "--", "--info"], input=content, capture_output=True)
        assert piped.returncode == 1 and b"Save it first" in piped.stderr
    header = content.partition(b"\x28\xb5\x2f\xfd")[0]
    for length in range(len("#!/bin/sh\n{"), len(header), 37):
        (tmp_path / "cut.run").write_bytes(header[:length])
        assert subprocess.run([tool("dash"), tmp_path / "cut.run", "--info"], capture_output=True).returncode, length


def test_a_missing_python_or_a_cut_file_is_explained(call, built):
    package = built({"opp/a": "a"})
    assert "apt-get install python3" in call(package, "--info", env={"PATH": "/nowhere"}, status=1).stderr
    os.truncate(package, os.path.getsize(package) - 1000)
    assert "damaged or incomplete" in call(package, "--info", status=1).stderr


def test_a_python_that_is_too_old_is_named_and_a_broken_one_is_passed_over(call, built, scratch):
    package, shims = built({"opp/a": "a"}), scratch / "shims"
    write_tree(shims, {"python3": "#!/bin/sh\necho 3.6\n", "python3.14": "#!/bin/sh\nexit 127\n"})
    for shim in (shims, *shims.iterdir()):
        shim.chmod(0o755)
    refusal = call(package, "--info", env={"PATH": str(shims)}, status=1).stderr
    assert refusal.startswith("error: this needs Python 3.7 or newer, but python3 is Python 3.6")
    assert call(package, "--info", env={"PATH": f"{shims}:{scratch}/bin"}).stderr == ""


def test_the_oldest_python_loads_every_module_of_the_engine(built):
    names = [name[:-3].replace("/", ".") for name in sources() if name.endswith(".py")]
    program = "import sys; sys.path.insert(0, sys.argv[1]); print(len([__import__(name) for name in sys.argv[2:]]))"
    command = [python(OLDEST_PYTHON, os.geteuid()), "-I", "-S", "-W", "error", "-c", program, built({"a": "a"}), *names]
    assert int(subprocess.check_output(command)) == len(names) > 40


@needs_root
def test_without_libzstd_only_a_gzip_build_installs(cli, tmp_path):
    program = python(OLDEST_PYTHON, 0)
    find = "import ctypes; ctypes.CDLL('libzstd.so.1'); print(*{l.split()[-1] for l in open('/proc/self/maps')})"
    (library,) = [
        path for path in subprocess.check_output([program, "-c", find], text=True).split() if "libzstd" in path
    ]
    (tmp_path / "stage").mkdir()
    (tmp_path / "ops.xml").write_text('<block name="ops"><dir_info><path value="opp"/></dir_info></block>')

    def install(codec):
        cli("build", "ops.xml", "--from", "stage", "--version", "1", "--format", "run", "--compression", codec)
        script = 'mount --bind /dev/null "$1" && exec dist/*.run --full --install-path=.'
        command = ["unshare", "--mount", "sh", "-c", script, "-", library]
        env = {**os.environ, "OPP_PACK_PYTHON": program}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    require_mounts()
    assert "apt-get install libzstd1" in install("zstd").stderr
    assert install("gzip").returncode == 0 and (tmp_path / "cann/opp").is_dir()


def test_the_header_passes_shellcheck(packages, tmp_path):
    content = packages.build({"opp/a": "a"}, "1", "it's `x`", suffix="run").read_bytes()
    (tmp_path / "header.sh").write_bytes(content.partition(b"\x28\xb5\x2f\xfd")[0])
    subprocess.run([tool("shellcheck"), tmp_path / "header.sh"], check=True)
