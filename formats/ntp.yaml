# NTP (RFC 5905 §7.3). A timestamp is one exact 64-bit number: seconds since 1900 in the upper
# half, wrapping in 2036, and their fraction in the lower half.
#
#   Packet(transmit=random_int(1, 2**64 - 1))       # a version 4 client request
format: ntp
default_port: 123

enums:
  leap: {no_warning: 0, insert: 1, delete: 2, unsynchronized: 3}
  mode: {reserved: 0, symmetric_active: 1, symmetric_passive: 2, client: 3, server: 4,
         broadcast: 5, control: 6, private: 7}

types:
  Extension:                      # §7.5
    type: u16
    length: {type: u16, computed: sizeof(self), check: length % 4 == 0}
    value: {type: bytes, size: length - 4, align: 4}

messages:
  Packet:
    leap: {type: u2, enum: leap}
    version: {type: u3, default: 4}
    mode: {type: u3, enum: mode, default: client}
    stratum: u8
    poll: i8                      # log2 seconds
    precision: i8
    root_delay: u32               # in 1/65536 s
    root_dispersion: u32
    reference_id: {type: bytes, size: 4}
    reference: u64
    origin: u64
    receive: u64
    transmit: u64
    extensions: {type: Extension, while: remaining > 24}      # 24 bytes or fewer are a MAC
    key_id: {type: u32, when: remaining > 0}
    digest: {type: bytes, when: key_id is not None}
