"""Checks installed packages, or a package file."""

import os

from opp_pack.engine.model.errors import UsageError
from opp_pack.engine.model.feedback import OnMessage, OnProgress
from opp_pack.engine.operations.result import VerifyResult
from opp_pack.engine.operations.verify import verify_package, verify_prefix
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.package import is_package, open_package, system_installer
lazy from opp_pack.signatures import trusted_copy

from .context import StrPath, choose_prefix, make_feedback, optional_path, pack_errors


@pack_errors()
def verify(
    package: StrPath | None = None,
    *,
    prefix: StrPath | None = None,
    trust: StrPath | None = None,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
    on_progress: OnProgress | None = None,
) -> VerifyResult:
    """Check all installed packages, the one with this name, or a package file. See `opp-pack verify`."""
    feedback, name, signers = make_feedback(on_message, on_progress), optional_path(package), optional_path(trust)
    if name and signers is not None and prefix is None and system_installer(name):
        trusted = trusted_copy(name, signers)
        os.close(trusted.descriptor)
        return VerifyResult(True, f"{name} is signed by {trusted.signer}.", package=name, signer=trusted.signer)
    if name and (is_package(name) or os.sep in name):
        with open_package(name, SourceOptions(trust=signers), feedback) as opened:
            if prefix is None:
                return verify_package(opened, feedback)
            return verify_prefix(choose_prefix(prefix, project, feedback), opened.identity, feedback)
    if signers is not None:
        raise UsageError("--trust needs a package file", "A signature is not kept with what is installed.")
    return verify_prefix(choose_prefix(prefix, project, feedback), name, feedback)
