import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.support import Packages

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ.pop("PYTHONUNBUFFERED", None)  # containers often set it, and it hides output that comes out of order


@pytest.fixture
def cli(tmp_path):
    """Run the real command in `tmp_path`, and require its exit status."""

    def run(*words, status=0, cwd=tmp_path, env=None, **options):
        # Should a test forget --prefix, the default must still be a scratch directory.
        scratch = {"ASCEND_HOME_PATH": str(tmp_path / "default-prefix")}
        done = subprocess.run(
            [sys.executable, "-m", "opp_pack", *map(str, words)],
            cwd=cwd,
            env={**os.environ, **scratch, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            **options,
        )
        assert done.returncode == status, done.stderr + done.stdout
        assert "Traceback" not in done.stderr and "error: unexpected" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def packages(tmp_path):
    return Packages(tmp_path / "packages")
