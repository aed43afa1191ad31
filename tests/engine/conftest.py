import os
import tempfile
from pathlib import Path

import pytest

from tests.engine.machine import Machine, remove_tree
from tests.support import NOBODY, Packages


@pytest.fixture(scope="session")
def loaded(tmp_path_factory):
    """Load all that the engine loads late, since another user may be unable to read Python's own files."""
    directory = tmp_path_factory.mktemp("loaded")
    hook = {"script/ops_custom_install.sh": "#!/bin/sh\n"}
    release = Packages(directory).release(hook, info="<install_script>script/install.sh</install_script>")
    Machine(directory / "prefix", os.geteuid()).install(release)


@pytest.fixture(params=["root", "user"])
def uid(request, loaded):
    """Root hides every fault that a directory of mode 550 causes, so tests run as both."""
    if os.geteuid() and request.param == "root":
        pytest.skip("needs root")
    return 0 if request.param == "root" else os.geteuid() or NOBODY


@pytest.fixture
def scratch():
    """A directory that all users can enter. In memory, where a sync does not wait for other tests' writes."""
    directory = Path(tempfile.mkdtemp(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None))
    directory.chmod(0o755)
    yield directory
    remove_tree(directory)


@pytest.fixture
def home(scratch, uid):
    directory = scratch / "home"
    directory.mkdir()
    if os.geteuid() == 0:
        os.chown(directory, uid, uid)
    return directory


@pytest.fixture
def machine(home, uid):
    return Machine(home / "cann", uid)
