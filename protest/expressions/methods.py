"""The methods that an expression may call. None of them changes its value."""

from collections.abc import Callable
from typing import Any

from protest.expressions.display import in_order, kind_of
from protest.expressions.operators import check_size, key_in
from protest.model.errors import EvaluationError
from protest.model.limits import VALUE_ITEMS

_AS_IN_PYTHON = """
    bit_count bit_length capitalize count decode difference encode endswith find get hex index
    intersection isalnum isalpha isascii isdecimal isdigit islower isprintable isspace issubset
    issuperset isupper lower lstrip partition removeprefix removesuffix rfind rpartition rstrip
    startswith strip swapcase title union upper
"""
MUTATORS = frozenset({"add", "append", "clear", "extend", "insert", "pop", "remove", "update"})


def _padded(method: Any, value: Any, width: int, *fill: Any) -> Any:
    check_size(value, width)
    return method(width, *fill)


def _to_bytes(method: Any, _: int, length: int = 1, *arguments: Any, **keywords: Any) -> Any:
    check_size(b"", length)
    return method(length, *arguments, **keywords)


def _join(method: Any, separator: Any, parts: Any) -> Any:
    parts = in_order(parts)
    check_size(separator, sum(map(len, parts)) + len(separator) * len(parts))
    return method(parts)


def _replace(method: Any, value: Any, old: Any, new: Any, count: int = -1) -> Any:
    check_size(value, len(value) + value.count(old) * len(new))
    return method(old, new, count)


def _split(method: Any, _: Any, separator: Any = None, most: int = -1) -> Any:
    parts = method(separator, VALUE_ITEMS if most < 0 else min(most, VALUE_ITEMS))
    check_size(parts, len(parts))
    return parts


def _listed(method: Any, _: Any) -> Any:
    return list(method())


METHODS: dict[str, Callable[..., Any] | None] = {
    **dict.fromkeys(_AS_IN_PYTHON.split()),
    **dict.fromkeys(["center", "ljust", "rjust", "zfill"], _padded),
    **dict.fromkeys(["items", "keys", "splitlines", "values"], _listed),
    **dict.fromkeys(["rsplit", "split"], _split),
    "join": _join,
    "replace": _replace,
    "to_bytes": _to_bytes,
}


def get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    if not isinstance(mapping, dict):
        return call_method(mapping, "get")  # which says that there is no such method
    return mapping.get(key if type(key) is int else key_in(mapping, key), default)


def call_method(value: Any, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    method = getattr(value, name, None)
    if not callable(method):
        raise EvaluationError(f"{kind_of(value)} has no method '{name}'")
    guard = METHODS[name]
    return guard(method, value, *arguments, **keywords) if guard else method(*arguments, **keywords)
