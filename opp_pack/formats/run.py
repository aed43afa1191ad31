"""Writes a .run: a shell header, the archive, and last the engine, since Python reads a zip from its end."""

from typing import BinaryIO

from opp_pack.engine.archive.bundle import engine_zip, script
from opp_pack.rendering import render

from .archive import write_archive
from .job import BuildJob


def write_run(file: BinaryIO, job: BuildJob) -> None:
    header = render("run_header.sh.j2", identity=job.release.identity, launch=script("launch.sh").decode())
    write_archive(file, job, job.codec, header.encode(), engine_zip)
