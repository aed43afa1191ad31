"""Scratch roots that the real dpkg and rpm install into."""

import os
import shutil

import pytest

from tests.pipelines.projects import run
from tests.support import tool, write_tree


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
        for name in ("sh", "cat", "chmod", "cp", "mkdir", "mv", "rm", "sort", "uname"):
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


class Rpm(Root):
    suffix = "rpm"

    def __init__(self, path):
        super().__init__(path)
        # Scripts make a package require /bin/sh, and rpm looks for that in its database.
        rpm_rs = pytest.importorskip("rpm_rs")
        shell = rpm_rs.PackageBuilder("shell", "1", "none", "noarch")
        shell.using_config(rpm_rs.BuildConfig(format=rpm_rs.RpmFormat.V4))
        shell.provides("/bin/sh")
        shell.build().write_file(path / "shell.rpm")
        self.install(path / "shell.rpm")

    def call(self, *words, status=0):
        done = run(tool("rpm"), "--root", self.path, "--dbpath", "/var/lib/rpm", *words, status=status)
        assert status != 0 or "scriptlet failed" not in done.stderr, done.stderr
        return done

    def install(self, *packages, status=0):
        return self.call("--upgrade", *packages, status=status)

    def remove(self, name):
        return self.call("--erase", name)

    def differences(self, name):
        return self.call("--verify", "--noghost", name, status=None).stdout

    def fields(self, package):
        form = "%{NAME}|%{VERSION}|%{ARCH}|%{PACKAGER}|%{SUMMARY}"
        return self.call("--query", "--package", "--queryformat", form, package).stdout.split("|")
