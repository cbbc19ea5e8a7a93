"""`decode(Type, data)` in a format's expressions."""

import pytest

from protest.model.errors import SourceError
from tests.codec.helpers import load

FORMAT = """
    types:
      Pair: {{left: u8, right: u8}}
      Endless:
        data: bytes
        again: {{value: 'decode(Endless, data)'}}
    messages:
      Split:
        head: {{type: bytes, size: 1}}
        gap: u8
        tail: bytes
        whole: {{value: 'decode({}, head + tail)'}}
"""


def test_pieces_are_read_as_one_record():
    whole = load(FORMAT.format("Pair")).decode(b"\1\0\2").whole
    assert (whole.left, whole.right) == (1, 2)


def test_bytes_that_do_not_fit_make_the_packet_malformed():
    found = load(FORMAT.format("Pair")).decode(b"\1\0\2\3")
    assert (found.field, found.cause) == ("whole", "01 02 03 is no Pair: 1 byte left over")


def test_endless_decoding_makes_the_packet_malformed():
    assert load(FORMAT.format("Endless")).decode(b"\1\0\2").field == "whole"


def test_an_unknown_type_is_found_on_loading():
    with pytest.raises(SourceError, match=r"unknown type 'Pear'"):
        load(FORMAT.format("Pear"))
