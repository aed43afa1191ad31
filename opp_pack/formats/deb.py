"""Writes a Debian package, as deb(5) describes it."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import batched, product
from math import prod
from typing import BinaryIO

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.archive.decompression import GZIP, ZSTD
from opp_pack.engine.model.entries import DIR, FILE, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import ancestors
from opp_pack.engine.system.workers import parallel

from . import tar
from .compression import compressor, stream_compressor
from .frames import Container, plain_members, read_chunks, write_members
from .job import BuildJob
from .relations import Dependency
from .system import SystemPackage, system_package

_ARCHITECTURES = {"aarch64": "arm64", "x86_64": "amd64"}
_SIGNS = {"<": "<<", ">": ">>"}
_BATCH = 100
_MAX_CLAUSES = 256
_MAX_MEMBER_BYTES = 10**10 - 1  # ar gives a size ten digits


def write_deb(file: BinaryIO, job: BuildJob) -> None:
    package = system_package(job)
    links = job.snapshot.hard_links(package.entries)
    members, root = tar.with_hard_links(package.entries, links), "." + package.prefix
    file.write(b"!<arch>\n")
    with _ar_member(file, "debian-binary", job.epoch):
        file.write(b"2.0\n")
    with _ar_member(file, "control.tar.gz", job.epoch):
        _write_gzip(file, "./", ["."], _control_members(package, _md5sums(package, links, job), job), job)
    write, name = (_write_zstd, "data.tar.zst") if job.codec == ZSTD else (_write_gzip, "data.tar.gz")
    with _ar_member(file, name, job.epoch):
        write(file, root + "/", [root, *ancestors(root)][::-1] if package.owns_prefix else ["."], members, job)


@contextmanager
def _ar_member(file: BinaryIO, name: str, epoch: int) -> Iterator[None]:
    """What the block writes is the member's content. Its size stands before it, and is filled in afterwards."""

    def header(size: int) -> bytes:
        return f"{name:<16}{epoch:<12}{0:<6}{0:<6}{100644:<8}{size:<10}`\n".encode()

    position = file.tell()
    start = position + file.write(header(0))
    yield
    size = file.tell() - start
    if size > _MAX_MEMBER_BYTES:
        raise PackError("this is beyond the 10 GB that a deb can hold, compressed")
    file.seek(position)
    file.write(header(size))
    file.seek(start + size)
    file.write(b"\n" * (size % 2))


def _write_gzip(file: BinaryIO, root: str, above: list[str], members: Sequence[Entry], job: BuildJob) -> None:
    """A tar of the directories `above`, and of the members below `root`."""
    compress = compressor(GZIP)
    file.write(compress(memoryview(_directories(above, job.epoch))))
    write_members(file, members, _below(root), GZIP, job)
    file.write(compress(memoryview(tar.END_OF_ARCHIVE)))


def _write_zstd(file: BinaryIO, root: str, above: list[str], members: Sequence[Entry], job: BuildJob) -> None:
    """dpkg stops at the end of the first zstd frame. So there is one, and zstd's own threads share it."""
    frame = stream_compressor(job.workers)
    file.write(frame.compress(_directories(above, job.epoch)))
    done, total = 0, sum([entry.size for entry in members])
    for stretch in plain_members(members, _below(root), job):
        file.write(frame.compress(stretch))
        done += len(stretch)
        job.feedback.progress("Packing", min(done, total), total)
    file.write(frame.compress(tar.END_OF_ARCHIVE) + frame.flush())


def _directories(paths: list[str], epoch: int) -> bytes:
    return b"".join(tar.header(Entry(path, DIR, 0o755), epoch) for path in paths)


def _below(root: str) -> Container:
    return Container(partial(tar.header, root=root), digests=False)


def _md5sums(package: SystemPackage, links: Mapping[int, int], job: BuildJob) -> str:
    """They stand before the data, so they take a pass of their own. Conffiles are left out, as debhelper does."""

    def md5(entry: Entry) -> str:
        hasher = hashlib.md5(usedforsecurity=False)
        for chunk in read_chunks(job, entry, 0, entry.size):
            hasher.update(chunk)
        return hasher.hexdigest()

    entries = package.entries
    digests: dict[int, str] = {}
    listed = [number for number, entry in enumerate(entries) if entry.kind == FILE and not entry.configurable]
    batches = list(batched([number for number in listed if number not in links], _BATCH, strict=False))
    with closing(parallel(lambda batch: [md5(entries[n]) for n in batch], batches, job.workers)) as results:
        for batch, found in zip(batches, results, strict=True):
            digests |= dict(zip(batch, found, strict=True))
            job.feedback.progress("Hashing", batch[-1] + 1, len(entries))
    root = package.prefix.removeprefix("/")
    return "".join([f"{digests[links.get(n, n)]}  {root}/{entries[n].path}\n" for n in listed])


def _control_members(package: SystemPackage, md5sums: str, job: BuildJob) -> list[Entry]:
    texts = {"control": _control(package, job), "conffiles": _conffiles(package), "md5sums": md5sums}
    scripts = ["preinst", "postinst", "prerm", "postrm"]
    texts |= {name: package.script(f"deb_{name}.sh.j2") for name in scripts}
    return [
        generated(name, os.fsencode(text), 0o755 if name in scripts else 0o644) for name, text in texts.items() if text
    ]


def _control(package: SystemPackage, job: BuildJob) -> str:
    depends = [clause for dependency in package.depends for clause in _clauses(dependency)]
    if glibc := job.snapshot.glibc:
        depends.append(f"libc6 (>= {glibc})")
    fields = {
        "Package": package.name,
        "Version": package.version,
        "Architecture": _ARCHITECTURES[package.identity.arch],
        "Maintainer": job.metadata.maintainer.strip() or "unknown",
        "Installed-Size": str(sum([-(-entry.size // 1024) or 1 for entry in package.entries])),
        "Depends": ", ".join(depends),
        "Provides": ", ".join(f"{name} (= {package.version})" for name in package.provides),
        "Section": "libs",
        "Priority": "optional",
        "Description": package.summary,
    }
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value)


def _clauses(dependency: Dependency) -> Iterable[str]:
    """Depends is an "and" of "or"s and a requirement is the reverse, so the ranges are multiplied out."""
    name, ranges = dependency
    if prod(map(len, ranges)) > _MAX_CLAUSES:
        raise PackError(f"the requirement of {name} has too many alternatives for a deb", "Write a range.")
    for bounds in product(*ranges):
        yield " | ".join(f"{name} ({_SIGNS.get(sign, sign)} {version})" for sign, version in bounds) or name


def _conffiles(package: SystemPackage) -> str:
    entries = [entry for entry in package.entries if entry.configurable and entry.kind == FILE]
    for entry in entries:
        if entry.path.endswith(" "):
            raise PackError(
                f'"{entry.path}" ends with a space, which dpkg drops from the name of a configurable file',
                where=entry.scope.origin,
            )
    return "".join(f"{package.prefix}/{entry.path}\n" for entry in entries)
