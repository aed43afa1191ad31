"""Decides where a .run acts, from its flags and the environment."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ..archive.release import Release
from ..cann import bookkeeping
from ..cann.layout import default_install_path, is_version_directory
from ..cann.search import BUILT_IN, CUSTOM_PATH
from ..model.errors import PackError
from ..model.feedback import Feedback
from ..model.paths import STATE_DIR
from ..state.records import Layout
from ..system.chroot import resolve_in
from ..transaction.prefix import Access, open_prefix

_OPP_PATH = "ASCEND_OPP_PATH"
_IN_A_VENDOR = ("op_api", "op_impl", "op_proto", bookkeeping.SET_ENV)


class Destination(NamedTuple):
    prefix: str
    layout: str
    origin: str  # for the user


class Image(NamedTuple):
    """The file system in which the user's paths count: the directory of --docker-root, or else the host's."""

    root: str = ""

    def find(self, path: str) -> str:
        """Where a path is on this machine."""
        return self.resolve(self.root + _absolute(path)) if self.root else _absolute(path)

    def resolve(self, path: str) -> str:
        return resolve_in(self.root, path)

    def version_directory(self, directory: str) -> str:
        """The prefix that CANN's `--install-path` stands for."""
        if is_version_directory(directory):
            return directory
        return self.resolve(f"{directory}/cann") if self.root else os.path.join(directory, "cann")


def image_at(docker_root: str) -> Image:
    return Image(os.path.realpath(_absolute(docker_root)).rstrip("/") if docker_root else "")


def choose_destination(release: Release, install_path: str | None, image: Image, as_cann_does: bool) -> Destination:
    """`as_cann_does`: the call names no action, as that of a vendor's stock .run."""
    origin = "from --install-path" if install_path else "the default"
    directory = image.find(install_path or default_install_path())
    usual = Destination(image.version_directory(directory), Layout.CANN, origin)
    if not bookkeeping.is_vendor_package(release):
        return usual
    if install_path:
        in_cann, plain = _in_cann_tree(directory, image, origin), _in_directory(directory, image, origin)
        used_before = os.path.isdir(os.path.join(directory, STATE_DIR)) and not is_version_directory(directory)
        places = plain if as_cann_does else [*plain, *in_cann] if used_before else [*in_cann, *plain]
        return _where_installed(release, places)
    custom = _custom_directory(release, image)
    plain = _in_directory(custom, image, f"from ${CUSTOM_PATH}") if custom else []
    opp = os.environ.get(_OPP_PATH)
    in_cann = _in_opp(image.find(opp), image, f"from ${_OPP_PATH}") if opp else []
    if not as_cann_does:
        return _where_installed(release, [*in_cann, *plain, usual])
    if not plain and not (opp and os.path.isdir(image.find(opp))):
        raise PackError(
            f"${_OPP_PATH} is {opp}, which is not a directory" if opp else f"${_OPP_PATH} is not set",
            "Source CANN's set_env.sh first (sudo drops its variables), or give --install-path=DIR.",
        )
    return _where_installed(release, plain or in_cann)


def _in_directory(directory: str, image: Image, origin: str) -> list[Destination]:
    """The ways in which a vendor may have come into `directory/vendors`. A new one is not listed in config.ini."""
    return [Destination(directory, Layout.LOOSE, origin), *_in_opp(directory, image, origin)]


def _in_opp(opp: str, image: Image, origin: str) -> list[Destination]:
    """In a CANN 8 toolkit, `opp` is a link into another directory, and that is then the prefix."""
    named, real = os.path.dirname(opp), image.resolve(opp)
    alone = Destination(opp, Layout.OPP, origin)
    if os.path.basename(real) != "opp":
        return [alone]
    prefix = named if image.resolve(named) == os.path.dirname(real) else os.path.dirname(real)
    return [Destination(prefix, Layout.CANN, origin), alone]


def _in_cann_tree(directory: str, image: Image, origin: str) -> list[Destination]:
    """Nothing if the directory is no CANN tree, and holds none."""
    tree = image.version_directory(directory)
    if is_version_directory(tree):
        return [Destination(tree, Layout.CANN, origin)]
    opp = image.resolve(f"{directory}/opp")
    return _in_opp(opp, image, origin) if os.path.isdir(f"{opp}/{BUILT_IN}") else []


def _custom_directory(release: Release, image: Image) -> str:
    """The directory for vendors/ that $ASCEND_CUSTOM_OPP_PATH names, if any.

    Once a set_env.bash has been sourced, the variable lists vendors. Of those, only this package's own counts.
    """
    own = bookkeeping.vendors_of(release.declarations)
    listed = [image.find(element) for element in os.environ.get(CUSTOM_PATH, "").split(":") if element]
    for directory in listed:
        vendors, name = os.path.split(directory)
        if name in own and os.path.basename(vendors) == "vendors":
            return os.path.dirname(vendors)
    return next((directory for directory in listed if not _is_in_a_vendor(directory)), "")


def _is_in_a_vendor(directory: str) -> bool:
    """People list a vendor's directory, which may have any name, and also its op_api/lib."""
    *above, last = directory.split("/")
    if above[-1] == "vendors" or not {*above[-1:], last}.isdisjoint(_IN_A_VENDOR):
        return True
    return any(os.path.exists(f"{directory}/{mark}") for mark in _IN_A_VENDOR)


def _where_installed(release: Release, places: Sequence[Destination]) -> Destination:
    """A package stays with its records. One that is in none of the places goes to the first."""
    for place in places if len(places) > 1 else ():
        with suppress(PackError, OSError), open_prefix(place.prefix, Access.PREVIEW, Feedback()) as prefix:
            package = prefix.state.packages.get(release.identity.name)
            if package and (package.options.layout == Layout.CANN) == (place.layout == Layout.CANN):
                is_listed = package.options.layout == Layout.OPP
                return place._replace(layout=Layout.OPP) if is_listed else place
    return places[0]


def _absolute(path: str) -> str:
    """No shell expands the ~ in --install-path=~/Ascend."""
    expanded = os.path.expanduser(path)
    if expanded.startswith("~"):
        raise PackError(f"there is no home directory for {path}", "Give the path in full.")
    return os.path.abspath(expanded)
