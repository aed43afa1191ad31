"""What a deb and an rpm have in common as sources: absolute paths, which are made relative to their prefix."""

import os
import re

from opp_pack.engine.archive.contents import generated
from opp_pack.engine.archive.release import Release
from opp_pack.engine.cann.layout import INFO, VERSION_INFO, read_settings
from opp_pack.engine.model.columns import parsing
from opp_pack.engine.model.entries import Identity
from opp_pack.engine.model.errors import PackError

from .archives.payload import Payload
from .cann_package import description, descriptions
from .source import Source
from .system_layout import recover

_DESCRIBED = re.compile(rf"(.*/|){INFO}/([^/]+)/{re.escape(VERSION_INFO)}")
_OPERATORS = re.compile(r"(.*?/|)opp/")


def system_source(path: str, kind: str, installer: str, identity: Identity, payload: Payload) -> Source:
    """`identity` is as the package manager has it."""
    absolute = {f"/{name}": entry._replace(path=f"/{name}") for name, entry in payload.items()}
    with parsing("the description in this package", path):
        ours = recover(list(absolute.values()), lambda files: {e.path: description(absolute, e.path) for e in files})
    if ours:
        identity, entries = Identity._make(map(str, ours.identity)), {entry.path: entry for entry in ours.entries}
    else:
        identity, entries = _below_prefix(identity, payload, path)
    texts = descriptions(entries, identity.share_name)
    attachments = [generated(name, text, 0o440) for name, text in texts.items() if text]
    refusal = PackError(
        f"this is a package for {installer}", "opp-pack can list, lint, compare and verify it.", where=path
    )
    return Source(path, kind, (Release(identity, list(entries.values()), attachments),), refusal=refusal)


def _below_prefix(identity: Identity, payload: Payload, where: str) -> tuple[Identity, Payload]:
    """For a package that does not say what its prefix is. What lies outside that keeps its absolute path."""
    described = next(filter(None, map(_DESCRIBED.fullmatch, payload)), None)
    found = described or next(filter(None, map(_OPERATORS.match, payload)), None)
    prefix = found[1] if found else ""
    if described:
        version = read_settings(os.fsdecode(description(payload, described[0]))).get("Version")
        identity = identity._replace(version=version or identity.version, share_name=described[2])
    return identity, {
        inside: entry._replace(path=inside)
        for name, entry in payload.items()
        if not prefix.startswith(name + "/")
        for inside in [name[len(prefix) :] if name.startswith(prefix) else "/" + name]
    }
