"""A vendor whose whole call chain is sound, as the files that `write_tree` takes."""

import hashlib
import json

from tests.checks.binaries import kernel, library
from tests.support import NATIVE

TBE = "op_impl/ai_core/tbe"
API = "op_api/lib/libcust_opapi.so"
HEADER = "op_api/include/aclnn_add_custom.h"
TILING = f"{TBE}/op_tiling/lib/linux/{NATIVE}/libcust_opmaster_rt2.0.so"
OPS_INFO = f"{TBE}/config/ascend910b/aic-ascend910b-ops-info.json"
INDEX = f"{TBE}/kernel/config/ascend910b/binary_info_config.json"
KERNEL = f"{TBE}/kernel/ascend910b/add_custom/AddCustom_1f"
FUNCTIONS = ("aclnnAddCustom", "aclnnAddCustomGetWorkspaceSize")


def api_library(*options, arch=NATIVE, needs=()):
    return library(arch, *options, functions=FUNCTIONS, needs=needs)


def ops_info(*operators):
    return json.dumps({name: {} for name in operators})


def vendor_files(changes=None, chip="ascend910b"):
    """It has the operator AddCustom. A change to None leaves a file out, and a function is called for its content."""
    description = {"binFileName": "AddCustom_1f", "binFileSuffix": ".o", "sha256": hashlib.sha256(kernel()).hexdigest()}
    files = {
        HEADER: "".join(f"aclnnStatus {name}(void *x);\n" for name in FUNCTIONS),
        API: api_library,
        TILING: library(NATIVE),
        OPS_INFO: ops_info("AddCustom"),
        INDEX: json.dumps({"AddCustom": {"binaryList": [{"binPath": f"{chip}/add_custom/AddCustom_1f.o"}]}}),
        f"{KERNEL}.o": kernel,
        f"{KERNEL}.json": json.dumps(description),
    } | (changes or {})
    return {
        path.replace("ascend910b", chip): content() if callable(content) else content
        for path, content in files.items()
        if content is not None
    }


def below(directory, files):
    return {f"{directory}/{path}": content for path, content in files.items()}
