"""Messages as values.

Scripts read fields as plain attributes and cannot name anything that starts with an underscore,
so everything that is not a field starts with one, as in `collections.namedtuple`.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

from protest.model.addresses import Address


class EnumValue(int):
    """A number from an enum field. It equals both the number and its name, if it has one."""

    name: str | None
    _numbers: Mapping[str, int]

    def __new__(cls, number: int, name: str | None, numbers: Mapping[str, int]) -> Self:
        value = super().__new__(cls, number)
        value.name = name
        value._numbers = numbers
        return value

    def __eq__(self, other: object) -> bool:
        return int.__eq__(self, self._numbers.get(other) if type(other) is str else other) is True

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__

    def __repr__(self) -> str:
        return self.name or int.__repr__(self)


class Record:
    """A value with named fields. Records are equal when their names and fields are."""

    __slots__ = ()
    _name: ClassVar[str]
    _fields: ClassVar[tuple[str, ...]]
    _build: ClassVar[Callable[..., Any]]
    """Makes one from the fields that a script names, filling in the others."""

    def _replace(self, /, **changes: Any) -> Self:
        raise NotImplementedError

    def _plain(self) -> dict[str, Any]:
        """The fields as JSON can hold them: bytes in hex, enum values by name."""
        raise NotImplementedError


class Variant(NamedTuple):
    """An ill-formed version of a message."""

    name: str
    bytes: bytes


class Message(Record):
    """A record that fills a datagram. The three attributes are None unless it was received."""

    __slots__ = ("_arrival", "_raw", "_source")
    _raw: bytes | None
    _source: Address | None
    _arrival: float | None

    def _encode(self) -> bytes:
        raise NotImplementedError

    def _render(self) -> tuple[bytes, dict[str, Any]]:
        """The bytes, and the plain fields as they stand in those bytes."""
        raise NotImplementedError

    def _broken(self) -> list[Variant]:
        raise NotImplementedError


class Malformed(Message):
    """A datagram that does not decode."""

    _name = "malformed"
    _fields = ("field", "offset", "cause")
    field: str
    offset: int
    cause: str
