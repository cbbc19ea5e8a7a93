"""Messages as values: changing, lying, comparing, showing and breaking them."""

import copy

import msgspec
import pytest

from protest.model.errors import EvaluationError
from protest.model.messages import Malformed
from tests.codec.helpers import builders, bundled, fault, load, message, round_trip

NESTED = """
    types:
      Item: {size: {type: u8, computed: len(data)}, data: {type: bytes, size: size}}
    messages:
      M:
        magic: {type: u8, const: 7}
        length: {type: u8, computed: sizeof(items)}
        items: {type: Item, repeat: rest, size: length}
        sum: {type: u8, computed: sum(before) % 256}
"""
NAMES = "names: {type: dns_name, repeat: rest}"


@pytest.fixture(scope="module")
def nested():
    return load(NESTED)


def test_naming_a_constant_or_computed_field_overrides_only_it(nested):
    new = builders(nested)
    lie = new.M(magic=8, items=[new.Item(size=9, data=b"a")])
    data, plain = lie._render()
    assert data == bytes([8, 2, 9, 97, 116])
    assert plain == {"magic": 8, "length": 2, "items": [{"size": 9, "data": "61"}], "sum": 116}
    assert new.M(length=5)._replace(items=[])._encode() == bytes([7, 5, 12])
    assert new.M(length=5)._replace(length=None) == new.M()
    assert new.M(length=5) != new.M() == new.M(length=0)


def test_a_changed_message_has_its_computed_fields_made_right(nested):
    received = nested.decode(bytes([7, 2, 1, 1, 11]))
    changed = received._replace(items=[received.items[0]._replace(data=b"\1\1")])
    assert (changed.length, changed.items[0].size, changed._raw) == (3, 2, None)
    round_trip(nested, changed, "07 03 020101 0e")
    assert received.length == 2


def test_a_received_message_keeps_its_bytes_until_it_is_changed():
    format = message(f"id: u8, {NAMES}")
    uncompressed = b"\1\1a\0\1a\0"
    received = format.decode(uncompressed)
    assert received._render() == (uncompressed, {"id": 1, "names": ["a", "a"]})
    assert received._replace(id=2)._encode() == b"\2\1a\0\xc0\1"


def test_a_field_goes_when_its_condition_ceases_to_hold():
    format = message("flag: u8, extra: {type: u8, when: flag}")
    absent = format.decode(b"\1\5")._replace(flag=0)
    assert (absent.extra, absent._encode()) == (None, b"\0")
    with pytest.raises(EvaluationError, match="sent only when flag"):
        absent._replace(extra=1)


def test_equal_messages_hash_alike_and_copy_cheaply(nested):
    built = builders(nested).M(items=[{"data": b"x"}])
    received = nested.decode(built._encode())
    received._source, received._arrival = ("host", 1), 2.0
    assert len({built, received, builders(nested).M(), nested.decode(b""), nested.decode(b"")}) == 3
    assert copy.deepcopy([received]) == [built]
    assert (built._raw, built._source, built._arrival) == (None, None, None)
    assert repr(built) == "M(magic=7, length=2, items=[Item(size=1, data=b'x')], sum=130)"


def test_a_field_of_another_record_reads_as_none():
    tftp = bundled("tftp")
    assert tftp.decode(b"\0\4\0\1").filename is None
    assert tftp.decode(b"").block is None
    with pytest.raises(AttributeError):
        tftp.decode(b"\0\4\0\1").blok  # noqa: B018


def test_text_that_is_not_utf8_survives():
    format = message("id: u8, text: cstring")
    received = format.decode(b"\0caf\xe9\0")
    assert received._replace(id=1)._encode() == b"\1caf\xe9\0"
    assert msgspec.json.encode(received._plain()) == rb'{"id":0,"text":"caf\\xe9"}'


@pytest.mark.parametrize(
    ("given", "held", "wire"),
    [
        (["a.B.", ".", ""], ["a.B", "", ""], "0161014200 00 00"),
        (["x.y", "w.x.y", "X.y"], None, "0178017900 0177c000 0158c002"),
        ([r"a\.b.c\\", r"\000\032\255.c\\"], None, "03612e62 02635c 00 030020ff c004"),
        ([r"\065 é"], [r"A\032\195\169"], "044120c3a900"),
    ],
)
def test_names_keep_their_case_and_their_odd_bytes(given, held, wire):
    format = message(NAMES)
    assert round_trip(format, builders(format).M(names=given), wire).names == (held or given)


def test_bytes_stand_in_for_a_record_a_case_or_a_name():
    format = message("n: dns_name, p: P, v: {switch: 1, cases: {1: u32}}", "types: {P: {a: u16}}")
    assert builders(format).M(n=b"\xc0", p=b"\1", v=b"\2")._render() == (
        b"\xc0\1\2",
        {"n": "c0", "p": "01", "v": "02"},
    )


def test_the_candidate_that_got_furthest_is_blamed():
    format = load("messages: {A: {a: u8}, B: {a: u8, b: u8, c: u16}}")
    assert fault(format, "010203") == ("c", 2, "needs 2 bytes, but has 1 (read as B)")


def test_spans_reach_into_lists_and_stop_where_the_packet_does(nested):
    whole = [("magic", 0, 1), ("length", 1, 2), ("items", 2, 4), ("items[0]", 2, 4)]
    inner = [("items[0].size", 2, 3), ("items[0].data", 3, 4)]
    assert nested.spans(bytes([7, 2, 1, 1, 11])) == [*whole, *inner, ("sum", 4, 5)]
    assert nested.spans(bytes([7, 2, 9, 1, 11])) == [*whole, *inner]


def test_broken_variants_are_malformed_and_named(nested):
    variants = dict(builders(nested).M(items=[{"data": b"ab"}] * 50)._broken())
    assert all(isinstance(nested.decode(data), Malformed) for data in variants.values())
    assert len(set(variants.values())) == len(variants) < 50
    assert {"empty", "cut inside items[49].data", "magic wrong", "sum wrong"} <= variants.keys()
    lie = variants["length one too large"]
    assert (lie[1], lie[-1]) == (151, sum(lie[:-1]) % 256)


def test_broken_names_and_prefixes():
    format = message("name: dns_name, text: {type: bytes, prefix: u8}")
    variants = dict(builders(format).M(name="a", text=b"x")._broken())
    assert variants["name points to itself"].startswith(b"\xc0\0")
    assert variants["prefix of text too large"].endswith(b"\2x")


@pytest.mark.parametrize(
    ("record", "field", "value", "complaint"),
    [
        ("Error", "code", "disk_ful", "did you mean 'disk_full'"),
        ("Error", "code", "disk_full", None),
        ("Data", "data", "text", "takes bytes, not text"),
        ("Rrq", "filename", b"x", "takes text, not bytes"),
        ("Ack", "block", 65536, "does not fit"),
        ("Ack", "block", 65535, None),
    ],
)
def test_literals_are_checked(record, field, value, complaint):
    found = bundled("tftp").check_literal(record, field, value)
    assert found is None if complaint is None else complaint in found
