"""Real binaries for the tests, each compiled once."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.support import NATIVE, tool


@cache
def library(arch, *linker_options, functions=("one",), needs=()):
    """`needs` has the names of libraries that it is linked against."""
    compiler = tool("gcc" if arch == NATIVE else f"{arch}-linux-gnu-gcc")
    with tempfile.TemporaryDirectory() as directory:
        out = Path(directory, "lib.so")
        options = [word for option in linker_options for word in ("-Xlinker", option)]
        for name in needs:
            Path(directory, name).write_bytes(library(arch, f"-soname={name}"))
        command = [compiler, "-shared", "-nostdlib", "-fPIC", "-xc", "-", "-o", out, *options]
        command += ["-Wl,--no-as-needed", f"-L{directory}", *(f"-l:{name}" for name in needs)]
        source = "".join(f"int {name}(void) {{ return 1; }}" for name in functions)
        subprocess.run(command, input=source.encode(), check=True)
        return out.read_bytes()


def kernel():
    """No public compiler makes one, so this is a real ELF file with the NPU's e_machine."""
    content = library(NATIVE)
    return content[:18] + (0x1029).to_bytes(2, "little") + content[20:]
