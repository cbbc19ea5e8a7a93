"""The UDP datagrams of a capture. Checksums are not verified: network cards fill them in later."""

import socket
import struct
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from protest.capture.containers import Unreadable, frames
from protest.capture.fragments import Reassembly
from protest.capture.layers import IP_START
from protest.model.addresses import Address
from protest.model.text import counted

_IPV4 = struct.Struct("!BxHHHxB2x4s4s").unpack_from
_IPV6 = struct.Struct("!4xHBx16s16s").unpack_from
_IPV6_FRAGMENT = struct.Struct("!BxHI").unpack_from
_UDP = struct.Struct("!HHH2x").unpack_from
_UDP_HEADER = 8
_IS_UDP, _IS_FRAGMENT, _IS_AUTHENTICATION = 17, 44, 51
_EXTENSIONS = (0, 43, 60)  # hop-by-hop, routing and destination options
_MORE_FRAGMENTS, _FRAGMENT_OFFSET = 0x2000, 0x1FFF

_Carried = tuple[bytes, bytes, bytes] | None
"""The source, the destination, and the UDP header with its data."""


class Datagram(Struct, gc=False):
    frame: int
    """Counted from 1, as Wireshark does; of fragments, the one that completed it."""
    time: float
    source: Address
    destination: Address
    data: bytes
    is_cut: bool
    """The capture kept only its beginning."""


@lru_cache(maxsize=4096)
def _host(packed: bytes) -> str:
    return socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)


class Capture:
    """Go through it once; then `notes` says what could not be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.frames = 0
        self._cut = 0
        self._ending = ""
        self._unknown_links: Counter[int] = Counter()
        self._fragments = Reassembly()

    def __iter__(self) -> Iterator[Datagram]:
        try:
            for time, link, frame in frames(self.path):
                self.frames += 1
                if (ip_start := IP_START.get(link)) is None:
                    self._unknown_links[link] += 1
                elif (start := ip_start(frame)) is not None and (
                    datagram := self._datagram(frame, start, time)
                ):
                    yield datagram
        except Unreadable as error:
            self._ending = f"the capture {error} after {counted(self.frames, 'packet')}"

    @property
    def notes(self) -> list[str]:
        notes = [
            f"left out: {counted(count, 'packet')} of link type {link}, which PROTEST does not read"
            for link, count in self._unknown_links.items()
        ]
        if self._cut:
            cut = counted(self._cut, "datagram")
            notes.append(f"left out: {cut} of which only the start was captured (snap length)")
        if incomplete := self._fragments.incomplete:
            notes.append(f"left out: {counted(incomplete, 'datagram')} with a fragment missing")
        return [*notes, self._ending] if self._ending else notes

    def _datagram(self, frame: bytes, start: int, time: float) -> Datagram | None:
        try:
            version = frame[start] >> 4
            read = self._ipv4 if version == 4 else self._ipv6
            if version not in (4, 6) or (carried := read(frame, start, time)) is None:
                return None
            source, destination, udp = carried
            source_port, destination_port, length = _UDP(udp)
        except (struct.error, IndexError):  # it ends within a header
            return None
        if 0 < length < _UDP_HEADER:
            return None
        self._cut += (is_cut := length > len(udp))
        return Datagram(
            self.frames,
            time,
            Address(_host(source), source_port),
            Address(_host(destination), destination_port),
            udp[_UDP_HEADER : length or None],
            is_cut,
        )

    def _ipv4(self, frame: bytes, start: int, time: float) -> _Carried:
        first, length, id, flags, protocol, source, destination = _IPV4(frame, start)
        if protocol != _IS_UDP:
            return None
        # A card that segments for the kernel leaves the length 0.
        data = frame[start + (first & 15) * 4 : start + length if length else None]
        if not flags & (_MORE_FRAGMENTS | _FRAGMENT_OFFSET):
            return source, destination, data
        offset, more = (flags & _FRAGMENT_OFFSET) * 8, bool(flags & _MORE_FRAGMENTS)
        whole = self._fragments.add((source, destination, id), time, offset, more, data)
        return None if whole is None else (source, destination, whole)

    def _ipv6(self, frame: bytes, start: int, time: float) -> _Carried:
        length, following, source, destination = _IPV6(frame, start)
        data = frame[start + 40 : start + 40 + length if length else None]
        while following != _IS_UDP:
            if following in _EXTENSIONS:
                following, data = data[0], data[(data[1] + 1) * 8 :]
            elif following == _IS_AUTHENTICATION:
                following, data = data[0], data[(data[1] + 2) * 4 :]
            elif following == _IS_FRAGMENT and data[0] in (_IS_UDP, *_EXTENSIONS):
                following, flags, id = _IPV6_FRAGMENT(data)
                key, offset, more = (source, destination, id), flags & ~7, bool(flags & 1)
                if (whole := self._fragments.add(key, time, offset, more, data[8:])) is None:
                    return None
                data = whole
            else:
                return None
        return source, destination, data
