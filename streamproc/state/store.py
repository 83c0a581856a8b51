"""The stages' view of their state: named tables that they hold in memory, and whose changes they note."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import msgspec

K = TypeVar("K")
V = TypeVar("V")
Changes = dict[bytes, bytes | None]
"""Encoded rows by key. `None` deletes a row."""
Export = Callable[[], Iterable[tuple[object, object]]]
"""Gives the keys that changed since it was last called, each with its value or `None`."""

_encode = msgspec.msgpack.Encoder().encode


class Store:
    """`saved` gives the rows whose keys start with a prefix, as they stood after the last batch."""

    def __init__(self, saved: Callable[[bytes], Iterable[tuple[bytes, bytes]]] = lambda _: ()) -> None:
        self._saved = saved
        self._exports: list[tuple[bytes, Export]] = []
        self._tracked: list[set[Any]] = []

    def load(self, table: str, key: type[K], value: type[V]) -> Iterator[tuple[K, V]]:
        prefix = _prefix(table)
        read_key, read_value = msgspec.msgpack.Decoder(key).decode, msgspec.msgpack.Decoder(value).decode
        return ((read_key(k[len(prefix) :]), read_value(v)) for k, v in self._saved(prefix))

    def export(self, table: str, changes: Export) -> None:
        """A table that keeps track of its own changes."""
        self._exports.append((_prefix(table), changes))

    def track(self, table: str, read: Callable[[list[K]], Iterable[object]]) -> set[K]:
        """The set in which to note changed keys. `read` gives their values, `None` for a deleted row."""
        changed: set[K] = set()
        self._tracked.append(changed)
        self.export(table, lambda: zip(keys, read(keys), strict=True) if (keys := list(changed)) else ())
        return changed

    def table(self, name: str, key: type[K], value: type[V]) -> tuple[dict[K, V], set[K]]:
        """A table that is a plain dictionary, and the set in which to note its changed keys."""
        rows = dict(self.load(name, key, value))
        return rows, self.track(name, lambda keys: map(rows.get, keys))

    def value(self, name: str, default: V) -> V:
        """A small mutable object that is saved with every batch."""
        current = dict(self.load(name, int, type(default))).get(0, default)
        self.export(name, lambda: [(0, current)])
        return current

    def changes(self) -> Changes:
        """The rows that changed since the last call."""
        changes = {
            prefix + _encode(key): None if value is None else _encode(value)
            for prefix, export in self._exports
            for key, value in export()
        }
        self.discard_changes()
        return changes

    def discard_changes(self) -> None:
        for changed in self._tracked:
            changed.clear()


def _prefix(table: str) -> bytes:
    return f"{table}/".encode()
