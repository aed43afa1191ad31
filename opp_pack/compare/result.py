"""What `diff` returns."""

from dataclasses import dataclass

from opp_pack.engine.model.entries import DIR
lazy from opp_pack.ops.diff import OperatorDiff


@dataclass(frozen=True)
class Side:
    """One of the two releases. It has no name if it is a prefix that has no record of the package."""

    source: str
    kind: str  # package or prefix
    name: str | None
    version: str | None
    arch: str | None

    def __str__(self) -> str:
        identity = f"{self.name} {self.version} ({self.arch})" if self.name else "what is"
        return f"{identity} in {self.source}" if self.kind == "prefix" else identity


@dataclass(frozen=True)
class Sum:
    """How many paths were added, removed and changed, and by how many bytes they grew."""

    added: int
    removed: int
    changed: int
    growth: int


@dataclass(frozen=True)
class DirectorySum(Sum):
    folder: str


@dataclass(frozen=True)
class ComparedEntry:
    path: str
    kind: str
    mode: str  # octal
    owner: str
    size: int
    target: str | None
    sha256: str | None


@dataclass(frozen=True)
class PathChange:
    path: str
    change: str  # added, removed or changed
    aspects: tuple[str, ...]  # what differs, if the path is on both sides
    details: str  # the same in words
    old: ComparedEntry | None
    new: ComparedEntry | None

    @property
    def growth(self) -> int:
        return (self.new.size if self.new else 0) - (self.old.size if self.old else 0)

    @property
    def is_directory(self) -> bool:
        return all(entry.kind == DIR for entry in (self.old, self.new) if entry)


@dataclass(frozen=True)
class DiffResult:
    old: Side
    new: Side
    differs: bool
    total: Sum
    folders: tuple[DirectorySum, ...]
    changes: tuple[PathChange, ...]
    operators: OperatorDiff | None  # None if a declaration cannot be read
