"""Writes the archive of a package: its members, its index, and the locator that finds that."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from itertools import chain
from typing import Any, BinaryIO

from opp_pack.engine.archive.decompression import GZIP, ZSTD
from opp_pack.engine.archive.locator import LOCATOR_BYTES, Locator
from opp_pack.engine.archive.package import MAX_INDEX_BYTES, envelope_digest
from opp_pack.engine.model import columns
from opp_pack.engine.model.entries import FILE, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import STATE_DIR

from . import tar
from .compression import compress_pieces, skippable
from .frames import Container, write_members
from .job import BuildJob

_OWN = f"{STATE_DIR}/package"


def write_tar_zst(file: BinaryIO, job: BuildJob) -> None:
    write_archive(file, job, ZSTD, b"", partial(skippable, ZSTD))


def write_tar_gz(file: BinaryIO, job: BuildJob) -> None:
    write_archive(file, job, GZIP, b"", partial(skippable, GZIP))


def write_archive(file: BinaryIO, job: BuildJob, codec: str, head: bytes, tail: Callable[[bytes], bytes]) -> None:
    """Write `head`, a whole tar stream, and what `tail` makes of the locator."""
    release = job.release
    file.write(head)
    members = _members(job)
    links = job.snapshot.hard_links(members)
    declared, attached = _member_numbers(members, links, release.declarations, release.attachments)
    stream = write_members(file, tar.with_hard_links(members, links), Container(), codec, job)

    def table(entries: Sequence[Entry], found: Sequence[int]) -> dict[str, Any]:
        return columns.encode(entries) | {
            "digest": columns.Computed(lambda number: "" if number < 0 else stream.digest(number), found),
            "offset": columns.Computed(lambda number: 0 if number < 0 else stream.offsets[number], found),
        }

    index = {
        "identity": release.identity._asdict(),
        "glibc": job.snapshot.glibc,
        "envelope": envelope_digest(head, tail(bytes(LOCATOR_BYTES))),
        "frame_digests": stream.frame_digests,
        "frame_lengths": stream.frame_lengths,
        "frame_sizes": stream.frame_sizes,
        "entries": table(release.declarations, declared),
        "attachments": table(release.attachments, attached),
    }
    size = sum(map(len, columns.dump(index)))  # dumped twice, so that it is never in memory as a whole
    header = tar.header(Entry(f"{_OWN}/index.json", FILE, 0o440, size=size), job.epoch)
    end = tar.padding(size) + tar.END_OF_ARCHIVE
    total = len(header) + size + len(end)
    if total > MAX_INDEX_BYTES:
        raise PackError("the package's index would be beyond the limit of 1 GiB")
    frame, position = compress_pieces(codec, chain([header], columns.dump(index), [end]), total), file.tell()
    file.write(frame)
    file.write(tail(Locator(codec, len(head), position, len(frame), total, sha256(frame).hexdigest()).line()))


def _members(job: BuildJob) -> list[Entry]:
    # A file that loses its path in a full install may win it when only a part is chosen.
    stored = {entry.source for entry in job.entries if entry.kind == FILE}
    shadowed = {e.source: e for e in job.release.declarations if e.kind == FILE and e.source not in stored}
    return [
        *job.entries,
        *(entry._replace(path=f"{_OWN}/shadowed-{n}") for n, entry in enumerate(shadowed.values())),
        *(entry._replace(path=f"{_OWN}/{entry.path}") for entry in job.release.attachments),
    ]


def _member_numbers(members: Sequence[Entry], links: Mapping[int, int], *tables: Sequence[Entry]) -> list[array[int]]:
    """For each entry of each table, the member that has its content, or -1 if it is no file."""
    numbers = {entry.source: links.get(number, number) for number, entry in enumerate(members) if entry.kind == FILE}
    return [array("i", [numbers[entry.source] if entry.kind == FILE else -1 for entry in table]) for table in tables]
