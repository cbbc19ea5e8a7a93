"""A packet as fields that lie on bytes, and which of them a diagnostic speaks of."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from protest.codec import Format
from protest.expressions import show
from protest.model.events import Datagram
from protest.model.messages import Malformed, Message, Record
from protest.model.text import printable, shortened
from protest.model.verdicts import Diagnostic

_VALUE_WIDTH = 100
"""As in a diagnostic, whose words are searched for these values."""
_STEP = re.compile(r"\[(\d+)\]|([^.\[]+)")


class Part(Struct, array_like=True):
    """A field. It lies on the bytes from `start` up to, and not including, `end`."""

    path: str
    value: str
    start: int
    end: int
    is_suspect: bool = False

    @property
    def place(self) -> str:
        if self.end - self.start > 1:
            return f"bytes {self.start}-{self.end - 1}"
        return f"byte {self.start}"


def bytes_of(packet: Datagram) -> bytes:
    try:
        return bytes.fromhex(packet.hex)
    except ValueError:  # the trace was edited
        return b""


def dissect(
    packet: Datagram, format: Format | None, diagnostic: Diagnostic | None = None
) -> list[Part]:
    """Outer fields first. With the diagnostic that blames this packet, suspects are marked."""
    if format is None:
        fields = packet.fields.items()
        return [Part(printable(name), show(value, _VALUE_WIDTH), 0, 0) for name, value in fields]
    data = bytes_of(packet)
    message, spans = format.decode(data), format.spans(data)
    if isinstance(message, Malformed):
        return _of_malformed(message, spans, data)
    parts = [
        Part(path, _shown(value), start, end)
        for path, start, end in spans
        if (value := _value_at(message, path)) is not None
    ]
    if diagnostic:
        _mark_suspects(parts, message, format, [each.but for each in diagnostic.expected])
    return parts


def _of_malformed(message: Malformed, spans: list[tuple[str, int, int]], data: bytes) -> list[Part]:
    """The fields before the fault have only their bytes for a value."""
    parts = [
        Part(path, shortened(data[start:end][:_VALUE_WIDTH].hex(" "), _VALUE_WIDTH), start, end)
        for path, start, end in spans
        if (path, start) != (message.field, message.offset)
    ]
    ends = (end for path, start, end in spans if (path, start) == (message.field, message.offset))
    end = next(ends, len(data))
    return [*parts, Part(message.field, printable(message.cause), message.offset, end, True)]


def _value_at(message: Message, path: str) -> Any:
    value: Any = message
    for index, name in _STEP.findall(path):
        if name:
            value = getattr(value, name, None)
        elif isinstance(value, list) and int(index) < len(value):
            value = value[int(index)]
        else:
            return None
    return value


def _shown(value: Any) -> str:
    if isinstance(value, Record):
        return value._name
    if isinstance(value, list) and all(isinstance(item, Record) for item in value):
        return f"list of {len(value)}"
    return show(value, _VALUE_WIDTH)


def _mark_suspects(parts: list[Part], message: Message, format: Format, buts: list[str]) -> None:
    """A field is suspect if a failed test names it, with the value that it has in this packet."""
    said = "; ".join(filter(None, buts)) + ";"
    for part in parts:
        if part.path.rpartition(".")[2] in said:
            spellings = _spellings(part.path, _value_at(message, part.path))
            part.is_suspect = any(re.search(spelling, said) for spelling in spellings)
    if f"this is {message._name};" in said and not any(part.is_suspect for part in parts):
        implied = format.implied_fields(message._name)
        for part in [part for part in parts if implied.get(part.path) is not None][:1]:
            part.is_suspect = True


def _spellings(path: str, value: Any) -> Iterator[str]:
    name, shown = re.escape(path.rpartition(".")[2]), re.escape(show(value, _VALUE_WIDTH))
    yield rf"\.{name} = {shown}[,;]"
    if "." not in path:
        yield rf"(?:^|; ){name} = {shown}, not "
    if isinstance(value, bytes | str | list):
        yield rf"len\([^()]*\.{name}\) = {len(value)}[,;]"
