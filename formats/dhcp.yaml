# DHCP (RFC 2131 §2, RFC 2132). Scripts write `options`, as bytes, and read `settings`: the same
# options with their types, after those in `file` and `sname` are added and split ones are joined.
#
#   BootRequest(xid=7, options=[Option(code="message_type", data=b"\x01"), Option(code="end")])
#   first(each.value for each in reply.settings if each.code == "lease_time")
format: dhcp
default_port: 67

enums:
  message_type: {discover: 1, offer: 2, request: 3, decline: 4, ack: 5, nak: 6, release: 7,
                 inform: 8}
  option: {pad: 0, subnet_mask: 1, time_offset: 2, router: 3, dns_server: 6, host_name: 12,
           domain_name: 15, mtu: 26, broadcast_address: 28, ntp_server: 42, vendor_specific: 43,
           requested_address: 50, lease_time: 51, overload: 52, message_type: 53, server_id: 54,
           parameter_list: 55, message: 56, max_size: 57, renewal_time: 58, rebinding_time: 59,
           vendor_class: 60, client_id: 61, tftp_server: 66, boot_file: 67, relay_agent: 82,
           end: 255}

types:
  Option:
    code: {type: u8, enum: option}
    data: {type: bytes, prefix: u8, when: 'code not in ("pad", "end")'}
  Overloaded:                     # RFC 2131 §4.1
    options: {type: Option, until: code == "end"}
    padding: {type: bytes, check: not any(padding)}
  Setting:
    code: {type: u8, enum: option}
    value:
      switch: code
      cases:
        [subnet_mask, broadcast_address, requested_address, server_id]: ipv4
        [router, dns_server, ntp_server]: {type: ipv4, repeat: rest}
        [lease_time, renewal_time, rebinding_time]: u32
        [mtu, max_size]: u16
        [host_name, domain_name, message, tftp_server, boot_file]: string
        time_offset: i32
        overload: u8
        message_type: {type: u8, enum: message_type}
        parameter_list: {type: {type: u8, enum: option}, repeat: rest}
        default: bytes

messages:
  BootRequest:
    op: {type: u8, const: 1}
    htype: {type: u8, default: 1}
    hlen: {type: u8, default: 6, check: hlen <= 16}
    hops: u8
    xid: u32
    secs: u16
    broadcast: u1
    reserved: u15
    ciaddr: ipv4
    yiaddr: ipv4
    siaddr: ipv4
    giaddr: ipv4
    chaddr: {type: bytes, size: 16}
    sname: {type: bytes, size: 64}
    file: {type: bytes, size: 128}
    cookie: {type: u32, const: 0x63825363}
    options: {type: Option, until: code == "end"}
    padding: bytes
    overloaded:                   # the options in `file`, then those in `sname`
      value: >-
        [option for bit, area in [(1, file), (2, sname)]
         if any(each.code == 52 and (to_int(each.data) or 0) & bit for each in options)
         for option in decode(Overloaded, area).options]
    settings:
      value: >-
        [decode(Setting, bytes([code]) + b"".join(
           each.data for each in options + overloaded if each.code == code))
         for code in {+each.code: 0 for each in options + overloaded} if 0 < code < 255]
    type:                         # None in BOOTP
      value: first(each.value for each in settings if each.code == 53)
  BootReply:
    extends: BootRequest
    op: {const: 2}
