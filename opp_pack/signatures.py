"""Makes and checks detached OpenSSH signatures. All cryptography is ssh-keygen's."""

import os
from typing import BinaryIO, NamedTuple
lazy import shutil
lazy import subprocess
lazy import tempfile

from opp_pack.engine.model.errors import PackError

SIGNATURE_SUFFIX = ".sig"

_NAMESPACE = "file"  # what ssh-keygen(1) names for signing files


class Trusted(NamedTuple):
    signer: str
    descriptor: int  # of a copy that has no name, so that nobody can change it after the check


def sign(file: BinaryIO, key: str) -> bytes:
    done = _ssh_keygen(file, "sign", "-q", "-f", key, "-n", _NAMESPACE)
    if done.returncode:
        raise PackError("ssh-keygen cannot sign with this key", *_complaints(done), where=key)
    return done.stdout


def trusted_copy(path: str, allowed_signers: str) -> Trusted:
    """Copy a package, and refuse the copy unless one of the allowed signers has signed it."""
    signature = path + SIGNATURE_SUFFIX
    require_file(allowed_signers, "list of allowed signers")
    require_file(path, "package")
    if not os.path.isfile(signature):
        raise PackError(f"this is not signed: there is no {signature}", where=path)
    given = ("-f", allowed_signers, "-s", signature)
    with open(path, "rb") as original, tempfile.TemporaryFile() as copy:
        done = _ssh_keygen(copy, "find-principals", *given)
        if done.returncode:
            untrusted = b"No principal matched" in done.stderr  # else it did not get as far as looking
            message = f"this is not signed by a key that {allowed_signers} allows"
            raise PackError(
                message if untrusted else "ssh-keygen could not check the signature",
                *_complaints(done),
                where=path,
            )
        shutil.copyfileobj(original, copy, 1 << 20)
        for signer in os.fsdecode(done.stdout).splitlines():
            done = _ssh_keygen(copy, "verify", *given, "-I", signer, "-n", _NAMESPACE)
            if not done.returncode:
                return Trusted(signer, os.dup(copy.fileno()))
    raise PackError(
        f"{signature} does not vouch for this file, which may have been altered",
        *_complaints(done),
        where=path,
    )


def require_file(path: str, what: str) -> None:
    if not os.path.isfile(path):
        raise PackError(f"the {what} {'is not a file' if os.path.exists(path) else 'is missing'}", where=path)


def _ssh_keygen(content: BinaryIO, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    program = shutil.which("ssh-keygen")
    if not program:
        raise PackError(
            "signatures need ssh-keygen, and there is none on PATH",
            "Install OpenSSH 8.2 or newer: openssh-client on Debian and Ubuntu, openssh on openEuler.",
        )
    content.flush()
    os.lseek(content.fileno(), 0, os.SEEK_SET)
    return subprocess.run([program, "-Y", *arguments], stdin=content, capture_output=True)


def _complaints(done: subprocess.CompletedProcess[bytes]) -> list[str]:
    return [f"ssh-keygen: {line}" for line in os.fsdecode(done.stderr).splitlines() if line.strip("@ ")]
