"""The operators that differ from Python's: strict about text and bytes, and bounded in size."""

import re
from typing import Any

from protest.expressions.display import kind_of, show
from protest.model.addresses import Address, parse_address
from protest.model.errors import EvaluationError, did_you_mean
from protest.model.limits import INTEGER_BITS, VALUE_BYTES, VALUE_ITEMS
from protest.model.messages import EnumValue

_STRINGS = (bytes, bytearray, str)
_SEQUENCES = (*_STRINGS, list, tuple)
_WIDEST_FORMAT = 100_000


def check_size(like: Any, size: int) -> None:
    """Refuse to make a value of the type of `like` with this length."""
    limit, unit = (VALUE_BYTES, "bytes") if isinstance(like, _STRINGS) else (VALUE_ITEMS, "items")
    if size > limit:
        raise EvaluationError(f"this value would be larger than the limit of {limit:,} {unit}")


def check_bits(bits: int) -> None:
    if bits > INTEGER_BITS:
        raise EvaluationError(
            f"this number would be larger than the limit of {INTEGER_BITS:,} bits"
        )


def sized(value: Any) -> Any:
    check_size(value, len(value))
    return value


def equal(left: Any, right: Any) -> bool:
    if left == right:
        return True
    if type(left) is type(right):
        if type(left) in (list, tuple) and left and right:
            equal(left[0], right[0])  # raises for a list of text against a list of bytes
        return False
    if isinstance(right, str):
        return _equals_text(left, right)
    return isinstance(left, str) and _equals_text(right, left)


def _equals_text(value: Any, text: str) -> bool:
    if isinstance(value, (bytes, bytearray)):
        raise EvaluationError(
            f"cannot compare text with bytes: {show(text, 40)} and {show(value, 40)}; "
            'write b"..." or use .encode()'
        )
    if isinstance(value, EnumValue) and text not in value._numbers:
        raise EvaluationError(
            f"{show(text, 40)} is not a name in this enum{did_you_mean(text, value._numbers)}"
        )
    return isinstance(value, Address) and value == parse_address(text)


def contains(item: Any, collection: Any) -> bool:
    if isinstance(collection, _STRINGS):
        if isinstance(item, _STRINGS) and isinstance(item, str) != isinstance(collection, str):
            equal(item, collection)
        return item in collection
    if isinstance(collection, range):
        return isinstance(item, int) and int(item) in collection
    if item in collection:
        return True
    if isinstance(item, (EnumValue, Address)):
        return any(equal(item, other) for other in collection if isinstance(other, str))
    if isinstance(item, _STRINGS) and collection:
        if isinstance(sample := next(iter(collection)), EnumValue | Address):
            return any(equal(item, other) for other in collection)
        equal(item, sample)
    return False


def key_in(mapping: Any, key: Any) -> Any:
    """The key as the mapping spells it. An enum value equals its name, but hashes as its number."""
    if key in mapping:
        return key
    if isinstance(key, EnumValue):
        return key.name if key.name and key.name in mapping else key
    if isinstance(key, str) and isinstance(next(iter(mapping), None), EnumValue):
        return next((each for each in mapping if each == key), key)
    return key


def look_up(collection: Any, key: Any) -> Any:
    try:
        return collection[key]
    except KeyError:
        return collection[key_in(collection, key)]


def add(left: Any, right: Any) -> Any:
    if isinstance(left, _SEQUENCES) and isinstance(right, _SEQUENCES):
        check_size(left, len(left) + len(right))
    return left + right


def multiply(left: Any, right: Any) -> Any:
    if isinstance(left, int):
        left, right = right, left
    if isinstance(right, int):
        if isinstance(left, int):
            check_bits(left.bit_length() + right.bit_length())
        elif isinstance(left, _SEQUENCES):
            check_size(left, len(left) * right)
    return left * right


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int):
        check_bits((abs(base) - 1).bit_length() * exponent if base else 0)
    return base**exponent


def shift_left(number: Any, places: Any) -> Any:
    if isinstance(number, int) and isinstance(places, int):
        check_bits(number.bit_length() + places)
    return number << places


def remainder(left: Any, right: Any) -> Any:
    if isinstance(left, _STRINGS):
        raise EvaluationError(f"% does not format {kind_of(left)} here; use an f-string")
    return left % right


def as_text(value: Any = "", spec: str = "") -> str:
    """What `str(value)` and `f"{value:spec}"` give."""
    if spec:
        if any(int(number[:9]) > _WIDEST_FORMAT for number in re.findall(r"\d+", spec)):
            raise EvaluationError(f"a format may be at most {_WIDEST_FORMAT:,} wide")
        return format(value if isinstance(value, int | float) else as_text(value), spec)
    return value if isinstance(value, str) else show(value, _WIDEST_FORMAT)
