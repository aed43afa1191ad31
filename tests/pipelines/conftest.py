import pytest

from tests.pipelines.projects import Builder, Releases, run
from tests.pipelines.roots import Dpkg, Rpm
from tests.support import tool


@pytest.fixture
def build(cli, tmp_path):
    return Builder(cli, tmp_path)


@pytest.fixture
def release(tmp_path):
    return Releases(tmp_path)


@pytest.fixture(params=[Dpkg, Rpm], ids=["deb", "rpm"])
def system(request, tmp_path):
    """A scratch root, and the real package manager that looks after it."""
    return request.param(tmp_path / "root")


@pytest.fixture
def new_key(tmp_path):
    """Makes an SSH key, and a list of allowed signers that names only it."""

    def make(name, options=""):
        key, allowed = tmp_path / name, tmp_path / f"{name}.allowed"
        run(tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key)
        allowed.write_text(f"{name}@example.com {options} {key.with_suffix('.pub').read_text()}")
        return key, allowed

    return make
