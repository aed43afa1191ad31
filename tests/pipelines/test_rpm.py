"""The rpm writer, judged by several versions of rpm."""

import io
import os
import random
from compression import zstd

import pytest

from opp_pack.formats import cpio
from opp_pack.sources.rpm_header import Tag, read_headers
from tests.pipelines.projects import run
from tests.pipelines.roots import Rpm
from tests.support import Link, tool

CONTENT = random.Random(1).randbytes(50_000)


@pytest.fixture(params=["rpm", "rpm-4.17", "rpm-4.20"])
def system(request, tmp_path):
    return Rpm(tmp_path / "root", request.param)


@pytest.mark.parametrize("codec", ["zstd", "gzip"])
def test_installs_verifies_upgrades_and_erases(system, release, codec):
    old = release("rpm", {"d/lib/a.so": "old", "d/算子": ""}, "1.0-rc1", codec=codec)
    new = release("rpm", {"d/lib64/a.so": CONTENT * 200, "d/lib": Link("lib64"), "d/a.py": "1"}, "1.0", codec=codec)
    for package in (old, new):
        assert "OK" in system.call("--checksig", package, name="rpmkeys").stdout
        assert "/opt" not in system.install(package).stderr
        assert system.differences("ops") == ""
    assert system.at("/opt/cann/d/lib/a.so").read_bytes() == CONTENT * 200
    system.remove("ops")
    assert not os.listdir(system.at("/opt/cann"))

    damaged = bytearray(new.read_bytes())
    damaged[-200] ^= 1
    new.write_bytes(damaged)
    system.call("--checksig", new, status=1, name="rpmkeys")


def test_the_format_for_files_over_4_gib(system, release, monkeypatch):
    monkeypatch.setattr(cpio, "MAX_FILE_BYTES", 1000)
    package = release("rpm", {"d/large": CONTENT, "d/link": Link("large"), "d/odd": "x"})
    with package.open("rb") as file:
        assert Tag.LONGFILESIZES in read_headers(file) and zstd.decompress(file.read()).startswith(b"07070X")
    system.install(package)
    assert system.at("/opt/cann/d/link").read_bytes() == CONTENT
    assert system.differences("ops") == ""


def test_with_gzip_alternative_ranges_need_no_rich_dependency(release):
    needs = {"a": "", "version.info": 'required_package_hccl_version="10.0, >=8.5, <9.2"\n'}
    with release("rpm", needs, codec="gzip").open("rb") as file:
        tags = read_headers(file)
    required = set(zip(tags[Tag.REQUIRENAME], tags[Tag.REQUIREFLAGS], tags[Tag.REQUIREVERSION], strict=True))
    bounds = {(flags, version.partition("~")[0]) for name, flags, version in required if "hccl" in name and version}
    assert bounds == {(4 | 8, "8.5"), (2, "10.1")}
    assert not any(name.startswith("(") or "Rich" in name for name in tags[Tag.REQUIRENAME])


def test_rpmsign_signs_it(release, tmp_path, tmp_path_factory):
    system, package, home = Rpm(tmp_path / "root"), release("rpm", {"a": "a"}), tmp_path_factory.mktemp("gpg")
    gpg = [tool("gpg"), "--homedir", home, "--batch"]
    try:
        run(*gpg, "--passphrase", "", "--quick-generate-key", "test@example.com", "rsa2048", "sign")
        run(*gpg, "--armor", "--output", tmp_path / "key", "--export")
        settings = [f"-D_gpg_path {home}", "-D_gpg_name test@example.com", f"-D__gpg {gpg[0]}"]
        run(tool("rpmsign"), *settings, "--addsign", package)
    finally:
        run(tool("gpgconf"), "--homedir", home, "--kill", "gpg-agent")
    system.call("--import", tmp_path / "key")
    assert "digests signatures OK" in system.call("--checksig", package).stdout
    system.install(package)


def test_a_header_that_is_cut_short_is_an_error(release):
    whole = release("rpm", {"a": "a"}).read_bytes()
    for length in range(0, 6000, 97):
        with pytest.raises(ValueError):
            read_headers(io.BytesIO(whole[:length]))
