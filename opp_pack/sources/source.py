"""What every kind of source gives, and what it is given in order to open."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from opp_pack.engine.archive.package import Package
from opp_pack.engine.archive.release import Release
from opp_pack.engine.model.entries import FILE, Entry, Identity, normal_arch
from opp_pack.engine.model.errors import PackError, UsageError
from opp_pack.engine.model.feedback import Feedback
from opp_pack.engine.model.members import Archive, Member
from opp_pack.engine.model.selection import resolve_collisions
from opp_pack.engine.model.versions import check_version
lazy from opp_pack.manifest.plan import Plan
lazy from opp_pack.manifest.staging import Stage
lazy from opp_pack.signatures import trusted_copy

from .options import SourceOptions
lazy from .vendors import vendor_directories, without_set_env

MANIFEST, PACKAGE, STOCK, WHEEL, DEB, RPM = "manifest", "package", "stock", "wheel", "deb", "rpm"
VENDORS, PREFIX, DIRECTORY = "vendors", "prefix", "directory"

_MANIFEST_OPTIONS = frozendict(stage="--from", version="--version", chip_name="--chip-name", timestamp="--timestamp")

# A dataclass evaluates its annotations, which would import the manifest reader. It leaves an alias alone.
type _PlanOrNone = Plan | None


class Unsupported(Exception):
    """Why a sound package can be looked at, but not installed: opp-pack cannot stand in for its installer."""


@dataclass(frozen=True)
class Source:
    path: str
    kind: str
    releases: tuple[Release, ...]
    alternatives: bool = False  # the releases are one package for different chips, and a prefix can have only one
    refusal: PackError | None = None  # why it can be looked at, but neither installed nor converted
    plan: _PlanOrNone = None  # of a manifest

    def __str__(self) -> str:
        names = list(dict.fromkeys(str(release.identity) for release in self.releases))
        if self.kind in (PREFIX, DIRECTORY):
            return self.path
        if self.alternatives:
            return f"{names[0]} for {', '.join(release.identity.chip for release in self.releases)}"
        return f"{len(names)} packages" if names[1:] else names[0]

    @property
    def identity(self) -> Identity:
        """Several packages together go by the name of the file or directory that holds them."""
        first = self.releases[0].identity
        if len(self.releases) == 1 or self.alternatives:
            return first
        return first._replace(name=os.path.basename(os.path.abspath(self.path)))

    def trees(self) -> list[Release]:
        """The releases, each with one entry for a path, and with content that can be read from the entry alone."""
        return [
            release._replace(declarations=resolve_collisions(release.declarations))
            for release in map(self_contained, self.releases)
        ]

    def merged(self) -> Release:
        """All as one tree. Alternatives have the same paths, so each lies under the name of its chip."""
        if len(self.releases) == 1:
            return self.trees()[0]
        return Release(self.identity, resolve_collisions(self.declarations()), ())

    def declarations(self) -> list[Entry]:
        """Those of all releases, at the paths that `merged` gives them."""
        return [
            entry._replace(path=f"{release.identity.chip}/{entry.path}") if self.alternatives else entry
            for release in map(self_contained, self.releases)
            for entry in release.declarations
        ]

    def installable(self) -> tuple[Release, ...]:
        if self.refusal:
            raise self.refusal
        return self.as_installed()

    def as_installed(self) -> tuple[Release, ...]:
        """The releases without what a vendor's installer would replace."""
        if self.kind not in (STOCK, WHEEL, VENDORS):
            return self.releases
        return tuple(release._replace(declarations=without_set_env(release.declarations)) for release in self.releases)

    def keep_out(self, directory: str, option: str) -> None:
        """Refuse to write into a vendor's directory, since that would be part of the next package."""
        for below in vendor_directories(self.path).values() if self.kind == VENDORS else ():
            Stage(os.path.join(self.path, below)).keep_out(directory, option)

    def chosen(self, installed: Iterable[Identity]) -> Source:
        """Without alternatives. Like any upgrade, this keeps the chip of the package that is installed."""
        if not self.alternatives:
            return self
        present = {(identity.name, identity.chip) for identity in installed}
        for release in self.releases:
            if (release.identity.name, release.identity.chip) in present:
                return replace(self, releases=(release,), alternatives=False)
        raise PackError(
            "this has operators for several chips, and a prefix can hold those for one",
            f"Choose with {' or '.join(f'--chip {release.identity.chip}' for release in self.releases)}.",
            where=self.path,
        )


@dataclass(frozen=True)
class Request:
    path: str
    options: SourceOptions
    feedback: Feedback
    resources: ExitStack
    # Opens a private directory. A caller that will need all content names one, so that a stream is read only once.
    scratch: Callable[[], int] | None = None

    def open_file(self) -> int:
        """With --trust, nothing is read before an allowed signer is found to have signed the file."""
        if self.options.trust is None:
            descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        else:
            signer, descriptor = trusted_copy(self.path, self.options.trust)
            self.feedback.message(f"{self.path} is signed by {signer}.")
        self.resources.callback(os.close, descriptor)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise PackError("a package must be a regular file", where=self.path)
        return descriptor

    def refuse_manifest_options(self, what: str, allowed: Sequence[str] = ()) -> None:
        for field, option in _MANIFEST_OPTIONS.items():
            if getattr(self.options, field) is not None and field not in allowed:
                raise UsageError(f"{option} is for a manifest, not {what}", where=self.path)
        if self.options.version:
            check_version(self.options.version)

    def require_arch(self, source: Source) -> None:
        found = {release.identity.arch for release in source.releases}
        if self.options.arch and (wanted := normal_arch(self.options.arch)) not in found:
            raise PackError(f"this package is for {' and '.join(sorted(found))}, not {wanted}", where=self.path)


def self_contained(release: Release) -> Release:
    """The same release, whose entries can be read without its package."""
    if not release.package:
        return release
    archive = _Frames(release.package)

    def members(entries: Sequence[Entry]) -> list[Entry]:
        return [
            Entry._make((*entry[:-2], Member(archive, entry.source, entry.size), entry.scope))
            if entry.kind == FILE and isinstance(entry.source, int)
            else entry
            for entry in entries
        ]

    return release._replace(
        declarations=members(release.declarations), attachments=members(release.attachments), package=None
    )


class _Frames(Archive):
    def __init__(self, package: Package) -> None:
        super().__init__(package.path, package.worker_bytes)
        self._package = package

    def chunks(self, member: Member) -> Iterator[memoryview]:
        return self._package.chunks(member.position, member.size)

    def stream_of(self, member: Member) -> int:
        return self._package.frame_at(member.position)
