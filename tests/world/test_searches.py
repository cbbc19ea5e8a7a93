import shlex
from collections import Counter
from struct import pack, unpack

import pytest

from tests.support import ROOT, peer, protest, real_server, run, trace, verdicts, write
from tests.test_docs import follow

SENDER = "stop_and_wait.sender"
BUGGY = """
format stop_and_wait
network buggy(at = 1):
    "It takes the second repeat of one packet for a new one."
    expected = 0
    repeats = 0
    state listening end:
        recv Packet as packet -> listening:
            repeats += packet.seq == at and expected > at
            if packet.seq == expected or repeats == 2:
                expected += 1
            send Ack(seq=expected)
"""


def searched(**options):
    return run(SENDER, against=write("buggy.atn", BUGGY), **{"simulate": True} | options)


def buggy_peer():
    expected, repeats = Counter(), Counter()

    def answer(data, source, _):
        _, seq, _ = unpack("!BII", data)
        repeats[source] += seq == 1 and expected[source] > 1
        expected[source] += seq == expected[source] or repeats[source] == 2
        return pack("!BI", 1, expected[source])

    return peer(answer)


def test_a_bug_that_needs_two_losses_is_found_with_two_and_reproduced():
    assert verdicts(searched(explore=1)) == {SENDER: "pass"}
    (found,) = searched(explore=2).results
    assert (found.verdict, found.deck) == ("fail", "ok,drop-ack,drop-ack")
    assert "--explore" not in found.again
    again = protest(*shlex.split(found.again)[1:])
    assert (again.returncode, found.reason in again.stdout) == (1, True)


def test_the_same_bug_is_found_in_a_live_target():
    with buggy_peer() as address:
        done = run(SENDER, target=address, explore=2, params={"rto": "500ms"})
    assert (done.exit_status, done.results[0].deck) == (1, "ok,drop-ack,drop-ack")
    # The trace holds the try without faults and the confirmation, not the decks between.
    assert [line["round"] for line in trace(done.folder, "fault")] == [2, 3]


def test_random_faults_shrink_to_a_minimal_deck():
    params = {"data": str([*range(30)]), "at": "4"}
    faults = "lose=0.25,duplicate=0.05,reorder=0.05"
    results = searched(faults=faults, params=params, repeat=40, seed=1).results
    decks = [
        result.deck.split(",") for result in results if result.verdict == "fail" and result.deck
    ]
    assert len(decks) >= 3
    for deck in decks:
        assert (deck[:4], len(deck)) == (["ok"] * 4, 6)
        assert searched(deck=",".join(deck), params=params).exit_status == 1


def test_a_failure_that_needs_no_fault_says_so():
    other = write("ahead.atn", BUGGY.replace("buggy", "ahead").replace("=expected)", "=9)"))
    (result,) = run(SENDER, against=other, simulate=True, faults="duplicate=1").results
    assert (result.verdict, result.deck) == ("fail", "ok")
    assert "it fails without any fault too" in result.diagnostic.details
    (result,) = run(SENDER, against=other, simulate=True, explore=2).results
    assert (result.verdict, result.deck) == ("fail", None)


def test_the_search_stops_when_no_round_is_left():
    script = write(
        "a.atn", "format stenning\ntest t():\n    resilient\n    send Msg()\n    wait 2s"
    )
    with_answer = run(script, against="stenning.receiver", simulate=True, explore=50).results[0]
    assert with_answer.remarks[-1].text == (
        "no failure in 6 decks with up to 1 fault, and no round is left to disturb"
    )


def test_a_test_that_is_not_resilient_is_inconclusive():
    name = "stenning.conformance.gap_is_answered"
    (result,) = run(name, against="stenning.receiver", simulate=True, explore=2).results
    assert (result.verdict, result.deck) == ("inconclusive", "drop-packet")
    assert "not marked resilient" in result.reason


def test_a_failure_that_does_not_repeat_is_only_a_warning():
    sources = []

    def once_wrong(data, source, _):
        if source not in sources:
            sources.append(source)
        return pack("!BI", 1, 9 if sources.index(source) == 1 else 1)

    with peer(once_wrong) as address:
        (result,) = run(SENDER, target=address, explore=1, jobs=1, params={"data": "[1]"}).results
    assert (result.verdict, result.deck) == ("warn", "drop-packet")
    assert "not when the deck was repeated" in result.reason


def test_the_search_ends_when_the_target_dies():
    seen = Counter()

    def fragile(data, source, _):
        seen[source] += 1
        return pack("!BI", 1, 1) if max(seen.values()) == 1 else None

    params = {"data": "[1]", "retries": "2", "rto": "500ms"}
    with peer(fragile) as address:
        done = run(SENDER, target=address, explore=2, jobs=1, params=params, timeout=0.5)
    assert (done.exit_status, done.results[0].deck) == (3, "drop-ack")


def test_two_faults_find_nothing_in_a_short_read_from_tftpd_hpa():
    with real_server("tftpd-hpa") as address:
        done = run("tftp.server.resilient_read", target=address, explore=2, jobs=100)
    assert done.exit_status == 0
    assert done.results[0].deck is None
    assert "with up to 2 faults" in done.results[0].remarks[-1].text


@pytest.mark.parametrize("page", ["faults.md", "find-a-retransmission-bug.md"])
def test_the_examples_in_the_manual(page):
    assert follow((ROOT / "docs" / page).read_text())
