"""--sign and --trust, with the real ssh-keygen."""

import json
import shutil
from pathlib import Path

import pytest

import opp_pack
from tests.pipelines.projects import FILES, run
from tests.support import tool, write_tree

OTHER_FILES = {**FILES, "kernels/add.o": "sub"}


def signature_of(package):
    return Path(f"{package}.sig")


def test_a_signed_package_installs_and_plain_ssh_keygen_agrees(build, cli, new_key, tmp_path):
    key, allowed = new_key("release")
    package = build("run", "--sign", key)
    check = '"$0" -Y verify -f "$1" -I release@example.com -n file -s "$2.sig" <"$2"'
    run("sh", "-c", check, tool("ssh-keygen"), allowed, package)
    assert "signed by release@example.com" in cli("verify", package, "--trust", allowed).stderr
    cli("install", package, "--trust", allowed, "--prefix", "cann")
    assert (tmp_path / "cann/opp/kernels/add.o").read_text() == "add"


def test_the_signature_of_a_deb_is_checked(build, cli, new_key):
    key, allowed = new_key("release")
    package = build("deb", "--sign", key)
    assert json.loads(cli("verify", package, "--trust", allowed, "--json").stdout)["ok"]
    package.write_bytes(package.read_bytes() + b"\n")
    assert "altered" in cli("verify", package, "--trust", allowed, status=1).stderr


@pytest.mark.parametrize(
    "fault, message",
    [
        ("unsigned", "is not signed: there is no"),
        ("swapped", "may have been altered"),
        ("no package", "may have been altered"),  # not "damaged": its index is never looked for
        ("untrusted", "not signed by a key that"),
        ("garbled", "not signed by a key that"),
        ("other purpose", "does not vouch"),
        ("no list", "list of allowed signers is missing"),
    ],
)
def test_refuses_before_acting(build, cli, new_key, tmp_path, fault, message):
    key, allowed = new_key("release", 'namespaces="git"' if fault == "other purpose" else "")
    package = build("tar.zst", "--sign", key)
    if fault == "unsigned":
        signature_of(package).unlink()
    elif fault == "swapped":
        shutil.copy(build("tar.zst", files=OTHER_FILES), package)
    elif fault == "no package":
        package.write_text("<config/>")
    elif fault == "untrusted":
        allowed = new_key("stranger")[1]
    elif fault == "garbled":
        signature_of(package).write_text("nonsense")
    elif fault == "no list":
        allowed = ""
    assert message in cli("install", package, "--trust", allowed, "--prefix", "cann", status=1).stderr
    assert message in cli("verify", package, "--trust", allowed, status=1).stderr
    assert not (tmp_path / "cann").exists()


def test_what_is_installed_is_what_was_checked(build, new_key, tmp_path):
    key, allowed = new_key("release")
    path = build("tar.zst", "--sign", key)
    other = build("tar.zst", files=OTHER_FILES).read_bytes()

    def swap_after_the_check(message):
        if "is signed by" in message:
            path.write_bytes(other)  # the same inode

    opp_pack.install(path, trust=allowed, prefix=tmp_path / "cann", on_message=swap_after_the_check)
    assert path.read_bytes() == other
    assert (tmp_path / "cann/opp/kernels/add.o").read_text() == "add"


def test_trust_is_never_silently_ignored(build, cli, new_key):
    allowed, project = new_key("release")[1], build.project()
    done = cli("install", "--trust", allowed, "--prefix", "cann", cwd=project, status=1)
    assert "a manifest cannot be signed" in done.stderr
    assert "needs a package file" in cli("verify", "ops", "--trust", allowed, status=2).stderr


def test_a_key_that_cannot_sign_leaves_no_package(build, new_key):
    assert "signing key is missing" in build.refusal("run", "--sign", "")
    assert "cannot sign with this key" in build.refusal("run", "--sign", new_key("release")[1])


def test_a_check_that_could_not_run_does_not_blame_the_signer(build, cli, new_key, tmp_path):
    key, allowed = new_key("release")
    package = build("tar.zst", "--sign", key)
    # What OpenSSH does for a UID with no passwd entry.
    write_tree(tmp_path, {"bin/ssh-keygen": "#!/bin/sh\necho No user exists for uid 54321 >&2\nexit 255\n"})
    (tmp_path / "bin/ssh-keygen").chmod(0o755)
    done = cli("verify", package, "--trust", allowed, env={"PATH": str(tmp_path / "bin")}, status=1)
    assert "could not check the signature" in done.stderr and "No user exists" in done.stderr


def test_says_so_when_ssh_keygen_is_missing(build, new_key):
    done = build.run(build.project(), "--sign", new_key("release")[0], env={"PATH": "/nowhere"}, status=1)
    assert "Install OpenSSH" in done.stderr
