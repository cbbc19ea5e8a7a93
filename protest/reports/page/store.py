"""The data of a page: a list of JSON values that name each other by index, of bounded size."""

from collections.abc import Callable, Hashable
from typing import Any

import msgspec


class Full(Exception):
    """The page has no room for this."""


class Store:
    def __init__(self) -> None:
        self.room = 0
        """In bytes."""
        self._values: list[bytes] = []
        self._indexes: dict[Hashable, int] = {}

    def spend(self, size: int) -> None:
        if size > self.room:
            raise Full
        self.room -= size

    def add(self, value: Any) -> int:
        self._values.append(self._paid_for(value))
        return len(self._values) - 1

    def replace(self, index: int, value: Any) -> None:
        self._values[index] = self._paid_for(value)

    def shared(self, key: Hashable, make: Callable[[], Any]) -> int:
        """A value that is stored once, however many ask for it."""
        if key not in self._indexes:
            self._indexes[key] = self.add(make())
        return self._indexes[key]

    def as_json(self) -> str:
        """Safe inside a `<script>` element, since it holds no `<`."""
        return f"[{b','.join(self._values).decode()}]"

    def _paid_for(self, value: Any) -> bytes:
        encoded = msgspec.json.encode(value).replace(b"<", b"\\u003c")
        self.spend(len(encoded) + 1)
        return encoded
