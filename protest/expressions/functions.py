"""The pure built-in functions. Each returns a finished value, never an iterator."""

from collections.abc import Callable, Iterable
from typing import Any

from protest.expressions.display import in_order, kind_of, show
from protest.expressions.operators import as_text, check_size, power, sized
from protest.expressions.wire_functions import WIRE_FUNCTIONS
from protest.model.addresses import Address, parse_address
from protest.model.errors import EvaluationError, Violation
from protest.model.messages import Message, Record, Variant


def implies(condition: Any, consequence: Any) -> bool:
    """True unless the condition holds and the consequence, evaluated only then, does not."""
    return not condition or bool(consequence)


def first(items: Iterable[Any], default: Any = None) -> Any:
    """The first item, or the default if there is none."""
    return next(iter(in_order(items)), default)


def one(items: Iterable[Any], what: str = "item") -> Any:
    """The only item. The test fails unless there is exactly one."""
    found = _list(items)
    if len(found) != 1:
        raise Violation(f"expected exactly one {what}, but found {len(found)}: {show(found)}")
    return found[0]


def address(host: str, port: int | None = None) -> Address:
    """An address, from a host and a port or from the text "host:port"."""
    if not isinstance(host, str):
        raise EvaluationError(f"a host is text, not {kind_of(host)}")
    if port is None:
        return parse_address(host)
    if not (isinstance(port, int) and 0 <= port <= 0xFFFF):
        raise EvaluationError(f"{show(port)} is not a port number (0 to 65535)")
    return Address(host, int(port))


def _message(value: Any, function: str) -> Message:
    if not isinstance(value, Message):
        raise EvaluationError(f"{function}() takes a message, not {kind_of(value)}")
    return value


def _record(value: Any, function: str) -> Record:
    return value if isinstance(value, Record) else _message(value, function)


def source(message: Message) -> Address | None:
    """Who sent a received message."""
    return _message(message, "source")._source


def arrival(message: Message) -> float | None:
    """When a message was received, on the clock of `now()`."""
    return _message(message, "arrival")._arrival


def raw(message: Message) -> bytes:
    """The bytes of a message as it was received."""
    return _message(message, "raw")._encode()


def encode(message: Message) -> bytes:
    """The bytes that `send` would put on the wire."""
    return _message(message, "encode")._encode()


def replace(message: Record, /, **fields: Any) -> Record:
    """A copy of a message or record with some fields changed."""
    return _record(message, "replace")._replace(**fields)


def broken(message: Message) -> list[Variant]:
    """Variants of a message that do not decode, each with `.name` and `.bytes`."""
    return _message(message, "broken")._broken()


def type_of(message: Record) -> str:
    """The name of a message's or record's type, such as "Ack" or "malformed"."""
    return _record(message, "type_of")._name


def _list(items: Any = ()) -> list[Any]:
    check_size([], len(items))
    return list(in_order(items))


def _range(*bounds: int) -> range:
    # A range takes no room, so a loop may count far; what would spell it out checks its length.
    numbers = range(*bounds)
    if numbers[1 << 32 :]:
        raise EvaluationError(f"this range would be larger than the limit of {1 << 32:,} items")
    return numbers


def _bytes(value: Any = b"", *encoding: str) -> bytes:
    if isinstance(value, Message):
        return value._encode()
    if isinstance(value, str):
        return value.encode(*encoding)
    check_size(b"", value if isinstance(value, int) else len(value))
    return bytes(in_order(value))


def _str(value: Any = "", *encoding: str) -> str:
    return str(value, *encoding) if encoding else as_text(value)


def _sum(items: Any, start: Any = 0) -> Any:
    items = _list(items)
    if isinstance(start, list):  # Python's own takes quadratic time over lists
        check_size(start, sum(map(len, items)))
        return [item for part in (start, *items) for item in part]
    return sum(items, start)


def _extreme(pick: Any) -> Callable[..., Any]:
    return lambda *values, **options: pick(values if values[1:] else _list(*values), **options)


def _round(number: float, digits: int | None = None) -> Any:
    return round(number, digits and max(-400, digits))


_OURS = (implies, first, one, address, source, arrival, raw, encode, replace, broken, type_of)
OWN_FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function for function in (*_OURS, *WIRE_FUNCTIONS)
}
PYTHON_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (abs, bin, bool, chr, divmod, float, hex, int, len, ord)},
    "all": lambda items: all(_list(items) if isinstance(items, range) else items),
    "any": any,
    "bytes": _bytes,
    "dict": lambda items=(), /, **named: sized(dict(items, **named)),
    "enumerate": lambda items, start=0: list(enumerate(_list(items), start)),
    "list": _list,
    "max": _extreme(max),
    "min": _extreme(min),
    "pow": power,
    "range": _range,
    "repr": show,
    "reversed": lambda items: _list(items)[::-1],
    "round": _round,
    "set": lambda items=(): set(_list(items)),
    "sorted": lambda items, **options: sorted(_list(items), **options),
    "str": _str,
    "sum": _sum,
    "tuple": lambda items=(): tuple(_list(items)),
    "zip": lambda *columns: list(zip(*map(_list, columns), strict=False)),
}
FUNCTIONS = PYTHON_FUNCTIONS | OWN_FUNCTIONS
