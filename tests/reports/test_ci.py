from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.reports.runs import COUNTING, MARKUP, cli, counting, hostile, simulated
from tests.support import write

EACH_VERDICT = """
    format stenning

    test ends():
        each verdict in ["pass", "warn", "fail", "skip", "inconclusive", "error"]
        send Msg(seq=1)
        expect Ack
        if verdict == "warn": warn "odd"
        check verdict != "fail", "wrong"
        if verdict == "skip": skip "unsupported"
        if verdict == "inconclusive": inconclusive "unclear"
        x = 1 // (verdict != "error")

    network server():
        expect Msg
        send Ack(seq=1)
"""


def run_counting(*words, script=COUNTING):
    return cli("run", write("my.atn", script), "--against", "my.atn::server", "--simulate", *words)


def test_junit_has_each_verdict_with_its_diagnostic():
    assert run_counting("--junit", "new/junit.xml", script=EACH_VERDICT).status == 2
    suite = ElementTree.parse("new/junit.xml").find("testsuite")
    totals = [suite.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert totals == ["6", "1", "2", "1"]
    assert {case.get("name"): [each.tag for each in case] for case in suite.iter("testcase")} == {
        "ends[pass]": [],
        "ends[warn]": ["system-out"],
        "ends[fail]": ["failure"],
        "ends[skip]": ["skipped"],
        "ends[inconclusive]": ["error"],
        "ends[error]": ["error"],
    }
    failure = suite.find("testcase/failure")
    assert failure.get("message") == "wrong"
    assert "at my.atn:8" in failure.text
    assert 'but verdict = "fail"' in failure.text


def test_junit_stays_valid_xml():
    hostile()
    cli("export", "run", "--junit", "junit.xml")
    failure = ElementTree.parse("junit.xml").find(".//failure")
    assert failure.get("message").startswith(MARKUP + "\\x1b]0;")
    assert len(failure) == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--junit", "."), "is a folder"),
        (("--junit", "my.atn"), "would overwrite my.atn"),
        (("--junit", "my.atn/junit.xml"), "cannot write"),
        (("--baseline", "nowhere"), "--baseline: nowhere is not a run folder"),
    ],
)
def test_a_wrong_path_is_found_before_the_run(words, message):
    done = run_counting(*words)
    assert (done.status, message in done.err) == (2, True)
    assert not Path("protest-runs").exists()


def test_no_view_overwrites_a_run():
    counting()
    before = Path("run/trace.jsonl").read_bytes()
    assert cli("report", "run", "--html", "run/trace.jsonl").status == 2
    assert Path("run/trace.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("wrong_at", "status", "said"),
    [
        (2, 0, "0 new, 1 known, 0 fixed"),
        (1, 1, "1 new, 1 known, 0 fixed\n  new: first"),
        (0, 0, "0 new, 0 known, 1 fixed\n  fixed: counts"),
    ],
)
def test_only_failures_that_are_new_since_the_baseline_count(wrong_at, status, said):
    counting("old", wrong_at=2)
    done = run_counting("--baseline", "old", "-p", f"wrong_at={wrong_at}")
    assert (done.status, said in done.out) == (status, True)


def test_a_baseline_excuses_no_error_and_no_doubt():
    simulated(EACH_VERDICT, "old")
    assert run_counting("--baseline", "old", script=EACH_VERDICT).status == 2
    assert run_counting("--baseline", "old", "--exclude", "error", script=EACH_VERDICT).status == 3
