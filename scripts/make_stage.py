#!/usr/bin/env python3
"""Make the staging tree of the example manifests, for either architecture, without a compiler.

The libraries and kernels are ELF files with the right machine and no code.
"""

import argparse
import json
import struct
from pathlib import Path

MACHINES = {"aarch64": 183, "x86_64": 62}
NPU = 0x1029
CHIP = "ascend910b"
OPERATORS = {"AddExample": "add_example", "ScaleExample": "scale_example"}
LIBRARIES = ("libophost_example.so", "libopgraph_example.so", "libop_example_onnx_plugin.so")


def elf(machine: int, kind: int, name: str) -> bytes:
    """A 64-bit little-endian header with no segments or sections."""
    fields = struct.pack("<HHIQQQIHHHHHH", kind, machine, 1, 0, 0, 0, 0, 64, 56, 0, 64, 0, 0)
    return b"\x7fELF\x02\x01\x01".ljust(16, b"\0") + fields + name.encode()


def files(arch: str, version: str) -> dict[str, bytes | str]:
    tensor = {"dtype": "float16,float", "format": "ND,ND", "paramType": "required"}
    interface = {"input0": {"name": "x", **tensor}, "output0": {"name": "y", **tensor}}
    tensors = "TensorType({DT_FLOAT16, DT_FLOAT})"
    ports = f"  .INPUT(x, {tensors})\n  .OUTPUT(y, {tensors})\n"
    tree: dict[str, bytes | str] = {
        "version.info": f"Version={version}\nversion_dir=cann\n",
        "conf/ops_example.ini": "[tiling]\ncache_entries = 128\n",
        "include/ops_proto_example.h": "".join(
            f"REG_OP({name})\n{ports}  .OP_END_FACTORY_REG({name})\n" for name in OPERATORS
        ),
        f"tbe/config/{CHIP}/aic-{CHIP}-ops-info-example.json": json.dumps(
            {name: {**interface, "opFile": {"value": directory}} for name, directory in OPERATORS.items()}, indent=2
        ),
        **{f"lib/{name}": elf(MACHINES[arch], 3, name) for name in LIBRARIES},
    }
    for name, directory in OPERATORS.items():
        kernel = f"{name}_float16"
        description = {"binFileName": kernel, "binFileSuffix": ".o", "kernelName": kernel}
        tree[f"tbe/kernel/{CHIP}/{directory}/{kernel}.o"] = elf(NPU, 2, kernel)
        tree[f"tbe/kernel/{CHIP}/{directory}/{kernel}.json"] = json.dumps(description, indent=2)
    return tree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", choices=MACHINES, action="append", help="default: both")
    parser.add_argument("--version", default="1.0.0")
    default = Path(__file__).resolve().parent.parent / "build" / "stage"
    parser.add_argument("--out", type=Path, default=default, help="gets a directory for each architecture")
    options = parser.parse_args()
    for arch in options.arch or MACHINES:
        for name, content in files(arch, options.version).items():
            path = options.out / arch / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        print(f"Staged {options.out / arch}")


if __name__ == "__main__":
    main()
