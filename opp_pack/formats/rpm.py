"""Writes an RPM package with the library rpm-rs."""

import os
import re
import tempfile
from typing import BinaryIO

from opp_pack.engine.archive.contents import changed_while_reading, copy_and_hash
from opp_pack.engine.archive.decompression import ZSTD
from opp_pack.engine.archive.release import ELF_MAGIC, ElfCheck
from opp_pack.engine.model.entries import DIR, FILE, LINK, Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import parent

from .frames import FRAME, unchanged
from .job import BuildJob
from .relations import Dependency
from .system import SystemPackage, refuse_names, system_package
from .tar import member_time

try:
    import rpm_rs
except ImportError:
    raise PackError(
        "an rpm is written with the library rpm-rs, which is not installed",
        "Install opp-pack with its rpm extra: uv tool install --python 3.15 'PATH/TO/opp-pack[rpm]'",
    ) from None

_RELEASE = "1"
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_FLAGS = {
    "<": rpm_rs.DependencyFlags.LESS,
    ">": rpm_rs.DependencyFlags.GREATER,
    "=": rpm_rs.DependencyFlags.EQUAL,
}
# What rpm gives a directory that it needs, and that no package brings.
_PLAIN_DIRECTORY = {"permissions": 0o755, "user": "root", "group": "root"}


def write_rpm(file: BinaryIO, job: BuildJob) -> None:
    package = system_package(job)
    refuse_names(package.entries, _NOT_UTF8, "bytes that are not UTF-8, which an rpm cannot hold")
    builder = _builder(package, job)
    _add_directories_and_links(builder, package)
    files = [entry for entry in package.entries if entry.kind == FILE]
    with unchanged(files), tempfile.TemporaryDirectory(prefix="opp-pack-") as scratch:
        for number, entry in enumerate(files):
            source = _source(entry, os.path.join(scratch, str(number)), job.epoch)
            _inspect(entry, source, job.release.check_elf)
            flags = {"config": entry.configurable, "noreplace": entry.configurable}
            path = f"{package.prefix}/{entry.path}"
            builder.with_file(source, rpm_rs.FileOptions.new(path, permissions=entry.mode, **_owner(entry), **flags))
        try:
            built = builder.build()
        except (RuntimeError, OSError) as error:
            raise PackError(f"the rpm cannot be written: {error}") from error
    file.write(built.to_bytes())


def _builder(package: SystemPackage, job: BuildJob) -> rpm_rs.PackageBuilder:
    builder = rpm_rs.PackageBuilder(
        package.name, package.version, job.metadata.license or "Unknown", package.identity.arch, package.summary
    )
    codec, level = (rpm_rs.CompressionType.Zstd, 3) if job.codec == ZSTD else (rpm_rs.CompressionType.Gzip, 6)
    builder.using_config(
        # Format 6, the library's default, is not read by all the rpm versions that CANN runs on.
        rpm_rs.BuildConfig(
            format=rpm_rs.RpmFormat.V4, compression=codec, compression_level=level, source_date=job.epoch
        )
    )
    builder.release(_RELEASE)
    builder.description(package.summary)
    if job.metadata.maintainer:
        builder.packager(job.metadata.maintainer)
    for name in package.provides:
        builder.provides(name, f"{package.version}-{_RELEASE}")
    for dependency in package.depends:
        _require(builder, dependency)
    builder.pre_install_script(package.script("rpm_pre.sh.j2"))
    if package.install_hook:
        builder.post_install_script(package.script("rpm_post.sh.j2"))
    builder.pre_uninstall_script(package.script("rpm_preun.sh.j2"))
    builder.post_trans_script(package.script("rpm_posttrans.sh.j2"))
    return builder


def _require(builder: rpm_rs.PackageBuilder, dependency: Dependency) -> None:
    name, ranges = dependency
    if len(ranges) > 1:
        terms = [[f"{name} {sign} {version}" for sign, version in bounds] for bounds in ranges]
        builder.requires(_joined("or", [_joined("with", bounds) for bounds in terms]))
    elif ranges:
        for sign, version in ranges[0]:
            builder.requires(name, version, sum(_FLAGS[character] for character in sign))
    else:
        builder.requires(name)


def _joined(word: str, terms: list[str]) -> str:
    return "(" + f" {word} ".join(terms) + ")" if len(terms) > 1 else terms[0]


def _add_directories_and_links(builder: rpm_rs.PackageBuilder, package: SystemPackage) -> None:
    """rpm refuses two packages that give a directory different modes, and CANN's do: 555 here, 755 there.

    A ghost conflicts with nothing, and is removed like any directory. It is not unpacked, though, so only a
    directory that rpm would create just so for the sake of its content can be one.
    """
    if package.owns_prefix:
        builder.with_ghost(rpm_rs.FileOptions.ghost_dir(package.prefix, **_PLAIN_DIRECTORY))
    filled = {parent(entry.path) for entry in package.entries}
    for entry in package.entries:
        path = f"{package.prefix}/{entry.path}"
        if entry.kind == LINK:
            builder.with_symlink(rpm_rs.FileOptions.symlink(path, entry.target, **_owner(entry)))
        elif entry.kind == DIR:
            attributes = {"permissions": entry.mode, **_owner(entry)}
            if attributes == _PLAIN_DIRECTORY and entry.path in filled:
                builder.with_ghost(rpm_rs.FileOptions.ghost_dir(path, **attributes))
            else:
                builder.with_dir_entry(rpm_rs.FileOptions.dir(path, **attributes))


def _owner(entry: Entry) -> dict[str, str]:
    user, group = ("root" if part in ("$username", "$usergroup", "0") else part for part in entry.owner.split(":"))
    if user.isdigit() or group.isdigit():
        raise PackError(
            f"{entry.path} belongs to {entry.owner}, and an rpm knows owners only by name",
            where=entry.scope.origin,
        )
    return {"user": user, "group": group}


def _source(entry: Entry, spare: str, epoch: int) -> str:
    """The staged file, or a copy at `spare` if the library would learn more from it than its content.

    It takes over hard links, and any time that is earlier than the epoch.
    """
    if isinstance(entry.source, str) and not entry.path.endswith(".py"):
        found = os.stat(entry.source)
        if epoch <= found.st_mtime < 2**32 and found.st_nlink == 1:
            return entry.source
    with open(spare, "wb") as copy:
        time = member_time(entry, copy_and_hash(entry, None, copy.write), epoch)
    os.utime(spare, (time, time))
    return spare


def _inspect(entry: Entry, source: str, check_elf: ElfCheck | None) -> None:
    """The library reads the file on its own, and would not say which one it could not open."""
    with open(source, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        if size != entry.size:
            raise changed_while_reading(entry)
        if check_elf and file.read(len(ELF_MAGIC)) == ELF_MAGIC:
            check_elf(entry, memoryview(os.pread(file.fileno(), min(size, FRAME), 0)))
