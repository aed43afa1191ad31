"""The content of the files that `<generate_info>` describes."""

import re

from opp_pack.engine.model.errors import PackError
from opp_pack.rendering import render

from .rules import Rule

_VERSION_KEY = "_VERSION"
_VERSION = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})(?:\.([0-9]{1,9}))?(?:[-.]([\w.-]+))?", re.ASCII)
# How far below its release a prerelease of each kind stands, in a header's number.
_WEIGHTS = frozendict(rc=100, beta=200, alpha=300)
_OTHER_WEIGHT = 400


def generate(rule: Rule) -> bytes:
    if not rule.get("generator"):
        return "\n".join(f"{key}={value}" for key, value in rule.pairs).encode()
    macros = []
    for key, value in rule.pairs:
        if not re.fullmatch(r"\w+", key, re.ASCII) or value.endswith("\\") or "/*" in value:
            raise PackError(f"<{key}>{value}</{key}> cannot be a C macro", where=rule.where)
        macros += _version_macros(key, value, rule.where) if key.endswith(_VERSION_KEY) else [(key, value)]
    # A hyphen stays, as in CANN's headers; compilers warn of it, and use what stands before it.
    guard = re.sub(r"[^\w-]", "_", rule.original_name.upper(), flags=re.ASCII)
    return render("version_header.h.j2", guard=guard, macros=macros).encode()


def _version_macros(key: str, value: str, where: str) -> list[tuple[str, str]]:
    text = value.partition("+")[0]
    if not text:
        return [(f"{key}_STR", '"0"')]
    match = _VERSION.fullmatch(text)
    if not match:
        hint = "A version header needs MAJOR.MINOR.PATCH, which -rc.1 or the like may follow."
        raise PackError(f'<{key}> is "{value}", which is no version', hint, where=where)
    major, minor, patch = (int(part or 0) for part in match.groups()[:3])
    prerelease = match[4] or ""
    number = f"({major} * 10000000) + ({minor} * 100000) + ({patch} * 1000)"
    if prerelease:
        weight = _WEIGHTS.get(re.split(r"[^a-z]", prerelease.lower())[0], _OTHER_WEIGHT)
        digits = (str(int(digits)) for digits in re.findall(r"[0-9]{1,30}", prerelease))
        number += f" - {weight} + {int(''.join(digits) or 0)}"
    name = key.removesuffix(_VERSION_KEY)
    return [
        (f"{key}_STR", f'"{text}"'),
        (f"{name}_MAJOR", str(major)),
        (f"{name}_MINOR", str(minor)),
        (f"{name}_PATCH", str(patch)),
        (f"{name}_PRERELEASE", f'"{prerelease}"'),
        (f"{key}_NUM", f"({number})"),
    ]
