"""YAML as a tree of texts that know their lines. Nothing is constructed, so nothing in a file can run."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import yaml

from opp_pack.engine.model.errors import PackError

# Paddle's largest patch file has 4 kB, and its op_version.yaml 24 kB.
_MAX_BYTES = 1_000_000
_MAX_NODES = 200_000
_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{name}"
    for name in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "merge", "value")
}


@dataclass(frozen=True)
class Node:
    where: str
    value: str | list[Node] | dict[str, Node]

    def error(self, message: str, *details: str) -> PackError:
        return PackError(message, *details, where=self.where)

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.error("expected a single value, not a list or mapping")
        return self.value

    def choice(self, known: Collection[str], what: str) -> str:
        if self.text() not in known:
            raise self.error(f"unknown {what} '{self.text()}'", _suggestion(self.text(), known))
        return self.text()

    def items(self, *shape: str) -> list[Node]:
        """The elements of a list: one for each name in `shape`, if that is given."""
        if not isinstance(self.value, list) or (shape and len(self.value) != len(shape)):
            raise self.error(f"expected a list [{', '.join(shape)}]" if shape else "expected a list")
        return self.value

    def fields(self, *required: str, optional: tuple[str, ...] = ()) -> dict[str, Node]:
        known = (*required, *optional)
        if not isinstance(self.value, dict):
            raise self.error(f"expected a mapping with the keys {', '.join(known)}")
        for key, node in self.value.items():
            if key == "default" and "data" in known:
                raise node.error("'default' is the old spelling of 'data'", "Write 'data' instead.")
            if key not in known:
                raise node.error(f"unknown key '{key}'", _suggestion(key, known))
        for key in required:
            if key not in self.value:
                raise self.error(f"'{key}' is missing")
        return self.value


def read_yaml(path: Path) -> Node:
    with path.open("rb") as file:
        return parse_yaml(file.read(_MAX_BYTES + 1), str(path))


def parse_yaml(data: bytes, path: str) -> Node:
    """The file's one document. That of an empty file is the empty text."""
    if len(data) > _MAX_BYTES:
        raise PackError(f"a YAML file may have at most {_MAX_BYTES:,} bytes", where=path)
    left = _MAX_NODES

    def convert(node: yaml.Node) -> Node:
        nonlocal left
        where = f"{path}:{node.start_mark.line + 1}"
        if (left := left - 1) < 0:
            raise PackError(f"the file expands to more than {_MAX_NODES:,} values", where=where)
        if node.tag not in _PLAIN_TAGS:
            raise PackError(f"the YAML tag {node.tag} is not allowed", where=where)
        if isinstance(node, yaml.ScalarNode):
            return Node(where, node.value)
        if isinstance(node, yaml.SequenceNode):
            return Node(where, [convert(item) for item in node.value])
        fields: dict[str, Node] = {}
        for key, value in node.value:
            name = convert(key)
            if name.text() in fields:
                raise name.error(f"'{name.text()}' is given twice")
            fields[name.text()] = convert(value)
        return Node(where, fields)

    try:
        root = yaml.compose(data, yaml.SafeLoader)
        return convert(root) if root else Node(f"{path}:1", "")
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise PackError(f"not valid YAML: {problem}", where=f"{path}:{line}") from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise PackError(f"not UTF-8 text: {error.reason}", where=f"{path}:{line}") from None
    except RecursionError:
        raise PackError("the YAML is nested too deeply, or contains itself", where=path) from None


def _suggestion(word: str, known: Collection[str]) -> str:
    close = get_close_matches(word, known, n=1, cutoff=0.85)
    return f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known)}"
