"""Values as a script would write them, at a bounded length."""

from collections.abc import Iterable, Iterator
from typing import Any

from protest.model.addresses import Address
from protest.model.messages import Record
from protest.model.text import printable

_KINDS: list[tuple[type | tuple[type, ...], str]] = [
    (type(None), "None"),
    (bool, "a truth value"),
    ((int, float), "a number"),
    (str, "text"),
    ((bytes, bytearray), "bytes"),
    (Address, "an address"),
    ((list, tuple, range), "a list"),
    (dict, "a dict"),
    ((set, frozenset), "a set"),
]
_BYTES_IN_A_RECORD = 24
_SHORTEST_IN_HEX = 8
_TEXT = bytes(range(0x20, 0x7F)) + b"\t\r\n"
_LONGEST_DECIMAL_BITS = 14_000  # Python refuses to spell more than 4,300 digits


def kind_of(value: Any) -> str:
    if isinstance(value, Record):
        return f"{'an' if value._name[0] in 'AEIO' else 'a'} {value._name}"
    return next((kind for types, kind in _KINDS if isinstance(value, types)), "a function")


def in_order(items: Any) -> Any:
    """Sets have an order here, so that one seed gives one run."""
    if not isinstance(items, (set, frozenset)):
        return items
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=show)


def show(value: Any, width: int = 200) -> str:
    pieces, length = [], 0
    for piece in _pieces(value, width):
        pieces.append(piece)
        length += len(piece)
        if length > width:
            return "".join(pieces)[:width] + "..."
    return "".join(pieces)


def _pieces(value: Any, width: int) -> Iterator[str]:
    if isinstance(value, Record):
        fields = ((name, getattr(value, name)) for name in value._fields)
        shown = (_field(name, field, width) for name, field in fields if field is not None)
        yield from _joined(f"{value._name}(", shown, ")")
    elif isinstance(value, Address):
        yield str(value)
    elif isinstance(value, str):
        yield '"' + printable(value[:width].replace("\\", "\\\\").replace('"', '\\"')) + '"'
    elif isinstance(value, bytes | bytearray):
        yield _bytes(value, width // 4)
    elif isinstance(value, dict):
        yield from _joined("{", (_entry(key, item, width) for key, item in value.items()), "}")
    elif isinstance(value, list | tuple | set | frozenset):
        ends = "[]" if isinstance(value, list) else "()" if isinstance(value, tuple) else "{}"
        yield from _joined(ends[0], (_pieces(item, width) for item in in_order(value)), ends[1])
    elif isinstance(value, int) and value.bit_length() > _LONGEST_DECIMAL_BITS:
        yield hex(value)
    else:
        yield repr(value)


def _bytes(data: bytes | bytearray, most: int) -> str:
    """Digests and other binary data are in hex, as in a dump of their packet."""
    head = bytes(data[:most])
    is_binary = len(head) >= _SHORTEST_IN_HEX and 4 * len(head.translate(None, _TEXT)) > len(head)
    spelt = f'from_hex("{head.hex()}")' if is_binary else repr(head)
    return spelt + (f"... ({len(data)} bytes)" if len(data) > most else "")


def _field(name: str, value: Any, width: int) -> Iterator[str]:
    yield f"{name}="
    if isinstance(value, bytes):
        yield _bytes(value, _BYTES_IN_A_RECORD)
    else:
        yield from _pieces(value, width)


def _entry(key: Any, value: Any, width: int) -> Iterator[str]:
    yield from _pieces(key, width)
    yield ": "
    yield from _pieces(value, width)


def _joined(opening: str, items: Iterable[Iterator[str]], closing: str) -> Iterator[str]:
    yield opening
    for index, item in enumerate(items):
        if index:
            yield ", "
        yield from item
    yield closing
