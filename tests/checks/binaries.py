"""Real binaries for the tests, each compiled once."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.support import NATIVE, tool


@cache
def library(arch, *linker_options):
    compiler = tool("gcc" if arch == NATIVE else f"{arch}-linux-gnu-gcc")
    with tempfile.TemporaryDirectory() as directory:
        out = Path(directory, "lib.so")
        options = [word for option in linker_options for word in ("-Xlinker", option)]
        command = [compiler, "-shared", "-nostdlib", "-fPIC", "-xc", "-", "-o", out, *options]
        subprocess.run(command, input=b"int one(void) { return 1; }", check=True)
        return out.read_bytes()


def kernel():
    """No public compiler makes one, so this is a real ELF file with the NPU's e_machine."""
    content = library(NATIVE)
    return content[:18] + (0x1029).to_bytes(2, "little") + content[20:]
