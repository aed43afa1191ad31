"""Writes the archive of a package: its members, its index, and the locator that finds that."""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from typing import Any, BinaryIO

from opp_pack.engine.archive.decompression import GZIP, ZSTD
from opp_pack.engine.archive.locator import LOCATOR_BYTES, Locator
from opp_pack.engine.archive.package import MAX_INDEX_BYTES, TAR_BLOCK, envelope_digest
from opp_pack.engine.model import columns
from opp_pack.engine.model.entries import FILE, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import STATE_DIR

from . import tar
from .compression import compressor, skippable
from .frames import Container, write_members
from .job import BuildJob

_OWN = f"{STATE_DIR}/package"
_JSON_BATCH = 5000


def write_tar_zst(file: BinaryIO, job: BuildJob) -> None:
    write_archive(file, job, ZSTD, b"", partial(skippable, ZSTD))


def write_tar_gz(file: BinaryIO, job: BuildJob) -> None:
    write_archive(file, job, GZIP, b"", partial(skippable, GZIP))


def write_archive(file: BinaryIO, job: BuildJob, codec: str, head: bytes, tail: Callable[[bytes], bytes]) -> None:
    """Write `head`, a whole tar stream, and what `tail` makes of the locator."""
    release = job.release
    file.write(head)
    # A file that loses its path in a full install may win it when only a part is chosen.
    stored = {entry.source for entry in job.entries if entry.kind == FILE}
    shadowed = {e.source: e for e in release.declarations if e.kind == FILE and e.source not in stored}
    members = [
        *job.entries,
        *(entry._replace(path=f"{_OWN}/shadowed-{n}") for n, entry in enumerate(shadowed.values())),
        *(entry._replace(path=f"{_OWN}/{entry.path}") for entry in release.attachments),
    ]
    links = job.snapshot.hard_links(members)
    stream = write_members(file, tar.with_hard_links(members, links), Container(), codec, job)
    numbers = {entry.source: links.get(number, number) for number, entry in enumerate(members) if entry.kind == FILE}

    def table(entries: Sequence[Entry]) -> dict[str, Any]:
        found = [numbers[entry.source] if entry.kind == FILE else -1 for entry in entries]
        return columns.encode(entries) | {
            "digest": list(map([*stream.digests, ""].__getitem__, found)),
            "offset": list(map([*stream.offsets, 0].__getitem__, found)),
        }

    index = {
        "identity": release.identity._asdict(),
        "glibc": job.snapshot.glibc,
        "envelope": envelope_digest(head, tail(bytes(LOCATOR_BYTES))),
        "frame_digests": stream.frame_digests,
        "frame_lengths": stream.frame_lengths,
        "frame_sizes": stream.frame_sizes,
        "entries": table(release.declarations),
        "attachments": table(release.attachments),
    }
    content = bytearray(TAR_BLOCK)
    _append_json(content, index)
    size = len(content) - TAR_BLOCK
    content[:TAR_BLOCK] = tar.header(Entry(f"{_OWN}/index.json", FILE, 0o440, size=size), job.epoch)
    content += tar.padding(size) + tar.END_OF_ARCHIVE
    if len(content) > MAX_INDEX_BYTES:
        raise PackError("the package's index would be beyond the limit of 1 GiB")
    frame, position = compressor(codec)(memoryview(content)), file.tell()
    file.write(frame)
    file.write(tail(Locator(codec, len(head), position, len(frame), len(content), sha256(frame).hexdigest()).line()))


def _append_json(text: bytearray, value: object) -> None:
    """In pieces, because dumping a large index at once would hold it in memory three times."""
    if isinstance(value, dict) and value:
        for number, (key, inner) in enumerate(value.items()):
            text += (b"," if number else b"{") + columns.dump(key) + b":"
            _append_json(text, inner)
        text += b"}"
    elif isinstance(value, list) and value:
        for start in range(0, len(value), _JSON_BATCH):
            text += (b"," if start else b"[") + columns.dump(value[start : start + _JSON_BATCH])[1:-1]
        text += b"]"
    else:
        text += columns.dump(value)
