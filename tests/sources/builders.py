"""Makes what users bring: stock .run files, packed by the real makeself, and wheels."""

import gzip
import hashlib
import re
import subprocess
import tarfile
import tempfile
import zipfile
from functools import cache
from pathlib import Path

from opp_pack.api.listing import list_entries
from opp_pack.engine.model.selection import Selection
from opp_pack.sources.options import SourceOptions
from tests.support import NATIVE, SILENT, tool, write_tree

TBE = "op_impl/ai_core/tbe"
LIBRARY = "op_api/lib/libcust_opapi.so"
# The options with which CANN's packager calls makeself.
CANN_OPTIONS = ("--complevel", "4", "--nomd5", "--sha256", "--tar-format", "gnu")


def vendor(directory, operator="Scale", chip="ascend910b"):
    return {
        f"{directory}/op_api/include/{operator}.h": f"// {operator} for {chip}",
        f"{directory}/{TBE}/config/{chip}/aic-{chip}-ops-info.json": f'{{"{operator}": {{}}}}',
    }


def row(operation, path, staged=None, mode="550", types="all", links="NA", chip="all", configurable="FALSE"):
    """A line of filelist.csv."""
    staged = staged or (path if operation.startswith("copy") else "NA")
    owner = r"\\$username:\\$usergroup"
    return f"m,{operation},{staged},{path},TRUE,{mode},{owner},{types},{links},all,N,{configurable},NA,Block,NA,{chip}"


def cann_package(name, rows, files, version="9.1.0", requires=""):
    """The payload of a CANN package."""
    info = f"share/info/{name}"
    return files | {
        f"{info}/version.info": f"Version={version}\n{requires}",
        f"{info}/scene.info": f"os=linux\narch={NATIVE}",
        f"{info}/script/filelist.csv": "".join(f"{line}\n" for line in ["module,operation", *rows]),
    }


def makeself(path, files, options=CANN_OPTIONS):
    """Were its install.sh ever run, there would be a file `executed` beside `path`."""
    with tempfile.TemporaryDirectory() as directory:
        stage = write_tree(Path(directory), {"install.sh": f"#!/bin/sh\ntouch '{path.parent}/executed'\n"} | files)
        (stage / "install.sh").chmod(0o755)
        described = () if "--append" in options else ("version:1.0", "./install.sh")
        subprocess.run([tool("makeself"), *options, stage, path, *described], check=True, capture_output=True)
    return path


@cache
def real_header():
    with tempfile.TemporaryDirectory() as directory:
        content = makeself(Path(directory, "empty.run"), {}).read_bytes()
    return content[: -int(re.search(rb'\nfilesizes="(\d+)"', content)[1])]


def with_header(payload):
    """makeself's header, filled in for any bytes."""
    header = real_header()
    digest = hashlib.sha256(payload).hexdigest()
    for name, value in {"filesizes": len(payload), "totalsize": len(payload), "SHA": digest, "CRCsum": 0}.items():
        header = re.sub(rf'\n{name}="\w+"'.encode(), f'\n{name}="{value}"'.encode(), header, count=1)
    return header + payload


def member(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size = len(content)
    for field, value in fields.items():
        setattr(info, field, value)
    return info, content


def tar_of(files, *more, format=tarfile.GNU_FORMAT):
    """`more` are results of `member`, which may be what no directory can hold."""
    members = [member(name, text.encode() if isinstance(text, str) else text) for name, text in files.items()]
    blocks = [info.tobuf(format) + content + bytes(-len(content) % 512) for info, content in (*members, *more)]
    return b"".join(blocks) + bytes(1024)


def stock_bytes(files, *more):
    """Like `makeself`, and far quicker."""
    return with_header(gzip.compress(tar_of(files, *more), 1))


def stock(path, files, *more):
    path.write_bytes(stock_bytes(files, *more))
    return path


def toolkit(path, packages, **others):
    return stock(path, {f"run_package/{name}.run": stock_bytes(files) for name, files in packages.items()} | others)


def wheel(path, files, version="1.0", modes=None, compression=zipfile.ZIP_DEFLATED):
    metadata = {f"My_Ops-{version}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: My_Ops\nVersion: {version}\n"}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | metadata).items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (modes or {}).get(name, 0o100600) << 16
            archive.writestr(info, content, compression)
    return path


def listed(source, **choice):
    """The files and links that a source installs."""
    listing = list_entries(str(source), SourceOptions(), Selection(**choice), None, False, SILENT)
    return {entry.path: entry for entry in listing.entries if entry.kind != "dir"}
