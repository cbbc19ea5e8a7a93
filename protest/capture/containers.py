"""The frames of a pcap or pcapng file, one at a time.

dpkt parses the records and blocks. Its `Reader` classes are not used: they apply the first
interface's link type and clock to all, drop simple packets, and hide that a file is cut short.
"""

import gzip
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from dpkt import UnpackError, pcap, pcapng

from protest.model.errors import UsageError
from protest.model.limits import CAPTURE_BLOCK_BYTES

Frame = tuple[float, int, bytes]
"""Its Unix time, its link type and its bytes."""

_GZIP = b"\x1f\x8b"
_SECTION = pcapng.PCAPNG_BT_SHB.to_bytes(4)
_BYTE_ORDERS = {struct.pack(f"{order}I", pcapng.BYTE_ORDER_MAGIC): order for order in "<>"}
_NANOSECONDS = (pcap.TCPDUMP_MAGIC_NANO, pcap.PMUDPCT_MAGIC_NANO)
_LINK_TYPE = 0xFFFF  # the bits above it speak of frame check sequences
_SMALLEST_BLOCK = 12
_PACKET_BLOCKS = {
    "<": {
        pcapng.PCAPNG_BT_EPB: pcapng.EnhancedPacketBlockLE,
        pcapng.PCAPNG_BT_PB: pcapng.PacketBlockLE,
    },
    ">": {
        pcapng.PCAPNG_BT_EPB: pcapng.EnhancedPacketBlock,
        pcapng.PCAPNG_BT_PB: pcapng.PacketBlock,
    },
}


class Unreadable(Exception):
    """The file cannot be read beyond this point. The text completes "the capture ..."."""


class _Interface(NamedTuple):
    link: int
    ticks_per_second: int
    offset: int


def frames(path: Path) -> Iterator[Frame]:
    """Raises UsageError if this is no capture, and Unreadable where it stops being one."""
    with path.open("rb") as plain:
        file = gzip.open(plain) if plain.peek(2)[:2] == _GZIP else plain  # noqa: SIM115
        try:
            magic = file.read(4)
            if magic == _SECTION:
                yield from _pcapng(file, magic)
            elif int.from_bytes(magic) in pcap.MAGIC_TO_PKT_HDR:
                yield from _pcap(file, magic)
            else:
                cause = "it is neither pcap nor pcapng" if magic else "it is empty"
                raise UsageError(f"{path} is not a capture: {cause}")
        except EOFError:
            raise Unreadable("is cut short") from None
        except (UnpackError, struct.error, UnicodeError, zlib.error, gzip.BadGzipFile):
            raise Unreadable("is damaged") from None


def _exactly(file: Any, size: int) -> bytes:
    if not 0 <= size <= CAPTURE_BLOCK_BYTES:
        raise Unreadable("is damaged")
    data: bytes = file.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _pcap(file: Any, start: bytes) -> Iterator[Frame]:
    magic = int.from_bytes(start)
    record = pcap.MAGIC_TO_PKT_HDR[magic]
    header = pcap.LEFileHdr if record.__hdr_fmt__[0] == "<" else pcap.FileHdr
    link = header(start + _exactly(file, header.__hdr_len__ - len(start))).linktype & _LINK_TYPE
    ticks_per_second, size = 1e9 if magic in _NANOSECONDS else 1e6, record.__hdr_len__
    while head := file.read(size):
        if len(head) < size:
            raise EOFError
        packet = record(head)
        time = packet.tv_sec + packet.tv_usec / ticks_per_second
        yield time, link, _exactly(file, packet.caplen)


def _pcapng(file: Any, start: bytes) -> Iterator[Frame]:
    order, time = "<", 0.0
    interfaces: list[_Interface] = []
    while head := start + file.read(_SMALLEST_BLOCK - len(start)):
        start = b""
        if len(head) < _SMALLEST_BLOCK:
            raise EOFError
        if head.startswith(_SECTION):  # each section has its own byte order and interfaces
            if head[8:] not in _BYTE_ORDERS:
                raise UnpackError
            order, interfaces = _BYTE_ORDERS[head[8:]], []
        kind, size = struct.unpack_from(f"{order}II", head)
        block = head + _exactly(file, size - _SMALLEST_BLOCK)
        if block[-4:] != head[4:8]:
            raise UnpackError
        if layout := _PACKET_BLOCKS[order].get(kind):
            packet = layout.__new__(layout)
            packet.unpack_hdr(block)  # not its options: a comment need not be text
            link, ticks_per_second, offset = _numbered(interfaces, packet.iface_id)
            time = offset + (packet.ts_high << 32 | packet.ts_low) / ticks_per_second
            yield time, link, block[layout.__hdr_len__ - 4 : -4][: packet.caplen]
        elif kind == pcapng.PCAPNG_BT_SPB:  # it has no time of its own
            (length,) = struct.unpack_from(f"{order}I", block, 8)
            yield time, _numbered(interfaces, 0).link, block[_SMALLEST_BLOCK:-4][:length]
        elif kind == pcapng.PCAPNG_BT_IDB:
            interfaces.append(_interface(block, order))


def _numbered(interfaces: list[_Interface], number: int) -> _Interface:
    if number >= len(interfaces):
        raise UnpackError
    return interfaces[number]


def _interface(block: bytes, order: str) -> _Interface:
    layouts = {"<": pcapng.InterfaceDescriptionBlockLE, ">": pcapng.InterfaceDescriptionBlock}
    described = layouts[order](block)
    options = {option.code: option.data for option in described.opts}
    (power,) = struct.unpack("B", options.get(pcapng.PCAPNG_OPT_IF_TSRESOL, b"\6"))
    (offset,) = struct.unpack(f"{order}q", options.get(pcapng.PCAPNG_OPT_IF_TSOFFSET, bytes(8)))
    return _Interface(described.linktype, (2 if power & 0x80 else 10) ** (power & 0x7F), offset)
