"""What each type and key of a format means, on the wire."""

import struct
import zlib

import pytest

from protest.model.errors import EvaluationError
from tests.codec.helpers import builders, fault, load, message, round_trip

SENSOR = """
    format: sensor
    default_port: 4000
    enums:
      unit: {celsius: 0, pascal: 1}
    types:
      Reading:
        unit: {type: u4, enum: unit}
        flags: u4
        value: i16
    messages:
      Report:
        kind: {type: u8, const: 1}
        count: {type: u8, computed: len(readings)}
        readings: {type: Reading, count: count}
        label: {type: cstring, default: ""}
        crc: {type: u32, computed: crc32(before)}
      Blob:
        kind: {type: u8, const: 2}
        length: {type: u16, computed: len(data)}
        data: {type: bytes, size: length}
"""
TYPES = """
    enums:
      kind: {small: 1, big: 2, end: 255}
    types:
      Pair: {a: u8, b: u8}
      Tlv: {kind: {type: u8, enum: kind}, data: {type: bytes, prefix: u8, when: kind != end}}
      Link: {more: u1, n: u7}
      Word: {n: u16}
      Port: u16
      Scaled: {data: {type: bytes, size: parent.width}}
      Body: {x: {type: u8, when: parent.k}, v: {switch: parent.k, cases: {0: u8, 1: Pair}}}
      Step: {delta: u8, total: {value: previous.total + delta}}
      Guarded: {delta: u8, total: {value: "(previous.total if previous else 10) + delta"}}
"""

