"""Real protocols, checked against their RFCs' examples and against dpkt."""

import hashlib
import hmac
import re

import dpkt
import pytest

from tests.codec.helpers import ROOT, afresh, builders, bundled, fault, load, round_trip

RFC_5769 = ROOT.parent / "shared" / "rfc" / "rfc5769.txt"

TCP_IN_IPV4 = """
    types:
      Option:
        kind: u8
        length: {type: u8, when: kind > 1, computed: sizeof(self)}
        value: {when: kind > 1, size: length - 2, switch: kind, cases: {2: u16, default: bytes}}
      Tcp:
        source_port: u16
        destination_port: u16
        seq: u32
        ack: u32
        data_offset: {type: u4, computed: 5 + (sizeof(options) + 3) // 4}
        flags: u12
        window: u16
        checksum:
          type: u16
          computed: >-
            inet_checksum(bytesof(parent.source, parent.destination)
                          + pack("HH", 6, sizeof(self)) + bytesof(self))
        urgent: u16
        options: {type: Option, repeat: rest, size: 4 * data_offset - 20, align: 4}
        data: bytes
    messages:
      Ip:
        version: {type: u4, const: 4}
        ihl: {type: u4, computed: 5 + sizeof(options) // 4}
        tos: u8
        length: {type: u16, computed: len(packet)}
        id: u16
        fragment: u16
        ttl: {type: u8, default: 64}
        protocol: {type: u8, default: 6}
        checksum: {type: u16, computed: "inet_checksum(packet[:4 * ihl])"}
        source: ipv4
        destination: ipv4
        options: {type: bytes, size: 4 * ihl - 20}
        payload: {switch: protocol, cases: {6: Tcp, default: bytes}}
"""
RADIUS = """
    params: [secret, request]
    types:
      Attribute:
        type: u8
        length: {type: u8, computed: sizeof(self)}
        value:
          size: length - 2
          switch: type
          cases:
            80:
              type: bytes
              size: 16
              computed: hmac(secret, packet[:4] + request + packet[20:], "md5")
            default: bytes
    messages:
      Accept:
        code: {type: u8, const: 2}
        id: u8
        length: {type: u16, computed: len(packet)}
        authenticator:
          type: bytes
          size: 16
          computed: md5(before + request + bytesof(attributes) + secret)
        attributes: {type: Attribute, repeat: rest}
"""
DHCP_OPTIONS = """
    enums:
      code: {pad: 0, router: 3, message_type: 53, end: 255}
    types:
      Option:
        code: {type: u8, enum: code}
        value:
          when: code not in (0, 255)
          prefix: u8
          switch: code
          cases: {router: {type: ipv4, repeat: rest}, message_type: u8, default: bytes}
    messages:
      Options:
        cookie: {type: bytes, const: 0x63825363}
        options: {type: Option, until: code == "end"}
        padding: bytes
"""
SIP = r"""
    types:
      Header:
        name: {type: string, terminator: ":"}
        value: {type: string, terminator: "\r\n"}
      Content:
        headers: {type: Header, until: peek(2) == b"\r\n"}
        blank: {type: string, const: "\r\n"}
        body: bytes
    messages:
      Response:
        version: {type: string, const: "SIP/2.0 "}
        status: decimal
        space: {type: string, const: " "}
        reason: {type: string, terminator: "\r\n"}
        content: Content
      Request:
        method: {type: string, terminator: " "}
        uri: {type: string, terminator: " "}
        version: {type: string, terminator: "\r\n", const: SIP/2.0}
        content: Content
"""


def test_tcp_in_ipv4_has_the_checksums_that_dpkt_computes():
    format = load(TCP_IN_IPV4)
    segment = {"seq": 7, "options": [{"kind": 2, "value": 1460}, *[{"kind": 1}] * 4], "data": b"x"}
    built = builders(format).Ip(source="10.0.0.1", destination="10.0.0.2", payload=segment)
    data = round_trip(format, built)._raw
    theirs = dpkt.ip.IP(data)
    assert (theirs.len, theirs.data.off, theirs.data.data) == (49, 7, b"x")
    theirs.sum = theirs.data.sum = 0
    assert bytes(theirs) == data
    assert fault(format, data[:-1].hex() + "79")[0] == "payload.checksum"


def test_radius_authenticators_cover_each_other_in_the_right_order():
    secret, request = b"secret", bytes(range(16))
    format = load(RADIUS, secret=secret, request=request)
    built = builders(format).Accept(id=1, attributes=[{"type": 80}, {"type": 18, "value": b"hi"}])
    data = round_trip(format, built)._raw
    assert data[4:20] == hashlib.md5(data[:4] + request + data[20:] + secret).digest()
    signed = data[:4] + request + data[20:22] + bytes(16) + data[38:]
    assert data[22:38] == hmac.digest(secret, signed, "md5")
    assert fault(load(RADIUS, secret=b"other", request=request), data.hex())[1] == 22


