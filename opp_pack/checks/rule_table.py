"""The rules by name: how grave each is, and what users see if its finding is not mended."""

from typing import NamedTuple

ERROR, WARNING = "error", "warning"


class Rule(NamedTuple):
    severity: str
    symptom: str


_NO_FUNCTION = '"aclnnX or aclnnXGetWorkspaceSize not in libopapi.so"'
_NO_KERNEL = '"Cannot find kernel file for operator X" (561003)'
_NO_FILE = '"Failed to open file" when the operator is first called'
_NO_EFFECT = "The setting has no effect."
_LEFT_OUT = "The file is absent after an install."
_OTHER_LIBRARY = "Another library than the intended one may be loaded."

# Projects write these names into opp-pack.toml, so they never change.
RULES = frozendict(
    {
        "invalid-manifest": Rule(ERROR, "The build fails."),
        "unknown-element": Rule(ERROR, "The element has no effect."),
        "unknown-attribute": Rule(ERROR, "The attribute has no effect."),
        "misplaced-switch": Rule(ERROR, _NO_EFFECT),
        "unknown-value": Rule(WARNING, "The setting has another effect than it suggests."),
        "block-name": Rule(WARNING, "CANN's package database has the block under an unexpected name."),
        "literal-arch": Rule(WARNING, "The package for the other architecture has a wrong path."),
        "odd-dst-path": Rule(WARNING, _LEFT_OUT),
        "absolute-path": Rule(WARNING, "The build fails."),
        "conflicting-modes": Rule(WARNING, "The path gets an unexpected mode."),
        "setuid-mode": Rule(WARNING, "Every user runs the program with the rights of its owner."),
        "world-writable": Rule(ERROR, "Every user can change what the others run."),
        "closed-folder": Rule(ERROR, '"Permission denied"'),
        "missing-file": Rule(ERROR, "The build fails."),
        "optional-nearby": Rule(WARNING, _LEFT_OUT),
        "unshipped-file": Rule(WARNING, _LEFT_OUT),
        "link-hides-file": Rule(WARNING, _LEFT_OUT),
        "dangling-link": Rule(WARNING, '"No such file or directory"'),
        "escaping-link": Rule(ERROR, "The install is refused."),
        "case-clash": Rule(WARNING, "One of the files is lost on a file system that ignores case."),
        "unreadable-file": Rule(WARNING, "The library or the kernel does not load."),
        "staged-set-env": Rule(WARNING, "After the script is sourced, the vendor's operators are still not found."),
        "wrong-architecture": Rule(ERROR, _NO_FUNCTION),
        "unsafe-runpath": Rule(ERROR, _OTHER_LIBRARY),
        "build-runpath": Rule(ERROR, _OTHER_LIBRARY),
        "absolute-runpath": Rule(WARNING, "The library loads only on the machine that built it."),
        "unshipped-library": Rule(WARNING, _NO_FUNCTION),
        "hides-cann-library": Rule(WARNING, 'CANN\'s own functions are "not in libopapi.so", or "undefined symbol"'),
        "missing-function": Rule(ERROR, _NO_FUNCTION),
        "missing-tiling": Rule(ERROR, '"The tiling function does not exist" (561002)'),
        "broken-ops-info": Rule(ERROR, '"Failed to parse file" (561108), also for the operators of other vendors'),
        "undeclared-operator": Rule(ERROR, "Graphs do not find the operator, and some aclnn calls do not."),
        "broken-kernel-index": Rule(ERROR, _NO_KERNEL),
        "unindexed-operator": Rule(ERROR, _NO_KERNEL),
        "operator-without-kernel": Rule(ERROR, _NO_KERNEL),
        "uncompiled-operator": Rule(WARNING, _NO_KERNEL),
        "missing-kernel": Rule(ERROR, _NO_FILE),
        "kernel-without-binary": Rule(ERROR, _NO_FILE),
        "kernel-checksum": Rule(ERROR, "The kernel does not load, crashes, or gives wrong results."),
        "wrong-chip": Rule(ERROR, _NO_KERNEL),
    }
)

_VENDORS_UNUSED = f"No vendor in config.ini is used: {_NO_FUNCTION}"
_NOT_CONFIGURED = '"Environment variable ASCEND_OPP_PATH is not configured" (561107)'
_OTHER_CHIP = '"SoC version X verification failed", or "Cannot find kernel file for operator X"'

# Only `doctor` has these.
HOST_RULES = frozendict(
    {
        "no-cann": Rule(ERROR, _NOT_CONFIGURED),
        "unset-variable": Rule(WARNING, _NOT_CONFIGURED),
        "incomplete-cann": Rule(WARNING, '"Op X does not has any binary" (561112), for CANN\'s own operators'),
        "unmet-requirement": Rule(ERROR, '"undefined symbol" when a program starts, or a crash'),
        "absent-requirement": Rule(WARNING, '"cannot open shared object file"'),
        "unreadable-config": Rule(ERROR, _VENDORS_UNUSED),
        "private-config": Rule(WARNING, "The vendors work for one user, and not for the others."),
        "invalid-config": Rule(ERROR, "A vendor is not used, by aclnn calls, by graphs or by both."),
        "absent-vendor": Rule(WARNING, _NO_FUNCTION),
        "unlisted-vendor": Rule(WARNING, _NO_FUNCTION),
        "unreadable-vendor": Rule(ERROR, "The operators work for one user, and not for another."),
        "untrusted-owner": Rule(WARNING, '"owner does not match current owner", from torch_npu'),
        "stale-custom-path": Rule(WARNING, _NO_FUNCTION),
        "stale-set-env": Rule(WARNING, "After the script is sourced, the vendor is not found, or another copy is."),
        "rejected-vendor": Rule(ERROR, '"IR for Op X with optype Y is not registered", in graphs'),
        "duplicate-operator": Rule(WARNING, "A crash or a wrong result, since the kernels of two vendors can mix."),
        "hides-built-in": Rule(WARNING, "Every program on this host gets the vendor's operator, and not CANN's."),
        "no-kernels-for-chip": Rule(ERROR, _OTHER_CHIP),
        "vendor-for-other-chip": Rule(WARNING, "The vendor is not used on this chip."),
        "missing-library": Rule(ERROR, _NO_FUNCTION),
        "library-off-path": Rule(WARNING, _NO_FUNCTION),
        "old-library": Rule(ERROR, f'{_NO_FUNCTION}, with "version GLIBC_X not found" in CANN\'s log'),
    }
)
