"""Hex as people paste it."""

import re

from protest.model.errors import UsageError


def parse_hex(text: str) -> bytes:
    """Groups may be set off by spaces, colons, commas or dashes, and start with `0x` or `\\x`."""
    data = bytearray()
    for group in re.findall(r"(?:0[xX]|\\x)?(?:(?!0[xX])[^\s:,\\-])*", text):
        digits = re.sub(r"^(0[xX]|\\x)", "", group)
        if len(digits) == 1 and digits != group:
            digits = "0" + digits
        if not re.fullmatch(r"[0-9a-fA-F]*", digits):
            raise UsageError(f"{group[:40]!r} is not hex")
        if len(digits) % 2:
            raise UsageError(f"{group[:40]!r} has an odd number of hex digits; a byte takes two")
        data += bytes.fromhex(digits)
    return bytes(data)
