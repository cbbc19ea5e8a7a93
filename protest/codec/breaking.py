"""Ill-formed variants of a message, derived from its format."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from protest.codec.shapes import Field, Number, unsized
from protest.codec.tracing import Path, Span, Trace, spelt
from protest.model.errors import EvaluationError
from protest.model.messages import Malformed, Message, Variant

_MOST_OF_A_KIND = 40
_Found = Iterator[tuple[str, bytes]]


def broken_variants(
    message: Message, trace: Trace, decode: Callable[[bytes], Message]
) -> list[Variant]:
    """`trace` is that of the message's own bytes."""
    data = message._encode()
    spans, marks = _sample(trace.spans), _sample(trace.marks)
    variants: dict[bytes, str] = {}
    for kind in (_truncations(data, spans), _lies(message, spans), _patches(data, marks)):
        fresh = {b: name for name, b in reversed([*kind]) if b != data and b not in variants}
        kept = [
            (b, name) for b, name in reversed(fresh.items()) if isinstance(decode(b), Malformed)
        ]
        variants.update(kept[:: len(kept) // _MOST_OF_A_KIND + 1])
    uses: Counter[str] = Counter()
    named = []
    for variant, name in variants.items():
        uses[name] += 1
        named.append(Variant(name if uses[name] == 1 else f"{name} ({uses[name]})", variant))
    return named


def _sample(spans: list[Span]) -> list[Span]:
    """Leave out the middle of long lists: the first item and the last stand for all."""
    last: dict[Path, int] = {}
    for span in spans:
        for depth, step in enumerate(span.path):
            if isinstance(step, int):
                last[span.path[:depth]] = step
    return [
        span
        for span in spans
        if all(
            not isinstance(step, int) or step in (0, last[span.path[:depth]])
            for depth, step in enumerate(span.path)
        )
    ]


def _truncations(data: bytes, spans: list[Span]) -> _Found:
    yield "empty", b""
    containers = {span.path[:-1] for span in spans}
    for path, start, end, _ in spans:
        if path not in containers and start < end:
            yield f"cut before {spelt(path)}", data[:start]
            if end - start > 1:
                yield f"cut inside {spelt(path)}", data[: end - 1]
    yield "last byte missing", data[:-1]
    yield "one byte too many", data + b"\xff"


def _lies(message: Message, spans: list[Span]) -> _Found:
    """Each is sent through the encoder, so that all but the one field stays right."""
    for path, _, _, value in spans:
        field = path[-1]
        if isinstance(field, Field) and (field.is_constant or field.computed or field.check):
            for how, lie in _wrong_values(field, value):
                try:
                    yield f"{spelt(path)} {how}", _changed(message, path, lie)._encode()
                except (EvaluationError, AttributeError, LookupError):
                    continue  # out of the field's range, or inside bytes that the script gave


def _wrong_values(field: Field, value: Any) -> Iterator[tuple[str, Any]]:
    shape = unsized(field.shape)
    if isinstance(shape, Number) and isinstance(value, int):
        if field.is_constant or (
            field.computed and field.computed.reads("bytes", "before", "packet")
        ):
            yield "wrong", value ^ 1
        else:
            yield "one too large", value + 1
            yield "one too small", value - 1
        yield "zero", 0
        yield "at its maximum", shape.bounds[-1]
    elif isinstance(value, bytes) and value:
        yield "wrong", bytes([value[0] ^ 1]) + value[1:]
    elif isinstance(value, str) and value:
        yield "wrong", ("Y" if value[0] == "X" else "X") + value[1:]


def _changed(owner: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        return [*owner[:step], _changed(owner[step], rest, value), *owner[step + 1 :]]
    return owner._replace(**{step.name: _changed(getattr(owner, step.name), rest, value)})


def _patches(data: bytes, marks: list[Span]) -> _Found:
    def patched(start: int, new: bytes) -> bytes:
        return data[:start] + new + data[start + len(new) :]

    for path, start, end, kind in marks:
        name = spelt(path)
        if kind == "name":
            yield f"{name} points to itself", patched(start, (0xC000 | start & 0x3FFF).to_bytes(2))
            yield f"{name} points past the end", patched(start, b"\xff\xff")
            yield f"{name} has a reserved label type", patched(start, b"\x80")
            yield f"{name} has a label that overruns", patched(start, b"\x3f")
        else:
            last = data[end - 1]
            yield f"prefix of {name} too large", patched(end - 1, bytes([min(last + 1, 0xFF)]))
            yield f"prefix of {name} too small", patched(end - 1, bytes([max(last - 1, 0)]))
            yield f"prefix of {name} at its maximum", patched(start, b"\xff" * (end - start))
