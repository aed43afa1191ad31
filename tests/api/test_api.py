"""What the Python API promises to the process that calls it."""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import opp_pack
from opp_pack.engine.model.errors import ManyErrors
from tests.support import REPOSITORY, config, payload, write_tree

FILES = {f"stage/opp/file-{number}": os.urandom(1 << 20) for number in range(12)}  # enough for several workers
MANIFEST = config('<file_info><file value="opp" install_mod="640" subdir_mod="750"/></file_info>')


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path, {"ops.xml": MANIFEST, **FILES}))
    return tmp_path


def whole_life(directory, **callbacks):
    """Call each function that works on files, and return the tree as it was installed."""
    prefix = directory / "cann"
    assert opp_pack.lint("ops.xml", stage="stage", version="1").ok
    old, new = (
        opp_pack.build("ops.xml", stage="stage", version=version, out=directory / "dist", **callbacks)[0]
        for version in "12"
    )
    assert opp_pack.diff(old.path, new.path).new.version == "2"
    for package in (old, new):
        opp_pack.install(package.path, prefix=prefix, **callbacks)
    assert opp_pack.rollback("ops", prefix=prefix).version == opp_pack.status(prefix=prefix)[0].version == "1"
    assert opp_pack.verify(prefix=prefix).ok
    tree = payload(prefix)
    opp_pack.uninstall("ops", prefix=prefix)
    return tree


def process_state():
    umask = os.umask(0)
    os.umask(umask)
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    return umask, handlers, blocked, os.getcwd(), dict(os.environ), os.listdir("/proc/self/fd")


def test_the_examples_in_the_docs_run(project):
    examples = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/api.md").read_text(), re.DOTALL)
    # In a process without threads, so that the workers are forked.
    done = subprocess.run([sys.executable, "-W", "error", "-c", "".join(examples)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "ops is not installed" in done.stdout and "Installed ops 2.0" in done.stdout


def test_nothing_is_printed_and_the_process_is_left_as_it_was(project, capfd):
    before, progress = process_state(), []
    whole_life(project, on_progress=lambda *report: progress.append(report))
    assert process_state() == before and capfd.readouterr() == ("", "")
    assert progress[-1][1] == progress[-1][2]


def test_threads_can_work_at_the_same_time(project):
    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(whole_life, [project / name for name in "abc"])
    assert len(first) == len(FILES) + 1 and others == [first, first]


@pytest.mark.parametrize("exception", [KeyboardInterrupt, ValueError, BrokenPipeError])
def test_an_exception_in_a_callback_undoes_the_change(project, exception):
    def fail(activity, *_):
        if activity == "Unpacking":
            raise exception

    opp_pack.install("ops.xml", stage="stage", version="1", prefix="cann")
    before = payload(project / "cann")
    write_tree(project, {"stage/opp/file-0": "changed"})
    with pytest.raises(exception):
        opp_pack.install("ops.xml", stage="stage", version="2", prefix="cann", on_progress=fail)
    assert payload(project / "cann") == before and opp_pack.verify(prefix="cann").ok


@pytest.mark.parametrize(
    "call",
    [
        lambda: opp_pack.build("absent.xml"),
        lambda: opp_pack.build("ops.xml", stage="stage", version="1", format="zip"),
        lambda: opp_pack.diff("absent.run", "ops.xml"),
        lambda: opp_pack.install("ops.xml", stage="stage", version="1", prefix="ops.xml/cann"),
        lambda: opp_pack.uninstall(prefix="cann"),
        lambda: opp_pack.prune("", prefix="cann"),
        lambda: opp_pack.verify(prefix="cann"),
    ],
)
def test_every_failure_is_a_pack_error(project, call):
    with pytest.raises(opp_pack.PackError):
        call()


def test_errors_survive_the_way_back_from_another_process():
    error = opp_pack.PackError("cause", "advice", where="file")
    for each in (error, ManyErrors([error, error])):
        assert str(pickle.loads(pickle.dumps(each))) == str(each)


def test_a_deleted_current_directory_is_named(project, monkeypatch):
    (project / "gone").mkdir()
    monkeypatch.chdir("gone")
    (project / "gone").rmdir()
    with pytest.raises(opp_pack.PackError, match="current directory has been deleted"):
        opp_pack.install(project / "ops.xml", prefix=project / "cann")


def test_a_result_is_frozen_and_is_what_the_command_prints(project, cli):
    result = opp_pack.install("ops.xml", stage="stage", version="1", prefix="cann", dry_run=True)
    with pytest.raises(AttributeError):
        result.action = "other"
    printed = cli("install", "ops.xml", "--from", "stage", "--version", "1", "--prefix", "cann", "--dry-run", "--json")
    assert json.loads(printed.stdout) == opp_pack.to_json(result)


def test_the_api_loads_neither_typer_nor_rich():
    program = "import sys, opp_pack; [getattr(opp_pack, name) for name in opp_pack.__all__]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "opp_pack.api.build" in loaded and not {"typer", "rich"} & set(loaded)
