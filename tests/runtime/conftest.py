from tests.checks.conftest import plain_shell

__all__ = ["plain_shell"]
