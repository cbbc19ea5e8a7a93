"""A loaded format."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

from protest.codec.decoding import decode_as
from protest.codec.dispatch import Dispatcher
from protest.codec.loader import Finder, Loader
from protest.codec.records import Undecoded, make_classes
from protest.codec.shapes import Field, Octets, Schema, Switch, unsized
from protest.codec.tracing import Trace, spelt
from protest.codec.values import converter
from protest.codec.writer import Program
from protest.expressions import show
from protest.model.errors import EvaluationError, SourceError
from protest.model.messages import Message, Record, Variant
from protest.model.sources import Source

_MOST_ATTEMPTS = 16
"""Messages tried on a packet that the constants of none of them fit."""


def load_format(source: Source, params: Mapping[str, Any], find: Finder) -> "Format":
    """Check a format; `find` gives those that it extends. Raises SourceError or UsageError."""
    loader = Loader(source, params, find)
    loaded = Format(loader.schema())

    def convert(field: Field, value: Any) -> Any:
        if loader.problems and field.children():
            raise SourceError  # a record with mistakes cannot be built
        try:
            return converter(field.shape)(value)
        except EvaluationError as error:
            raise ValueError(str(error)) from None

    loader.read_literals(convert)
    return loaded


class Format:
    def __init__(self, schema: Schema) -> None:
        self._program = Program(schema)
        self._program.namespace["decode_as"] = partial(decode_as, self._program)
        make_classes(self._program, {"_broken": lambda m: self._broken(m)})
        layouts = schema.layouts.values()
        self.name = schema.name
        self.default_port = schema.default_port
        self.enums = schema.enums
        self.messages: dict[str, type[Message]] = {a.name: a.cls for a in layouts if a.is_message}
        self.types: dict[str, type[Record]] = {a.name: a.cls for a in layouts if not a.is_message}
        self.field_names = frozenset(name for layout in layouts for name in layout.fields)

    @cached_property
    def decode(self) -> Callable[[bytes], Message]:
        """The message in a packet, or a `Malformed` one. It never raises."""
        return self._dispatcher.decoder(self._explain)

    def spans(self, data: bytes) -> list[tuple[str, int, int]]:
        """The path, start and end of each field, outer first, as far as the packet decodes."""
        return [(path, start, end) for path, start, end, _ in self.readings(data)]

    def readings(self, data: bytes) -> list[tuple[str, int, int, Any]]:
        """The spans, each with its value: None for a field that was not read to its end."""
        spans = self._traces(data)[0].spans
        return [(spelt(path), start, end, value) for path, start, end, value in spans]

    def implied_fields(self, message: str) -> dict[str, Any]:
        """What a summary can leave out: constants, as a trace spells them; None if computed."""
        layout = self._program.schema.layouts.get(message)
        implied: dict[str, Any] = {}
        for name, field in layout.fields.items() if layout else ():
            if isinstance(const := field.const, bytes):
                implied[name] = const.hex()
            elif const is not None or field.computed:
                implied[name] = getattr(const, "name", None) or const
        return implied

    def check_literal(self, record_name: str, field: str, value: Any) -> str | None:
        """Why a field could never hold a value that a script spells out; None if it could."""
        layout = self._program.schema.layouts.get(record_name)
        if value is None or not layout or field not in layout.fields:
            return None
        shape = layout.fields[field].shape
        inner = unsized(shape)
        if isinstance(inner, Switch):
            return None
        if isinstance(inner, Octets) and inner.is_text and isinstance(value, bytes):
            return f"{record_name}.{field}: takes text, not bytes ({show(value, 40)})"
        try:
            converter(shape)(value)
        except (ValueError, TypeError, EvaluationError) as error:
            return f"{record_name}.{field}: {error}"
        return None

    @cached_property
    def _dispatcher(self) -> Dispatcher:
        return Dispatcher(self._program)

    def _traces(self, data: bytes) -> list[Trace]:
        """Attempts at a packet, the best first."""
        traces = []
        for layout in self._dispatcher.likeliest(data):
            trace = Trace(self._program, layout, data)
            if trace.message is not None:
                return [trace]
            traces.append(trace)
            if len(traces) >= _MOST_ATTEMPTS and self._dispatcher.rules_out(layout, data):
                break
        return sorted(traces, key=lambda trace: (-trace.progress, trace.is_another_message))

    def _explain(self, data: bytes) -> Message:
        best, *others = self._traces(data)
        if best.message is not None:  # too short for the byte that tells other messages apart
            return best.message  # type: ignore[no-any-return]
        field = spelt(best.path)
        tied = any((spelt(other.path), other.offset) == (field, best.offset) for other in others)
        if tied and best.is_another_message:
            cause = f"{best.cause.rpartition(', but should be')[0]}, which fits no message"
        elif tied or len(self.messages) == 1:
            cause = best.cause
        else:
            cause = f"{best.cause} (read as {best.layout.name})"
        return Undecoded(data, field or best.layout.name, best.offset, cause)

    def _broken(self, message: Any) -> list[Variant]:
        from protest.codec.breaking import broken_variants  # few runs need it

        trace = Trace(self._program, message._layout, message._encode())
        return broken_variants(message, trace, self.decode)
