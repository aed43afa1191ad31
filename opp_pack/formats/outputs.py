"""Writes the files of a build: packages, SBOMs, signatures and SHA256SUMS. All of them, or none."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from hashlib import file_digest, sha256
from io import BufferedRandom
from typing import BinaryIO, NamedTuple, cast

from opp_pack.engine.model.entries import FILE
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.engine.system.atomic import atomic_file
from opp_pack.signatures import SIGNATURE_SUFFIX, sign

from .checksums import HashingWriter, updating_sums
from .job import BuildJob, file_name
from .writers import FORMATS, Format
lazy from .sbom import bill_of_materials
lazy from .system import system_package

SBOM_SUFFIX = ".cdx.json"


class BuildOptions(NamedTuple):
    """What is wanted of each job."""

    directory: str
    formats: Sequence[str]
    key: str | None
    sbom: bool


class BuiltPackage(NamedTuple):
    """One package, as `build --json` reports it."""

    path: str
    size: int
    sha256: str
    name: str
    version: str
    arch: str
    format: str
    signature: str | None
    sbom: str | None
    files: int
    content_size: int  # of those files, unpacked
    absent: tuple[str, ...]  # the optional files that were not staged


def write_outputs(jobs: Sequence[BuildJob], options: BuildOptions) -> tuple[BuiltPackage, ...]:
    os.makedirs(options.directory, exist_ok=True)
    with ExitStack() as pending:
        outputs = _Outputs(options, pending)
        built = [outputs.package(job, name) for job in jobs for name in options.formats]
        with updating_sums(options.directory, outputs.digests) as renewed:
            pending.close()
            for package in built:
                if os.path.basename(package.path) in renewed:
                    _remove_outdated(package, jobs[0].feedback)
    return tuple(built)


class _Outputs:
    def __init__(self, options: BuildOptions, pending: ExitStack) -> None:
        self._options, self._pending = options, pending
        self.digests: dict[str, str] = {}  # by file name, for SHA256SUMS

    def package(self, job: BuildJob, suffix: str) -> BuiltPackage:
        options, identity, form = self._options, job.release.identity, FORMATS[suffix]
        name = file_name(identity, suffix)
        file = self._open(name, form.mode)
        digest = _write_and_hash(file, form, job)
        file.flush()  # a full disk must show before any file takes its place
        size = file.tell()
        self.digests[name] = digest
        signature = sbom = None
        if options.key:
            signature = self._put(name + SIGNATURE_SUFFIX, sign(file, options.key))
        if options.sbom:
            entries = system_package(job).entries if form.system else job.entries
            document = bill_of_materials(job, entries, name, digest)
            job.snapshot.require_unchanged(entries)
            self.digests[name + SBOM_SUFFIX] = sha256(document).hexdigest()
            sbom = self._put(name + SBOM_SUFFIX, document)
        path = os.path.join(options.directory, name)
        sizes = [entry.size for entry in job.entries if entry.kind == FILE]
        return BuiltPackage(
            path,
            size,
            digest,
            identity.name,
            identity.version,
            identity.arch,
            suffix,
            signature,
            sbom,
            len(sizes),
            sum(sizes),
            job.absent,
        )

    def _put(self, name: str, content: bytes) -> str:
        file = self._open(name)
        file.write(content)
        file.flush()
        return os.path.join(self._options.directory, name)

    def _open(self, name: str, mode: int = 0o644) -> BinaryIO:
        path = os.path.join(self._options.directory, name)
        if os.path.isdir(path):
            raise PackError("this is a directory, where the build would put a file", where=path)
        return self._pending.enter_context(atomic_file(path, mode))


def _write_and_hash(file: BinaryIO, form: Format, job: BuildJob) -> str:
    if form.system:  # a deb or an rpm goes back to fill in its headers
        form.writer()(file, job)
        file.seek(0)
        return file_digest(cast(BufferedRandom, file), sha256).hexdigest()
    hashing = HashingWriter(file)
    form.writer()(cast(BinaryIO, hashing), job)
    return hashing.hash.hexdigest()


def _remove_outdated(package: BuiltPackage, feedback: Feedback) -> None:
    """A signature or SBOM from an earlier build describes other bytes."""
    for written, suffix in ((package.signature, SIGNATURE_SUFFIX), (package.sbom, SBOM_SUFFIX)):
        if not written and os.path.isfile(path := package.path + suffix):
            os.unlink(path)
            feedback.message(f"note: removed {path}, which was for an earlier build")
