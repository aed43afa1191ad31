"""What a prefix remembers about its packages, and its form as JSON. No part of it is an absolute path."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..model import columns
from ..model.entries import Backup, Entry, Identity, Ids
from ..model.errors import PackError
from ..model.paths import invalid_paths
from ..model.selection import Selection

FORMAT = 1


class Layout:
    """What kind of directory a prefix is."""

    CANN = "cann"  # a version directory, which gets opp/ and the bookkeeping
    OPP = "opp"  # an opp directory on its own: vendors/, with its config.ini
    LOOSE = "loose"  # any directory: vendors/, and nothing else


class Options(NamedTuple):
    """The choices of an install, which an upgrade keeps."""

    selection: Selection
    ids: Ids
    for_all: bool
    layout: str = Layout.CANN


class Registration(NamedTuple):
    """A package's lines in the files that all packages of a prefix share."""

    share_name: str = ""
    blocks: tuple[str, ...] = ()
    uninstaller: str = ""  # the directory of its uninstall.sh
    vendor_list: str = ""  # the path of config.ini
    vendors: tuple[str, ...] = ()


class Installed(NamedTuple):
    """One package in a prefix."""

    identity: Identity
    options: Options
    registration: Registration
    record: int = 0  # the number of its record
    files: int = 0
    size: int = 0
    ceded: Sequence[str] = ()  # paths that another package has taken over since
    settings: str = ""  # the digest of its ascend_install.info, which a stock installer would rewrite
    stock: bool = False  # put there by CANN's own installer


class Generation(NamedTuple):
    """What a rollback returns to."""

    before: Installed | None  # None for a first install that took files over
    kept: int  # the number of the transaction that set the files aside
    size: int


class Takeover(NamedTuple):
    """Files that a package displaced, and that come back when it goes."""

    number: int  # of the transaction
    size: int


class State(NamedTuple):
    """Packages are keyed by name; a foreign build that lives beside the native one, by `name:arch`."""

    transaction: int
    packages: Mapping[str, Installed]
    generations: Mapping[str, Generation]
    takeovers: Mapping[str, Sequence[Takeover]]

    @property
    def natives(self) -> dict[str, Installed]:
        """The packages that are not beside another of their name."""
        return {key: package for key, package in self.packages.items() if key == package.identity.name}

    def kept_size(self, key: str) -> int:
        generation = self.generations.get(key)
        shared = generation and generation.kept  # a generation counts its own takeover already
        older = sum(takeover.size for takeover in self.takeovers.get(key, ()) if takeover.number != shared)
        return older + (generation.size if generation else 0)


class Record(NamedTuple):
    """Every path of an installed package."""

    entries: dict[str, Entry]  # in tree order
    owners: dict[str, Ids]
    stamps: dict[str, int]  # of the files that are known to match their entries
    guests: set[str]  # mode and owner are somebody else's to decide
    foreign: set[str]  # there before any of our packages, and so never removed
    newcomers: set[str]  # made by this package, although a stock package's table covered them already
    offers: set[str]  # the NAME.new beside an edited configurable file
    shipped: dict[str, Entry]  # the entries that the hook changed or removed, as they were before

    @classmethod
    def of(cls, entries: Iterable[Entry] = (), owners: Mapping[str, Ids] | None = None) -> Record:
        return cls({entry.path: entry for entry in entries}, dict(owners or {}), {}, set(), set(), set(), set(), {})


class KeptFiles(NamedTuple):
    """What a transaction set aside."""

    entries: list[Entry]  # as they were on disk, unhashed; the source of all but directories is `Backup`
    times: list[int]  # their modification times, which tell if one was written to since
    displaced: dict[str, list[str]]  # the paths that were taken over, and which of our packages had them

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.entries)


def encode_state(state: State) -> dict[str, Any]:
    return {"format": FORMAT, **_plain(state)}


def decode_state(document: Any, where: str) -> State:
    if document["format"] > FORMAT:
        raise PackError(
            f"this prefix has state format {document['format']}, and this opp-pack reads up to {FORMAT}",
            "Upgrade opp-pack.",
            where=where,
        )
    return State(
        int(document["transaction"]),
        {key: _installed(fields) for key, fields in document["packages"].items()},
        {
            key: Generation(fields["before"] and _installed(fields["before"]), int(fields["kept"]), fields["size"])
            for key, fields in document["generations"].items()
        },
        {key: [Takeover(*map(int, pair)) for pair in pairs] for key, pairs in document["takeovers"].items()},
    )


def encode_record(record: Record) -> dict[str, Any]:
    return {
        "entries": columns.encode(list(record.entries.values())),
        "owners": record.owners,
        "stamps": list(map(record.stamps.get, record.entries)),
        "guests": sorted(record.guests),
        "foreign": sorted(record.foreign),
        "newcomers": sorted(record.newcomers),
        "offers": sorted(record.offers),
        "shipped": columns.encode(list(record.shipped.values())),
    }


def decode_record(document: Any) -> Record:
    paths = validate_paths(document["entries"]["path"])
    return Record(
        dict(zip(paths, columns.decode(document["entries"]))),
        {owner: (int(uid), int(gid)) for owner, (uid, gid) in document["owners"].items()},
        {path: stamp for path, stamp in zip(paths, document["stamps"]) if stamp is not None},
        set(document["guests"]),
        set(document["foreign"]),
        set(document["newcomers"]),
        set(document["offers"]),
        {entry.path: entry for entry in columns.decode(document["shipped"])},
    )


def encode_kept(kept: KeptFiles) -> dict[str, Any]:
    slots = [int(entry.source.name) if isinstance(entry.source, Backup) else None for entry in kept.entries]
    return {**kept._asdict(), "entries": columns.encode(kept.entries), "slots": slots}


def decode_kept(document: Any) -> KeptFiles:
    validate_paths(document["entries"]["path"])
    sources = [None if slot is None else Backup(str(int(slot))) for slot in document["slots"]]
    return KeptFiles(columns.decode(document["entries"], sources), document["times"], document["displaced"])


def validate_paths(paths: list[str]) -> list[str]:
    """Whoever owns the prefix can rewrite its state, and root must not be led out of it by that."""
    if invalid_paths(paths):
        raise ValueError("a path leaves the prefix")
    return paths


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        value = value._asdict()
    return {key: _plain(inner) for key, inner in value.items()} if isinstance(value, dict) else value


def _installed(fields: Any) -> Installed:
    options = fields["options"]
    identity = Identity(**fields["identity"])
    lists = {name: tuple(fields["registration"][name]) for name in ("blocks", "vendors")}
    registration = Registration(**{**fields["registration"], **lists})
    named = (identity.share_name, registration.uninstaller, registration.vendor_list)
    validate_paths([path for path in named if path])
    uid, gid = options["ids"]
    return Installed(
        **{
            **fields,
            "identity": identity,
            "options": Options(Selection(**options["selection"]), (uid, gid), options["for_all"], options["layout"]),
            "registration": registration,
            "record": int(fields["record"]),
        }
    )
