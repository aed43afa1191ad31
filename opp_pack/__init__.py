"""Build and install operator packages for Ascend AI processors."""

from .engine import __version__
lazy from .api.build import build
lazy from .api.diff import diff
lazy from .api.install import install, prune, rollback, uninstall
lazy from .api.lint import lint
lazy from .api.status import owners, status
lazy from .api.verify import verify
lazy from .checks.findings import LintFinding, LintResult
lazy from .compare.result import DiffResult
lazy from .engine.model.errors import PackError
lazy from .engine.model.results import to_json
lazy from .engine.operations.result import ChangeResult, PackageStatus, PathOwners, PruneResult, VerifyResult
lazy from .formats.outputs import BuiltPackage

__all__ = [
    "BuiltPackage",
    "ChangeResult",
    "DiffResult",
    "LintFinding",
    "LintResult",
    "PackError",
    "PackageStatus",
    "PathOwners",
    "PruneResult",
    "VerifyResult",
    "__version__",
    "build",
    "diff",
    "install",
    "lint",
    "owners",
    "prune",
    "rollback",
    "status",
    "to_json",
    "uninstall",
    "verify",
]
