"""Pasted text and habits from other languages: each message names the cause."""

import pytest

from protest.expressions import show
from protest.library import Library
from protest.library.checking import check_all
from protest.model.errors import SourceError
from tests.codec.helpers import load
from tests.support import protest, run, write

OPEN, CLOSE, APOSTROPHE, DASH = "\u201c", "\u201d", "\u2019", "\u2013"
FORMAT = "messages:\n  M:\n    "
TEST = "format stenning\ntest t():\n    "


def assert_refused(name, marked, cause):
    """`^` stands before the place that the one message must point at."""
    write(name, marked.replace("^", ""))
    with pytest.raises(SourceError) as caught:
        check_all(Library(), [name])
    (problem,) = caught.value.problems
    before = marked.partition("^")[0].split("\n")
    assert (problem.position.line, problem.position.column) == (len(before), len(before[-1]) + 1)
    assert cause in problem.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: u8\n^\xa0\xa0\xa0\xa0b: u8", "no-break"),
        ("a:^\xa0u8\n    b: u8", "no-break"),
        ("a: u8^\xa0\n", "no-break"),
        ("a: u8^\u200b", "invisible"),
        (f"a: {{type: string, const: ^{OPEN}SIP{CLOSE}}}", "curly quote"),
        (f"a: {{type: string, terminator: ^{OPEN}: {CLOSE}}}", "curly quote"),
        (f"a: {{type: bytes, size: remaining ^{DASH} 2}}", "typographic dash"),
        (r"a: {type: string, terminator: ^'\r\n'}", "only in double quotes"),
        (r"a: {type: string, const: ^\r\n}", "only in double quotes"),
        ("^a:u8", "space after the colon"),
        ("a: {^type:u8}", "space after the colon"),
        ("^- a: u8", "leave out the dashes"),
        ("a: ^uint16_t", "did you mean 'u16'"),
        ("a: ^bytes[16]", "{type: bytes, size: 16}"),
        ("a: ^u8[4]", "{type: u8, count: 4}"),
        ("a: {type: bytes, ^length: 16}", "did you mean 'size'"),
        ("a: {type: u8, computed: len(^self)}", "sizeof(self)"),
        ("^a: bytes\n    crc: u16", "'crc' gets none"),
        ("^a: {type: u8, repeat: rest}\n    crc: u16", "'crc' gets none"),
    ],
)
def test_in_a_format(text, cause):
    assert_refused("f.yaml", FORMAT + text, cause)


def test_what_is_meant_stays():
    format = load(
        f"{FORMAT}a:  # {OPEN}a{CLOSE}\n"
        f"      description: the {OPEN}first{CLOSE}\xa0field\n"
        "      type: string\n"
        f'      const: "{OPEN}\xa0"\n'
        f"    b: {{type: string, const: l{APOSTROPHE}eau}}\n"
        "    c: {type: bytes, size: remaining - 1}\n"
        "    d: u8\n"
    )
    assert format.decode(f"{OPEN}\xa0l{APOSTROPHE}eau12".encode()).c == b"1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pass\n^\xa0\xa0\xa0\xa0pass", "no-break"),
        (f"note ^{OPEN}two words{CLOSE}", "curly quote"),
        (f'note ^{OPEN}half"', "curly quote"),
        ("note [1,^\xa02]", "no-break"),
        (f"note 3 ^{DASH} 2", "typographic dash"),
        ("send ^push t()", "push is a statement"),
        ("note [^push t()]", "push is a statement"),
        ("^t()", "write push t(...)"),
        ("ack = ^expect Ack", "expect PATTERN as x"),
        ("expect ^Ack or Msg", "a recv arc for each"),
        ("expect Ack as ack:^\n        pass", "opens no block"),
        ("expect Ack ^timeout 1s", "within DURATION"),
        ('note md5(b"a").^hexdigest()', "bytes already"),
        ("pass\n^def f(x):\n    return x", "def NAME(PARAMETERS) = VALUE"),
        ("pass\n^import hashlib", "from SCRIPT import NAME"),
        ("pass\n^PORT = 3", "const PORT = VALUE"),
    ],
)
def test_in_a_script(text, cause):
    assert_refused("s.atn", TEST + text, cause)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ([f"{DASH}p", "secret=x"], 2, "typographic dash"),
        (["-p", f"secret={OPEN}x{CLOSE}"], 2, "curly quote"),
        (["--params", "pasted.yaml"], 2, "pasted.yaml:1:10: this is a no-break"),
        (["-p", f'secret="{OPEN}x{CLOSE}"'], 0, "1 pass"),
    ],
)
def test_in_options(words, status, said):
    write("pasted.yaml", "secret: x\xa0\n")
    write("s.atn", f'{TEST}send Msg(seq=1)\n    expect Ack\nparam secret = "s"\n')
    done = protest("run", "s.atn", *words, "--against", "stenning.receiver", "--simulate")
    assert done.returncode == status
    assert said in done.stdout + done.stderr


@pytest.mark.parametrize("sum", ['"a" + b"b"', 'b"a" + "b"'])
def test_text_joined_to_bytes(sum):
    script = write("s.atn", f"{TEST}note md5({sum})")
    (result,) = run(script, against="stenning.receiver", simulate=True).results
    assert "text and bytes cannot be joined" in result.reason


def test_a_digest_is_shown_in_hex_and_text_as_text():
    assert show(bytes.fromhex("0e0ae32b9b4bf47b")) == 'from_hex("0e0ae32b9b4bf47b")'
    assert show(b"SIP/2.0 200 OK\r\n") == r"b'SIP/2.0 200 OK\r\n'"
