"""A packet as fields that lie on bytes, and which of them a diagnostic speaks of."""

import re
from typing import Any

from msgspec import Struct

from protest.codec import Format
from protest.expressions import show
from protest.model.events import Datagram, Fault
from protest.model.messages import Malformed, Record
from protest.model.text import printable
from protest.model.verdicts import Diagnostic

_VALUE_WIDTH = 100
"""As in a diagnostic, whose words are searched for these values."""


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


def bytes_of(packet: Datagram | Fault) -> bytes:
    try:
        return bytes.fromhex(packet.hex)
    except ValueError:  # the trace was edited
        return b""


def dissect(
    packet: Datagram, format: Format | None, diagnostic: Diagnostic | None = None
) -> list[Part]:
    """Outer fields first. With the diagnostic that shows this packet, suspects are marked."""
    if format is None:
        fields = packet.fields.items()
        return [Part(printable(name), show(value, _VALUE_WIDTH), 0, 0) for name, value in fields]
    data = bytes_of(packet)
    message, readings = format.decode(data), format.readings(data)
    parts = [Part(path, _shown(value), start, end) for path, start, end, value in readings]
    if isinstance(message, Malformed):
        at_fault = [p for p in parts if (p.path, p.start) == (message.field, message.offset)]
        end = at_fault[0].end if at_fault else len(data)
        cause = Part(message.field, printable(message.cause), message.offset, end, True)
        return [*(part for part in parts if part not in at_fault), cause]
    if diagnostic:
        said = "; ".join(each.but for each in diagnostic.expected if each.but) + ";"
        for part, (*_, value) in zip(parts, readings, strict=True):
            part.is_suspect = _is_named(part.path, value, said)
        if f"this is {message._name};" in said and not any(part.is_suspect for part in parts):
            # Its first constant is what makes it that message.
            implied = format.implied_fields(message._name)
            for part in [part for part in parts if implied.get(part.path) is not None][:1]:
                part.is_suspect = True
    return parts


def is_to_blame(parts: list[Part], diagnostic: Diagnostic | None) -> bool:
    """For the last packet taken: a `check` or `fail` may well be about something else."""
    expected = diagnostic.expected if diagnostic else []
    was_refused = any(not each.text.startswith("check ") for each in expected)
    return was_refused or any(part.is_suspect for part in parts)


def _shown(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, Record):
        return value._name
    if isinstance(value, list) and all(isinstance(item, Record) for item in value):
        return f"list of {len(value)}"
    return show(value, _VALUE_WIDTH)


def _is_named(path: str, value: Any, said: str) -> bool:
    """Whether a failed test names this field, with the value that it has in this packet."""
    name = path.rpartition(".")[2]
    if name not in said:
        return False
    name, shown = re.escape(name), re.escape(show(value, _VALUE_WIDTH))
    spellings = [rf"\.{name} = {shown}[,;]"]
    if "." not in path:
        spellings.append(rf"(?:^|; ){name} = {shown}, not ")
    if isinstance(value, bytes | str | list):
        spellings.append(rf"len\([^()]*\.{name}\) = {len(value)}[,;]")
    return re.search("|".join(spellings), said) is not None