ON_THE_WIRE = [
    ("a: u8, b: u16, c: u24, d: u64", {"c": 3, "d": 2**64 - 1}, "00 0000 000003" + "ff" * 8),
    ("a: i8, b: i24, c: i64", {"a": -1, "b": -2, "c": -(2**63)}, "ff fffffe 80" + "00" * 7),
    ("a: u1, b: i3, c: u16, d: u4", {"a": 1, "b": -4, "c": 0xABCD, "d": 5}, "cabcd5"),
    ("a: u3, b: u64, c: u5", {"b": 1}, "00" * 8 + "20"),
    ("a: f32, b: f64", {"a": 0.1, "b": 2}, struct.pack(">fd", 0.1, 2).hex()),
    ("a: {type: u16, endian: little}, b: u16, c: {type: i24, endian: little}",
     {"a": 1, "b": 2, "c": -3}, "0100 0002 fdffff"),
    ("endian: little, a: u4, b: u4, w: Word, x: {type: Word, endian: big}",
     {"a": 1, "w": {"n": 1}, "x": {"n": 1}}, "10 0100 0001"),
    ("a: varint, b: varint", {"a": 300}, "ac02 00"),
    ("a: {type: uint, prefix: u8}, b: uint", {"b": 256}, "00 0100"),
    ("a: decimal, b: {type: string, const: ' '}", {"a": 200}, b"200 ".hex()),
    ("a: ipv4, b: ipv6, c: mac", {"a": "10.0.0.1", "b": "0:0::1", "c": "00-11-22-AA-BB-CC"},
     "0a000001" + "00" * 15 + "01 001122aabbcc"),
    ("a: cstring, b: string", {"a": "é", "b": "x"}, "c3a900 78"),
    ('a: {type: string, terminator: "\\r\\n"}, b: bytes', {"a": "x\r"}, "780d0d0a"),
    ("a: {type: string, size: 4}, b: {type: bytes, size: 2}", {"a": "ab"}, "61620000 0000"),
    ("a: {type: cstring, size: 4}, b: u8", {"a": "a", "b": 1}, "61000000 01"),
    ("n: {type: u8, computed: len(s)}, s: {type: string, size: n}", {"s": "é"}, "02 c3a9"),
    ("a: {type: Pair, repeat: rest, prefix: u16}, b: u8", {"a": [{"a": 1}]}, "0002 0100 00"),
    ("a: {type: bytes, prefix: varint}", {"a": bytes(128)}, "8001" + "00" * 128),
    ("a: {type: u16, count: u8}, b: {type: u8, count: 2}", {"a": [7]}, "01 0007 0000"),
    ("a: {type: {type: string, prefix: u8}, repeat: rest}", {"a": ["x", ""]}, "0178 00"),
    ("a: {type: u8, while: peek != 0}, z: u8", {"a": [1, 2]}, "010200"),
    ("a: {type: u8, until: peek == 0}, z: u8", {}, "00"),
    ("a: {type: u8, until: item == 0}, z: u8", {"a": [1, 0], "z": 9}, "010009"),
    ("a: {type: u8, until: 'a[-1] == 0'}, z: u8", {"a": [1, 0], "z": 9}, "010009"),
    ("a: {type: u16, while: sizeof(a) < 4}, z: u8", {"a": [1, 2]}, "0001000200"),
    ("a: {type: u8, while: offset < 2}, z: bytes", {"a": [1, 2], "z": b"x"}, "010278"),
    *[
        (f"a: {{type: Tlv, until: {test}}}, z: u8",
         {"a": [{"kind": "big", "data": b"x"}, {"kind": "end"}]}, "020178 ff 00")
        for test in ("kind == 255", 'previous.kind == "end"')
    ],
    *[
        (f"a: {{type: Link, while: {test}}}, z: u8", {"a": [{"more": 1}, {"n": 1}]}, "80 01 00")
        for test in ("more", "previous.more", "previous is None or previous.more")
    ],
    ("f: u8, a: {type: u16, when: f & 1, default: 7}", {"f": 1}, "01 0007"),
    ("f: u8, a: {type: u16, when: f & 1, default: 7}", {"f": 2}, "02"),
    ("f: {type: u8, computed: a is not None}, a: {type: u8, when: f}", {"a": 0}, "01 00"),
    ("f: {type: u8, computed: a is not None}, a: {type: u8, when: f}", {}, "00"),
    ("f: u8, a: {type: u8, when: remaining}", {}, "00"),
    ("m: {type: u8, const: 255, when: remaining > 0}, p: bytes", {"p": b"x"}, "ff78"),
    ("m: {type: u8, const: 255, when: remaining > 0}, p: bytes", {}, ""),
    ("m: {type: u8, const: 255, when: remaining}, p: {type: bytes, when: m is not None}",
     {"p": b"x"}, "ff78"),
    *[
        ("k: {type: u8, enum: kind}, v: {switch: k, cases: "
         "{small: u8, 0x02: Pair, [3, 4]: {type: u8, repeat: rest}, end: , default: bytes}}",
         fields, wire)
        for fields, wire in [
            ({"k": "small", "v": 5}, "0105"), ({"k": 2, "v": {"b": 1}}, "020001"),
            ({"k": 4, "v": [1]}, "0401"), ({"k": "end"}, "ff"), ({"k": 9, "v": b"x"}, "0978"),
        ]
    ],
    *[
        ("k: u8, v: {switch: k, default: bytes, cases: {1: {type: u8, default: 9}, "
         "2: {type: bytes, const: hi}, 3: {type: u8, computed: sum(before)}, 4: Pair}}",
         fields, wire)
        for fields, wire in [
            ({"k": 1}, "0109"), ({"k": 1, "v": 0}, "0100"), ({"k": 2}, "026869"),
            ({"k": 3}, "0303"), ({"k": 4}, "040000"), ({"k": 5, "v": b"x"}, "0578"),
        ]
    ],
    ("k: u8, v: {switch: k & 3, cases: {small: u8, big: u16}}", {"k": 6}, "06 0000"),
    ("k: u8, v: {switch: k, count: 2, cases: {1: Pair}}", {"k": 1, "v": [{}, {}]}, "0100000000"),
    ("k: u8, body: Body", {"k": 1, "body": {"v": {"a": 2}}}, "01 00 0200"),
    ("v: {switch: peek, cases: {0: Word, default: Pair}}", {"v": {"a": 1}}, "0100"),
    ("f: u8, a: {type: u8, when: remaining, default: 3}", {}, "0003"),
    ("f: u8, a: {type: u8, when: remaining, default: 3}", {"a": None}, "00"),
    ("n: u8, a: {type: uint, size: n}", {"n": 2, "a": 1}, "02 0001"),
    ("n: {type: u8, computed: len(p)}, p: {type: Pair, size: n}", {}, "02 0000"),
    ("width: u8, a: {type: Scaled, count: u8}", {"a": [{}, {}]}, "00 02"),
    ("a: {type: dns_name, repeat: rest, prefix: varint}", {"a": ["x" * 63 + ".y"] * 40},
     "9101 3f" + "78" * 63 + "017900" + "c002" * 39),
    ("k: cstring, v: {switch: k, cases: {on: u8, 10: u16}}", {"k": "10"}, "313000 0000"),
    ("k: u8, v: {switch: k > 1, cases: {true: u8, false: u16}}", {"k": 2}, "02 00"),
    ("n: {type: u8, computed: sizeof(v)}, v: {switch: n, cases: {4: ipv4, 16: ipv6}}",
     {"v": "::"}, "10" + "00" * 16),
    ("a: {type: cstring, align: 4}, n: {type: u8, computed: sizeof(a)}", {"a": "x"}, "78000000 02"),
    ("a: {type: u8, align: 2}, b: u8", {"a": 1, "b": 2}, "010002"),
    ("width: u8, a: {type: Scaled, repeat: rest}", {"width": 1, "a": [{"data": b"x"}]}, "0178"),
    ("a: {type: Step, repeat: rest}", {"a": [{"delta": 1}, {"delta": 2}]}, "0102"),
    ("a: {type: Guarded, repeat: rest}", {"a": [{"delta": 1}, {"delta": 2}]}, "0102"),
    ("twice: {value: 2 * a}, a: u4, half: {value: a // 2}, b: u4", {"a": 4}, "40"),
    ("n: {type: u8, computed: len(packet)}, d: bytes", {"d": b"ab"}, "036162"),
    ("n: {type: u8, computed: remaining}, d: bytes", {"d": b"ab"}, "026162"),
    ("d: cstring, o: {type: u8, computed: offset}", {"d": "a"}, "610002"),
    ("n: {type: varint, computed: sizeof(d)}, d: bytes", {"d": bytes(200)}, "c801" + "00" * 200),
    ("c: {type: u16, computed: inet_checksum(packet)}, n: {type: u16, computed: len(d)}, d: bytes",
     {"d": b"\1\2"}, "fefb 0002 0102"),
    ("x: u4, c: {type: u4, computed: sum(packet) % 16}, d: u8", {"x": 1, "d": 3}, "13 03"),
    ("c: {type: u8, computed: sum(bytesof(p))}, p: Pair", {"p": {"a": 1, "b": 2}}, "03 0102"),
    ("c: {type: u8, computed: sum(x for x in d)}, d: bytes", {"d": b"\1\2"}, "03 0102"),
    ("c: {type: bytes, computed: 'md5(d)[:2]', size: 2}, d: bytes", {}, "d41d"),
    ("p: Port, class: u8, from: u8, type: u8, len: u8, self: u8, record: u8",
     {"class": 1, "from": 2, "type": 3, "len": 4, "self": 5, "record": 6}, "0000 010203040506"),
    ("m: {type: bytes, const: RIFF}, n: {type: bytes, const: 0xCAFE}", {}, "52494646 cafe"),
    ('m: {type: bytes, const: "\\xff\\x00"}, n: {type: bytes, default: [1, 2]}', {}, "ff00 0102"),
    ("k: {type: u8, enum: kind, const: big}, j: {type: u8, enum: {x: 7}, default: x}", {}, "0207"),
]  # fmt: skip


