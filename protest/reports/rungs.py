"""What one event says on a ladder, in the terminal and in the report alike."""

import shlex
from itertools import islice
from typing import Any

from protest.codec import Format
from protest.model import events
from protest.model.durations import format_duration
from protest.model.events import Datagram, Event, Step
from protest.model.messages import Malformed
from protest.model.text import printable, shortened
from protest.reports.dissection import bytes_of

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
    if isinstance(event, events.Cue):
        return False
    return not isinstance(event, events.Choice | events.Opened | events.Judged | events.FileRead)


def place_of(event: Event) -> str:
    """The network with its state, or with its line outside one."""
    if not isinstance(event, Step):
        return ""
    in_state = not event.state.startswith("line ")
    place = f"{event.network} > {event.state}" if in_state else f"{event.network}:{event.line}"
    return printable(shortened(place, _LONGEST_RUNG))


def text_of(event: Event, format: Format | None = None) -> str:
    text = _happening(event, format)
    return shortened(printable(text[: _LONGEST_RUNG + 1]), _LONGEST_RUNG)


def _happening(event: Event, format: Format | None) -> str:
    match event:
        case Datagram():
            stray = "stray: " if isinstance(event, events.Stray) else ""
            return stray + _message(event.message, event.fields, format)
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
        case events.ClientExited(output=events.CAPTURE_ENDS):
            return events.CAPTURE_ENDS
        case events.ClientExited():
            return f"the client exits with status {event.status} {event.output.strip()}".rstrip()
        case events.Fault():
            fields = format.decode(bytes_of(event))._plain() if format else {}
            way = "outgoing" if event.direction == "send" else "incoming"
            return f"our fault, {event.fault}: {way} {_message(event.message, fields, format)}"
    return kind_of(event)


def _message(message: str, fields: dict[str, Any], format: Format | None) -> str:
    if message == Malformed._name and fields.keys() >= {*Malformed._fields}:
        return "malformed: {field} at byte {offset}: {cause}".format_map(fields)
    implied = format.implied_fields(message) if format else {}
    told = {
        name: value
        for name, value in fields.items()
        if value is not None and value != [] and not _is_implied(name, value, implied)
    }
    if len(told) > _FEW_FIELDS:
        told = {name: value for name, value in told.items() if value}
    return " ".join([message, *(f"{name}={value_text(value)}" for name, value in told.items())])


def _is_implied(name: str, value: Any, implied: dict[str, Any]) -> bool:
    """A constant that a test lies about is no longer implied."""
    return name in implied and (implied[name] is None or implied[name] == value)


def value_text(value: Any, width: int = _LONGEST_VALUE) -> str:
    """A field of a trace. A record is its values alone, as in a line of a zone file."""
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value[:_MOST_LEAVES]))}]"
    if isinstance(value, dict):
        present = (each for each in value.values() if each not in (None, "", []))
        return " ".join(map(value_text, islice(present, _MOST_LEAVES)))
    return shortened(str(value), width) or '""'
