# DNS messages (RFC 1035 §4), with EDNS (RFC 6891). Names are text, with no dot at the end.
#
#   Query(id=7, questions=[Question(name="www.example.test", type="A")], additional=[Opt(do=1)])
#   [record.data for record in reply.answers if record.type == "A"]
format: dns
default_port: 53

enums:
  opcode: {QUERY: 0, IQUERY: 1, STATUS: 2, NOTIFY: 4, UPDATE: 5}
  rcode: {NOERROR: 0, FORMERR: 1, SERVFAIL: 2, NXDOMAIN: 3, NOTIMP: 4, REFUSED: 5,
          YXDOMAIN: 6, YXRRSET: 7, NXRRSET: 8, NOTAUTH: 9, NOTZONE: 10}
  class: {IN: 1, CH: 3, HS: 4, NONE: 254, ANY: 255}
  type: {A: 1, NS: 2, CNAME: 5, SOA: 6, NULL: 10, PTR: 12, HINFO: 13, MX: 15, TXT: 16, AAAA: 28,
         SRV: 33, NAPTR: 35, DNAME: 39, OPT: 41, DS: 43, RRSIG: 46, NSEC: 47, DNSKEY: 48,
         NSEC3: 50, SVCB: 64, HTTPS: 65, TSIG: 250, IXFR: 251, AXFR: 252, ANY: 255, CAA: 257}
  option: {NSID: 3, CLIENT_SUBNET: 8, EXPIRE: 9, COOKIE: 10, KEEPALIVE: 11, PADDING: 12,
           EXTENDED_ERROR: 15}

types:
  Question:
    name: dns_name
    type: {type: u16, enum: type, default: A}
    class: {type: u16, enum: class, default: IN}
  Record:
    extends: Question
    ttl: u32
    length: {type: u16, computed: sizeof(data)}
    data:
      when: length or class not in (254, 255)     # an UPDATE names an RRset by NONE or ANY alone
      size: length
      switch: type
      cases:
        A: ipv4
        AAAA: ipv6
        NS: dns_name
        CNAME: dns_name
        PTR: dns_name
        DNAME: {type: dns_name, compress: false}
        SOA: Soa
        MX: Mx
        SRV: Srv
        TXT: {type: {type: bytes, prefix: u8}, repeat: rest}
        default: bytes            # RFC 3597
  Soa:
    primary: dns_name
    mailbox: dns_name
    serial: u32
    refresh: u32
    retry: u32
    expire: u32
    minimum: u32
  Mx:
    preference: u16
    exchange: dns_name
  Srv:
    priority: u16
    weight: u16
    port: u16
    target: {type: dns_name, compress: false}
  Opt:                            # the record of EDNS, which puts class and TTL to other uses
    name: dns_name
    type: {type: u16, enum: type, const: OPT}
    udp_size: {type: u16, default: 1232}
    extended_rcode: u8            # the bits above the header's four: 1 with NOERROR is BADVERS
    version: u8
    do: u1
    z: u15
    length: {type: u16, computed: sizeof(options)}
    options: {type: Option, repeat: rest, size: length}
  Option:
    code: {type: u16, enum: option}
    length: {type: u16, computed: len(data)}
    data: {type: bytes, size: length}

messages:
  Query:
    id: u16
    qr: {type: u1, const: 0}
    opcode: {type: u4, enum: opcode}
    aa: u1
    tc: u1
    rd: u1
    ra: u1
    z: u1
    ad: u1
    cd: u1
    rcode: {type: u4, enum: rcode}
    qdcount: {type: u16, computed: len(questions)}
    ancount: {type: u16, computed: len(answers)}
    nscount: {type: u16, computed: len(authority)}
    arcount: {type: u16, computed: len(additional)}
    questions: {type: Question, count: qdcount}
    answers:
      type: Record
      count: ancount
      check: opcode == "UPDATE" or not [r for r in answers + authority if r.data is None]
    authority: {type: Record, count: nscount}
    additional:
      count: arcount
      switch: peek(3)
      cases:
        b"\x00\x00\x29": Opt      # the root's name, then type 41
        default: Record
  Response:
    extends: Query
    qr: {const: 1}
