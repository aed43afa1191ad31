"""Reads the operator versions of a saved `.pdmodel`, and the operators that it uses."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from opp_pack.engine.model.errors import PackError

_Field = descriptor_pb2.FieldDescriptorProto

# The few fields of ProgramDesc that matter here, as (number, name, type, repeated). The rest are skipped.
_MESSAGES = {
    "Program": [(1, "blocks", "Block", True), (5, "version_map", "VersionMap", False)],
    "Block": [(4, "ops", "Op", True)],
    "Op": [(3, "type", "bytes", False)],
    "VersionMap": [(1, "pairs", "Pair", True)],
    "Pair": [(1, "name", "bytes", False), (2, "version", "Version", False)],
    "Version": [(1, "number", "int32", False)],
}
_SCALARS = {"bytes": _Field.TYPE_BYTES, "int32": _Field.TYPE_INT32}


@dataclass(frozen=True)
class SavedModel:
    """`versions` has every operator that the saving Paddle had registered, whether it is `used` or not."""

    versions: dict[str, int]
    used: frozenset[str]


def read_model(path: Path) -> SavedModel:
    try:
        program = _program_class().FromString(path.read_bytes())
    except DecodeError:
        program = None
    if program is None or not program.blocks:
        raise PackError(
            "not a .pdmodel, or a damaged one",
            "A program saved as JSON has no operator versions: see `opp-pack ops migrate`.",
            where=str(path),
        )
    versions = {pair.name.decode(errors="replace"): pair.version.number for pair in program.version_map.pairs}
    for name, version in versions.items():
        if version < 0:
            raise PackError(f"{name} has the negative version {version}", where=str(path))
    used = frozenset(op.type.decode(errors="replace") for block in program.blocks for op in block.ops)
    return SavedModel(versions, used)


def _program_class() -> Any:
    """Described at run time, because generated code would tie the project to one release of protobuf."""
    file = descriptor_pb2.FileDescriptorProto(name="pdmodel.proto", syntax="proto2")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, field, kind, repeated in fields:
            message.field.add(
                name=field,
                number=number,
                label=_Field.LABEL_REPEATED if repeated else _Field.LABEL_OPTIONAL,
                type=_SCALARS.get(kind, _Field.TYPE_MESSAGE),
                type_name=None if kind in _SCALARS else f".{kind}",
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Program"))
