"""filelist.csv of packages that have no manifest."""

import re
from collections.abc import Sequence

from opp_pack.engine.cann.layout import RECORD, info_path
from opp_pack.manifest.filelist import Row

_PLAIN_PATH = re.compile(r"[\w./+-]+")  # CANN's scripts expand a row in a shell, and then delete recursively


def vendor_table(share_name: str, directories: Sequence[str], mode: int) -> tuple[str, str]:
    """filelist.csv and RECORD for a package that owns these directories with all that they hold."""
    paths = list(filter(_PLAIN_PATH.fullmatch, directories))
    rest = rf"TRUE,{mode:o},\\$username:\\$usergroup,all,NA,all,N,FALSE,NA,{share_name},NA,all"
    lines = [",".join(Row._fields).replace("owner_group", "owner:group")]
    lines += [f"NA,copy_entity,{path},{path},{rest}" for path in paths]
    lines.append("NA,copy,{0},{0},{1}".format(info_path(share_name, RECORD), rest))
    return "".join(f"{line}\n" for line in lines), "".join(f"{path}\n" for path in paths)
