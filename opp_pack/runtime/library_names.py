"""Tells by a library's name who supplies it."""

import re

_SYSTEM = re.compile(
    r"ld-linux.*|lib(c|m|mvec|dl|rt|util|pthread|resolv|nsl|anl|crypt|stdc\+\+|gcc_s|gomp|atomic|z)\.so\.\d+"
)
# The card's driver brings these, and a host without a card has none.
_DRIVER = re.compile(r"lib(ascend_hal|dcmi|drvdsmi\w*)\.so")
# A framework has loaded these before it loads a vendor.
_FRAMEWORK = re.compile(r"lib(torch\w*|c10\w*|python3[\w.]*|tensorflow\w*|mindspore\w*|paddle\w*)\.so[.\d]*")
_CANN = re.compile(
    r"""lib(
        acl_\w+ | aclnn_\w+ | adump_server | aicore_utils | aicpu_\w+ | alog | ascend_(dump|protobuf|trace|watchdog)
        | ascendalog | ascendc_runtime | ascendcl(_impl)? | c_sec | cce | eager_style_graph_builder_base
        | error_manager | exe_graph | fe | fmk_\w+ | ge_\w+ | gert | graph | graph_base | hccl(_\w+)? | hcomm
        | lowering | metadef | mmpa | msprofiler | nnopbase | opmaster_rt2\.0 | opp_registry | ops_base
        | (es|opapi|ophost|opgraph)_(math|nn|cv|transformer|oam|legacy|hccl) | opapi | opskernel | opsproto(_rt2\.0)?
        | optiling | parser_common | platform | profapi | profimpl | register | rt2_registry
        | runtime(_common|_v\d+)? | slog | tiling_api | tsdclient | unified_dlog
    )\.so[.\d]*""",
    re.VERBOSE,
)


def is_system_library(name: str) -> bool:
    return bool(_SYSTEM.fullmatch(name))


def is_cann_library(name: str) -> bool:
    return bool(_CANN.fullmatch(name))


def comes_with_the_program(name: str) -> bool:
    """Whether a program that uses the card has the library, though this shell may not find it."""
    return bool(_DRIVER.fullmatch(name) or _FRAMEWORK.fullmatch(name))
