"""Checks installed packages, or a package file."""

import os

from opp_pack.engine.archive.contents import copy_and_hash, for_each
from opp_pack.engine.model.entries import FILE
from opp_pack.engine.model.errors import UsageError
from opp_pack.engine.model.feedback import Feedback, OnMessage, OnProgress
from opp_pack.engine.model.text import count
from opp_pack.engine.operations.result import VerifyResult
from opp_pack.engine.operations.verify import prefix_result, verify_package, verify_prefix
from opp_pack.project import Project
from opp_pack.sources.opening import kind_of, open_source
from opp_pack.sources.options import SourceOptions
from opp_pack.sources.source import DEB, DIRECTORY, MANIFEST, PREFIX, RPM, VENDORS, Source
lazy from opp_pack.signatures import trusted_copy

from .context import StrPath, existing_prefix, make_feedback, optional_path, pack_errors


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
    kind = kind_of(name)
    if not name or kind in (MANIFEST, VENDORS, PREFIX, DIRECTORY):
        if name and os.sep in name:
            os.stat(name)
            raise UsageError("this is not a package file", "To check an installed tree, give --prefix.", where=name)
        if signers is not None:
            raise UsageError("--trust needs a package file", "A signature is not kept with what is installed.")
        return verify_prefix(existing_prefix(prefix, project, feedback), name, feedback)
    if signers is not None and prefix is None and kind in (DEB, RPM):
        trusted = trusted_copy(name, signers)
        os.close(trusted.descriptor)
        return VerifyResult(True, f"{name} is signed by {trusted.signer}.", package=name, signer=trusted.signer)
    with open_source(name, SourceOptions(trust=signers), Project(), feedback) as source:
        if prefix is None:
            return _verify_file(source, feedback)
        identities = {release.identity[:3]: release.identity for release in source.installable()}
    directory = existing_prefix(prefix, project, feedback)
    return _combined(directory, [verify_prefix(directory, identity, feedback) for identity in identities.values()])


def _verify_file(source: Source, feedback: Feedback) -> VerifyResult:
    if package := source.releases[0].package:
        return verify_package(package, feedback)
    files = [entry for entry in source.merged().declarations if entry.kind == FILE]
    # A file that has a digest was read, and its archive's checksum was checked, when the source was opened.
    for_each(lambda entry: copy_and_hash(entry, None), [e for e in files if not e.digest], None, feedback, "Checking")
    summary = f"{source.path} is intact: {source}, {count(len(files), 'file')}."
    return VerifyResult(True, summary, package=source.path, files=len(files))


def _combined(prefix: str, results: list[VerifyResult]) -> VerifyResult:
    names = [name for result in results for name in result.packages]
    differences = [difference for result in results for difference in result.differences]
    return prefix_result(prefix, names, sum(result.paths for result in results), differences)
