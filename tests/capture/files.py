"""Writes captures byte by byte, so that the tests owe nothing to the library that reads them."""

import struct
from ipaddress import ip_address
from pathlib import Path

from protest.model.addresses import parse_address

EPOCH = 1_700_000_000
LINKS = {
    "ethernet": (1, lambda kind: bytes(12) + kind),
    "vlan": (1, lambda kind: bytes(12) + b"\x81\0\0\5" + kind),
    "two vlans": (1, lambda kind: bytes(12) + b"\x88\xa8\0\5\x81\0\0\6" + kind),
    "cooked": (113, lambda kind: bytes(14) + kind),
    "cooked v2": (276, lambda kind: kind + bytes(18)),
    "loopback": (0, lambda kind: b"\2\0\0\0" if kind[0] == 8 else b"\x1e\0\0\0"),
    "loopback, big-endian": (108, lambda kind: b"\0\0\0\2" if kind[0] == 8 else b"\0\0\0\x18"),
    "raw": (101, lambda kind: b""),
}


def ip_packets(source, destination, data, fragment=None, id=1):
    source, destination = parse_address(source), parse_address(destination)
    hosts = ip_address(source.host).packed + ip_address(destination.host).packed
    udp = struct.pack("!HHHH", source.port, destination.port, 8 + len(data), 0) + data
    packets, size = [], fragment or len(udp)
    for at in range(0, len(udp), size):
        piece, more = udp[at : at + size], at + size < len(udp)
        if len(hosts) == 8:
            fields = 0x45, 20 + len(piece), id, more << 13 | at // 8, 64, 17
            packets.append(struct.pack("!BxHHHBB2x", *fields) + hosts + piece)
            continue
        if fragment:
            piece = struct.pack("!BxHI", 17, at | more, id) + piece
        piece = bytes([44 if fragment else 17, 0, 1, 4, 0, 0, 0, 0]) + piece  # hop-by-hop options
        packets.append(struct.pack("!IHBB", 6 << 28, len(piece), 0, 64) + hosts + piece)
    return packets


def framed(packet, link="ethernet"):
    """With a trailer, as a short Ethernet frame has."""
    return LINKS[link][1](b"\x08\0" if packet[0] >> 4 == 4 else b"\x86\xdd") + packet + bytes(4)


def pcap(frames, link=1, order="<", digits=6, moments=None):
    """A frame every millisecond, or at these microseconds."""
    magic = 0xA1B2C3D4 if digits == 6 else 0xA1B23C4D
    parts = [struct.pack(f"{order}IHHiIII", magic, 2, 4, 0, 0, 1 << 18, link)]
    for number, frame in enumerate(frames):
        seconds, rest = divmod(moments[number] if moments else number * 1000, 10**6)
        time = EPOCH + seconds, rest * 10 ** (digits - 6)
        parts += struct.pack(f"{order}IIII", *time, len(frame), len(frame)), frame
    return b"".join(parts)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    size = struct.pack(f"{order}I", 12 + len(body))
    return struct.pack(f"{order}I", kind) + size + body + size


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link, resolution, order="<"):
    return block(1, struct.pack(f"{order}H2xIHHB3x4x", link, 0, 9, 1, resolution), order)


def packet_block(number, ticks, frame, order="<"):
    fields = number, *divmod(ticks, 1 << 32), len(frame), len(frame)
    return block(6, struct.pack(f"{order}5I", *fields) + frame, order)


def pcapng(frames, link=1, order="<", digits=6):
    blocks = (
        packet_block(0, (EPOCH * 1000 + number) * 10 ** (digits - 3), frame, order)
        for number, frame in enumerate(frames)
    )
    return section(order) + interface(link, digits, order) + b"".join(blocks)


def saved(content, name="test.pcap"):
    Path(name).write_bytes(content)
    return name


def capture_of(datagrams, moments=None):
    """Each is (source, destination, data)."""
    return saved(pcap([framed(*ip_packets(*each)) for each in datagrams], moments=moments))
