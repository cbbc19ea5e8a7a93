"""One decoded packet, for people or for programs."""

from collections.abc import Iterator
from typing import Any

import msgspec

from protest.expressions import show
from protest.model.messages import Malformed, Message, Record

_VALUE_WIDTH = 400


def packet_as_json(message: Message) -> str:
    return msgspec.json.encode({"message": message._name, "fields": message._plain()}).decode()


def packet_as_text(message: Message) -> str:
    if isinstance(message, Malformed):
        return f"malformed: {message._describe()}"
    return "\n".join([message._name, *_fields(message, "  ")])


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
