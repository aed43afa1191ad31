import json

import pytest

from opp_pack.ops.catalog import read_source
from opp_pack.ops.paddle.migrate import migrate
from opp_pack.ops.paddle.program import dump_program, load_program


@pytest.fixture
def write(tmp_path):
    """Write text or bytes as they are, and anything else as JSON."""

    def run(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return run


@pytest.fixture
def catalog(write):
    return lambda name, content: read_source(write(name, content))


@pytest.fixture
def migrated(write, tmp_path):
    """The program after the patches, which are the text of 2.yaml or a table of texts by version."""

    def run(document, patches, to=None):
        for version, text in ({2: patches} if isinstance(patches, str | bytes) else patches).items():
            write(f"patches/{version}.yaml", text)
        loaded = load_program(write("old.json", document))
        return json.loads(dump_program(loaded, migrate(loaded, tmp_path / "patches", to).version))

    return run
