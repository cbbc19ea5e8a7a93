"""A dead target never passes and is never blamed."""

import time

import pytest

from tests.scripts import acknowledge, outcome, play, script, silent
from tests.support import free_port, run, verdicts

ALIVE = """
        network alive():
            send Msg(seq=77)
            expect any
"""
CASES = """
        test answer():
            send Msg(seq=1)
            expect Ack
        test quiet():
            send Msg(seq=1)
            silence 50ms
        test own_timer():
            send Msg(seq=1)
            state A:
                recv Ack -> pop
                after 100ms -> fail "no answer"
        test optional():
            cites MAY "x"
            send Msg(seq=1)
            expect Ack
"""


def only_the_probe(data, source, sock):
    return b"garbage counts too" if data[4] == 77 else None


@pytest.mark.parametrize("alive", ["", ALIVE], ids=["no probe", "probe"])
def test_a_silent_port(alive):
    finished = play(alive + CASES, silent, timeout=0.3)
    assert set(verdicts(finished).values()) == {"inconclusive"}
    assert finished.exit_status == 3


def test_a_closed_port_is_named():
    finished = run(script(ALIVE + CASES), target=f"127.0.0.1:{free_port()}")
    assert set(verdicts(finished).values()) == {"inconclusive"}
    assert all("the port is closed" in result.reason for result in finished.results)


def test_a_live_target_is_blamed_for_a_missed_deadline():
    finished = play(ALIVE + CASES, only_the_probe, timeout=0.6)
    expected = {"answer": "fail", "quiet": "pass", "own_timer": "fail", "optional": "skip"}
    assert verdicts(finished) == expected


def test_one_lost_probe_is_no_death():
    probes = []

    def answer(data, source, sock):
        probes.append(data)
        return only_the_probe(data, source, sock) if len(probes) > 2 else None

    assert verdicts(play(ALIVE + CASES, answer, include=["quiet"])) == {"quiet": "pass"}


def test_a_target_that_works_through_a_queue_is_not_dead():
    def one_at_a_time(data, source, sock):
        time.sleep(0.1 * (data[4] == 1))
        return acknowledge(data, source, sock)

    cases = """
        test crowd():
            each n in range(30)
            send Msg(seq=1)
            expect Ack
        test later():
            exclusive
            send Msg(seq=2)
            expect Ack
    """
    found = verdicts(play(ALIVE + cases, one_at_a_time, timeout=0.6))
    assert (found["later"], set(found.values())) == ("pass", {"pass", "warn"})


def test_skip_and_error_stand_regardless():
    text = (
        ALIVE + '        test s():\n            skip "x"\n        test e():\n            x = 1 // 0'
    )
    assert verdicts(play(text, silent)) == {"s": "skip", "e": "error"}


def test_a_faulty_probe_is_an_error():
    text = "network alive():\n    x = 1 // 0\ntest t():\n    send Msg()"
    result = outcome(text, silent)
    assert (result.verdict, result.reason[:18]) == ("error", "in alive: my.atn:3")


def dies_on(seq):
    dead = []

    def answer(data, source, sock):
        dead.extend([True] * (data[4] == seq))
        return None if dead else acknowledge(data, source, sock)

    return answer


def test_only_an_exclusive_case_is_blamed_for_a_death():
    cases = """
        test killer():
            cites MAY "x"
            {}
            send Msg(seq=1)
            expect Ack
            send Msg(seq=13)
            expect Ack
        test later():
            exclusive
            send Msg(seq=1)
            expect Ack
    """
    finished = play(ALIVE + cases.format("exclusive"), dies_on(13), timeout=0.6)
    assert verdicts(finished) == {"killer": "fail", "later": "inconclusive"}
    assert finished.results[0].reason.startswith("the target stopped answering after this case")
    finished = play(ALIVE + cases.format("pass"), dies_on(13), timeout=0.6)
    assert verdicts(finished) == {"killer": "inconclusive", "later": "inconclusive"}


def test_a_deadline_missed_in_a_crowd_is_tried_again_alone():
    seen = []

    def drops_the_first(data, source, sock):
        seen.append(data[4])
        return acknowledge(data, source, sock) if data[4] != 1 or seen.count(1) > 1 else None

    cases = """
        test t():
            each n in [1, 2]
            send Msg(seq=n)
            expect Ack
    """
    finished = play(ALIVE + cases, drops_the_first, timeout=0.6)
    assert verdicts(finished) == {"t[1]": "warn", "t[2]": "pass"}
    assert "met alone" in finished.results[0].reason


def test_second_tries_stop_once_three_have_confirmed():
    seen = []

    def answer(data, source, sock):
        seen.append(data[4])
        return only_the_probe(data, source, sock)

    cases = """
        test t():
            each n in range(8)
            send Msg(seq=1)
            expect Ack within 50ms
    """
    assert set(verdicts(play(ALIVE + cases, answer)).values()) == {"fail"}
    assert seen.count(1) == 8 + 3


def test_a_wrong_message_is_not_tried_again():
    def answer(data, source, sock):
        time.sleep(0.01)
        return b"\1\0\0\0\x09"

    cases = "test t():\n    each n in [1, 2]\n    send Msg(seq=n)\n    expect Ack(seq=n)"
    finished = play(cases, answer)
    assert set(verdicts(finished).values()) == {"fail"}
    assert finished.exit_status == 1
