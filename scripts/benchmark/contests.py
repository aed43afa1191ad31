"""What is compared with what. Commands run in a directory that has the trees `1` and `2`, and their packages."""

import json
import os
from pathlib import Path
from xml.sax.saxutils import quoteattr

from .host_contests import host_runs
from .measuring import Run, shell
from .source_contests import stock_runs, wheel_runs

# The options with which CANN calls makeself.
MAKESELF = "makeself --quiet --pigz --complevel 4 --nomd5 --nocrc --sha256 --tar-format gnu 1/ {} ops true"
RPM = 'rpm --root "$PWD/root" --nodeps --ignorearch'
DPKG = 'dpkg --root "$PWD/root" --log /dev/null --force-architecture'
PREFIX = "--prefix root/cann"
EMPTY_TYPER = "import typer; typer.run(lambda: None)"

NO_OUTPUT = "rm -rf out && mkdir out"
# On a disk that discards freed blocks at once, one `rm` would take longer than all that is measured.
_CLEAR = "find root {} -print0 | xargs -0 -r -P 16 -n 100 rm -df"
NO_ROOT = "; ".join([*map(_CLEAR.format, ("-type f", "-empty", "-empty")), "rm -rf root && mkdir -p root/var/lib/dpkg"])
WITH_RPM = f"{NO_ROOT} && {RPM} -i 1.rpm"


def set_up(directory: Path, arch: str) -> None:
    """Write each packager's configuration, and build the packages that the installs need."""
    names = "".join(f"<file value={quoteattr(name)}/>" for name in sorted(os.listdir(directory / "1")))
    attributes = 'name="ops" install_mod="550" install_type="all"'
    (directory / "ops.xml").write_text(f"<block {attributes}><file_info>{names}</file_info></block>")
    for version in "12":
        contents = [{"src": os.path.realpath(directory / version), "dst": "/cann", "type": "tree"}]
        settings = {"name": "ops", "version": version, "arch": "all", "maintainer": "-", "contents": contents}
        compression = {"rpm": {"compression": "zstd"}, "deb": {"compression": "zstd"}}
        (directory / f"nfpm-{version}.yaml").write_text(json.dumps(settings | compression))
        shell(f"nfpm package -f nfpm-{version}.yaml -t {version}.rpm", directory)
        for suffix in ("tar.zst", "run"):
            shell(f"{_build(suffix, arch, version)} && mv out/*.{suffix} {version}.{suffix}", directory)
    shell("nfpm package -f nfpm-1.yaml -t 1.deb && tar -C 1/ -I 'zstd -T0' -cf plain.tar.zst .", directory)
    shell(MAKESELF.format("makeself.run"), directory)


def contests(arch: str, example: Path) -> dict[str, list[Run]]:
    def install(version: int) -> str:
        return f"opp-pack install {version}.tar.zst --arch {arch} {PREFIX}"

    def api(call: str) -> str:
        return f"python -c 'import opp_pack; opp_pack.{call}'"

    def built(name: str, command: str, suffix: str, ours: bool = False) -> Run:
        return Run(name, command, NO_OUTPUT, f"out/*.{suffix}", ours)

    def our_build(suffix: str) -> Run:
        return built(suffix, _build(suffix, arch), suffix, ours=True)

    def nfpm(suffix: str) -> Run:
        return built(f"nFPM {suffix}", f"nfpm package -f nfpm-1.yaml -t out/ops.{suffix}", suffix)

    def synced(name: str, command: str, prepare: str, ours: bool = False) -> Run:
        return Run(name, f"{command} && sync", prepare, ours=ours)

    installed = f"{NO_ROOT} && {install(1)}"
    manifest = f"ops.xml --from 1 --version 1 --arch {arch}"
    others = {
        "list, from the manifest": f"list {manifest}",
        "list as a tree, from the package": "list 1.tar.zst --format tree",
        "lint": f"lint {manifest} || true",
        "diff": "diff 1.tar.zst 2.tar.zst || true",
        "verify a package": "verify 1.tar.zst",
        "dry run": f"install 1.tar.zst --arch {arch} --prefix none --dry-run",
    }
    return {
        "build": [
            *map(our_build, ("tar.zst", "run")),
            built("API", api(f'build("ops.xml", stage="1", version="1", arch="{arch}", out="out")'), "tar.zst", True),
            nfpm("rpm"),
            built("makeself", MAKESELF.format("out/ops.run"), "run"),
            built("tar, zstd -T0", "tar -C 1/ -I 'zstd -T0' -cf out/ops.zst .", "zst"),
        ],
        "deb": [our_build("deb"), nfpm("deb")],
        "rpm": [our_build("rpm"), nfpm("rpm")],
        "tar.gz": [our_build("tar.gz"), built("tar, pigz", "tar -C 1/ -I pigz -cf out/ops.gz .", "gz")],
        "install": [
            synced("tar.zst", install(1), NO_ROOT, ours=True),
            synced("API", api(f'install("1.tar.zst", arch="{arch}", prefix="root/cann")'), NO_ROOT, ours=True),
            synced("run", "sh 1.run --full --install-path=root", NO_ROOT, ours=True),
            synced("manifest", f"opp-pack install {manifest} {PREFIX}", NO_ROOT, ours=True),
            synced("rpm -i", f"{RPM} -i 1.rpm", NO_ROOT),
            synced("dpkg -i", f"{DPKG} -i 1.deb", NO_ROOT),
            synced("tar --zstd -x", "tar --zstd -xf plain.tar.zst -C root", NO_ROOT),
            synced("makeself", "sh makeself.run --noexec --nox11 --target root", NO_ROOT),
            synced("cp -a", "cp -a 1/. root", NO_ROOT),
        ],
        "upgrade": [
            synced("upgrade", install(2), installed, True),
            synced("rpm -U", f"{RPM} -U 2.rpm", WITH_RPM),
        ],
        "reinstall": [
            synced("reinstall", install(1), installed, ours=True),
            synced("rpm --reinstall", f"{RPM} --reinstall 1.rpm", WITH_RPM),
        ],
        "verify": [
            Run("verify", f"opp-pack verify {PREFIX}", installed, ours=True),
            Run("rpm -V", 'rpm --root "$PWD/root" --nodeps -V ops', WITH_RPM),
        ],
        "uninstall": [
            synced("uninstall", f"opp-pack uninstall ops {PREFIX}", installed, ours=True),
            synced("rpm -e", 'rpm --root "$PWD/root" --nodeps -e ops', WITH_RPM),
        ],
        "host": host_runs(),
        "sources: stock .run": stock_runs(arch, NO_ROOT),
        "sources: wheel": wheel_runs(),
        "start": [
            Run("--help", "opp-pack --help", ours=True),
            Run("list the example", f"cd '{example}' && opp-pack list", ours=True),
            Run("empty typer --help", f"python -c '{EMPTY_TYPER}' --help"),
        ],
        "others": [
            *(Run(name, f"opp-pack {words}", ours=True) for name, words in others.items()),
            Run("rollback", f"opp-pack rollback ops {PREFIX}", f"{installed} && {install(2)}", ours=True),
            Run("status", f"opp-pack status {PREFIX}", installed, ours=True),
        ],
    }


def _build(suffix: str, arch: str, version: str = "1") -> str:
    options = f"--from {version} --version {version} --arch {arch} --format {suffix}"
    return f"opp-pack build ops.xml {options} --out out"
