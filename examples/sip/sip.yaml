# SIP messages over UDP, RFC 3261 §7.
format: sip
default_port: 5060
types:
  Header:
    name: {type: string, terminator: ":"}
    value: {type: string, terminator: "\r\n"}
    folded: {type: {type: string, terminator: "\r\n"}, while: 'peek(1) in (b" ", b"\t")'}
messages:
  Response:
    version: {type: string, const: "SIP/2.0 "}
    status: decimal
    space: {type: string, const: " "}
    reason: {type: string, terminator: "\r\n"}
    headers: {type: Header, until: peek(2) == b"\r\n"}
    blank: {type: string, const: "\r\n"}
    body: bytes
  Request:
    method: {type: string, terminator: " "}
    uri: {type: string, terminator: " "}
    version: {type: string, const: "SIP/2.0\r\n"}
    headers: {type: Header, until: peek(2) == b"\r\n"}
    blank: {type: string, const: "\r\n"}
    body: bytes
