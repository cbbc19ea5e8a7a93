# TCP (RFC 9293 §3.1) in IPv4: a Segment is a whole packet, with the fields of both headers. The
# control bits are in capitals, so `ACK` is the bit and `ack` the number.
#
#   Segment(source="192.0.2.2", destination="192.0.2.1", source_port=50000, destination_port=80,
#           seq=1000, SYN=1, options=[Option(kind="mss", value=1460)])
format: tcp
extends: ipv4

enums:
  kind: {end: 0, nop: 1, mss: 2, window_scale: 3, sack_permitted: 4, sack: 5, timestamps: 8}

types:
  Option:
    kind: {type: u8, enum: kind}
    length: {type: u8, when: kind > 1, computed: sizeof(self)}
    value:
      when: kind > 1
      size: length - 2
      switch: kind
      cases:
        mss: u16
        window_scale: u8
        [sack, timestamps]: {type: u32, repeat: rest}
        default: bytes

messages:
  Segment:
    extends: Header
    protocol: {const: tcp}
    fragment_offset: {check: fragment_offset == 0 and more_fragments == 0}
    source_port: u16
    destination_port: u16
    seq: u32
    ack: u32
    data_offset: {type: u4, computed: 5 + (sizeof(options) + 3) // 4}
    reserved: u4
    CWR: u1
    ECE: u1
    URG: u1
    ACK: u1
    PSH: u1
    RST: u1
    SYN: u1
    FIN: u1
    window: {type: u16, default: 65535}
    checksum:                     # over the pseudo-header too; a zero may be written 0 or 0xFFFF
      type: u16
      computed: >-
        inet_checksum(bytesof(source, destination) + pack("HH", 6, length - 4 * ihl)
                      + packet[4 * ihl:]) or 0xFFFF * (bytesof(checksum) == b"\xff\xff")
    urgent: u16
    options: {type: Option, repeat: rest, size: 4 * data_offset - 20, align: 4}
    data: bytes

  Packet:                         # any other protocol, and fragments
    extends: Packet
    protocol: {check: protocol != "tcp" or more_fragments or fragment_offset}
