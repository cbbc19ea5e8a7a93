"""The classes of a format's messages and types. Their methods are generated on first use."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from protest.codec.building import builder, plainer
from protest.codec.encoding import message_encoder
from protest.codec.shapes import Field, Layout, Switch, unsized
from protest.codec.writer import Program
from protest.expressions import show
from protest.model.errors import EvaluationError
from protest.model.messages import Malformed, Message, Record


def _generated(name: str, generate: Callable[..., Any], *arguments: Any) -> Any:
    """A method that puts its generated self in its place."""

    def first_call(self: "Declared") -> Any:
        cls = type(self)
        if name not in vars(cls):
            setattr(cls, name, generate(cls._program, cls._layout, *arguments))
        return getattr(self, name)()

    return first_call


def _generated_builder(name: str, strict: bool) -> Any:
    def first_call(cls: type["Declared"], /, **fields: Any) -> Any:
        if name not in vars(cls):
            setattr(cls, name, staticmethod(builder(cls._program, cls._layout, strict)))
        return getattr(cls, name)(**fields)

    return classmethod(first_call)


class Declared(Record):
    """A record of a format. A derived field is held in a hidden slot, behind a property."""

    __slots__ = ()
    _program: ClassVar[Program]
    _layout: ClassVar[Layout]
    _inputs: ClassVar[tuple[str, ...]]
    _compared: ClassVar[tuple[str, ...]]
    _conditional: ClassVar[list[Field]]
    _named: dict[str, Any] | None = None
    """The derived fields that the script named; None where all are known, as after decoding."""

    _build = _generated_builder("_build", strict=True)
    _rebuild = _generated_builder("_rebuild", strict=False)
    _plain = _generated("_plain", plainer)
    _encode = _generated("_encode", message_encoder, "bytes")
    _render = _generated("_render", message_encoder, "plain")
    _as_sent = _generated("_as_sent", message_encoder, "record")

    def _settled(self) -> Any:
        """The record as it would be sent, where that does not depend on a record around it."""
        layout = self._layout
        if not layout.is_message and (layout.inherited or layout.sees_packet):
            return self
        try:
            return self._as_sent()
        except EvaluationError:  # sending it will say why; looking at it should not fail
            return self

    def _given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._inputs} | (self._named or {})

    def _replace(self, /, **changes: Any) -> Self:
        if not changes:
            return self
        changed: Self = self._rebuild(**self._given() | changes)
        for field in self._conditional:
            if (name := field.name) in changes:
                if (
                    changes[name] is not None
                    and field.when
                    and getattr(changed, field.slot) is None
                ):
                    self._build(**changed._given() | changes)  # says why it cannot be there
            elif field.derived and field.deferred and _alike(self, changed, _selectors(field)):
                setattr(changed, field.slot, getattr(self, field.slot))
        return changed

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Declared):
            return NotImplemented
        if self._name != other._name or self._fields != other._fields:
            return False
        # Derived fields follow from the others, unless a script named them.
        compared = (*self._compared, *(self._named or ()), *(other._named or ()))
        if _alike(self, other, compared):
            return True
        return self._layout.defers and _alike(self._as_received(), other._as_received(), compared)

    def _as_received(self) -> Any:
        return self if getattr(self, "_raw", None) is not None else self._settled()

    def __hash__(self) -> int:
        fields = self._layout.fields
        final = (getattr(self, name) for name in self._inputs if not fields[name].deferred)
        return hash((self._name, *map(_hashable, final)))

    def __repr__(self) -> str:
        return show(self)


class Undecoded(Malformed):
    __slots__ = ()

    def __repr__(self) -> str:
        return show(self)


def _selectors(field: Field) -> tuple[str, ...]:
    switch = unsized(field.shape)
    return (*switch.selector.own("value"),) if isinstance(switch, Switch) else ()


def _alike(ours: Declared, theirs: Declared, names: tuple[str, ...]) -> bool:
    for name in names:
        a, b = getattr(ours, name), getattr(theirs, name)
        if not (a == b or (type(a) is float and a != a and b != b)):  # NaN is a value here
            return False
    return True


def _hashable(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return (
        None
        if isinstance(value, dict | set) or (type(value) is float and value != value)
        else value
    )


def _derived(field: Field) -> property:
    slot, name = field.slot, field.name

    def read(self: Declared) -> Any:
        named = self._named
        return getattr(self if named is None or name in named else self._settled(), slot)

    return property(read)


def make_classes(program: Program, methods: dict[str, Any]) -> None:
    """Give each layout its class. A field that only others have reads as None."""
    layouts = program.schema.layouts.values()
    absent = dict.fromkeys(name for layout in layouts for name in layout.fields)
    base = type("Declared", (Declared,), {"__slots__": (), "_program": program} | methods | absent)
    for layout in layouts:
        fields = layout.fields.values()
        derived = {field.name: _derived(field) for field in fields if field.derived}
        layout.cls = type(
            layout.name,
            (base, Message) if layout.is_message else (base,),
            {
                "__slots__": [field.slot for field in fields] + ["_named"] * bool(derived),
                "_name": layout.name,
                "_fields": tuple(field.name for field in fields),
                "_inputs": tuple(field.name for field in fields if not field.derived),
                "_compared": tuple(f.name for f in fields if f.deferred or not f.derived),
                "_conditional": [field for field in fields if field.when or field.deferred],
                "_layout": layout,
                **derived,
            },
        )
