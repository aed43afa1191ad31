"""Lays out a package as CANN's installer leaves it."""

import hashlib


def row(operation, path, links="NA", digest="NA"):
    configurable = "FALSE" if digest == "NA" else "TRUE"
    return f"NA,{operation},NA,{path},TRUE,550,NA,all,{links},all,N,{configurable},{digest},Common,NA,all\n"


def install_stock(machine, name="ops", version="0.9.0", rows=None, files=None):
    rows = rows or [
        row("mkdir", "opp"),
        row("copy", "opp/lib.so", links="opp/alias.so"),
        row("copy_entity", "opp/kernels"),
        row("copy", "conf/ops.ini", digest=hashlib.sha256(b"shipped").hexdigest()),
        row("copy", "opp/for-another-type"),
        row("copy", "../outside"),
    ]
    usual = {
        "opp/lib.so": "stock",
        "opp/kernels/deep/add.o": "stock",
        "conf/ops.ini": "edited",
        "../outside": "precious",
    }
    for path, text in {
        **(files or usual),
        f"share/info/{name}/script/filelist.csv": "header\n" + "".join(rows),
        f"share/info/{name}/RECORD": "",
        f"share/info/{name}/version.info": f"Version={version}\n",
        f"share/info/{name}/ascend_install.info": f"{name.title()}_Install_Type=run\n",
        "var/ascend_package_db.info": f"Common|{name}\n",
        "cann_uninstall.sh": f'#!/bin/sh\nuninstall_package "share/info/{name}/script"\nexit $R\n',
    }.items():
        machine.write(path, text)
    if not files:
        with machine.changing("opp/alias.so") as path:
            path.symlink_to("lib.so")
    (machine.path / "share/info").chmod(0o750)
