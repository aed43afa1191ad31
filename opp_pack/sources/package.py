"""Opens a package that opp-pack built."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from opp_pack.engine.archive.package import Package
from opp_pack.engine.model.entries import normal_arch
from opp_pack.engine.model.errors import PackError, UsageError
from opp_pack.engine.model.feedback import Feedback
lazy from opp_pack.signatures import trusted_copy

from .options import SourceOptions

_PACKAGE_STARTS = (b"\x28\xb5\x2f\xfd", b"\x1f\x8b", b"#!")  # zstd, gzip, a script
_PACKAGE_ENDS = (".tar.zst", ".tar.gz", ".run")
_OTHERS_TO_INSTALL = {".deb": "dpkg", ".rpm": "rpm"}


def system_installer(source: str) -> str | None:
    return _OTHERS_TO_INSTALL.get(os.path.splitext(source)[1])


def is_package(source: str) -> bool:
    if tool := system_installer(source):
        raise PackError(f"this is a package for {tool}", "opp-pack reads tar.zst, tar.gz and run.", where=source)
    if source.endswith(_PACKAGE_ENDS) or not os.path.isfile(source):
        return source.endswith(_PACKAGE_ENDS)
    with open(source, "rb") as file:
        return file.read(4).startswith(_PACKAGE_STARTS)


@contextmanager
def open_package(path: str, options: SourceOptions, feedback: Feedback) -> Iterator[Package]:
    """With `options.trust`, nothing is read before an allowed signer is found to have signed the package."""
    if options != SourceOptions(arch=options.arch, trust=options.trust):
        raise UsageError("--from, --version, --chip-name and --timestamp are for a manifest, not a package")
    trusted = None if options.trust is None else trusted_copy(path, options.trust)
    with closing(Package(path, trusted.descriptor if trusted else None)) as package:
        if trusted:
            feedback.message(f"{path} is signed by {trusted.signer}.")
        arch = package.identity.arch
        if options.arch and normal_arch(options.arch) != arch:
            raise PackError(f"this package is for {arch}, not {normal_arch(options.arch)}", where=path)
        yield package
