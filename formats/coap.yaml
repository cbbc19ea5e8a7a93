# CoAP (RFC 7252 §3). Write options by number or name, in any order; their deltas are worked out.
#
#   Request(code="get", id=7, token=b"ab", options=[Option(number="uri_path", value="time")])
#   [option.value for option in reply.options if option.number == "content_format"]
format: coap
default_port: 5683

enums:
  type: {con: 0, non: 1, ack: 2, reset: 3}
  code:                           # class.detail is 32 * class + detail
    empty: 0
    get: 1
    post: 2
    put: 3
    delete: 4
    fetch: 5
    patch: 6
    ipatch: 7
    created: 65                   # 2.01
    deleted: 66
    valid: 67
    changed: 68
    content: 69
    continue: 95                  # 2.31
    bad_request: 128              # 4.00
    unauthorized: 129
    bad_option: 130
    forbidden: 131
    not_found: 132
    method_not_allowed: 133
    not_acceptable: 134
    request_entity_incomplete: 136
    precondition_failed: 140
    request_entity_too_large: 141
    unsupported_content_format: 143
    internal_server_error: 160    # 5.00
    not_implemented: 161
    bad_gateway: 162
    service_unavailable: 163
    gateway_timeout: 164
    proxying_not_supported: 165
  option: {if_match: 1, uri_host: 3, etag: 4, if_none_match: 5, observe: 6, uri_port: 7,
           location_path: 8, uri_path: 11, content_format: 12, max_age: 14, uri_query: 15,
           accept: 17, location_query: 20, block2: 23, block1: 27, size2: 28, proxy_uri: 35,
           proxy_scheme: 39, size1: 60}

types:
  Option:                         # a script needs only `number` and `value`
    delta:
      type: u4
      computed: 14 if number - previous.number >= 269 else min(number - previous.number, 13)
      check: delta != 15
    length:
      type: u4
      computed: 14 if sizeof(value) >= 269 else min(sizeof(value), 13)
      check: length != 15
    delta8: {type: u8, when: delta == 13, computed: number - previous.number - 13}
    delta16: {type: u16, when: delta == 14, computed: number - previous.number - 269}
    length8: {type: u8, when: length == 13, computed: sizeof(value) - 13}
    length16: {type: u16, when: length == 14, computed: sizeof(value) - 269}
    number:
      value: previous.number + (269 + delta16 if delta == 14 else delta + (delta8 or 0))
      enum: option
    value:
      size: 269 + length16 if length == 14 else length + (length8 or 0)
      switch: number
      cases:
        [uri_host, uri_path, uri_query, location_path, location_query]: string
        [proxy_uri, proxy_scheme]: string
        [observe, uri_port, content_format, max_age, accept, block2, block1, size2, size1]: uint
        default: bytes

messages:
  Empty:
    version: {type: u2, const: 1}
    type: {type: u2, enum: type}
    token_length: {type: u4, const: 0}
    code: {type: u8, enum: code, const: empty}
    id: u16
  Request:
    version: {type: u2, const: 1}
    type: {type: u2, enum: type}
    token_length: {type: u4, computed: len(token), check: token_length <= 8}
    code: {type: u8, enum: code, default: get, check: 1 <= code <= 31}
    id: u16
    token: {type: bytes, size: token_length}
    options: {type: Option, while: peek != 0xFF, sorted_by: number}
    marker: {type: u8, const: 0xFF, when: remaining > 0, check: len(payload) > 0}
    payload: bytes
  Response:
    extends: Request
    code: {default: content, check: code >= 32}
