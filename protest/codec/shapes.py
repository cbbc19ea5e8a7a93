"""A checked format as plain data: what the loader makes and the generators read."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from protest.expressions import Expression
from protest.model.errors import Position


class Ref(NamedTuple):
    """Something that a formula reads, `up` records above its own.

    The kinds that name a field are "value", "size" and "bytes"; an empty name is the record itself.
    The others are "previous", "offset", "remaining", "peek", "ahead", "before", "packet" and
    "total", the size of the packet.
    """

    kind: str
    name: str = ""
    up: int = 0

    @property
    def variable(self) -> str:
        """Its name in generated code. Hex keeps the user's text out of the source."""
        return f"{self.kind}{self.up}_{self.name.encode().hex()}"


class Formula(NamedTuple):
    expression: Expression
    tree: ast.expr
    refs: frozenset[Ref]
    may_decline: bool = False
    """Whether it can give None, by which a computed field is left as it is."""

    def reads(self, *kinds: str) -> bool:
        return any(ref.kind in kinds for ref in self.refs)

    @property
    def needs_bytes(self) -> bool:
        """Whether it reads the packet itself, which a sender has not written yet."""
        return any(ref.kind not in ("value", "previous") and not ref.up for ref in self.refs)

    def own(self, *kinds: str) -> set[str]:
        """The fields of its own record that it reads in one of these ways."""
        return {ref.name for ref in self.refs if ref.kind in kinds and not ref.up}


class Number(NamedTuple):
    """`kind` is "u", "i" or "f"; or "varint", "uint" or "decimal", which have no fixed width."""

    kind: str
    bits: int = 0
    enum: dict[str, int] | None = None
    endian: str | None = None

    @property
    def bounds(self) -> range:
        if self.kind == "i":
            return range(-1 << self.bits - 1, 1 << self.bits - 1)
        return range(1 << (self.bits or 64))


class Octets(NamedTuple):
    """Bytes or text, up to a terminator or else to the end of what bounds it."""

    is_text: bool
    terminator: bytes = b""


class Address(NamedTuple):
    kind: str
    size: int


class DnsName(NamedTuple):
    compress: bool = True


class Nested(NamedTuple):
    layout: Layout
    endian: str | None = None


class Switch(NamedTuple):
    """`choices` maps a value of the selector to an index into `cases`."""

    selector: Formula
    choices: dict[Any, int]
    cases: list[Shape]
    default: int | None
    presets: dict[int, Any]
    """The defaults that cases have, by index."""


class Repeated(NamedTuple):
    """A list. With no length and no condition it runs to the end of what bounds it."""

    item: Shape
    length: int | Formula | Number | None = None
    more: Formula | None = None
    tests_after: bool = False
    sorted_by: str | None = None


class Sized(NamedTuple):
    """`size` is a number of bytes, a formula for it, or the type of a prefix that holds it."""

    inner: Shape
    size: int | Formula | Number


class Anything(NamedTuple):
    """Takes no bytes: a virtual field without a type, or an empty case."""

    is_virtual: bool


Shape = Number | Octets | Address | DnsName | Nested | Switch | Repeated | Sized | Anything


class Field:
    def __init__(self, name: str, position: Position) -> None:
        self.name = name
        self.position = position
        self.variable = Ref("value", name).variable
        self.shape: Shape = Anything(True)
        self.is_constant = False
        self.const: Any = None
        self.default: Any = None
        self.computed: Formula | None = None
        self.value: Formula | None = None
        self.when: Formula | None = None
        self.check: Formula | None = None
        self.align = 1
        self.derived = False
        """Whether its value is worked out on send, unless the script names it."""
        self.deferred = False
        """Whether its presence, case or value waits for what is known only on send."""
        self.postponed = False
        """Whether it is a virtual field that must wait for later ones."""

    @property
    def preset(self) -> Any:
        return self.default if self.const is None else self.const

    @property
    def slot(self) -> str:
        return f"_held_{self.name}" if self.derived else self.name

    def formulas(self) -> Iterator[Formula]:
        yield from filter(None, (self.when, self.computed, self.value, self.check))
        for shape in within(self.shape):
            match shape:
                case Switch(formula) | Sized(size=Formula() as formula):
                    yield formula
                case Repeated(length=Formula() as formula) | Repeated(more=Formula() as formula):
                    yield formula

    def children(self) -> list[Layout]:
        return [shape.layout for shape in within(self.shape) if isinstance(shape, Nested)]


class Layout:
    """A message or a declared type."""

    cls: Any

    def __init__(self, name: str, is_message: bool) -> None:
        self.name = name
        self.is_message = is_message
        self.fields: dict[str, Field] = {}
        self.endian: str | None = None
        self.refs: set[Ref] = set()
        """All that its formulas read, and what the records inside it read of it."""
        self.inherited: list[Ref] = []
        """What it must be handed by the record around it."""
        self.recursive = False
        self.derives = False
        """Whether sending works anything out, here or in a record inside."""
        self.defers = False
        """Whether a built record may differ from itself as sent in more than computed fields."""
        self.uses_names = False
        self.sees_packet = False
        """Whether it, or a record inside, depends on the packet around it."""

    def knows_when_built(self, formula: Formula) -> bool:
        """Whether a formula reads only values that are final once the record is built."""
        fields = self.fields
        return all(
            kind == "value" and not (up or fields[name].derived or fields[name].deferred)
            for kind, name, up in formula.refs
        )


class Schema(NamedTuple):
    name: str
    default_port: int | None
    endian: str
    enums: dict[str, dict[str, int]]
    layouts: dict[str, Layout]
    params: dict[str, Any]
    loops: bool


def within(shape: Shape) -> Iterator[Shape]:
    """A shape and all its parts, short of the fields of other records."""
    yield shape
    match shape:
        case Sized(inner) | Repeated(inner):
            yield from within(inner)
        case Switch(cases=cases):
            for case in cases:
                yield from within(case)


def unsized(shape: Shape) -> Shape:
    return unsized(shape.inner) if isinstance(shape, Sized) else shape


def fixed_bits(shape: Shape) -> int | None:
    """The width of a shape that `struct` can read in one go, else None."""
    match shape:
        case Number(bits=bits) if bits:
            return bits
        case Address(size=size) | Sized(Octets(terminator=b""), int(size)):
            return 8 * size
    return None
