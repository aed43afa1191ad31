"""Makes a healthy CANN tree of a given size, on which `which` and `doctor` are timed.

python -m benchmark.host_tree DIRECTORY [OPERATORS [FILES]]
"""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

CHIP = "ascend910b"
TBE = "op_impl/ai_core/tbe"
PACKAGES = ("math", "nn", "cv", "transformer", "legacy")
VENDORS = ("acme", "customize")
TYPES = "float16,float,bfloat16,int32"


def operator_name(number: int) -> str:
    return f"Operator{number}"


def make_host_tree(root: Path, operators: int = 1500, files: int = 100_000) -> None:
    """A tenth of the operators are the vendors'. Each has a header, and kernels with a JSON file each. Needs gcc."""
    arch, names = os.uname().machine, [operator_name(number) for number in range(operators)]
    variants = max(-(-(files - operators) // (2 * operators)), 1)
    custom, built_in = names[: operators // 10], names[operators // 10 :]
    _library(root / "lib64/libnnopbase.so", [])
    for number, vendor in enumerate(VENDORS):
        top, own = root / "opp/vendors" / vendor, custom[number :: len(VENDORS)]
        _operators(top, "", own, variants)
        _functions(top / "op_api/include", top / "op_api/lib/libcust_opapi.so", own, f"-L{root}/lib64", "-lnnopbase")
        _library(top / TBE / f"op_tiling/lib/linux/{arch}/libcust_opmaster_rt2.0.so", [])
    for number, package in enumerate(PACKAGES):
        top, own = root / "opp/built-in", built_in[number :: len(PACKAGES)]
        _operators(top, package, own, variants)
        _functions(root / "include/aclnnop", root / f"lib64/libopapi_{package}.so", own)
        _library(top / TBE / f"op_host/lib/linux/{arch}/libophost_{package}.so", [])
    _write(root / "opp/vendors/config.ini", f"load_priority={','.join(VENDORS)}\n")


def _operators(top: Path, package: str, names: list[str], variants: int) -> None:
    """The JSON files are as large for each operator and kernel as those of published vendors."""
    port = {"dtype": TYPES, "format": "ND,ND,ND,ND", "paramType": "required", "shape": "all"}
    ports = {name: {"name": name, **port} for name in ("input0", "input1", "input2", "output0")}
    directory, suffix = (f"ops_{package}", f"-{package}") if package else ("", "")
    declared = {name: {**ports, "opFile": {"value": name.lower()}} for name in names}
    _write(top / TBE / f"config/{CHIP}/aic-{CHIP}-ops-info{suffix}.json", json.dumps(declared, indent=4))
    index = {}
    for name in names:
        kernels = []
        for variant in range(variants):
            content = f"{name} {variant}\n" * 20
            digest = hashlib.sha256(content.encode()).hexdigest()
            stem = f"{name.lower()}/{name}_{digest[:32]}"
            description = {"binFileName": os.path.basename(stem), "binFileSuffix": ".o", "sha256": digest}
            _write(top / TBE / "kernel" / CHIP / directory / f"{stem}.o", content)
            _write(top / TBE / "kernel" / CHIP / directory / f"{stem}.json", json.dumps(description))
            keys = [f"{name}/d={d},p={p}" + f"/{variant},2" * len(ports) for d in (0, 1) for p in (0, 1)]
            paths = {"binPath": f"{CHIP}/{stem}.o", "jsonPath": f"{CHIP}/{stem}.json"}
            kernels.append({"coreType": 2, "simplifiedKey": keys, **paths})
        index[name] = {"simplifiedKeyMode": 0, "binaryList": kernels}
    _write(top / TBE / "kernel/config" / CHIP / directory / "binary_info_config.json", json.dumps(index, indent=2))


def _functions(headers: Path, library: Path, names: list[str], *options: str) -> None:
    pairs = {name: (f"aclnn{name}GetWorkspaceSize", f"aclnn{name}") for name in names}
    for name, pair in pairs.items():
        _write(headers / f"aclnn_{name.lower()}.h", "".join(f"aclnnStatus {each}(void *x);\n" for each in pair))
    _library(library, [function for pair in pairs.values() for function in pair], *options)


def _library(path: Path, functions: list[str], *options: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    source = "".join(f"int {function}(void *x) {{ return 0; }}\n" for function in functions)
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", str(path), "-Wl,--no-as-needed", *options]
    subprocess.run(command, input=source.encode(), check=True)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


if __name__ == "__main__":
    make_host_tree(Path(sys.argv[1]).absolute(), *map(int, sys.argv[2:]))
