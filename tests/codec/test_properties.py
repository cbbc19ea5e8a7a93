"""Properties of generated formats, and of the bundled ones on any bytes."""

import contextlib

import msgspec
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from protest.model.errors import ProtestError
from protest.model.messages import Malformed
from tests.codec.helpers import BUNDLED, afresh, builders, bundled, find_bundled, load, round_trip

seeded = settings(
    derandomize=True,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
LABELS = st.text("abC-", min_size=1, max_size=3)
SCALARS = [
    ("u8", st.integers(0, 255)),
    ("{type: u24, endian: little}", st.integers(0, 2**24 - 1)),
    ("i64", st.integers(-(2**63), 2**63 - 1)),
    ("{type: u16, enum: {a: 1}}", st.sampled_from(["a", 1, 2])),
    ("f32", st.floats(width=32, allow_nan=False)),
    ("varint", st.integers(0, 2**64 - 1)),
    ("cstring", st.text("aé€", max_size=4)),
    ("{type: bytes, size: 2}", st.binary(max_size=2)),
    ("{type: string, prefix: u8}", st.text(max_size=4)),
    ("ipv6", st.ip_addresses(v=6).map(str)),
    ("dns_name", st.lists(LABELS, max_size=3).map(".".join)),
]


def shape(draw, types, depth):
    """The YAML of a type that ends by itself, and a strategy for its values."""
    kind = draw(st.sampled_from(["scalar", "list", "record"] if depth else ["scalar"]))
    if kind == "scalar":
        return draw(st.sampled_from(SCALARS))
    if kind == "record":
        fields, values = record(draw, types, depth - 1)
        types.append(f"T{len(types)}: {fields}")
        return f"T{len(types) - 1}", values
    item, values = shape(draw, types, depth - 1)
    bound = draw(st.sampled_from(["count: u8", "prefix: varint, repeat: rest"]))
    return f"{{type: {item}, {bound}}}", st.lists(values, max_size=3)


def record(draw, types, depth):
    lines, parts = [], []
    for n in range(draw(st.integers(1, 3))):
        a, values = shape(draw, types, depth)
        b, others = draw(st.sampled_from(SCALARS))
        f, g, width = f"f{n}", f"g{n}", draw(st.sampled_from(["u16", "varint"]))
        alone = st.fixed_dictionaries({f: values})
        flagged = st.fixed_dictionaries({f: values, g: st.just(1)})
        line, part = draw(st.sampled_from([
            (f"{f}: {a}", alone),
            (f"{f}: {{type: {a}, align: 4}}", alone),
            (f"{g}: {{type: {width}, computed: sizeof({f})}}, {f}: {{type: {a}, size: {g}}}",
             alone),
            (f"{f}: {a}, {g}: {{type: u32, computed: crc32(before)}}", alone),
            (f"{f}: {a}, {g}: {{type: u16, computed: crc16(bytesof({f}))}}", alone),
            (f"{g}: u3, h{n}: i5, {f}: {{type: {a}, when: {g}}}", flagged | st.just({f"h{n}": -3})),
            (f"{g}: u8, {f}: {{switch: {g}, cases: {{1: {a}, default: {b}}}}}",
             flagged | st.fixed_dictionaries({f: others})),
            (f"{g}: {{type: u8, computed: len({f})}}, {f}: {{type: {a}, count: {g}}}",
             st.fixed_dictionaries({f: st.lists(values, max_size=2)})),
        ]))  # fmt: skip
        lines.append(line)
        parts.append(part)
    merged = st.tuples(*parts).map(lambda dicts: {k: v for d in dicts for k, v in d.items()})
    return f"{{{', '.join(lines)}}}", merged


@st.composite
def mutated(draw, data):
    start = draw(st.integers(0, len(data)))
    return data[:start] + draw(st.binary(max_size=3)) + data[start + draw(st.integers(0, 3)) :]


def check_any_bytes(format, data):
    decoded = format.decode(data)
    msgspec.json.encode(decoded._plain())
    assert decoded._encode() == data
    assert all(0 <= start <= end <= len(data) for _, start, end in format.spans(data))
    if isinstance(decoded, Malformed):
        assert 0 <= decoded.offset <= len(data)
    else:
        assert format.decode(afresh(decoded)._encode())._name == decoded._name


@settings(seeded, max_examples=150)
@given(st.data())
def test_decode_after_encode_is_the_identity(data):
    types = []
    fields, values = record(data.draw, types, depth=2)
    format = load(f"types: {{{', '.join(types)}}}\nmessages: {{M: {fields}}}")
    built = builders(format).M(**data.draw(values))
    assert hash(round_trip(format, built)) == hash(built)
    check_any_bytes(format, data.draw(mutated(built._encode())))


SAMPLES = {
    "stenning": "00 00000001 6162",
    "tftp": "0001 6100 6f6374657400 6100 3100",
    "dns": "0001 8180 0001 0001 0000 0001 016100 000f 0001 c00c 000f 0001 00000001"
    "0006 0001 0162c00c 00 0029 04d0 00008000 0004 00030000",
    "coap": "41010001 74 b161 d2240100 ff21",
    "ntp": "23" + "00" * 47 + "0104001c" + "00" * 24 + "00000001" + "11" * 16,
    "stun": f"0101 0018 2112a442 {'01' * 12}00200008 0001a147e112a643 00090005 0000041478000000",
}


@pytest.mark.parametrize("name", BUNDLED)
@settings(seeded, max_examples=150)
@given(st.data())
def test_no_bytes_make_a_decoder_raise(name, data):
    sample = bytes.fromhex(SAMPLES[name])
    check_any_bytes(bundled(name), data.draw(mutated(sample).flatmap(mutated) | st.binary()))


@pytest.mark.parametrize("name", BUNDLED)
def test_every_bundled_format_can_be_broken(name):
    format = bundled(name)
    variants = format.decode(bytes.fromhex(SAMPLES[name]))._broken()
    assert 3 <= len(variants) == len({variant.name for variant in variants}) <= 120
    assert all(isinstance(format.decode(variant.bytes), Malformed) for variant in variants)


@settings(seeded, max_examples=200)
@given(st.sampled_from(BUNDLED), st.data())
def test_a_damaged_format_loads_or_is_refused(name, data):
    words = find_bundled(name).text.split(" ")
    places = st.sampled_from([index for index, word in enumerate(words) if word])
    words[data.draw(places)] = words[data.draw(places)]
    with contextlib.suppress(ProtestError):
        format = load(" ".join(words))
        format.decode(bytes.fromhex(SAMPLES[name]))._plain()
        for build in vars(builders(format)).values():
            build()._render()
