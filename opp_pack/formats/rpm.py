"""Writes an rpm of format 4, which rpm reads from version 4.11 on."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import BinaryIO, cast

from opp_pack.engine.archive.decompression import GZIP
from opp_pack.engine.model.entries import DIR, FILE, LINK, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import follow
from opp_pack.sources import rpm_header
from opp_pack.sources.rpm_header import SignatureTag, Tag, Value, binary, integers, pack_header, string, strings
from opp_pack.sources.system_layout import is_declared, system_owner

from . import cpio
from .checksums import HashingWriter
from .compression import compressor
from .frames import Container, write_members
from .job import BuildJob
from .rpm_relations import RELEASE, relations
from .system import SystemPackage, refuse_names, system_package
from .tar import HARD_LINK, member_time

_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_SHA256, _NO_DIGEST = 8, "0" * 64  # the algorithm's number in OpenPGP
_VERIFY_ALL, _VERIFY_OWNER_AND_MODE = 0xFFFF_FFFF, 0b101_1000
_SIGNATURE_BYTES = 4096  # mostly free, so that rpmsign need not move the payload
_PLAIN_MODE, _ROOT = 0o755, "root:root"

type _Tags = dict[int, Value]


def write_rpm(file: BinaryIO, job: BuildJob) -> None:
    """The headers hold digests of the payload. Their size is known, so room is left and they are written last."""
    package = system_package(job)
    refuse_names(package.entries, _NOT_UTF8, "bytes that are not UTF-8, which an rpm cannot hold")
    files = _Files(package, job)
    tags = _description(package, job) | _scripts(package) | relations(package, job, files.large) | files.tags()

    def header(digests: Callable[[int], str], payload: str) -> bytes:
        return pack_header(Tag.REGION, tags | files.content_tags(digests) | {Tag.PAYLOADDIGEST: strings([payload])})

    size = len(header(lambda _: _NO_DIGEST, _NO_DIGEST))
    if size > rpm_header.MAX_HEADER_BYTES or len(files.entries) > rpm_header.MAX_ARRAY:
        raise PackError(f"{len(files.entries):,} entries are more than an rpm can hold", "Split the package.")
    start = rpm_header.LEAD.size + _SIGNATURE_BYTES
    file.seek(start + size)
    hashing = HashingWriter(file)
    stream = write_members(cast(BinaryIO, hashing), files.members, files.container(), job.codec, job)
    hashing.write(compressor(job.codec)(memoryview(cpio.END_OF_ARCHIVE)))
    end, final = file.tell(), header(stream.digest, hashing.hash.hexdigest())
    file.seek(start)
    file.write(final)
    signature = _sizes(end - start, sum(stream.frame_sizes) + len(cpio.END_OF_ARCHIVE)) | {
        SignatureTag.SHA1: string(hashlib.sha1(final, usedforsecurity=False).hexdigest()),
        SignatureTag.SHA256: string(hashlib.sha256(final).hexdigest()),
    }
    if job.codec == GZIP:  # an rpm too old for zstd has no other digest that covers the payload
        md5 = hashlib.md5(final, usedforsecurity=False)
        for chunk in iter(partial(file.read, 1 << 20), b""):
            md5.update(chunk)
        signature[SignatureTag.MD5] = binary(md5.digest())
    name = f"{package.name}-{package.version}-{RELEASE}".encode()[:65]
    file.seek(0)
    file.write(rpm_header.LEAD.pack(rpm_header.LEAD_MAGIC, 3, 0, 0, 0, name, 1, 5) + _filled(signature))
    file.seek(end)


class _Files:
    """The package's entries as the header lists them, and as the payload holds them."""

    def __init__(self, package: SystemPackage, job: BuildJob) -> None:
        self._prefix, self._epoch = package.prefix, job.epoch
        top = [Entry("", DIR, _PLAIN_MODE)] if package.owns_prefix else []
        # rpm looks paths up by bisection, in the order of their bytes.
        entries = sorted([*top, *package.entries], key=lambda entry: entry.path)
        self.entries = [_as_listed(entry) if entry.kind == DIR else entry for entry in entries]
        self.large = any(entry.size > cpio.MAX_FILE_BYTES for entry in entries)
        links = job.snapshot.hard_links(entries)
        self._originals = links | {original: original for original in links.values()}
        # The links to one file follow each other, and only the last of them has the content.
        linked = sorted(self._originals, key=lambda number: (self._originals[number], number))
        self._carriers = {self._originals[number]: number for number in linked}
        single = [number for number in range(len(entries)) if number not in self._originals]
        self._order = single + linked
        self.members = [self.entries[number] for number in single] + [
            entries[number] if self._carrier(number) == number else entries[number]._replace(kind=HARD_LINK, size=0)
            for number in linked
        ]

    def container(self) -> Container:
        if self.large:
            numbers = {entry.path: number for number, entry in enumerate(self.entries)}
            return Container(partial(cpio.stripped_header, numbers), cpio.padding)
        counts = Counter(self._originals.values())
        linked = {self.entries[n].path: (original + 1, counts[original]) for n, original in self._originals.items()}
        return Container(partial(cpio.header, self._prefix, linked), cpio.padding)

    def tags(self) -> _Tags:
        entries, count = self.entries, len(self.entries)
        directories: dict[str, int] = {}
        indexes, names = [], []
        for entry in entries:
            directory, _, name = f"{self._prefix}/{entry.path}".rstrip("/").rpartition("/")
            indexes.append(directories.setdefault(directory, len(directories)))
            names.append(name)
        owners = {owner: _user_and_group(entry) for owner, entry in {e.owner: e for e in entries}.items()}
        sizes = [len(entry.target.encode()) if entry.kind == LINK else entry.size for entry in entries]
        total = sum([sizes[number] for number in self._order if self._carrier(number) == number])
        configurable = rpm_header.CONFIG | rpm_header.NOREPLACE
        flags = [configurable if entry.configurable and entry.kind == FILE else 0 for entry in entries]
        checked = [_VERIFY_ALL ^ _VERIFY_OWNER_AND_MODE if e.kind == DIR else _VERIFY_ALL for e in entries]
        large_total = total > cpio.MAX_FILE_BYTES
        return {
            Tag.DIRNAMES: strings([directory + "/" for directory in directories]),
            Tag.DIRINDEXES: integers(indexes),
            Tag.BASENAMES: strings(names),
            Tag.LONGSIZE if large_total else Tag.SIZE: integers([total], 64 if large_total else 32),
            Tag.LONGFILESIZES if self.large else Tag.FILESIZES: integers(sizes, 64 if self.large else 32),
            Tag.FILEMODES: integers([cpio.FILE_TYPES[entry.kind] | entry.mode for entry in entries], 16),
            Tag.FILEUSERNAME: strings([owners[entry.owner][0] for entry in entries]),
            Tag.FILEGROUPNAME: strings([owners[entry.owner][1] for entry in entries]),
            Tag.FILELINKTOS: strings([entry.target for entry in entries]),
            Tag.FILEFLAGS: integers(flags),
            Tag.FILEVERIFYFLAGS: integers(checked),
            Tag.FILEINODES: integers([self._originals.get(number, number) + 1 for number in range(count)]),
            Tag.FILEDEVICES: integers([1] * count),
            Tag.FILERDEVS: integers([0] * count, 16),
            Tag.FILELANGS: strings([""] * count),
            Tag.FILEDIGESTALGO: integers([_SHA256]),
        }

    def content_tags(self, of_member: Callable[[int], str]) -> _Tags:
        """What depends on the digests of the payload's members."""
        digests = [""] * len(self.entries)
        for position, (number, member) in enumerate(zip(self._order, self.members, strict=True)):
            if member.kind == FILE:
                digests[number] = of_member(position)
        for number in self._originals:
            digests[number] = digests[self._carrier(number)]
        times = [member_time(entry, digest, self._epoch) for entry, digest in zip(self.entries, digests, strict=True)]
        return {Tag.FILEDIGESTS: strings(digests), Tag.FILEMTIMES: integers(times)}

    def _carrier(self, number: int) -> int:
        """The entry that has this one's content in the payload."""
        return self._carriers[self._originals[number]] if number in self._originals else number


