import pytest

from tests.checks.hosts import VARIABLES


@pytest.fixture
def plain_shell(monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