@pytest.mark.parametrize(("fields", "values", "wire"), ON_THE_WIRE)
def test_on_the_wire(fields, values, wire):
    format = message(fields, TYPES)
    round_trip(format, format.messages["M"]._build(**values), wire)


@pytest.mark.parametrize(
    ("fields", "wire", "field", "offset", "cause"),
    [
        ("a: u8, b: u32", "010203", "b", 1, "needs 4 bytes, but has 2"),
        ("a: u8", "0102", "M", 1, "1 byte left over"),
        ("a: u4, b: {type: u4, const: 1}", "02", "b", 0, "is 2, but should be 1"),
        ("a: cstring", "61", "a", 0, "zero byte"),
        ("a: {type: bytes, prefix: u64}", "ff" * 8, "a", 0, "but has 0"),
        ("a: {type: Pair, count: u32}", "ffffffff 0102 03", "a[1].b", 7, "needs 1 byte"),
        ("a: {type: Pair, size: 3}", "010203", "a", 2, "1 byte left over"),
        ("n: u8, a: {type: bytes, size: n - 2}", "01", "a", 1, "works out as -1"),
        ("n: u8, a: {type: u8, count: n - 2}", "01", "a", 1, "works out as -1"),
        ("n: u8, a: {type: bytes, size: 4 // n}", "00", "a", 1, "by zero"),
        ("k: u8, v: {switch: k, cases: {1: u8}}", "0200", "v", 1, "no case for 2"),
        ("n: {type: u8, computed: len(d)}, d: bytes", "0261", "n", 0, "is 2, but should be 1"),
        ("n: {type: u8, check: n < 3}", "03", "n", 0, "breaks the rule n < 3"),
        ("a: {type: u8, align: 4}", "0100", "a", 1, "padding"),
        ("a: varint", "ff" * 11, "a", 0, "varint"),
        ("a: {type: u8, until: item == 0}", "0101", "a[2]", 2, "needs 1 byte"),
        ("width: u8, a: {type: Scaled, repeat: rest}", "0001", "a[0]", 1, "takes no bytes"),
        ("a: dns_name", "c000", "a", 0, "pointer"),
        ("a: dns_name", "0161c000", "a", 0, "pointer"),
        ("a: dns_name", "4000", "a", 0, "reserved"),
        ("a: dns_name", "0161" * 128 + "00", "a", 0, "longer than 255"),
    ],
)
def test_malformed_names_field_offset_and_cause(fields, wire, field, offset, cause):
    found = fault(message(fields, TYPES), wire)
    assert found[:2] == (field, offset)
    assert cause in found[2]


