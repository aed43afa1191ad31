"""What all results share: they are frozen, and their fields are the keys of their JSON."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Sequence, TypeVar

Item = TypeVar("Item")


class LazyTuple(Sequence[Item]):
    """A tuple that is computed on first use. Few callers read the row that a result has for each path."""

    def __init__(self, compute: Callable[[], Sequence[Item]]) -> None:
        self._compute = compute
        self._items: tuple[Item, ...] | None = None

    def __getitem__(self, index: Any) -> Any:
        return self._tuple()[index]

    def __len__(self) -> int:
        return len(self._tuple())

    def __iter__(self) -> Iterator[Item]:
        return iter(self._tuple())

    def __eq__(self, other: object) -> bool:
        return other == self._tuple()

    def __hash__(self) -> int:
        return hash(self._tuple())

    def __repr__(self) -> str:
        return repr(self._tuple())

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._tuple(),)

    def _tuple(self) -> tuple[Item, ...]:
        if self._items is None:
            self._items = tuple(self._compute())
        return self._items


def to_json(result: object) -> Any:
    """A result as the lists and dictionaries that `--json` prints."""
    if result is None or isinstance(result, (str, int, float)):
        return result
    fields = getattr(result, "_fields", None) or getattr(result, "__dataclass_fields__", None)
    if fields:
        return {name: to_json(getattr(result, name)) for name in fields}
    if isinstance(result, dict):
        return {key: to_json(value) for key, value in result.items()}
    if isinstance(result, Sequence):
        return list(map(to_json, result))
    raise TypeError(f"{type(result).__name__} is no result")
