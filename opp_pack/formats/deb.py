"""Writes a Debian package, as deb(5) describes it."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import BinaryIO

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.archive.decompression import GZIP, ZSTD
from opp_pack.engine.model.entries import DIR, FILE, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import ancestors
from opp_pack.engine.system.workers import usable_cores

from . import tar
from .compression import compressor, zstd_compressor
from .frames import plain_members, write_members
from .job import BuildJob
from .relations import Dependency
from .system import SystemPackage, system_package

_ARCHITECTURES = {"aarch64": "arm64", "x86_64": "amd64"}
_SIGNS = {"<": "<<", ">": ">>"}
_MAX_CLAUSES = 256
_MAX_MEMBER_BYTES = 10**10 - 1  # ar gives a size ten digits


def write_deb(file: BinaryIO, job: BuildJob) -> None:
    package = system_package(job)
    file.write(b"!<arch>\n")
    with tempfile.TemporaryFile() as member:  # ar states a member's size before its content
        member.write(b"2.0\n")
        _move(member, file, "debian-binary", job.epoch)
        _write_gzip(member, _control_members(package, job), job)
        _move(member, file, "control.tar.gz", job.epoch)
        write, name = (_write_zstd, "data.tar.zst") if job.codec == ZSTD else (_write_gzip, "data.tar.gz")
        write(member, _data_members(package), _checking_below(package.prefix, job))
        _move(member, file, name, job.epoch)


def _move(member: BinaryIO, archive: BinaryIO, name: str, epoch: int) -> None:
    """Add what `member` holds to the ar archive, and empty it."""
    size = member.tell()
    if size > _MAX_MEMBER_BYTES:
        raise PackError("this is beyond the 10 GB that a deb can hold, compressed")
    archive.write(f"{name:<16}{epoch:<12}{0:<6}{0:<6}{100644:<8}{size:<10}`\n".encode())
    member.seek(0)
    shutil.copyfileobj(member, archive, 1 << 20)
    archive.write(b"\n" * (size % 2))
    member.seek(0)
    member.truncate()


def _write_gzip(file: BinaryIO, members: Sequence[Entry], job: BuildJob) -> None:
    write_members(file, members, GZIP, job)
    file.write(compressor(GZIP)(memoryview(tar.END_OF_ARCHIVE)))


def _write_zstd(file: BinaryIO, members: Sequence[Entry], job: BuildJob) -> None:
    """dpkg stops at the end of the first zstd frame. So there is one, and zstd's own threads share it."""
    frame = zstd_compressor(job.workers or usable_cores())
    done, total = 0, sum([entry.size for entry in members])
    for stretch in plain_members(members, job):
        file.write(frame.compress(stretch))
        done += len(stretch)
        job.feedback.progress("Packing", min(done, total), total)
    file.write(frame.compress(tar.END_OF_ARCHIVE) + frame.flush())


def _data_members(package: SystemPackage) -> list[Entry]:
    root = "." + package.prefix
    directories = reversed([root, *ancestors(root)]) if package.owns_prefix else ["."]
    above = [Entry(path, DIR, 0o755) for path in directories]
    return above + [Entry._make((f"{root}/{entry.path}", *entry[1:])) for entry in package.entries]


def _checking_below(prefix: str, job: BuildJob) -> BuildJob:
    """The ELF check judges a file by its path, of which the prefix is no part."""
    check_elf, cut = job.release.check_elf, len(f".{prefix}/")

    def check_member(member: Entry, start: memoryview) -> None:
        if check_elf:
            check_elf(member._replace(path=member.path[cut:]), start)

    return replace(job, release=job.release._replace(check_elf=check_member))


def _control_members(package: SystemPackage, job: BuildJob) -> list[Entry]:
    """There is no md5sums: dpkg makes that list while it unpacks, and it would double the time of a build."""
    texts = {"control": _control(package, job), "conffiles": _conffiles(package)}
    scripts = ["preinst", "postinst", "prerm", "postrm"]
    texts |= {name: package.script(f"deb_{name}.sh.j2") for name in scripts}
    return [Entry(".", DIR, 0o755)] + [
        generated(f"./{name}", os.fsencode(text), 0o755 if name in scripts else 0o644)
        for name, text in texts.items()
        if text
    ]


def _control(package: SystemPackage, job: BuildJob) -> str:
    fields = {
        "Package": package.name,
        "Version": package.version,
        "Architecture": _ARCHITECTURES[package.identity.arch],
        "Maintainer": job.metadata.maintainer.strip() or "unknown",
        "Installed-Size": str(sum([-(-entry.size // 1024) or 1 for entry in package.entries])),
        "Depends": ", ".join(clause for dependency in package.depends for clause in _clauses(dependency)),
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
