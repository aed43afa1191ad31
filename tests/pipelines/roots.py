"""Scratch roots that the real dpkg and rpm install into."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.pipelines.projects import run
from tests.support import tool, write_tree

PROGRAMS = "sh cat chmod chown cmp cp grep ln mkdir mv rm rmdir sort stat uname"


class Root:
    """Has a static shell, because both programs run a package's scripts with the root as their `/`."""

    def __init__(self, path):
        if os.geteuid():
            pytest.skip("needs root")
        self.path = write_tree(path, {"etc/passwd": "root:x:0:0::/:/bin/sh\n", "etc/group": "root:x:0:\n"})
        for directory in ("bin", "dev", "tmp", "var/tmp"):
            (path / directory).mkdir(parents=True)
        (path / "dev/null").touch()
        shutil.copy(tool("busybox"), path / "bin/busybox")
        for name in PROGRAMS.split():
            (path / "bin" / name).symlink_to("busybox")

    def at(self, path):
        return self.path / path.lstrip("/")


class Dpkg(Root):
    suffix = "deb"

    def __init__(self, path):
        super().__init__(path)
        write_tree(path, {"var/lib/dpkg/status": ""})
        for directory in ("info", "updates"):
            (path / "var/lib/dpkg" / directory).mkdir()

    def call(self, *words, status=0):
        options = [
            f"--root={self.path}",
            f"--log={self.path}/dpkg.log",
            "--force-confold",
            "--force-unsafe-io",
        ]
        return run(tool("dpkg"), *options, *words, status=status)

    def install(self, *packages, status=0):
        return self.call("--install", *packages, status=status)

    def remove(self, name):
        return self.call("--purge", name)

    def differences(self, name):
        return self.call("--verify", name).stdout

    def fields(self, package):
        form = "${Package}|${Version}|${Architecture}|${Maintainer}|${Description}"
        return run(tool("dpkg-deb"), "--show", f"--showformat={form}", package).stdout.split("|")


class HostDpkg(Dpkg):
    """Runs the scripts outside the root, where they find dpkg-query and dpkg-divert."""

    def call(self, *words, status=0):
        return super().call("--force-script-chrootless", *words, status=status)


@functools.cache
def shell_rpm():
    """Scripts make a package require /bin/sh, and rpm looks for that in its database."""
    spec = "Name: shell\nVersion: 1\nRelease: 1\nSummary: -\nLicense: -\nProvides: /bin/sh\n%description\n%files\n"
    with tempfile.TemporaryDirectory() as directory:
        write_tree(Path(directory), {"shell.spec": spec})
        run(tool("rpmbuild"), "-bb", f"-D_topdir {directory}", f"-D_dbpath {directory}", f"{directory}/shell.spec")
        return next(Path(directory).rglob("*.rpm")).read_bytes()


class Rpm(Root):
    suffix = "rpm"

    def __init__(self, path, program="rpm"):
        super().__init__(path)
        self.program = tool(program)
        write_tree(path, {"shell.rpm": shell_rpm()})
        self.install(path / "shell.rpm")

    def call(self, *words, status=0, name="rpm"):
        program = os.path.join(os.path.dirname(os.path.realpath(self.program)), name)
        done = run(program, "--root", self.path, "--dbpath", "/var/lib/rpm", *words, status=status)
        assert status != 0 or "scriptlet failed" not in done.stderr, done.stderr
        return done

    def install(self, *packages, status=0):
        return self.call("--upgrade", *packages, status=status)

    def remove(self, name):
        return self.call("--erase", name)

    def differences(self, name):
        return self.call("--verify", name, status=None).stdout

    def fields(self, package):
        form = "%{NAME}|%{VERSION}|%{ARCH}|%{PACKAGER}|%{SUMMARY}"
        return self.call("--query", "--package", "--queryformat", form, package).stdout.split("|")
