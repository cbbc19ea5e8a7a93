"""Messages as values.

Scripts read fields as plain attributes and cannot name anything that starts with an underscore,
so everything that is not a field starts with one, as in `collections.namedtuple`.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

from protest.model.addresses import Address
from protest.model.errors import EvaluationError
from protest.model.text import printable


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

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Record:
    """A value with named fields. Records are equal when their names and fields are."""

    __slots__ = ()
    _name: ClassVar[str]
    _fields: ClassVar[tuple[str, ...]]
    _build: ClassVar[Callable[..., Any]]
    """Makes one from the fields that a script names, filling in the others."""

    def _replace(self, /, **changes: Any) -> Self:
        raise NotImplementedError

    def _given(self) -> dict[str, Any]:
        """The fields from which `_build` would make this record."""
        raise NotImplementedError

    def _plain(self) -> dict[str, Any]:
        """The fields as JSON can hold them: bytes in hex, enum values by name."""
        raise NotImplementedError

    def __deepcopy__(self, memo: object) -> Self:
        return self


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

    __slots__ = ("cause", "field", "offset")
    _name = "malformed"
    _fields = ("field", "offset", "cause")

    def __init__(self, data: bytes, field: str, offset: int, cause: str) -> None:
        self._raw = data
        self._source = self._arrival = None
        self.field = field
        self.offset = offset
        self.cause = cause

    def __getattr__(self, name: str) -> None:
        """A guard on `any` may read the fields of the message that this failed to be."""
        if name.startswith("_"):
            raise AttributeError(name)

    def _describe(self) -> str:
        return printable(f"{self.field} at byte {self.offset}: {self.cause}".lstrip())

    def _plain(self) -> dict[str, Any]:
        return {"field": self.field, "offset": self.offset, "cause": printable(self.cause)}

    def _encode(self) -> bytes:
        return self._raw or b""

    def _render(self) -> tuple[bytes, dict[str, Any]]:
        return self._encode(), self._plain()

    def _replace(self, /, **changes: Any) -> Self:
        raise EvaluationError(
            "a malformed message has no fields to change; use raw() for its bytes"
        )

    def _broken(self) -> list[Variant]:
        raise EvaluationError("this message is malformed already; use raw() for its bytes")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Malformed) and self._raw == other._raw

    def __hash__(self) -> int:
        return hash(self._raw)
