"""Unpacks a wheel into entries, where `pip install --target python/site-packages` would put its files."""

import base64
import configparser
import io
import os
import posixpath
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO, Literal, override

import installer
from installer.destinations import WheelDestination
from installer.exceptions import InstallerError
from installer.records import Hash, RecordEntry
from installer.scripts import Script
from installer.sources import WheelContentElement, WheelFile
from installer.utils import Scheme, construct_record_file, fix_shebang

from opp_pack.engine.cann.layout import SITE_PACKAGES
from opp_pack.engine.model.entries import Entry
from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.paths import MAX_ENTRIES, path_error

from .content import FILE_MODE, MAX_UNPACKED_BYTES, PROGRAM_MODE, added_file

_INTERPRETER = "/usr/bin/env python3"  # the builder's own Python is not on the target
_ADDED_BY_PIP = frozendict({"REQUESTED": b"", "direct_url.json": b'{"url": "file:///", "archive_info": {}}'})
# What zipfile and installer raise for a malformed wheel.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    configparser.Error,
    InstallerError,
    EOFError,
    KeyError,
    RuntimeError,
    ValueError,
)


def unpack_wheel(name: str, content: bytes, for_pip: bool = False) -> list[Entry]:
    """`name` is the wheel's path, for messages and for the distribution's name.

    `for_pip`: a hook will install it again with pip, so the entries have pip's modes, and the files that it adds.
    """
    metadata = {"INSTALLER": b"opp-pack\n", **(_ADDED_BY_PIP if for_pip else {})}
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            if len(members) > MAX_ENTRIES or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                raise PackError(f"this wheel is beyond the limit of 1 GiB and {MAX_ENTRIES:,} files", where=name)
            archive.filename = name
            wheel = _Wheel(archive, name)
            destination = _Entries(wheel.distribution, name)
            installer.install(wheel, destination, metadata)
    except AssertionError as error:
        hint = "Each script in entry_points.txt is written as name = module:function."
        raise PackError("this wheel has a malformed entry point", hint, where=name) from error
    except _DAMAGE as error:
        raise PackError(
            f"this wheel is damaged: {error.args[-1] if error.args else 'it ends early'}", where=name
        ) from error
    return (
        [entry._replace(mode=entry.mode | 0o644) for entry in destination.entries] if for_pip else destination.entries
    )


class _Wheel(WheelFile):
    """A wheel without its bytecode, which belongs to the builder's Python."""

    def __init__(self, archive: zipfile.ZipFile, origin: str) -> None:
        super().__init__(archive)
        self._origin = origin

    @override
    def get_contents(self) -> Iterator[WheelContentElement]:
        for member in super().get_contents():
            path = member[0][0]
            parts = path.split("/")
            if fault := path_error(path):
                raise PackError(f"{path} {fault}", where=self._origin)
            if parts[0] == self.data_dir and len(parts) < 3:
                raise ValueError(f"{path} is not in a subdirectory of {self.data_dir}")
            if "__pycache__" not in parts:
                yield member


class _Entries(WheelDestination):
    """Collects what installer would write."""

    def __init__(self, distribution: str, origin: str) -> None:
        self.entries: list[Entry] = []
        self._origin = origin
        self._directories = {"scripts": "bin/", "headers": f"include/python/{distribution}/"}

    @override
    def write_script(self, name: str, module: str, attr: str, section: Literal["console", "gui"]) -> RecordEntry:
        name, content = Script(name, module, attr, section).generate("python", "posix")
        return self.write_file(Scheme("scripts"), name, io.BytesIO(content), is_executable=True)

    @override
    def write_file(
        self, scheme: Scheme, path: str | os.PathLike[str], stream: BinaryIO, is_executable: bool
    ) -> RecordEntry:
        if scheme == "scripts":
            with fix_shebang(stream, _INTERPRETER) as script:
                content, mode = script.read(), PROGRAM_MODE
        else:
            content, mode = stream.read(), PROGRAM_MODE if is_executable else FILE_MODE
        place = posixpath.join(SITE_PACKAGES, self._directories.get(scheme, "") + os.fspath(path))
        entry = added_file(place, content, self._origin, mode)
        self.entries.append(entry)
        digest = base64.urlsafe_b64encode(bytes.fromhex(entry.digest)).decode().rstrip("=")
        return RecordEntry(os.fspath(path), Hash("sha256", digest), entry.size)

    @override
    def finalize_installation(
        self, scheme: Scheme, record_file_path: str, records: Iterable[tuple[Scheme, RecordEntry]]
    ) -> None:
        with construct_record_file(records, self._directories.get) as record:
            self.write_file(scheme, record_file_path, record, is_executable=False)
