"""Where things are in a CANN tree, and where that tree is."""

from __future__ import annotations

import os
import re

ROOT_INSTALL_PATH = "/usr/local/Ascend"

INFO = "share/info"
DATABASE = "var/ascend_package_db.info"
UNINSTALL_ALL = "cann_uninstall.sh"
VENDORS = "opp/vendors"
SITE_PACKAGES = "python/site-packages"

# Under share/info/PKG:
FILELIST_NAME = "filelist.csv"
FILELIST = f"script/{FILELIST_NAME}"
STOCK_INSTALLER = "install_common_parser.sh"  # in script/. A hook beside it was written for that installer
RECORD = "RECORD"
VERSION_INFO = "version.info"
INSTALL_INFO = "ascend_install.info"
SCENE_INFO = "scene.info"

_COMMENT = re.compile(r"#.*")


def info_path(share_name: str, name: str) -> str:
    return f"{INFO}/{share_name}/{name}"


def default_install_path() -> str:
    return os.path.expanduser("~/Ascend") if os.geteuid() else ROOT_INSTALL_PATH


def is_version_directory(path: str) -> bool:
    return any(os.path.exists(os.path.join(path, mark)) for mark in (INFO, DATABASE))


def version_directory(install_path: str) -> str:
    """The prefix that CANN's `--install-path` stands for."""
    return install_path if is_version_directory(install_path) else os.path.join(install_path, "cann")


def vendor_prefix(prefix: str) -> str:
    """The prefix for a vendor. In a CANN 8 toolkit, `latest/opp` is a link into the real version directory."""
    real, opp = os.path.realpath(prefix), os.path.realpath(os.path.join(prefix, "opp"))
    leads_out = os.path.commonpath([real, opp]) != real
    return os.path.dirname(opp) if leads_out and os.path.basename(opp) == "opp" and os.path.isdir(opp) else prefix


def read_settings(text: str) -> dict[str, str]:
    """The `key=value` lines of version.info and its like, without comments."""
    lines = (_COMMENT.sub("", line) for line in text.lstrip("\ufeff").splitlines())
    pairs = (line.partition("=") for line in lines)
    return {key.strip(): value.strip().strip("\"'") for key, equals, value in pairs if equals}
