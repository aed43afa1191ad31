"""What a deb and an rpm have in common as sources: absolute paths, which are made relative to their prefix."""

import os
import re

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.layout import INFO, VERSION_INFO, read_settings
from opp_pack.engine.model.entries import Identity
from opp_pack.engine.model.errors import PackError

from .archives.payload import Payload
from .cann_package import descriptions
from .source import Source

_DESCRIBED = re.compile(rf"(.*/|){INFO}/([^/]+)/{re.escape(VERSION_INFO)}")
_OPERATORS = re.compile(r"(.*?/|)opp/")


def system_source(path: str, kind: str, installer: str, identity: Identity, payload: Payload) -> Source:
    """`identity` is as the package manager has it."""
    described = next(filter(None, map(_DESCRIBED.fullmatch, payload)), None)
    found = described or next(filter(None, map(_OPERATORS.match, payload)), None)
    prefix = found[1] if found else ""
    # What lies outside the prefix keeps its absolute path, and the directories above the prefix are left out.
    entries = {
        inside: entry._replace(path=inside)
        for name, entry in payload.items()
        if not prefix.startswith(name + "/")
        for inside in [name[len(prefix) :] if name.startswith(prefix) else "/" + name]
    }
    texts = descriptions(entries, described[2], path) if described else {}
    if described:
        version = read_settings(os.fsdecode(texts[VERSION_INFO])).get("Version")
        identity = identity._replace(version=version or identity.version, share_name=described[2])
    release = Release(identity, list(entries.values()), [generated(name, text, 0o440) for name, text in texts.items()])
    refusal = PackError(
        f"this is a package for {installer}", "opp-pack can list, lint, compare and verify it.", where=path
    )
    return Source(path, kind, (release,), refusal=refusal)
