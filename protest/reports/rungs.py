"""What one event says on a ladder, in the terminal and in the report alike."""

import shlex
from collections.abc import Iterator
from itertools import islice
from typing import Any

from protest.codec import Format
from protest.model import events
from protest.model.durations import format_duration
from protest.model.events import Datagram, Event, Step
from protest.model.text import printable, shortened

_LONGEST_RUNG = 200
_LONGEST_VALUE = 32
_FEW_FIELDS = 5
"""With more fields than this, those that are zero or empty are left out."""
_MOST_LEAVES = 24


def kind_of(event: Event) -> str:
    return str(event.__struct_config__.tag)


def is_rung(event: Event) -> bool:
    """Random choices, sockets and verdicts are bookkeeping: they show in what they lead to."""
    if isinstance(event, events.Begin):
        return event.attempt > 1
    return not isinstance(event, events.Choice | events.Opened | events.Judged | events.FileRead)


def place_of(event: Event) -> str:
    """The network with its state, or with its line outside one."""
    if not isinstance(event, Step):
        return ""
    in_state = not event.state.startswith("line ")
    place = f"{event.network} > {event.state}" if in_state else f"{event.network}:{event.line}"
    return printable(shortened(place, _LONGEST_RUNG))


def text_of(event: Event, format: Format | None = None) -> str:
    text = _message(event, format) if isinstance(event, Datagram) else _happening(event)
    return shortened(printable(text[: _LONGEST_RUNG + 1]), _LONGEST_RUNG)


def _happening(event: Event) -> str:
    match event:
        case events.Begin():
            return f"try {event.attempt} begins"
        case events.TimerEvent(action="fire"):
            return f"timer fires: {event.timer}"
        case events.TimerEvent():
            delay = "" if event.seconds is None else f" after {format_duration(event.seconds)}"
            return f"{event.action} {event.timer}{delay}"
        case events.Pushed():
            return f"push {event.pushed}"
        case events.Popped():
            return "pop" if event.verdict == "pass" else f"pop: {event.verdict}"
        case events.Ignored():
            return f"ignore {event.message}"
        case events.Remarked():
            return f"{event.kind}: {event.text}"
        case events.Spawned():
            return f"spawn {shlex.join(event.command)}"
        case events.ClientExited():
            return f"the client exits with status {event.status} {event.output.strip()}".rstrip()
        case events.Fault():
            way = "outgoing" if event.direction == "send" else "incoming"
            return f"our fault: {event.fault} ({way} {event.message})"
    return kind_of(event)


def _message(packet: Datagram, format: Format | None) -> str:
    fields = packet.fields
    if packet.message == "malformed":
        return (
            f"malformed: {fields.get('field')} at byte {fields.get('offset')}: "
            f"{fields.get('cause')}"
        )
    implied = format.implied_fields(packet.message) if format else {}
    told = {
        name: value
        for name, value in fields.items()
        if value is not None and value != [] and not _is_implied(name, value, implied)
    }
    if len(told) > _FEW_FIELDS:
        told = {name: value for name, value in told.items() if value}
    return " ".join([packet.message, *(f"{name}={_value(value)}" for name, value in told.items())])


def _is_implied(name: str, value: Any, implied: dict[str, Any]) -> bool:
    """A constant that a test lies about is no longer implied."""
    return name in implied and (implied[name] is None or implied[name] == value)


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value[:_MOST_LEAVES]))}]"
    if isinstance(value, dict):
        return " ".join(islice(_leaves(value), _MOST_LEAVES))
    return shortened(str(value), _LONGEST_VALUE) or '""'


def _leaves(record: dict[str, Any]) -> Iterator[str]:
    return (_value(value) for value in record.values() if value not in (None, "", []))
