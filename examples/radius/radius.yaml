# RADIUS authentication, RFC 2865 §3 to §5.
format: radius
default_port: 1812
enums:
  attribute: {user_name: 1, user_password: 2, reply_message: 18, nas_identifier: 32, proxy_state: 33}
types:
  Attribute:
    type: {type: u8, enum: attribute}
    length: {type: u8, computed: sizeof(self)}
    value:
      size: length - 2
      switch: type
      cases:
        [user_name, reply_message, nas_identifier]: string
        default: bytes
messages:
  Request:
    code: {type: u8, const: 1}
    id: u8
    length: {type: u16, computed: 20 + sizeof(attributes)}
    authenticator: {type: bytes, size: 16}
    attributes: {type: Attribute, repeat: rest, size: length - 20}
    padding: bytes
  Accept: {extends: Request, code: {const: 2}}
  Reject: {extends: Request, code: {const: 3}}
  Challenge: {extends: Request, code: {const: 11}}
