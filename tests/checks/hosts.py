"""A healthy CANN tree, and a shell that has none of CANN's variables."""

import json

from tests.checks.binaries import kernel, library
from tests.checks.vendors import TBE, below, ops_info, vendor_files
from tests.support import NATIVE, write_tree

VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_OPP_PATH", "ASCEND_CUSTOM_OPP_PATH", "LD_LIBRARY_PATH")
CONFIG = "opp/vendors/config.ini"


def built_in(operator="Add"):
    """Laid out as CANN 9 does it, with a directory for each package that the index does not name."""
    index = {operator: {"binaryList": [{"binPath": "ascend910b/add/Add_1.o"}]}}
    files = {
        f"{TBE}/config/ascend910b/aic-ascend910b-ops-info-legacy.json": ops_info(operator, "NeverCompiled"),
        f"{TBE}/config/ascend910b/aic-ascend910b-ops-info-math.json": ops_info(operator),
        f"{TBE}/kernel/config/ascend910b/ops_math/binary_info_config.json": json.dumps(index),
        f"{TBE}/kernel/ascend910b/ops_math/add/Add_1.o": kernel(),
        f"{TBE}/kernel/ascend910b/ops_math/add/Add_1.json": "{}",
        f"{TBE}/op_host/lib/linux/{NATIVE}/libophost_math.so": library(NATIVE),
    }
    return below("opp/built-in", files) | {
        "include/aclnnop/aclnn_add.h": f"aclnnStatus aclnn{operator}(void *x);",
        "lib64/libopapi_math.so": library(NATIVE, functions=(f"aclnn{operator}", f"aclnn{operator}GetWorkspaceSize")),
    }


def make_host(root, vendors=None, files=None, operator="Add"):
    """`vendors` has the files of each, in the order of config.ini. A file that is None is left out."""
    vendors = {"acme": vendor_files()} if vendors is None else vendors
    tree = built_in(operator) | {"lib64/libnnopbase.so": library(NATIVE)}
    tree[CONFIG] = f"load_priority={','.join(vendors)}\n" if vendors else None
    for name, own in vendors.items():
        tree |= below(f"opp/vendors/{name}", own)
    write_tree(root, {path: content for path, content in (tree | (files or {})).items() if content is not None})
    for directory in (root, *root.rglob("*/", recurse_symlinks=False)):
        directory.chmod(0o755)
    return root
