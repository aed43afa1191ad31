import io
import os
import random
import subprocess
import tarfile
from compression import zstd
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opp_pack.engine.archive.package import Package
from opp_pack.engine.model.entries import Entry, Identity
from opp_pack.engine.model.errors import PackError
from opp_pack.formats import tar
from opp_pack.formats.frames import FRAME
from opp_pack.formats.job import file_name
from tests.engine.machine import Machine
from tests.support import DIRECTORY, NOBODY, Link, config, payload, plan_of, release_of, snapshot, tool, write_package

EVERYTHING = config('<file_info><file value="opp" install_mod="440" subdir_mod="550"/></file_info>')
LONG = "/".join(["d" * 200] * 3)
AWKWARD = {
    "opp/a b 'c' \"d\" $e *,\\": "awkward",
    "opp/new\nline": "",
    "opp/算子/核.o": "chinese",
    os.fsdecode(b"opp/\xff\xfe"): "no text at all",
    f"opp/{LONG}/file": "long",
    "opp/link": Link(f"{LONG}/file"),
    "opp/a/x": "sorts after opp/a.b as a string",
    "opp/a.b": "",
    "opp/empty": DIRECTORY,
}


@pytest.mark.parametrize(("suffix", "option"), [("tar.zst", "--zstd"), ("tar.gz", "-z")])
def test_plain_tar_and_the_installer_unpack_the_same_files(tmp_path, suffix, option):
    tool("zstd")
    large = random.Random(1).randbytes(1000) * (FRAME // 450)
    files = {**AWKWARD, "opp/large": large, "opp/one-frame": bytes(FRAME), "opp/z": "after"}
    package = write_package(plan_of(tmp_path, EVERYTHING, files), tmp_path / "ops", suffix)
    assert release_of(package).package.frame_count >= 5
    (tmp_path / "tar").mkdir()
    done = subprocess.run(["tar", option, "-xpf", package, "-C", tmp_path / "tar"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    Machine(tmp_path / "cann", os.geteuid()).install(release_of(package))
    assert snapshot(tmp_path / "tar") == payload(tmp_path / "cann")
    contents = [{path: found[3] for path, found in snapshot(tmp_path / d).items()} for d in ("tar", "stage")]
    assert contents[0] == contents[1]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_plain_tar_unpacks_read_only_directories_for_a_user_too(tmp_path):
    package = write_package(plan_of(tmp_path, EVERYTHING, AWKWARD), tmp_path / "ops", "tar.gz")
    (tmp_path / "out").mkdir()
    os.chown(tmp_path / "out", NOBODY, NOBODY)
    subprocess.run(["tar", "-xzp"], input=package.read_bytes(), cwd=tmp_path / "out", user=NOBODY, check=True)
    assert (tmp_path / "out/opp/a/x").exists()


def test_the_bytes_do_not_depend_on_the_number_of_workers(tmp_path):
    plan = plan_of(tmp_path, EVERYTHING, {f"opp/{n}": bytes([n]) * (FRAME // 3) for n in range(8)})
    assert len({write_package(plan, tmp_path / "ops", workers=n).read_bytes() for n in (1, 2, 5)}) == 1


def test_a_file_that_a_link_hides_is_there_when_the_link_is_not_chosen(tmp_path):
    body = '<file_info><file value="a"/><file value="b" install_softlink="a" install_type="devel"/></file_info>'
    package = write_package(plan_of(tmp_path, config(body), {"a": "a", "b": "b"}), tmp_path / "ops")
    for kind, expected in (("full", "b"), ("run", "a")):
        Machine(tmp_path / kind, os.geteuid()).install(release_of(package), type=kind)
        assert (tmp_path / kind / "a").read_text() == expected


@pytest.mark.parametrize("content", ["", "longer"])
def test_a_file_that_changes_during_the_build_is_an_error(tmp_path, content):
    plan = plan_of(tmp_path, EVERYTHING, {"opp/a": "text"})
    (tmp_path / "stage/opp/a").write_text(content)
    with pytest.raises(PackError, match="changed while it was being read"):
        write_package(plan, tmp_path / "ops")


names = st.text(st.characters(codec="utf-8", exclude_characters="\0/"), min_size=1, max_size=600)


@given(names, names | st.just(""), st.integers(0, 1 << 40), st.sampled_from(["算" * 10 + ":b", "7:8"]))
def test_pythons_tarfile_reads_every_header(path, target, size, owner):
    entry = Entry(path, "link" if target else "file", 0o4750, owner, 0 if target else size, target=target)
    header = tar.header(entry, 12345)
    with tarfile.open(fileobj=io.BytesIO(header), mode="r:") as archive:
        member = archive.firstmember
    assert (member.name, member.linkname, member.size, member.mode) == (path, target, entry.size, 0o4750)
    assert f"{member.uname or member.uid}:{member.gname or member.gid}" == owner


@pytest.mark.parametrize(
    ("product", "chip", "expected"),
    [
        ("cann", "Ascend910B", "cann-910B-ops_8.2.rc1_linux-aarch64.run"),
        ("cann", "ascend910_93", "cann-A3-ops_8.2.rc1_linux-aarch64.run"),
        ("", "", "ops_8.2.rc1_linux-aarch64.run"),
    ],
)
def test_the_file_is_named_as_cann_names_it(product, chip, expected):
    assert file_name(Identity("ops", "8.2.RC1", "aarch64", "ops", product, chip), "run") == expected


@pytest.mark.parametrize("suffix", ["tar.zst", "tar.gz", "run"])
def test_the_checks_of_frames_and_envelope_cover_every_byte(tmp_path, suffix):
    path = write_package(plan_of(tmp_path, EVERYTHING, {"opp/a": "text"}), tmp_path / "ops", suffix)

    def check():
        with closing(Package(str(path))) as package:
            assert package.checks_frames
            package.check_envelope()
            for number in range(package.frame_count):
                package.frame(number)

    check()
    whole = path.read_bytes()
    with path.open("r+b", buffering=0) as file:
        for place in {*range(0, len(whole), len(whole) // 200), *range(len(whole) - 250, len(whole))}:
            os.pwrite(file.fileno(), bytes([whole[place] ^ 1]), place)
            with pytest.raises(PackError):
                check()
            os.pwrite(file.fileno(), whole[place : place + 1], place)


def test_each_frame_states_its_size_as_release_0_1_0_expects(tmp_path):
    path = write_package(plan_of(tmp_path, EVERYTHING, AWKWARD), tmp_path / "ops", "tar.zst")
    locator, content = release_of(path).package.locator, path.read_bytes()
    assert zstd.get_frame_info(content).decompressed_size
    assert zstd.get_frame_info(content[locator.index_position :]).decompressed_size == locator.index_size
