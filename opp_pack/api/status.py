"""Describes a prefix."""

import os

from opp_pack.engine.model.feedback import OnMessage
from opp_pack.engine.operations.result import PackageStatus, PathOwners
from opp_pack.engine.operations.status import list_packages, owners_of

from .context import StrPath, existing_prefix, make_feedback, pack_errors


@pack_errors()
def status(
    *,
    prefix: StrPath | None = None,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
) -> tuple[PackageStatus, ...]:
    """The packages in a prefix, CANN's own included. See `opp-pack status`."""
    feedback = make_feedback(on_message)
    return list_packages(existing_prefix(prefix, project, feedback), feedback)


@pack_errors()
def owners(
    path: StrPath,
    *,
    prefix: StrPath | None = None,
    project: StrPath | None = None,
    on_message: OnMessage | None = None,
) -> PathOwners:
    """The packages that own a path. See `opp-pack status PATH`."""
    feedback = make_feedback(on_message)
    return owners_of(existing_prefix(prefix, project, feedback), os.fspath(path), feedback)