def _as_listed(directory: Entry) -> Entry:
    """rpm refuses two packages that give a directory different modes or owners, and CANN's give all 755 and root.

    So do ours, and a script sets the true ones. A private directory is listed as it is, or an upgrade would open it.
    A %ghost would conflict with nothing, but before 4.18 rpm cannot unpack into one.
    """
    return directory._replace(mode=_PLAIN_MODE, owner=_ROOT) if directory.mode & 0o555 == 0o555 else directory


def _user_and_group(entry: Entry) -> list[str]:
    names = system_owner(entry).split(":")
    if any(name.isdigit() for name in names):
        raise PackError(
            f"{entry.path} belongs to {entry.owner}, and an rpm knows owners only by name", where=entry.scope.origin
        )
    return names


def _description(package: SystemPackage, job: BuildJob) -> _Tags:
    texts = {
        Tag.NAME: package.name,
        Tag.VERSION: package.version,
        Tag.RELEASE: RELEASE,
        Tag.ARCH: package.identity.arch,
        Tag.OS: "linux",
        Tag.LICENSE: job.metadata.license or "Unknown",
        Tag.PACKAGER: job.metadata.maintainer,
        Tag.BUILDHOST: "localhost",
        Tag.SOURCERPM: f"{package.name}-{package.version}-{RELEASE}.src.rpm",  # one without is taken for a source
        Tag.RPMVERSION: "4.11.0",  # rpm 4.20 crashes on a Lua script without it
        Tag.PAYLOADFORMAT: "cpio",
        Tag.PAYLOADCOMPRESSOR: job.codec,
        Tag.PAYLOADFLAGS: "6" if job.codec == GZIP else "1",
        Tag.ENCODING: "utf-8",
    }
    translatable = {Tag.SUMMARY: package.summary, Tag.DESCRIPTION: package.summary, Tag.GROUP: "Unspecified"}
    return {
        **{tag: string(text) for tag, text in texts.items() if text},
        **{tag: string(text, translatable=True) for tag, text in translatable.items()},
        Tag.I18NTABLE: strings(["C"]),
        Tag.BUILDTIME: integers([job.epoch]),
        Tag.PAYLOADDIGESTALGO: integers([_SHA256]),
    }


