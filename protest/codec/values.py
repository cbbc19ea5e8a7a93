"""Between the values that scripts give, those that records hold, and those that JSON can hold.

A converter takes what a script gave for a shape, or None for nothing, and returns what the record
holds. It raises ValueError with the cause if that cannot be sent.
"""

import socket
import struct
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

from protest.codec import wire
from protest.codec.names import usual_name
from protest.codec.shapes import (
    Address,
    Anything,
    DnsName,
    Layout,
    Nested,
    Number,
    Octets,
    Repeated,
    Shape,
    Sized,
    Switch,
    unsized,
)
from protest.expressions import show
from protest.expressions.display import kind_of
from protest.model.errors import EvaluationError, did_you_mean
from protest.model.messages import EnumValue, Record
from protest.model.text import counted

Converter = Callable[[Any], Any]
_UNNAMED_VALUES_KEPT = 1024


class EnumTable(dict[Any, EnumValue]):
    """The values of an enum field, by number and by name."""

    def __init__(self, shape: Number) -> None:
        self.shape = shape
        self.numbers = shape.enum or {}

    def __missing__(self, key: Any) -> EnumValue:
        if isinstance(key, str) and key not in self.numbers:
            hint = did_you_mean(key, self.numbers)
            raise ValueError(f"{show(key, 40)} is not a name in this enum{hint}")
        number = _integer(self.shape, self.numbers[key] if isinstance(key, str) else key)
        name = next((name for name, each in self.numbers.items() if each == number), None)
        value = EnumValue(number, name, self.numbers)
        if name or len(self) < _UNNAMED_VALUES_KEPT:
            self[key] = value
        return value

    def convert(self, value: Any) -> EnumValue:
        return self[value if type(value) in (int, str) else _integer(self.shape, value)]


def converter(shape: Shape) -> Converter:
    match shape:
        case Number(kind="f"):
            return partial(_float, shape)
        case Number(enum=None):
            return partial(_integer, shape)
        case Number():
            return EnumTable(shape).convert
        case Octets(is_text, b""):
            return _text if is_text else _bytes
        case Octets():
            return partial(_terminated, shape)
        case Sized(Octets(is_text, b""), int(size)):
            return partial(_filled_text if is_text else _filled_bytes, size)
        case Sized(inner):
            return converter(inner)
        case Address("ipv4"):
            return partial(_ipv4, shape)
        case Address():
            return partial(_address, shape)
        case DnsName():
            return _name
        case Nested(layout):
            return partial(_record, layout)
        case Repeated(item):
            return partial(_list, shape, converter(item))
        case Switch(selector) if selector.needs_bytes:
            cases = Cases(shape)
            return lambda value: cases.converters[cases.holding(value)](value)
        case Anything(is_virtual=False):
            return _nothing
    return _as_it_is


class Cases:
    """The converters of a switch. Bytes stand for themselves in any case, so a test can lie."""

    def __init__(self, switch: Switch) -> None:
        self.converters = [converter(case) for case in switch.cases]
        self._exact = [*self.converters]
        self._records: dict[Any, int] = {}
        self.takes_raw = set()
        for index, case in enumerate(switch.cases):
            if isinstance(inner := unsized(case), Nested):
                self._records.setdefault(inner.layout.cls, index)
            if not isinstance(inner, Octets):
                self.takes_raw.add(index)
            if index in switch.presets or not isinstance(inner, Octets | Nested | DnsName):
                options = self._exact[index], switch.presets.get(index), index in self.takes_raw
                self.converters[index] = partial(_case, *options)

    def holding(self, value: Any) -> int:
        """The first case that can hold a value, for a selector that a sender cannot evaluate."""
        if type(value) in self._records:
            return self._records[type(value)]
        # Records are not tried out: with a recursive type, each level would double the work.
        if value is None:
            return self._exact.index(_nothing) if _nothing in self._exact else 0
        if isinstance(value, dict) and self._records:
            return self._records[
                max(self._records, key=lambda cls: len(value.keys() & cls._fields))
            ]
        if type(value) is bytes and _bytes in self._exact:
            return self._exact.index(_bytes)
        for index, convert in enumerate(self._exact):
            try:
                convert(value)
            except (ValueError, EvaluationError):
                continue
            return index
        if type(value) is bytes and self.takes_raw:
            return min(self.takes_raw)
        raise ValueError(f"no case of the switch can hold {show(value, 60)}")


def _case(convert: Converter, preset: Any, takes_raw: bool, value: Any) -> Any:
    if takes_raw and type(value) is bytes:
        return value
    return convert(preset if value is None else value)


def _nothing(value: Any) -> None:
    if value is not None:
        raise _wrong("no value in this case", value)


def _as_it_is(value: Any) -> Any:
    return value


def _wrong(wanted: str, value: Any, advice: str = "") -> ValueError:
    return ValueError(f"takes {wanted}, not {kind_of(value)} ({show(value, 40)}){advice}")


