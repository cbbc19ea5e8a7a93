# IPv4 (RFC 791 §3.1), for ports that carry whole packets. A protocol above it extends `Header`.
#
#   Packet(protocol="icmp", source="192.0.2.2", destination="192.0.2.1", payload=b"...")
format: ipv4

enums:
  protocol: {icmp: 1, igmp: 2, tcp: 6, udp: 17}

types:
  Header:
    version: {type: u4, const: 4}
    ihl: {type: u4, computed: 5 + (sizeof(ip_options) + 3) // 4}
    tos: u8
    length: {type: u16, computed: len(packet)}
    id: u16
    reserved_flag: u1
    dont_fragment: u1
    more_fragments: u1
    fragment_offset: u13          # in units of 8 bytes
    ttl: {type: u8, default: 64}
    protocol: {type: u8, enum: protocol}
    header_checksum:              # a zero may be written 0 or 0xFFFF (RFC 1071 §1)
      type: u16
      computed: inet_checksum(packet[:4 * ihl]) or 0xFFFF * (bytesof(header_checksum) == b"\xff\xff")
    source: ipv4
    destination: ipv4
    ip_options: {type: bytes, size: 4 * ihl - 20, align: 4}

messages:
  Packet:
    extends: Header
    payload: bytes
