"""Checksums, digests and conversions for what goes on the wire."""

import binascii
import socket
import struct
from typing import Any

from protest.expressions.operators import check_bits, check_size
from protest.model.errors import EvaluationError


def _octets(value: Any) -> Any:
    return value.encode() if isinstance(value, str) else value


def crc32(data: bytes) -> int:
    """The CRC-32 of Ethernet and zlib."""
    return binascii.crc32(data)


def crc16(data: bytes, initial: int = 0xFFFF) -> int:
    """The CCITT CRC-16, polynomial 0x1021; `initial=0` gives XMODEM's."""
    return binascii.crc_hqx(data, initial)


def inet_checksum(data: bytes) -> int:
    """The Internet checksum (RFC 1071)."""
    # 2**16 is 1 modulo 0xFFFF, so the remainder is the one's complement sum of the words.
    total = int.from_bytes(data) << 8 * (len(data) % 2)
    return -total % 0xFFFF if total else 0xFFFF


def _digest(algorithm: str, data: bytes | str) -> bytes:
    import hashlib  # loads OpenSSL, which most formats never need

    return hashlib.new(algorithm, _octets(data), usedforsecurity=False).digest()


def md5(data: bytes | str) -> bytes:
    """The MD5 digest."""
    return _digest("md5", data)


def sha1(data: bytes | str) -> bytes:
    """The SHA-1 digest."""
    return _digest("sha1", data)


def sha256(data: bytes | str) -> bytes:
    """The SHA-256 digest."""
    return _digest("sha256", data)


def hmac(key: bytes | str, data: bytes | str, digest: str = "sha1") -> bytes:
    """The HMAC of `data`; `digest` is "md5", "sha1" or "sha256"."""
    from hmac import digest as keyed_digest

    if digest not in ("md5", "sha1", "sha256"):
        raise EvaluationError('write hmac(key, data, digest), with "md5", "sha1" or "sha256" last')
    return keyed_digest(_octets(key), _octets(data), digest)


def xor(data: Any, key: Any) -> Any:
    """`data` with each byte XORed with `key`, which is repeated or cut to fit; or two numbers."""
    if isinstance(data, int):
        return data ^ key
    mask = (key * (len(data) // len(key) + 1))[: len(data)]
    return (int.from_bytes(data) ^ int.from_bytes(mask)).to_bytes(len(data))


def _network_order(layout: str) -> str:
    layout = layout if layout.startswith(tuple("<>!=@")) else "!" + layout
    check_size(b"", struct.calcsize(layout))
    return layout


def pack(layout: str, *values: Any) -> bytes:
    """Python's `struct.pack`, in network byte order unless the layout says otherwise."""
    return struct.pack(_network_order(layout), *values)


def unpack(layout: str, data: bytes) -> list[Any]:
    """The reverse of `pack`."""
    return list(struct.unpack(_network_order(layout), data))


def ip(address: str | bytes | int) -> bytes | str:
    """An IP address as bytes, given its text; as text, given its bytes or number."""
    try:
        if isinstance(address, str):
            return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
        packed = address.to_bytes(4) if isinstance(address, int) else address
        return socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)
    except (OSError, ValueError, OverflowError):
        raise EvaluationError(f"{address!r:.60} is not an IP address") from None


def to_int(value: Any, base: int = 10) -> int | None:
    """The number that text spells, or None if it spells none; bytes as a big-endian number."""
    if isinstance(value, bytes):
        check_bits(8 * len(value))
        return int.from_bytes(value)
    if not isinstance(value, str):
        return None if value is None else int(value)
    try:
        return int(value, base) if value.isascii() and value.removeprefix("-").isalnum() else None
    except ValueError:
        return None


def from_hex(text: str) -> bytes:
    """The bytes that hex digits spell."""
    return bytes.fromhex(text)


WIRE_FUNCTIONS = (
    *(crc16, crc32, inet_checksum, md5, sha1, sha256, hmac),
    *(xor, pack, unpack, ip, to_int, from_hex),
)