@pytest.mark.parametrize(
    ("fields", "values", "complaint"),
    [
        ("a: u8", {"a": 256}, "M.a: 256 does not fit"),
        ("a: u8", {"a": -1}, "M.a: -1 does not fit"),
        ("a: i4, b: u4", {"a": 8}, "M.a: 8 does not fit"),
        ("a: u8", {"a": 1.5}, "M.a: takes a whole number"),
        ("a: bytes", {"a": "x"}, "M.a: takes bytes, not text"),
        ("a: {type: bytes, size: 1}", {"a": b"xy"}, "M.a: takes 1 byte, not 2"),
        ("a: {type: bytes, prefix: u8}", {"a": bytes(256)}, "M.a: its length, 256, does not fit"),
        ("n: {type: u8, computed: len(a)}, a: bytes", {"a": bytes(256)}, "M.n: 256 does not fit"),
        ("a: {type: u8, enum: kind}", {"a": "smal"}, "did you mean 'small'"),
        ("a: cstring", {"a": "x\0"}, "M.a: cannot hold"),
        ("a: u8, b: {value: a + 1}", {"b": 5}, "M.b: is virtual and works out as 1"),
        ("a: {type: u8, repeat: rest, size: 2}", {"a": [1]}, "M.a: takes 2 bytes, not 1"),
        ("a: ipv4", {"a": "1.2.3"}, "M.a: .* not a valid ipv4"),
        ("a: dns_name", {"a": "a..b"}, "M.a: each label"),
        ("a: {type: Pair, count: 1}", {"a": [{"b": "x"}]}, "M.a.b: takes a whole number"),
        ("alpha: u8", {"alfa": 1}, "no field 'alfa'; did you mean 'alpha'"),
        ("f: u8, a: {type: u8, when: f}", {"a": 1}, "M.a: is given, but is sent only when f"),
    ],
)
def test_what_cannot_be_sent_is_named(fields, values, complaint):
    with pytest.raises(EvaluationError, match=complaint):
        message(fields, TYPES).messages["M"]._build(**values)._encode()


