"""Build and install operator packages for Ascend AI processors."""

from opp_pack.engine import __version__
lazy from opp_pack.api.build import build
lazy from opp_pack.api.diff import diff
lazy from opp_pack.api.doctor import DoctorResult, doctor
lazy from opp_pack.api.install import install, prune, rollback, uninstall
lazy from opp_pack.api.lint import lint
lazy from opp_pack.api.status import owners, status
lazy from opp_pack.api.verify import verify
lazy from opp_pack.api.which import which
lazy from opp_pack.checks.findings import LintFinding, LintResult
lazy from opp_pack.compare.result import DiffResult
lazy from opp_pack.engine.model.errors import PackError
lazy from opp_pack.engine.model.results import to_json
lazy from opp_pack.engine.operations.result import ChangeResult, PackageStatus, PathOwners, PruneResult, VerifyResult
lazy from opp_pack.formats.outputs import BuiltPackage
lazy from opp_pack.runtime.lookup import ChainLink, OperatorProvider, WhichResult

__all__ = [
    "BuiltPackage",
    "ChainLink",
    "ChangeResult",
    "DiffResult",
    "DoctorResult",
    "LintFinding",
    "LintResult",
    "OperatorProvider",
    "PackError",
    "PackageStatus",
    "PathOwners",
    "PruneResult",
    "VerifyResult",
    "WhichResult",
    "__version__",
    "build",
    "diff",
    "doctor",
    "install",
    "lint",
    "owners",
    "prune",
    "rollback",
    "status",
    "to_json",
    "uninstall",
    "verify",
    "which",
]
