"""What generated decoders and encoders call."""

import re
import socket
from typing import Any

from protest.expressions import show
from protest.model.messages import EnumValue
from protest.model.text import counted

TEXT_ERRORS = "surrogateescape"
"""Text that is not UTF-8 still decodes, and encodes to the same bytes."""
_LONGEST_VARINT = 10


class Mismatch(ValueError):
    """The bytes are not what the format says."""


def too_short(needed: int, left: int) -> Mismatch:
    if needed < 0:
        return Mismatch(f"its size works out as {needed}")
    return Mismatch(f"needs {counted(needed, 'byte')}, but has {left}")


def left_over(count: int) -> Mismatch:
    return Mismatch(f"{counted(count, 'byte')} left over")


def differs(found: Any, expected: Any) -> Mismatch:
    return Mismatch(f"is {show(found, 80)}, but should be {show(expected, 80)}")


class OtherConstant(Mismatch):
    """A constant is not there, so the bytes may well be another message."""


def other_constant(found: Any, expected: Any) -> Mismatch:
    return OtherConstant(*differs(found, expected).args)


def breaks(found: Any, rule: str) -> Mismatch:
    return Mismatch(f"is {show(found, 80)}, which breaks the rule {rule}")


def no_padding(size: int) -> Mismatch:
    return Mismatch(f"lacks its {counted(size, 'byte')} of padding")


def bad_count(count: int) -> Mismatch:
    return Mismatch(f"its count works out as {count}")


def no_case(value: Any) -> Mismatch:
    return Mismatch(f"there is no case for {show(value, 80)}")


def choose_case(choices: dict[Any, int], value: Any, default: int | None) -> int:
    if type(value) is EnumValue:
        value = value.name if value.name in choices else +value
    if (index := choices.get(value, default)) is None:
        raise no_case(value)
    return index


def look_ahead(place: tuple[bytes, int, int], count: int) -> bytes:
    data, pos, end = place
    return data[pos : min(end, pos + count)]


def length_of(value: Any) -> int:
    return len(value.encode("utf-8", TEXT_ERRORS) if isinstance(value, str) else value or b"")


def zeroed(data: bytes, start: int, end: int, keep: int = 0) -> bytes:
    """The packet with a field's bytes cleared, but for the bits of its neighbours in `keep`."""
    cleared = (int.from_bytes(data[start:end]) & keep).to_bytes(end - start)
    return b"".join([data[:start], cleared, data[end:]])


def read_varint(data: bytes, pos: int, end: int) -> tuple[int, int]:
    """Seven bits a byte, the lowest first, as in Protocol Buffers and MQTT."""
    number = 0
    for index, byte in enumerate(data[pos : min(end, pos + _LONGEST_VARINT)]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80 and not number >> 64:
            return number, pos + index + 1
    raise Mismatch("the varint does not end, or is wider than 64 bits")


def varint_bytes(number: int) -> bytes:
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def read_uint(data: bytes, pos: int, end: int, endian: Any) -> tuple[int, int]:
    number = int.from_bytes(data[pos:end], endian)
    if number >> 64:
        raise Mismatch("the number is wider than 64 bits")
    return number, end


def uint_bytes(number: int, endian: Any) -> bytes:
    return number.to_bytes((number.bit_length() + 7) // 8, endian)


def read_decimal(data: bytes, pos: int, end: int) -> tuple[int, int]:
    if not (match := re.compile(rb"[0-9]{1,20}").match(data, pos, end)) or int(match[0]) >> 64:
        raise Mismatch("a decimal number of up to 64 bits belongs here")
    return int(match[0]), match.end()


def decimal_bytes(number: int) -> bytes:
    return b"%d" % number


def no_terminator(terminator: bytes) -> Mismatch:
    return Mismatch(
        f"does not end with {'a zero byte' if terminator == bytes(1) else terminator!s}"
    )


def too_long(length: int, bits: int) -> ValueError:
    return ValueError(f"its length, {length}, does not fit in the u{bits} in front of it")


def not_settable(value: Any) -> ValueError:
    return ValueError(
        f"is virtual and works out as {show(value, 80)}; set the fields it is made of"
    )


def fitted(out: bytearray, start: int, size: int, pad: bool) -> None:
    """Make what was written from `start` on exactly `size` bytes long."""
    written = len(out) - start
    if written > size or (written < size and not pad):
        raise ValueError(f"takes {counted(size, 'byte')}, not {written}")
    out += bytes(size - written)


ipv4_text = socket.inet_ntoa


def ipv6_text(data: bytes) -> str:
    return socket.inet_ntop(socket.AF_INET6, data)


def mac_text(data: bytes) -> str:
    return data.hex(":")


ipv4_bytes = socket.inet_aton


def ipv6_bytes(text: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6, text)


def mac_bytes(text: str) -> bytes:
    return bytes.fromhex(text.replace(":", "").replace("-", ""))
