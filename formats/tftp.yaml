# TFTP (RFC 1350), with the option extension (RFC 2347).
#
#   Rrq(filename="a.bin", options=[Option(name="blksize", value="1428")])
#   Error(code="file_not_found")        # a code equals both its name and its number
format: tftp
default_port: 69

enums:
  error:
    not_defined: 0
    file_not_found: 1
    access_violation: 2
    disk_full: 3
    illegal_operation: 4
    unknown_transfer_id: 5
    file_exists: 6
    no_such_user: 7
    option_refused: 8

types:
  Option:
    name: cstring                 # in any case, so compare name.lower()
    value: cstring                # numbers are text too: to_int(value)

messages:
  Rrq:
    opcode: {type: u16, const: 1}
    filename: cstring
    mode: {type: cstring, default: octet}
    options: {type: Option, repeat: rest}
  Wrq:
    extends: Rrq
    opcode: {const: 2}
  Data:
    opcode: {type: u16, const: 3}
    block: u16
    data: bytes
  Ack:
    opcode: {type: u16, const: 4}
    block: u16
  Error:
    opcode: {type: u16, const: 5}
    code: {type: u16, enum: error}
    message: cstring
  Oack:
    opcode: {type: u16, const: 6}
    options: {type: Option, repeat: rest}