def test_dhcp_options():
    format = load(DHCP_OPTIONS)
    options = [{"code": 53, "value": 1}, {}, {"code": 3, "value": ["10.0.0.1"]}, {"code": "end"}]
    round_trip(
        format, builders(format).Options(options=options), "63825363 350101 00 03040a000001 ff"
    )


def test_sip():
    format = load(SIP)
    reply = format.decode(b"SIP/2.0 200 OK\r\nCSeq: 1 OPTIONS\r\n\r\nv=0")
    assert (reply.status, reply.content.headers[0].name, reply.content.body) == (
        200,
        "CSeq",
        b"v=0",
    )
    request = builders(format).Request(method="OPTIONS", uri="sip:a")
    round_trip(format, request, b"OPTIONS sip:a SIP/2.0\r\n\r\n".hex())


def test_coap_options_need_no_arithmetic():
    coap = bundled("coap")
    options = [
        {"number": 2000, "value": bytes(300)},
        {"number": "size1", "value": 256},
        {"number": "uri_path", "value": "b" * 13},
        {"number": "uri_path", "value": "a"},
    ]
    built = builders(coap).Request(id=1, token=b"t", options=options, payload=b"!")
    wire = f"41010001 74 bd00{'62' * 13} 0161 d2240100 ee0687001f{'00' * 300} ff21"
    assert [option.number for option in round_trip(coap, built, wire).options] == [11, 11, 60, 2000]
    round_trip(coap, builders(coap).Empty(type="reset", id=2), "70000002")
    assert fault(coap, "40450001 ff")[0] == "marker"
    assert fault(coap, "40010001 f0")[0] == "options[0].delta"


def test_a_dns_update_may_name_an_rrset_without_data():
    head = bytes.fromhex("0001 2800 0001 0000 0001 0000  017800 0006 0001  c00c 0001")
    no_data, address = bytes(6), bytes.fromhex("00000000 0004 0a000001")
    decode = bundled("dns").decode
    assert decode(head + b"\0\xff" + no_data).authority[0].data is None
    assert decode(head + b"\0\xfe" + address).authority[0].data == "10.0.0.1"
    assert decode(head + b"\0\x01" + no_data)._name == "malformed"
    response = head[:2] + b"\x84\0" + head[4:]
    assert decode(response + b"\0\xff" + no_data)._name == "malformed"


def test_dns_as_dpkt_reads_it():
    dns = bundled("dns")
    new = builders(dns)
    built = new.Response(
        questions=[new.Question(name="example.test.", type="MX")],
        answers=[new.Record(name="example.test", type="MX", data={"exchange": "mx.example.test"})],
        additional=[new.Record(name="mx.example.test", data="10.0.0.1"), new.Opt(do=1)],
    )
    data = round_trip(dns, built)._raw
    theirs = dpkt.dns.DNS(data)
    assert (theirs.an[0].mxname, theirs.ar[0].ip) == ("mx.example.test", bytes([10, 0, 0, 1]))
    assert (theirs.ar[1].cls, theirs.ar[1].ttl) == (1232, 0x8000)
    assert data.count(b"example") == 1


def stun_vectors():
    """The four messages of RFC 5769 §2, from its listings of hex words."""
    words = re.findall(r"(?m)^ +((?:[0-9a-f]{2} ){3}[0-9a-f]{2})\b", RFC_5769.read_text())
    starts = [index - 1 for index, word in enumerate(words) if word == "21 12 a4 42"]
    ends = [*starts[1:], len(words)]
    return [bytes.fromhex("".join(words[a:b])) for a, b in zip(starts, ends, strict=True)]


@pytest.mark.skipif(not RFC_5769.exists(), reason="needs RFC 5769 in ../shared")
def test_stun_vectors():
    *short_term, long_term = stun_vectors()
    stun = bundled("stun", key="VOkJxbRl1RmTxUk/WvJxBt")
    request, ipv4, ipv6 = map(stun.decode, short_term)
    assert request._name == "BindingRequest"
    assert (ipv4.attributes[1].value.host, ipv4.attributes[1].value.port) == ("192.0.2.1", 32853)
    assert ipv6.attributes[1].value.host == "2001:db8:1234:5678:11:2233:4455:6677"
    assert stun.decode(afresh(ipv6)._encode()).attributes[1] == ipv6.attributes[1]
    assert fault(bundled("stun", key="wrong"), short_term[0].hex())[0].endswith("hmac")
    assert afresh(bundled("stun").decode(long_term))._encode() == long_term