def _integer(shape: Number, value: Any) -> int:
    if value is None:
        return 0
    if not isinstance(value, int):
        raise _wrong("a whole number", value)
    bounds = shape.bounds
    if (number := int(value)) not in bounds:
        raise ValueError(
            f"{show(number, 40)} does not fit: the range is {bounds[0]} to {bounds[-1]}"
        )
    return number


def _float(shape: Number, value: Any) -> float:
    if not isinstance(value, int | float | None):
        raise _wrong("a number", value)
    code = ">f" if shape.bits == 32 else ">d"
    try:
        return float(struct.unpack(code, struct.pack(code, value or 0))[0])
    except (OverflowError, struct.error):
        raise ValueError(f"{show(value, 40)} does not fit in f{shape.bits}") from None


def _bytes(value: Any) -> bytes:
    if value is None or isinstance(value, (bytes, bytearray)):
        return bytes(value or b"")
    raise _wrong("bytes", value, '; write b"..." or use .encode()' * isinstance(value, str))


def _text(value: Any) -> str:
    if isinstance(value, str) or value is None:
        return value or ""
    if isinstance(value, bytes):
        return value.decode("utf-8", wire.TEXT_ERRORS)
    raise _wrong("text", value, "; use str()" * isinstance(value, int))


def _terminated(shape: Octets, value: Any) -> str | bytes:
    held = _text(value) if shape.is_text else _bytes(value)
    data = held.encode("utf-8", wire.TEXT_ERRORS) if isinstance(held, str) else held
    if (data + shape.terminator).find(shape.terminator) < len(data):
        raise ValueError(f"cannot hold {show(shape.terminator)}, which ends it; send bytes instead")
    return held


def _filled_bytes(size: int, value: Any) -> bytes:
    if len(data := _bytes(value)) > size:
        raise ValueError(f"takes {counted(size, 'byte')}, not {len(data)}")
    return data.ljust(size, b"\0")


def _filled_text(size: int, value: Any) -> str:
    text = _text(value)
    _filled_bytes(size, text.encode("utf-8", wire.TEXT_ERRORS))
    return text.rstrip("\0")


def _ipv4(shape: Address, value: Any) -> Any:
    try:
        socket.inet_pton(socket.AF_INET, value)  # it takes only the usual spelling
    except (OSError, TypeError, ValueError):
        return _address(shape, value)
    return value


def _address(shape: Address, value: Any) -> str:
    if not isinstance(value, str | bytes | None):
        raise _wrong(f"an {shape.kind} address as text", value)
    try:
        if not isinstance(value, str):
            data = bytes(shape.size) if value is None else value
        elif shape.kind == "ipv4":
            data = socket.inet_pton(socket.AF_INET, value)
        else:
            data = wire.ipv6_bytes(value) if shape.kind == "ipv6" else wire.mac_bytes(value)
    except (OSError, ValueError):
        data = b""
    if len(data) != shape.size:
        raise ValueError(f"{show(value, 60)} is not a valid {shape.kind} address")
    return str(getattr(wire, f"{shape.kind}_text")(data))


def _name(value: Any) -> str | bytes:
    if isinstance(value, str):
        return usual_name(value)
    if isinstance(value, bytes | None):
        return value or ""
    raise _wrong("a name as text", value)


def _record(layout: Layout, value: Any) -> Any:
    if isinstance(value, dict):
        return layout.cls._build(**value)
    if type(value) is layout.cls or type(value) is bytes:
        return value
    if isinstance(value, Record) and value._name == layout.name:  # the same format, loaded again
        return layout.cls._build(**value._given())
    if value is None:
        return layout.cls._build()
    raise _wrong(f"a {layout.name}", value)


def _list(shape: Repeated, convert: Converter, value: Any) -> list[Any]:
    count = shape.length if type(shape.length) is int else None
    if value is None:
        value = [None] * (count or 0)
    elif type(value) not in (list, tuple, range):
        raise _wrong("a list", value)
    if count is not None and len(value) != count:
        raise ValueError(f"takes {counted(count, 'item')}, not {len(value)}")
    items = [*map(convert, value)]
    if shape.sorted_by and bytes not in map(type, items):
        items.sort(key=attrgetter(shape.sorted_by))
    return items


def plain(value: Any) -> Any:
    """Any value as JSON can hold it."""
    if type(value) is str:
        return value if value.isascii() else _without_surrogates(value)
    if type(value) is list or type(value) is tuple:
        return [*map(plain, value)]
    if isinstance(value, Record):
        return value._plain()
    match value:
        case bytes():
            return value.hex()
        case EnumValue():
            return value.name or +value
        case None | int() | float():
            return value
        case dict():
            return {str(plain(key)): plain(item) for key, item in value.items()}
    return show(value)


def _without_surrogates(text: str) -> str:
    try:
        return text.encode("utf-8", wire.TEXT_ERRORS).decode("utf-8", "backslashreplace")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace").decode()
