"""Reads the header of a makeself archive as text. Nothing in it is ever run."""

import re

_SIGNATURE = re.compile(rb"\A#![^\n]*\n(?:(?:#[^\n]*|\s*)\n)*?# This script was generated using Makeself")


def is_makeself(start: bytes) -> bool:
    return bool(_SIGNATURE.match(start))
