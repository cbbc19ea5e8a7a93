# The Network Voice Protocol (RFC 741), with ARPANET links mapped onto UDP.
#
# A datagram holds one message: its link, a byte that tells control (0) from data (1), then the
# 16-bit words of the RFC. Words that the RFC's own examples leave out are optional here.
format: nvp

enums:
  reason: {other: 0, busy: 1, unauthorized: 2, user: 3, you_are_down: 4, incompatible: 5,
           problems: 6, conference: 7, protocol_error: 8}

types:
  Control:
    link: u8
    kind: {type: u8, const: 0}
    code: u16

messages:
  Calling:
    extends: Control
    code: {const: 1}
    who: u16                                          # host, IMP and extension
    whom: u16
    reply_link: {type: u16, when: remaining >= 2}     # K
    fill: bytes                                       # whatever follows a message is ignored
  Goodbye:
    extends: Control
    code: {const: 2}
    reason: {type: u16, enum: reason, when: remaining >= 2}
    fill: bytes
  CanYouDo:
    extends: Control
    code: {const: 3}
    what: u16
    hows: {type: u16, count: u16}
    fill: bytes
  CanDo:
    extends: Control
    code: {const: 4}
    what: u16
    how: u16
    fill: bytes
  Cannot:
    extends: Control
    code: {const: 5}
    what: u16
    how: {type: u16, when: remaining >= 2}            # a suggestion, or 0 for none
    fill: bytes
  Ready:
    extends: Control
    code: {const: 6}
    reply_link: {type: u16, when: remaining >= 2}     # L, in the reply to the first call
    fill: bytes
  NotReady: {extends: Control, code: {const: 7}, fill: bytes}
  Inquiry: {extends: Control, code: {const: 8}, fill: bytes}
  Ringing: {extends: Control, code: {const: 9}, fill: bytes}
  EchoRequest: {extends: Control, code: {const: 10}, id: u16, fill: bytes}
  Echo: {extends: Control, code: {const: 11}, id: u16, fill: bytes}
  Renegotiate:
    extends: Control
    code: {const: 12}
    master: u16                                       # not 0: the sender wants to be the master
    fill: bytes
  Approval:
    extends: Control
    code: {const: 13}
    master: u16                                       # as in the request
    ok: {type: u16, when: remaining >= 2}             # 0 is a refusal
    fill: bytes
  Unknown:
    extends: Control
    code: {check: not 1 <= code <= 13}
    fill: bytes
  Data:
    link: u8
    kind: {type: u8, const: 1}
    time: u16                                         # the serial number of the first parcel
    skipped: u1
    count: u7
    saved: u8
    parcels: bytes
