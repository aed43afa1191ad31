"""One model of an operator, which every reader fills as far as its format allows."""

from dataclasses import dataclass, field

from opp_pack.engine.model.errors import PackError

type Value = bool | int | float | str | tuple[Value, ...]
type OnChip = tuple[str, str]  # a name, and a chip or ANY_CHIP

ANY_CHIP = ""
OPS_INFO, PROTOTYPE, OP_DEF = "ops-info", "REG_OP", "OpDef"
REGISTRATION, VERSION_FILE, VERSION_MAP = "REGISTER_OP_VERSION", "op_version.yaml", "OpVersionMap"
BEHAVIOUR_CHANGE = "BugfixWithBehaviorChanged"
COMPATIBLE_UPDATES = ("NewAttr", "ModifyAttr", "NewInput", "NewOutput", BEHAVIOUR_CHANGE)
INCOMPATIBLE_UPDATES = ("DeleteAttr", "ModifyInput", "ModifyOutput", "DeleteInput", "DeleteOutput")


@dataclass(frozen=True)
class Port:
    """An input or output. `presence` is required, optional or dynamic; empty types mean "not stated".

    `value_depend` (required or optional) and `scalar` (Scalar or ScalarList) make the C parameter something other
    than a tensor. With an `api_version`, only the function of that version and later ones have the parameter.
    """

    name: str
    presence: str
    dtypes: tuple[str, ...] = ()
    formats: tuple[str, ...] = ()
    value_depend: str = ""
    scalar: str = ""
    api_version: int = 0


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    required: bool
    default: Value | None = None
    api_version: int = 0


@dataclass(frozen=True)
class Update:
    """One part of a checkpoint. Only NewAttr and ModifyAttr have a typed default."""

    kind: str
    name: str
    remark: str
    type: str | None = None
    default: Value | None = None

    @property
    def compatible(self) -> bool:
        return self.kind in COMPATIBLE_UPDATES


@dataclass(frozen=True)
class Checkpoint:
    """The step that leads to `version`."""

    version: int
    note: str
    updates: tuple[Update, ...]


@dataclass(frozen=True)
class Operator:
    """One declaration of an operator. `version` is None where the source knows no versions.

    With `columns`, the types of the ports are parallel lists, and each column is a supported combination.
    """

    name: str
    where: str = field(compare=False)
    chip: str = ANY_CHIP
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    attributes: tuple[Attribute, ...] = ()
    columns: int = 0
    version: int | None = None
    checkpoints: tuple[Checkpoint, ...] = ()
    declared_by: str = field(default="", compare=False)


@dataclass(frozen=True)
class Parameter:
    """`name` is empty where the declaration gives none."""

    name: str
    type: str


@dataclass(frozen=True)
class Function:
    """A function of the aclnn API."""

    name: str
    where: str = field(compare=False)
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True)
class Kernel:
    """One compiled variant. The paths are relative to the `kernel` directory, and `json_path` may be empty.

    The runtime picks the variant by one of its `keys`, such as `Add/d=0,p=1/0,2/0,2/0,2`.
    """

    bin_path: str
    json_path: str
    keys: tuple[str, ...]

    @property
    def combinations(self) -> set[tuple[str, ...]]:
        """Each has one `DTYPE,FORMAT` for each port, in GE's numbers."""
        return {tuple(key.split("/")[2:]) for key in self.keys}


@dataclass(frozen=True)
class IndexEntry:
    """An operator in a kernel index. `ports` names the inputs and outputs whose types are in a key."""

    ports: tuple[str, ...]
    kernels: tuple[Kernel, ...]


@dataclass(frozen=True)
class Catalog:
    """What a source declares. `faults` are the parts that could not be read, whose operators are missing.

    A `built` source is a build's output, so a kernel or a library that it lacks is really not there.
    """

    operators: list[Operator] = field(default_factory=list)
    faults: list[PackError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    functions: dict[OnChip, Function] = field(default_factory=dict)
    exports: set[OnChip] = field(default_factory=set)
    kernels: dict[OnChip, list[IndexEntry]] = field(default_factory=dict)
    built: bool = False

    @property
    def empty(self) -> bool:
        return not (self.operators or self.functions or self.exports)
