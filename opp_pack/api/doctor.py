"""Finds out why a host does not find or load operators."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass

from opp_pack.checks.doctor import examine
from opp_pack.checks.findings import LintFinding, ignored_by_option, result_of
from opp_pack.checks.host.versions import installed_packages, version_in
from opp_pack.engine import __version__
from opp_pack.engine.cann.search import CUSTOM_PATH
from opp_pack.engine.model.feedback import OnProgress
from opp_pack.engine.model.text import count
from opp_pack.runtime.access import User
from opp_pack.runtime.host import Host, find_host

from .context import StrPath, make_feedback, one_or_more, optional_path, pack_errors


@dataclass(frozen=True)
class DoctorResult:
    ok: bool  # no error; with `strict`, no finding at all
    summary: str
    findings: tuple[LintFinding, ...]
    facts: tuple[tuple[str, str], ...]  # about the host, for a bug report: a heading and its text


@pack_errors()
def doctor(
    *,
    prefix: StrPath | None = None,
    chip: str | None = None,
    user: str | None = None,
    checksums: bool = False,
    strict: bool = False,
    ignore: str | Iterable[str] | None = None,
    on_progress: OnProgress | None = None,
) -> DoctorResult:
    """Check all that the runtime searches. Faults are returned, not raised. See `opp-pack doctor`."""
    exemptions = ignored_by_option(one_or_more(ignore))
    host, reader = find_host(optional_path(prefix)), User(user)
    found = list(examine(host, reader, chip or "", checksums, make_feedback(None, on_progress)))
    result = result_of(found, exemptions, count(len(host.providers), "provider"), strict)
    return DoctorResult(result.ok, result.summary, result.findings, _facts(host, reader, chip))


def _facts(host: Host, user: User, chip: str | None) -> tuple[tuple[str, str], ...]:
    versions: dict[str, list[str]] = {}
    for name, path in installed_packages(host).items():
        versions.setdefault(version_in(path) or "no version", []).append(name)
    packages = "; ".join(f"{version} ({', '.join(names)})" for version, names in versions.items())
    return (
        ("opp-pack", __version__),
        ("Host", " ".join((host.arch, *platform.libc_ver()))),
        ("User", f"{user.name} (uid {user.uid})"),
        ("Chip", chip or "any"),
        ("Operators", f"{host.opp} ({host.chosen})"),
        ("Packages", packages or "none"),
        (CUSTOM_PATH, host.custom_path or "not set"),
        ("Search order", ", ".join(provider.name for provider in host.providers) or "nothing"),
    )
