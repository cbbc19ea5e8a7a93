"""The examples of docs/formats.md send the bytes that they claim."""

import re

import pytest

from protest.codec.keys import FIELD_KEYS
from tests.codec.helpers import ROOT, builders, load

PAGE = (ROOT / "docs" / "formats.md").read_text()


@pytest.mark.parametrize("example", re.findall(r"(?s)```yaml\n(.*?)```", PAGE), ids=len)
def test_example(example):
    names = vars(builders(load(example)))
    claims = re.findall(r"(?m)^# (.*) -> (.*)", example)
    assert claims
    for expression, wire in claims:
        assert eval(expression, names)._encode() == bytes.fromhex(wire)


def test_every_key_is_described():
    assert [key for key in FIELD_KEYS if f"`{key}" not in PAGE] == []
