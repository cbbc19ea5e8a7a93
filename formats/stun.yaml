# STUN (RFC 8489). XOR addresses read and write as a plain host and port.
#
#   BindingRequest(id=random_bytes(12), attributes=[Attribute(type="fingerprint")])
#   one(a.value for a in reply.attributes if a.type == "xor_mapped_address").port
format: stun
default_port: 3478

params:
  key: null       # with `format stun(key="password")`, MESSAGE-INTEGRITY is filled in and verified

enums:
  family: {ipv4: 1, ipv6: 2}
  attribute:
    mapped_address: 0x0001
    username: 0x0006
    message_integrity: 0x0008
    error_code: 0x0009
    unknown_attributes: 0x000A
    realm: 0x0014
    nonce: 0x0015
    message_integrity_sha256: 0x001C
    password_algorithm: 0x001D
    userhash: 0x001E
    xor_mapped_address: 0x0020
    priority: 0x0024
    use_candidate: 0x0025
    password_algorithms: 0x8002
    alternate_domain: 0x8003
    software: 0x8022
    alternate_server: 0x8023
    fingerprint: 0x8028
    ice_controlled: 0x8029
    ice_controlling: 0x802A
    response_origin: 0x802B
    other_address: 0x802C

types:
  Attribute:
    type: {type: u16, enum: attribute}
    length: {type: u16, computed: sizeof(value)}
    value:
      size: length
      align: 4
      switch: type
      cases:
        [mapped_address, alternate_server, response_origin, other_address]: Address
        [username, realm, nonce, software, alternate_domain]: string
        [ice_controlled, ice_controlling]: u64
        priority: u32
        xor_mapped_address: XorAddress
        error_code: ErrorCode
        unknown_attributes: {type: u16, repeat: rest}
        message_integrity: Integrity
        message_integrity_sha256: IntegritySha256
        fingerprint: Fingerprint
        default: bytes
  Address:                        # §14.1
    reserved: u8
    family: {type: u8, enum: family, computed: '2 if ":" in host else 1'}
    port: u16
    host: {switch: family, cases: {ipv4: ipv4, ipv6: ipv6}}
  XorAddress:                     # §14.2
    reserved: u8
    family: {type: u8, enum: family, computed: '2 if ":" in host else 1'}
    xor_port: {type: u16, computed: port ^ 0x2112}
    xor_host:
      type: bytes
      size: 16 if family == 2 else 4
      computed: xor(ip(host), pack("I", 0x2112A442) + parent.parent.id)
    port: {type: u16, value: xor_port ^ 0x2112}
    host:
      type: string
      value: ip(xor(xor_host, pack("I", 0x2112A442) + parent.parent.id))
      default: 0.0.0.0
  ErrorCode:                      # §14.8
    reserved: u21
    class: {type: u3, computed: code // 100}
    number: {type: u8, computed: code % 100}
    code: {type: u16, value: 100 * class + number}
    reason: string
  # Both cover what precedes the attribute, with a length in the header that ends just after it.
  Integrity:                      # §14.5
    hmac:
      type: bytes
      size: 20
      computed: hmac(key, before[:2] + pack("H", offset) + before[4:-4]) if key else None
  IntegritySha256:                # §14.6; as sent, never cut short
    hmac:
      type: bytes
      computed: >-
        hmac(key, before[:2] + pack("H", offset + 12) + before[4:-4], "sha256")
        if key and sizeof(hmac) in (0, 32) else None
  Fingerprint:                    # §14.7
    crc:
      type: u32
      computed: crc32(before[:-4]) ^ 0x5354554E

messages:
  Other:                          # any method but Binding
    zero: {type: u2, const: 0}
    type: u14                     # the bits of the method, with those of the class among them
    length: {type: u16, computed: sizeof(attributes)}
    cookie: {type: u32, const: 0x2112A442}
    id: {type: bytes, size: 12}
    attributes: {type: Attribute, repeat: rest, size: length}
  BindingRequest:
    extends: Other
    type: {const: 0x0001}
  BindingIndication:
    extends: Other
    type: {const: 0x0011}
  BindingSuccess:
    extends: Other
    type: {const: 0x0101}
  BindingError:
    extends: Other
    type: {const: 0x0111}
  ClassicRequest:                 # RFC 3489 had no cookie: those bytes began the transaction id
    extends: BindingRequest
    cookie: {type: u32, check: cookie != 0x2112A442}
  ClassicSuccess:
    extends: ClassicRequest
    type: {const: 0x0101}
