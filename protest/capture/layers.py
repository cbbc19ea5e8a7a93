"""Where the IP packet starts in a frame, for each link type of tcpdump's registry that we read."""

from collections.abc import Callable
from functools import partial

_IP = (b"\x08\x00", b"\x86\xdd")
_VLAN_TAGS = (b"\x81\x00", b"\x88\xa8", b"\x91\x00")
_PPPOE = b"\x88\x64"
_IP_IN_PPP = (b"\x00\x21", b"\x00\x57")
_IP_FAMILIES = (2, 10, 23, 24, 28, 30)  # AF_INET6 differs from system to system


def _after_ethertype(type_at: int, start: int, frame: bytes) -> int | None:
    kind = frame[type_at : type_at + 2]
    while kind in _VLAN_TAGS:
        kind, start = frame[start + 2 : start + 4], start + 4
    if kind in _IP:
        return start
    return start + 8 if kind == _PPPOE and frame[start + 6 : start + 8] in _IP_IN_PPP else None


def _after_family(frame: bytes) -> int | None:
    # It is in the byte order of the machine that captured it.
    return 4 if max(frame[:4], default=0) in _IP_FAMILIES else None


def _raw(frame: bytes) -> int:
    return 0


IP_START: dict[int, Callable[[bytes], int | None]] = {
    1: partial(_after_ethertype, 12, 14),  # Ethernet
    113: partial(_after_ethertype, 14, 16),  # Linux cooked
    276: partial(_after_ethertype, 0, 20),  # Linux cooked, version 2
    **dict.fromkeys((0, 108), _after_family),  # BSD loopback
    **dict.fromkeys((12, 14, 101, 228, 229), _raw),
}
