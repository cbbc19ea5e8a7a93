"""One decoded packet, for people or for programs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec

from protest.expressions import show
from protest.model.messages import Malformed, Message, Record
from protest.model.text import counted

if TYPE_CHECKING:
    from protest.capture import Capture, Datagram
    from protest.capture.sifting import Sieve

_VALUE_WIDTH = 400


def packet_as_json(message: Message) -> str:
    return msgspec.json.encode({"message": message._name, "fields": message._plain()}).decode()


def packet_as_text(message: Message) -> str:
    if isinstance(message, Malformed):
        return f"malformed: {message._describe()}"
    return "\n".join([message._name, *_fields(message, "  ")])


def captured_as_json(datagram: "Datagram", message: Message) -> str:
    line = {
        "frame": datagram.frame,
        "time": datagram.time,
        "source": str(datagram.source),
        "destination": str(datagram.destination),
        "message": message._name,
        "fields": message._plain(),
    }
    return msgspec.json.encode(line).decode() + "\n"


def captured_as_text(datagram: "Datagram", message: Message) -> str:
    way = f"{datagram.source} > {datagram.destination}"
    return f"#{datagram.frame} {datagram.time:.6f} {way} {packet_as_text(message)}\n"


def sifting_notes(format: str, capture: "Capture", sieve: "Sieve") -> Iterator[str]:
    if not sieve.passed:
        yield f"there is no {format} message among {counted(capture.frames, 'packet')}"
    if sieve.foreign:
        foreign = counted(sieve.foreign, "UDP datagram")
        yield f"left out: {foreign} that {format} does not fit; --port N shows a port's, with why"


def _fields(record: Record, indent: str) -> Iterator[str]:
    for name in record._fields:
        if (value := getattr(record, name)) is not None:
            yield from _field(name, value, indent)


def _field(name: str, value: Any, indent: str) -> Iterator[str]:
    if isinstance(value, Record):
        yield f"{indent}{name}: {value._name}"
        yield from _fields(value, indent + "  ")
    elif isinstance(value, list) and any(isinstance(item, Record) for item in value):
        for index, item in enumerate(value):
            yield from _field(f"{name}[{index}]", item, indent)
    else:
        yield f"{indent}{name} = {show(value, _VALUE_WIDTH)}"
