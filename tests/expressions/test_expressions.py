import pytest

from protest.expressions import (
    EVALUATION_FAULTS,
    Budget,
    Translator,
    explain_fault,
    nodes,
    parse_expression,
    runtime_namespace,
)
from protest.model.errors import SourceError
from protest.model.sources import Source


def evaluate(text):
    problems, namespace = [], runtime_namespace(Budget())
    tree = Translator(problems).translate(parse_expression(text, Source("x", text), 0))
    if problems:
        raise SourceError(*problems)
    nodes.execute([nodes.assign("value", tree)], "x", namespace)
    return namespace["value"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[200ms, 200 ms, 1.5s, 2min, 500us, 1h]", [0.2, 0.2, 1.5, 120, 0.0005, 3600]),
        ('"2s" + f"{2s} {{2s}}"', "2s2.0 {2s}"),
        ("dict(class=1, from=2)", {"class": 1, "from": 2}),
        ("[a * b for a, b in zip([1, 2], [3, 4]) if a > 1]", [8]),
        ('[x for x in {"b", "c", "a"}]', ["a", "b", "c"]),
        ("1 < 2 <= 2 != 3", True),
        ("implies(False, 1 // 0)", True),
        ("any(1 // n == 1 for n in [1, 0])", True),
        ("[first([]), first([4, 5]), one([6])]", [None, 4, 6]),
        ('[to_int("12"), to_int("1x"), to_int(" 1"), to_int(b"\\1\\0")]', [12, None, None, 256]),
        ('sorted(["bb", "a"], key=len) + [max([1, 2], key=lambda n: -n)]', ["a", "bb", 1]),
        ('f"{255:04x} {[1, None]}"', "00ff [1, None]"),
        ('address("::1", 69) == "[::1]:69"', True),
        ('crc32(b"123456789")', 0xCBF43926),
        ('crc16(b"123456789")', 0x29B1),
        ('inet_checksum(from_hex("0001f203f4f5f6f7"))', 0x220D),  # RFC 1071 §3
        (
            '[inet_checksum(b""), inet_checksum(b"\\xff\\xff"), inet_checksum(b"\\1")]',
            [65535, 0, 65279],
        ),
        ('hmac("Jefe", "what do ya want for nothing?", "md5").hex()[:8]', "750c783e"),
        ('xor(b"\\1\\2\\3", b"\\1\\1")', b"\0\3\2"),
        ('pack("HB", 1, 2) + ip("10.0.0.1")', b"\0\1\2\n\0\0\1"),
    ],
)
def test_values(text, value):
    assert evaluate(text) == value


@pytest.mark.parametrize(
    "text",
    [
        "().__class__",
        '__import__("os")',
        'open("x")',
        '"{0.real}".format(1)',
        'sorted([1], key="{0.real}".format)',
        'sorted([1], **{"key": 1})',
        "(lambda: 1)()",
        "[len][0]([])",
        "(x := 1)",
        "[1].append(2)",
        "[1 for x.y in [1]]",
    ],
)
def test_what_could_leave_the_subset_is_refused_before_it_runs(text):
    with pytest.raises(SourceError):
        evaluate(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('"a" == b"a"', "text with bytes"),
        ('b"a" != "a"', "text with bytes"),
        ('"a" in [b"a"]', "text with bytes"),
        ('["a"] == [b"a"]', "text with bytes"),
        ("9 ** 9 ** 9", "limit"),
        ("1 << 10 ** 9", "limit"),
        ('b"x" * 10 ** 12', "limit"),
        ("list(range(10 ** 9))", "limit"),
        ("range(10 ** 30)", "limit"),
        ("bytes(10 ** 12)", "limit"),
        ('"x".ljust(10 ** 12)', "limit"),
        ('f"{1:999999999999}"', "at most"),
        ('"%999999999999d" % 1', "f-string"),
        ("[0 for a in range(10 ** 6) for b in range(10 ** 6) if a < 0]", "endless"),
        ('{"a": 1}["b"]', 'there is no key "b"'),
    ],
)
def test_faults_name_their_cause(text, cause):
    with pytest.raises(EVALUATION_FAULTS) as caught:
        evaluate(text)
    assert cause in explain_fault(caught.value)
