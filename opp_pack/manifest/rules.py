"""What a manifest says, once inheritance and variables have been applied."""

from dataclasses import dataclass

from opp_pack.engine.model.entries import DEFAULT_OWNER, Scope

from .document import Node
from .variables import Target, Variables, VersionInfo


@dataclass(frozen=True)
class Rule:
    """One `<file>`, `<path>` or `<generate_info>`."""

    node: Node
    block: str
    module: str  # the value of the enclosing element
    value: str
    attributes: dict[str, str]  # inherited ones included; dst_path is the whole staged directory
    mode: int | None
    subdir_mode: int | None
    chips: tuple[str, ...]
    features: tuple[str, ...]
    pairs: tuple[tuple[str, str], ...] = ()  # the keys and values of a generated file

    @property
    def where(self) -> str:
        return self.node.where

    @property
    def name(self) -> str:
        """The last part of the installed path of a file."""
        return self.get("rename") or self.original_name

    @property
    def original_name(self) -> str:
        return self.value.rstrip("/").rpartition("/")[2]

    @property
    def names(self) -> tuple[str, ...]:
        """What the file may be staged as. A renamed file is also found under its old name."""
        return (self.name, self.original_name) if self.get("rename") else (self.name,)

    @property
    def owner(self) -> str:
        return self.get("install_own") or DEFAULT_OWNER

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    def is_true(self, attribute: str) -> bool:
        return self.get(attribute).lower() == "true"

    def items(self, attribute: str) -> tuple[str, ...]:
        return split_list(self.get(attribute))

    def scope(self, rank: int) -> Scope:
        return Scope(rank, self.block, self.items("install_type"), self.chips, self.features, self.where)


@dataclass(frozen=True)
class Block:
    """The rules of one file: the manifest itself, or a block that it includes."""

    root: Node
    directories: tuple[Rule, ...]
    files: tuple[Rule, ...]
    generated: tuple[Rule, ...]
    package_links: tuple[Rule, ...]


@dataclass(frozen=True)
class Manifest:
    path: str
    target: Target
    name: str
    settings: dict[str, str]  # the children of <package_info>
    switches: frozenset[str]  # those that are on
    version_info: VersionInfo
    variables: Variables
    blocks: tuple[Block, ...]  # the manifest's own comes first

    @property
    def share_name(self) -> str:
        return self.settings.get("share_info_name") or self.name


def split_list(text: str) -> tuple[str, ...]:
    """The items of a `;`-list. CANN writes NA for an empty one."""
    return tuple(item for item in map(str.strip, text.split(";")) if item not in ("", "NA"))