def test_a_format_of_two_messages():
    sensor = load(SENSOR)
    report = builders(sensor).Report(readings=[{"unit": "pascal", "value": -2}], label="a")
    body = bytes.fromhex("01 01 10fffe 6100")
    decoded = round_trip(sensor, report, (body + zlib.crc32(body).to_bytes(4)).hex())
    assert (sensor.name, sensor.default_port) == ("sensor", 4000)
    assert report.count == decoded.count == 1
    assert decoded.readings[0].unit == "pascal"
    assert decoded.readings[0].unit == 1
    assert decoded.length is None
    assert fault(sensor, body.hex() + "00000000")[:2] == ("crc", 7)
    assert fault(sensor, "03") == ("kind", 0, "is 3, which fits no message")


def test_virtual_fields_follow_the_item_before():
    format = message("a: {type: Step, repeat: rest}, b: {type: Guarded, count: 0}", TYPES)
    assert [step.total for step in format.decode(b"\1\2\3").a] == [1, 3, 6]


def test_recursion_is_bounded():
    tree = message("root: Node", "types:\n  Node: {children: {type: Node, count: u8}}")
    round_trip(tree, tree.decode(b"\1" * 90 + b"\0"))
    assert "deeper than the limit" in fault(tree, "01" * 5000 + "00")[2]


def test_nested_lengths_of_varying_width_do_not_multiply_the_work():
    node = "{size: {type: varint, computed: sizeof(inner)}, inner: {type: Node, when: remaining}}"
    tree = message("root: Node", f"types:\n  Node: {node}")
    value = {}
    for _ in range(80):
        value = {"inner": value}
    assert round_trip(tree, builders(tree).M(root=value)).root.size == 80


def test_a_type_with_no_end_cannot_be_built():
    endless = message("t: T", "types: {T: {a: u8, t: {switch: peek, cases: {0: T, 1: T}}}}")
    with pytest.raises(EvaluationError, match="nest too deeply"):
        builders(endless).M()


def test_params_reach_expressions_and_constants():
    fields = "v: {type: u8, const: version}, c: {type: bytes, computed: 'md5(secret)[:1]'}"
    format = message(fields, "params: {secret: , version: 2}", secret="")
    round_trip(format, builders(format).M(), "02d4")


def test_a_variant_extends_a_format():
    vendor = load("""
        extends: tftp
        enums:
          error: {on_fire: 99}
        messages:
          Ack: {extends: Ack, window: u8}
          Hello: {extends: Data, block: {const: 0}}
    """)
    new = builders(vendor)
    assert vendor.default_port == 69
    round_trip(vendor, new.Ack(block=1, window=2), "0004 0001 02")
    round_trip(vendor, new.Error(code="on_fire"), "0005 0063 00")
    assert vendor.decode(b"\0\3\0\0")._name == "Hello"
    assert vendor.decode(b"\0\3\0\1")._name == "Data"


def test_many_messages_are_told_apart():
    lines = (f"  M{n}: {{k: {{type: u16, const: {n}}}, f{n}: u8}}" for n in range(500))
    format = load("messages:\n" + "\n".join(lines))
    for n in (0, 255, 256, 499):
        assert format.decode(n.to_bytes(2) + b"\0")._name == f"M{n}"
    assert fault(format, "01f4 00") == ("k", 0, "is 500, which fits no message")
    assert fault(format, "01f3")[0] == "f499"


def test_messages_without_constants_are_tried_in_order():
    format = load("messages: {Empty: , Short: {a: u8}, Long: {a: u8, b: bytes}}")
    names = [format.decode(bytes(size))._name for size in range(3)]
    assert names == ["Empty", "Short", "Long"]
