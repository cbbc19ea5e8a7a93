"""A trace as a pcapng file of raw IP packets, each with its case and state as a comment.

A trace holds UDP payloads and addresses; the IP and UDP headers are made up to fit them. What
went through a TUN device is an IP packet already.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import BinaryIO

from msgspec import Struct

from protest.expressions.wire_functions import inet_checksum
from protest.model.addresses import Address
from protest.model.events import Begin, Datagram, Event, Fault, Opened, Sent, Stray
from protest.model.text import printable
from protest.records.reader import Run
from protest.reports.dissection import bytes_of
from protest.reports.scripts import CaseScripts, RunScripts

_SECTION, _INTERFACE, _PACKET = 0x0A0D0D0A, 1, 6
_COMMENT, _FLAGS, _APPLICATION, _TIME_RESOLUTION = 1, 2, 4, 9
_INBOUND, _OUTBOUND = 1, 2
_RAW_IP = 101
_UDP = 17
_HOPS = 64
_LONGEST_COMMENT = 2000
_LARGEST_PAYLOAD = 65507
_UNKNOWN = Address("", 0)


class Exported(Struct):
    packets: int = 0
    moved_ports: set[int] = set()
    """The well-known ports that were put in place of a server's own."""


class _Case(Struct):
    scripts: CaseScripts
    sockets: dict[int, Address] = {}
    tun_sockets: set[int] = set()
    is_new: bool = True
    moved: dict[int, int] = {}


def write_pcapng(run: Run, file: BinaryIO, *, real_ports: bool = False) -> Exported:
    """Unless `real_ports`, servers stand on their format's port, where Wireshark looks for them."""
    head = struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)
    file.write(_block(_SECTION, head, _option(_APPLICATION, b"PROTEST")))
    file.write(
        _block(_INTERFACE, struct.pack("<HHI", _RAW_IP, 0, 0), _option(_TIME_RESOLUTION, b"\x09"))
    )
    exported, epoch = Exported(), round(run.header.epoch * 1e9)
    for packet, case, faults in _packets(run):
        exported.packets += 1
        if packet.socket in case.tun_sockets:
            file.write(_packet_block(packet, bytes_of(packet), epoch, faults))
            continue
        ends = [case.sockets.get(packet.socket, _UNKNOWN), packet.peer]
        source, destination = ends if isinstance(packet, Sent) else ends[::-1]
        if case.is_new and not real_ports:
            # The first packet of a case goes to the server.
            format = case.scripts.format_of(packet)
            if format and format.default_port not in (None, source.port, destination.port):
                case.moved[destination.port] = format.default_port or 0
                exported.moved_ports.update(case.moved.values())
        case.is_new = False
        ports = [case.moved.get(end.port, end.port) for end in (source, destination)]
        notes = ["stray"] * isinstance(packet, Stray) + faults
        notes += [f"really port {end.port}" for end in ends if end.port in case.moved]
        hosts = _hosts(ends[0].host, ends[1].host)[:: 1 if isinstance(packet, Sent) else -1]
        data = _ip_packet(hosts, ports, bytes_of(packet)[:_LARGEST_PAYLOAD])
        file.write(_packet_block(packet, data, epoch, notes))
    return exported


def _packets(run: Run) -> Iterator[tuple[Datagram, _Case, list[str]]]:
    """A socket is logged, and a fault strikes, after the step that uses it: so packets wait."""
    scripts, cases = RunScripts(run), dict[str, _Case]()
    held: list[tuple[Datagram, _Case, list[str]]] = []
    # The trace of a system has both ends of each link, and a packet is on the wire only once.
    is_system, senders = "system" in run.header.options, set[Address]()
    for event in run.trace.events():
        if held and _ends_step(event, held[-1][0]):
            yield from held
            held.clear()
        if isinstance(event, Begin):
            cases[event.test] = _Case(scripts.at(event.file, event.line))
        elif isinstance(event, Opened | Datagram):
            case = cases.get(event.test) or cases.setdefault(event.test, _Case(CaseScripts([])))
            if isinstance(event, Opened):
                case.sockets[event.socket] = event.local
                case.tun_sockets.update([event.socket] * bool(event.tun))
                senders.update([event.local] * is_system)
            elif isinstance(event, Sent) or event.socket not in case.sockets:
                held.append((event, case, []))
            elif event.peer not in senders:
                yield event, case, []
        elif isinstance(event, Fault) and event.direction == "send":
            struck = (faults for sent, _, faults in reversed(held) if sent.hex == event.hex)
            next(struck, []).append(f"then our fault: {event.fault}")
    yield from held


def _ends_step(event: Event, sent: Datagram) -> bool:
    if isinstance(event, Sent):
        return (event.t, event.test) != (sent.t, sent.test)
    return isinstance(event, Datagram | Begin)


@lru_cache(1024)
def _hosts(local: str, peer: str) -> tuple[bytes, bytes]:
    """Both in the family of the peer. An unbound socket speaks to loopback from loopback."""
    theirs, ours = _parsed(peer) or IPv4Address(0), _parsed(local)
    if ours is None or ours.is_unspecified or ours.version != theirs.version:
        loopback = ip_address("127.0.0.1" if theirs.version == 4 else "::1")
        ours = loopback if theirs.is_loopback else type(theirs)(0)
    return ours.packed, theirs.packed


def _parsed(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _ip_packet(hosts: Sequence[bytes], ports: Sequence[int], payload: bytes) -> bytes:
    (source, destination), length = hosts, 8 + len(payload)
    udp = struct.pack("!HHH", *(port & 0xFFFF for port in ports), length)
    pseudo_header = source + destination + struct.pack("!HH", _UDP, length)
    udp += (inet_checksum(pseudo_header + udp + payload) or 0xFFFF).to_bytes(2) + payload
    if len(source) == 16:
        return struct.pack("!IHBB", 6 << 28, length, _UDP, _HOPS) + source + destination + udp
    head = struct.pack("!BBHIBB", 0x45, 0, 20 + length, 0, _HOPS, _UDP)
    checksum = inet_checksum(head + source + destination).to_bytes(2)
    return head + checksum + source + destination + udp


def _packet_block(packet: Datagram, data: bytes, epoch: int, notes: Iterable[str]) -> bytes:
    place = f"{packet.test}: {packet.network} > {packet.state}"
    comment = printable("; ".join([place, *notes]))[:_LONGEST_COMMENT].encode()
    time = divmod((epoch + round(max(-1e18, min(packet.t * 1e9, 1e18)))) % 2**64, 2**32)
    direction = struct.pack("<I", _OUTBOUND if isinstance(packet, Sent) else _INBOUND)
    body = struct.pack("<5I", 0, *time, len(data), len(data)) + _padded(data)
    return _block(_PACKET, body, _option(_COMMENT, comment) + _option(_FLAGS, direction))


def _block(kind: int, body: bytes, options: bytes) -> bytes:
    end_of_options = bytes(4)
    length = struct.pack("<I", 16 + len(body) + len(options))
    return b"".join((struct.pack("<I", kind), length, body, options, end_of_options, length))


def _option(code: int, value: bytes) -> bytes:
    return struct.pack("<HH", code, len(value)) + _padded(value)


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
