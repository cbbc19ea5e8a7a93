"""NVP has no outside implementation, so faults are planted in a copy of our own parties."""

import re
import shutil
import struct
from pathlib import Path

import pytest

from protest import load_format
from tests.support import ROOT, protest, run, verdicts


def copy_with(*edits):
    """The folder of a copy of the suite; each edit is (old text, new text) in one of its files."""
    folder = shutil.copytree(ROOT / "tests_atn/nvp", Path("copy/nvp"))
    for old, new in edits:
        scripts = [folder / f"{name}.atn" for name in ("conversation", "answerer", "caller")]
        (path,) = (each for each in scripts if old in each.read_text())
        path.write_text(path.read_text().replace(old, new))
    return folder


def against_answerer(test, *edits, **params):
    against = str(copy_with(*edits) / "answerer.atn")
    return run(test, against=against, params=params, simulate=True)


def first_in_anywhere(arc):
    return "    anywhere:\n", f"    anywhere:\n        {arc}\n"


# The lines of the examples in RFC 741 §4, as (link in octal, words).
@pytest.mark.parametrize(
    ("link", "words", "message", "fields"),
    [
        (0o377, [1, 5, 6, 0o360], "Calling", {"who": 5, "whom": 6, "reply_link": 0o360}),
        (0o350, [1, 5, 6], "Calling", {"who": 5, "whom": 6}),
        (0o340, [2, 1], "Goodbye", {"reason": "busy"}),
        (0o340, [2], "Goodbye", {}),
        (0o360, [6, 0o350], "Ready", {"reply_link": 0o350}),
        (0o350, [3, 4, 3, 976, 1040, 2016], "CanYouDo", {"what": 4, "hows": [976, 1040, 2016]}),
        (0o360, [4, 2, 150], "CanDo", {"what": 2, "how": 150}),
        (0o340, [5, 4, 976], "Cannot", {"what": 4, "how": 976}),
        (0o350, [12, 1], "Renegotiate", {"master": 1}),
        (0o360, [13, 1], "Approval", {"master": 1}),
        (0o350, [6], "Ready", {}),
        (0o350, [8], "Inquiry", {}),
        (0o360, [9], "Ringing", {}),
        (0o350, [10, 1234], "EchoRequest", {"id": 1234}),
        (0o360, [11, 1234], "Echo", {"id": 1234}),
    ],
)
def test_the_examples_of_the_rfc(link, words, message, fields):
    nvp, wire = load_format("nvp"), struct.pack(f"!BB{len(words)}H", link, 0, *words)
    assert nvp.encode(message, link=link, **fields) == wire
    decoded = nvp.decode(wire)
    assert nvp.type_of(decoded) == message
    assert {name: getattr(decoded, name) for name in fields} == fields


def test_the_example_with_a_missing_word_is_malformed():
    nvp = load_format("nvp")
    assert nvp.type_of(nvp.decode(struct.pack("!BB3H", 0o350, 0, 3, 10, 1))) == "malformed"


FAULTS = [
    ("call[224]", "fail", ("k = call.reply_link", "k = 0o360")),
    ("assigned_link", "warn", ("l = 0o350, ring = 300ms, answerer", "l = 7, ring = 0s, answerer")),
    ("refused_offers[0]", "fail", ("sorted(untried[1:], key", "sorted(untried, key")),
    ("reason_of_failure", "warn", ('reason="incompatible"', 'reason="problems"')),
    (
        "version_settles",
        "warn",
        ("    state Agreed:\n", "    state Agreed:\n        when 2 not in agreed -> Asked:\n"
         "            asked, untried = 2, [62]\n"
         "            send CanYouDo(link=sends_on, what=2, hows=[62])\n"),
    ),
    ("acceptance_of_something_else", "warn", ("what=asked, how=untried[0])", "what=asked)")),
    (
        "early_inquiry",
        "fail",
        first_in_anywhere("recv Inquiry -> stay: send Ready(link=sends_on)"),
    ),
    ("inquiry[6]", "fail", ("Inquiry(link=hears_on) -> stay:", "Inquiry(fill=b'') -> stay:")),
    ("echo[1234]", "fail", ("id=m.id", "id=m.id % 256")),
    (
        "unknown_message[14]",
        "warn",
        first_in_anywhere("recv Unknown -> pop None: send Goodbye(link=sends_on, reason=8)"),
    ),
    ("approval[256]", "fail", ("master=m.master, ok=1", "master=1, ok=1")),
    ("slave[no such version]", "fail", ("held.hows if how in possible", "possible")),
    ("no_second_ringing", "fail", ("answers and is_first and ring", "answers and ring")),
    ("goodbye[None]", "fail", first_in_anywhere("recv Goodbye(reason=None) -> stay")),
]  # fmt: skip


@pytest.mark.parametrize(("case", "verdict", "edit"), FAULTS, ids=[each[0] for each in FAULTS])
def test_each_test_finds_its_fault(case, verdict, edit):
    assert against_answerer(f"nvp.conformance.{case}", edit).results[0].verdict == verdict


def test_no_test_is_left_without_a_fault():
    written = re.findall(r"(?m)^test (\w+)", (ROOT / "tests_atn/nvp/conformance.atn").read_text())
    assert {case.partition("[")[0] for case, *_ in FAULTS} == set(written)


@pytest.mark.parametrize(
    ("params", "edits"),
    [
        ({"ring": "0s"}, []),
        ({"ring": "8s"}, []),
        ({"yields": "no", "answerer_versions": "1"}, []),
        ({"busy": "yes"}, []),
        ({}, [first_in_anywhere("recv EchoRequest -> stay")]),
        ({}, [first_in_anywhere("recv Renegotiate -> stay")]),
        ({}, [("send CanYouDo(link=sends_on,", "send Unknown(link=sends_on, code=99)\n"
               "            send CanYouDo(fill=b'\\0\\0', link=sends_on,")]),
    ],
)  # fmt: skip
def test_a_legal_answerer_raises_no_alarm(params, edits):
    finished = against_answerer("nvp.conformance", *edits, answerer_talks="20s", **params)
    assert set(verdicts(finished).values()) <= {"pass", "skip"}


@pytest.mark.parametrize("params", [{}, {"leads": "yes"}, {"leads": "yes", "yields": "no"}])
@pytest.mark.parametrize("sides", [("caller", "answerer"), ("answerer", "caller")])
def test_each_side_tests_the_other(sides, params):
    (result,) = run(f"nvp.{sides[0]}", against=f"nvp.{sides[1]}", params=params).results
    assert result.verdict == "pass"
    assert "4: 976" in result.remarks[0].text


@pytest.mark.parametrize(
    ("test", "other", "edit"),
    [
        ("caller", "answerer", ("send Ringing(link=sends_on)", "send Ringing(link=hears_on)")),
        ("answerer", "caller", ("what=held.what, how=how", "what=held.what, how=how + 1")),
        ("answerer", "caller", ("send Calling(link=l,", "send Calling(link=CALL_LINK,")),
    ],
)
def test_each_side_finds_incorrect_behaviour(test, other, edit):
    against = str(copy_with(edit) / f"{other}.atn")
    assert run(f"nvp.{test}", against=against, simulate=True).exit_status == 1


def test_negotiation_ends_in_agreement_or_goodbye():
    assert protest("verify", "nvp.agreement").returncode == 0
    forgetful = copy_with(("                agreed[held.what] = how\n", ""))
    assert protest("verify", forgetful / "agreement.atn").returncode == 1
