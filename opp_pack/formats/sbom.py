"""Describes a package in CycloneDX: its files with their hashes, and the libraries that those need."""

import json
import posixpath
import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from opp_pack.engine import __version__
from opp_pack.engine.archive.contents import copy_and_hash, for_each
from opp_pack.engine.cann.bookkeeping import version_info
from opp_pack.engine.cann.version_info import parse_requirements
from opp_pack.engine.model.entries import FILE, Entry
from opp_pack.engine.model.errors import printable
from opp_pack.linking import Linking, read_linking

from .job import BuildJob

Component = dict[str, Any]


def bill_of_materials(job: BuildJob, entries: Sequence[Entry], file_name: str, digest: str) -> bytes:
    """For the package file with this name and SHA-256. Time and serial number are not left to chance."""
    identity = job.release.identity
    files = [entry for entry in entries if entry.kind == FILE]
    read = dict(for_each(lambda e: (copy_and_hash(e, None), read_linking(e)), files, None, job.feedback, "Describing"))
    shipped = [_file(entry, read[entry][0]) for entry in files]
    needs, outside = _needs({entry: linking for entry, (_, linking) in read.items()})
    required = [
        _outside("package", requirement.package) | _properties(versions=requirement.text)
        for requirement in parse_requirements(version_info(job.release))
    ]
    package = {
        "type": "library",
        "bom-ref": "package",
        "name": identity.name,
        "version": identity.version,
        "hashes": _hashes(digest),
        **_properties(file=file_name, arch=identity.arch),
    }
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_URL, f"sha256:{digest}").urn,
        "version": 1,
        "metadata": {
            "timestamp": datetime.fromtimestamp(job.epoch, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "tools": {"components": [{"type": "application", "name": "opp-pack", "version": __version__}]},
            "component": package,
        },
        "components": [*shipped, *(_outside("library", name) for name in outside), *required],
        "dependencies": [
            {"ref": "package", "dependsOn": [part["bom-ref"] for part in (*shipped, *required)]},
            *needs,
        ],
    }
    return json.dumps(document, indent=1).encode() + b"\n"


def _needs(linkings: dict[Entry, Linking]) -> tuple[list[Component], list[str]]:
    """What each file depends on, and the names of the libraries that the package does not hold."""
    providers = defaultdict(set)
    for entry, linking in linkings.items():
        providers[linking.soname or posixpath.basename(entry.path)].add(_reference("file", entry.path))
    needs, outside = [], set()
    for entry, linking in linkings.items():
        if linking.needed:
            outside |= {name for name in linking.needed if name not in providers}
            found = {
                reference for name in linking.needed for reference in providers.get(name, [_reference("library", name)])
            }
            needs.append({"ref": _reference("file", entry.path), "dependsOn": sorted(found)})
    return needs, sorted(outside)


def _file(entry: Entry, digest: str) -> Component:
    reference = _reference("file", entry.path)
    return {"type": "file", "bom-ref": reference, "name": printable(entry.path), "hashes": _hashes(digest)}


def _outside(kind: str, name: str) -> Component:
    return {"type": "library", "bom-ref": _reference(kind, name), "name": name, "scope": "required"}


def _reference(kind: str, name: str) -> str:
    return f"{kind}:{printable(name)}"


def _hashes(digest: str) -> list[dict[str, str]]:
    return [{"alg": "SHA-256", "content": digest}]


def _properties(**values: str) -> Component:
    return {"properties": [{"name": f"opp-pack:{name}", "value": value} for name, value in values.items()]}
