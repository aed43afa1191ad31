"""Writes ascend_install.info, which a package's next stock installer reads back."""

from __future__ import annotations

import os
import shlex

from ..model.entries import Identity
from ..state.records import Options
from ..system.users import owner_name
from .layout import setting_prefix


def install_info(identity: Identity, options: Options, used_at: str) -> bytes:
    user, group = owner_name(options.ids).split(":")
    key = setting_prefix(identity.share_name)
    settings = {
        "USERNAME": user,
        "USERGROUP": group,
        f"{key}_INSTALL_TYPE": options.selection.type,
        f"{key}_INSTALL_PATH_VAL": os.path.dirname(used_at),
        f"{key}_VERSION": identity.version,
    }
    # Stock scripts source this file, so a value that is more than a word is quoted.
    return os.fsencode("".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items()))
