"""Short ways to load formats in tests."""

from functools import cache
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

from protest.codec import load_format
from protest.model.messages import Malformed, Record
from protest.model.sources import Source

ROOT = Path(__file__).parents[2]
BUNDLED = ["stenning", "tftp", "dns", "coap", "ntp", "stun"]


def find_bundled(name):
    path = ROOT / "formats" / f"{name}.yaml"
    return Source.read(path) if path.exists() else None


@cache
def bundled(name, **params):
    return load_format(find_bundled(name), params, find_bundled)


def load(text, **params):
    return load_format(Source("f.yaml", dedent(text).lstrip("\n")), params, find_bundled)


def message(fields, rest="", **params):
    """A format whose one message, M, has these fields."""
    return load(f"messages:\n  M: {{{fields}}}\n{dedent(rest)}", **params)


def builders(format):
    classes = format.messages | format.types
    return SimpleNamespace(**{name: cls._build for name, cls in classes.items()})


def afresh(value):
    """A copy made from the fields alone, which remembers nothing of the bytes."""
    if isinstance(value, list):
        return [afresh(item) for item in value]
    if isinstance(value, Record):
        return value._replace(**{name: afresh(held) for name, held in value._given().items()})
    return value


def round_trip(format, built, expected_hex=None):
    data, plain = built._render()
    assert data == built._encode()
    if expected_hex is not None:
        assert data.hex(" ") == bytes.fromhex(expected_hex).hex(" ")
    decoded = format.decode(data)
    assert decoded == built
    assert decoded._plain() == plain == built._plain()
    assert afresh(decoded)._encode() == data
    return decoded


def fault(format, hex_text):
    decoded = format.decode(bytes.fromhex(hex_text))
    assert isinstance(decoded, Malformed), decoded
    return decoded.field, decoded.offset, decoded.cause
