import io
import tarfile

import pytest

from opp_pack.engine.archive.contents import read
from opp_pack.engine.model.entries import DIR
from opp_pack.engine.model.errors import PackError
from tests.support import config, plan_of, snapshot

ARCHIVE = "device-ops.tar.gz"


def archive(*members):
    """Each member is a name, a type, and the content or the target."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, kind, detail in members:
            member = tarfile.TarInfo(name)
            member.type, member.mode = kind, 0o640
            if kind == tarfile.REGTYPE:
                member.size = len(detail)
            else:
                member.linkname = detail
            tar.addfile(member, io.BytesIO(detail.encode()))
    return content.getvalue()


GOOD = archive(
    (".", tarfile.DIRTYPE, ""),
    ("./lib/device/a.so", tarfile.REGTYPE, "card"),
    ("./lib/device/b.so", tarfile.SYMTYPE, "a.so"),
    ("./lib/device/c.so", tarfile.LNKTYPE, "./lib/device/a.so"),
)
UNPACKED = {"lib/device/a.so": b"card", "lib/device/b.so": "a.so", "lib/device/c.so": b"card"}


def contents(plan):
    return {entry.path: entry.target or read(entry) for entry in plan.entries if entry.kind != DIR}


@pytest.mark.parametrize(
    ("body", "info"), [("", "<copy_all>true</copy_all>"), ('<file_info><file value="lib"/></file_info>', "")]
)
def test_its_members_are_staged_and_it_is_not_shipped(tmp_path, body, info):
    plan = plan_of(tmp_path, config(body, info), {ARCHIVE: GOOD, "lib/host.so": "host"})
    assert contents(plan) == {**UNPACKED, "lib/host.so": b"host"}
    assert set(snapshot(tmp_path / "stage")) == {ARCHIVE, "lib", "lib/host.so"}


def test_a_pattern_finds_its_members_and_links_can_be_followed(tmp_path):
    body = '<file_info dst_path="lib/device" dereference="true"><file value="*.so"/></file_info>'
    plan = plan_of(tmp_path, config(body, "<expand_asterisk>true</expand_asterisk>"), {ARCHIVE: GOOD})
    assert contents(plan) == dict.fromkeys(("a.so", "b.so", "c.so"), b"card")


def test_an_archive_that_the_manifest_names_is_an_ordinary_file(tmp_path):
    plan = plan_of(tmp_path, config(f'<file_info><file value="{ARCHIVE}"/></file_info>'), {ARCHIVE: "anything"})
    assert contents(plan) == {ARCHIVE: b"anything"}


def test_a_member_may_be_staged_already_but_not_with_other_content(tmp_path):
    xml = config(info="<copy_all>true</copy_all>")
    assert contents(plan_of(tmp_path, xml, {ARCHIVE: GOOD, "lib/device/a.so": "card"})) == UNPACKED
    with pytest.raises(PackError, match=r"another lib/device/a\.so is staged"):
        plan_of(tmp_path, xml, {"lib/device/a.so": "CARD"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"text", "cannot be unpacked"),
        (GOOD[:-6], "cannot be unpacked"),
        (archive(("../x", tarfile.REGTYPE, "")), "no path inside the staging tree"),
        (archive(("x", tarfile.FIFOTYPE, "")), "no file, directory or link"),
    ],
    ids=["text", "cut short", "escape", "pipe"],
)
def test_a_bad_archive_is_refused(tmp_path, content, message):
    with pytest.raises(PackError, match=message):
        plan_of(tmp_path, config(), {ARCHIVE: content})