def _scripts(package: SystemPackage) -> _Tags:
    targets = {link.path: link.target for link in package.links}
    directories = {entry.path for entry in package.entries if entry.kind == DIR}
    destinations = {path: follow(path, targets, "") for path in targets}
    to_directories = {path: destination for path, destination in destinations.items() if destination in directories}
    undeclared = [entry.path for entry in package.entries if entry.kind == DIR and not is_declared(entry)]
    undeclared += ["."] * package.owns_prefix
    tags: _Tags = {
        Tag.PRETRANS: string(package.script("rpm_pretrans.lua.j2", to_directories=to_directories, lua=_lua_string)),
        Tag.PRETRANSPROG: string("<lua>"),
    }
    for name, script, program in (
        ("pre", Tag.PREIN, Tag.PREINPROG),
        ("post", Tag.POSTIN, Tag.POSTINPROG),
        ("preun", Tag.PREUN, Tag.PREUNPROG),
        ("postun", Tag.POSTUN, Tag.POSTUNPROG),
        ("posttrans", Tag.POSTTRANS, Tag.POSTTRANSPROG),
    ):
        if name != "post" or package.install_hook:
            tags |= {
                script: string(package.script(f"rpm_{name}.sh.j2", undeclared=undeclared)),
                program: string("/bin/sh"),
            }
    return tags


def _lua_string(text: str) -> str:
    """For text without control characters."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _sizes(stored: int, unpacked: int) -> _Tags:
    """Of the header with the payload, and of the payload without compression."""
    if max(stored, unpacked) > cpio.MAX_FILE_BYTES:
        return {SignatureTag.LONGSIZE: integers([stored], 64), SignatureTag.LONGARCHIVESIZE: integers([unpacked], 64)}
    return {SignatureTag.SIZE: integers([stored]), SignatureTag.PAYLOADSIZE: integers([unpacked])}


def _filled(signature: _Tags) -> bytes:
    def packed(free: int) -> bytes:
        return pack_header(SignatureTag.REGION, signature | {SignatureTag.RESERVEDSPACE: binary(bytes(free))})

    return packed(_SIGNATURE_BYTES - len(packed(0)))
