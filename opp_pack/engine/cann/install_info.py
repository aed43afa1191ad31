"""Writes ascend_install.info, which a package's next stock installer reads back.

The operator packages have one set of keys, and all others a second set, each in a spelling of its own.
"""

from __future__ import annotations

import os
import re
import shlex

from ..archive.contents import read
from ..archive.release import Release
from ..model.entries import FILE, Identity
from ..state.records import Options
from ..system.users import owner_name
from .layout import info_path

_OWN_SPELLING = re.compile(r"""["'\s]([A-Za-z][\w-]*)_Install_Path_Param\b""", re.ASCII)
# For a package that does not ship the script that would tell.
_SPELLINGS = ("Runtime", "Hccl", "HIXL", "METADEF", "GE-COMPILER", "GE-EXECUTOR", "Dflow-Executor")


def install_info(release: Release, options: Options, used_at: str) -> bytes:
    """`used_at` is the prefix as programs will see it."""
    identity, script = release.identity, _install_script(release)
    start = _spelling(identity.share_name, script)
    if start:
        settings = _component_settings(start, identity, options, used_at)
        if _OWN_SPELLING.search(script):  # some packages have only four of the keys
            settings = {key: value for key, value in settings.items() if key in script}
    else:
        settings = _operator_settings(identity, options, used_at)
    # A value that is more than a word is quoted, so that it stays text in a script that sources this file.
    return os.fsencode("".join(f"{key}={value and shlex.quote(value)}\n" for key, value in settings.items()))


def _install_script(release: Release) -> str:
    path = info_path(release.identity.share_name, "script/install.sh")
    entry = next((entry for entry in release.declarations if entry.path == path and entry.kind == FILE), None)
    return os.fsdecode(read(entry, release.package)) if entry else ""


def _spelling(share_name: str, script: str) -> str:
    """How the keys of the second set start, or "" for a package that has the first."""
    if "_INSTALL_PATH_VAL" in script or share_name == "opbase" or share_name.startswith("ops_"):
        return ""
    own = _OWN_SPELLING.search(script)  # only now, since opbase also names the keys of its predecessor
    if own:
        return own[1]
    # Stock scripts look a key up in any letter case, so a guess serves them too.
    guess = re.sub(r"[^\w-]", "_", share_name.title(), flags=re.ASCII) if script else ""
    return next((known for known in _SPELLINGS if known.lower() == share_name), guess)


def _operator_settings(identity: Identity, options: Options, used_at: str) -> dict[str, str]:
    user, group = owner_name(options.ids).split(":")
    start, selection = re.sub(r"[^A-Z0-9]", "_", identity.share_name.upper()), options.selection
    is_opbase = identity.share_name == "opbase"
    return {
        "USERNAME": user,
        "USERGROUP": group,
        f"{start}_INSTALL_TYPE": selection.type,
        **({f"{start}_Install_Feature": selection.feature} if is_opbase else {}),
        f"{start}_INSTALL_PATH_VAL": used_at,
        f"{start}_VERSION": identity.version,
        **({f"{start}_INSTALL_CHIP": selection.chip} if is_opbase else {}),
    }


def _component_settings(start: str, identity: Identity, options: Options, used_at: str) -> dict[str, str]:
    user, group = owner_name(options.ids).split(":")
    return {
        f"{start}_Install_Type": options.selection.type,
        f"{start}_Chip_Type": options.selection.chip or "all",
        f"{start}_Feature_Type": options.selection.feature or "all",
        f"{start}_UserName": user,
        f"{start}_UserGroup": group,
        f"{start}_Install_Path_Param": os.path.dirname(used_at),
        f"{start}_Arch_Linux_Path": f"{identity.arch}-linux",
        f"{start}_Hetero_Arch_Flag": "n",  # with y, they would look for the package in another place
    }
