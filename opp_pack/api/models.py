"""Checks Paddle's saved models, and migrates its saved programs."""

from dataclasses import dataclass
from pathlib import Path

from opp_pack.engine.model.errors import PackError, UsageError, raise_all
from opp_pack.engine.model.feedback import Feedback
from opp_pack.engine.system.atomic import atomic_file
lazy from opp_pack.ops.paddle.check import Verdict, check_model
lazy from opp_pack.ops.paddle.migrate import Step, migrate
lazy from opp_pack.ops.paddle.pdmodel import read_model
lazy from opp_pack.ops.paddle.program import dump_program, load_program
lazy from opp_pack.sources.operators import load_catalog

from .context import pack_errors


@dataclass(frozen=True)
class ModelCheck:
    compatible: bool
    operators: tuple[Verdict, ...]


@dataclass(frozen=True)
class MigratedProgram:
    old_version: int
    version: int
    out: str | None  # None for a dry run
    changes: tuple[Step, ...]


@pack_errors()
def check_versions(model: Path, against: str, feedback: Feedback) -> ModelCheck:
    saved, source = read_model(model), load_catalog(against, feedback, interfaces_only=True)
    raise_all(source.faults)
    if not any(operator.checkpoints or operator.version == 0 for operator in source.operators):
        raise PackError("no REGISTER_OP_VERSION or op_version.yaml checkpoints to check against", where=against)
    if not saved.versions:
        feedback.message(f"{model}: warning: the model records no versions, so every operator counts as version 0")
    verdicts = check_model(saved, source)
    return ModelCheck(not any(verdict.fails for verdict in verdicts), tuple(verdicts))


@pack_errors()
def migrate_program(
    source: Path, patches: Path, to: int | None, out: Path | None, dry_run: bool, feedback: Feedback
) -> MigratedProgram:
    if out is None and not dry_run:
        raise UsageError("give --out FILE for the result, or --dry-run to list the changes")
    program = load_program(source)
    migration = migrate(program, patches, to)
    for warning in migration.warnings:
        feedback.message(warning)
    if out:
        _protect(out, [source, *migration.files])
    if out and not dry_run:
        # A private model stays private.
        with atomic_file(out.resolve(), source.stat().st_mode & 0o644 | 0o600) as file:
            file.write(dump_program(program, migration.version))
    return MigratedProgram(program.version, migration.version, None if dry_run else str(out), tuple(migration.steps))


def _protect(out: Path, inputs: list[Path]) -> None:
    if not out.exists():
        return
    if not out.is_file():
        raise PackError("--out must name a regular file", where=str(out))
    for path in inputs:
        if out.samefile(path):
            raise PackError(f"--out would overwrite the input {path}", "Write to another file, then rename it.")
