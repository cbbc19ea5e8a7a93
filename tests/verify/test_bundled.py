"""The papers' results, on the bundled systems."""

import pytest

from tests.support import ROOT, mutant, protest, write
from tests.verify.helpers import all_hold, holds, reason, verified


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("stop_and_wait.prefix", {"hostile": False}),
        ("stop_and_wait.prefix", {"data": [7, 7, 1, 7], "capacity": 3}),
        ("stop_and_wait.prefix.progress", {}),
        ("bounded_retransmission.outcomes", {}),
        ("bounded_retransmission.outcomes", {"list": [5], "max": 0}),
        ("bounded_retransmission.abstraction", {}),
        ("bounded_retransmission.abstraction", {"list": [1, 2, 3, 4], "max": 3}),
        ("bounded_retransmission.abstraction.abstract", {}),
        *(("stenning.delivery", {"window": n, "count": n + 1, "faults": 1}) for n in (1, 2, 3, 4)),
        ("tftp.apprentice", {"resends": False}),
        ("tftp.apprentice.transfer", {}),
        ("two_phase_commit.agreement", {}),
    ],
)
def test_what_is_right_holds(name, params):
    assert all_hold(verified(name, **params))


@pytest.mark.parametrize(
    ("name", "params", "why"),
    [
        ("stop_and_wait.prefix.duplicates", {}, "invariant r.received =="),
        ("bounded_retransmission.printed", {}, 'AG(a.status == "OK" -> a.list == "empty")'),
        ("bounded_retransmission.abstraction.wrong", {}, "no abstract step does"),
        ("stenning.printed", {}, "AF(done(t))"),
        ("tftp.apprentice", {}, "server.extra == 0"),
        ("two_phase_commit.agreement", {"impatient": True}, "c.decision, a.outcome"),
    ],
)
def test_what_is_wrong_is_refuted(name, params, why):
    assert why in reason(verified(name, **params))


def test_one_lost_acknowledgement_is_the_shortest_way_to_a_duplicate():
    steps = verified("stop_and_wait.prefix.duplicates").counterexample.steps
    assert [step.party for step in steps] == [*"sr", *"srssr"]
    assert [fate for step in steps for fate in step.fates] == ["sent", "lost", "sent", "sent"]


def test_the_printed_receiver_never_finishes():
    found = verified("stenning.printed", window=2, count=3)
    assert holds(found) == [False, False]
    assert found.counterexample.loop < len(found.counterexample.steps)


def _bundled(name, *edits):
    text = (ROOT / "tests_atn" / name).read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return write(f"mutant/{name.split('/')[1]}", text)


@pytest.mark.parametrize(
    "edit",
    [
        ("send Ack(seq=nr - 1)", "send Ack(seq=max(nr - 1, msg.seq))"),
        ("delivered += [contents[nr]]", "delivered += [msg.data]"),
    ],
)
def test_a_fault_in_the_live_receiver_is_a_counterexample(edit):
    mutant("stenning/receiver.atn", edit)
    system = _bundled("stenning/delivery.atn", ("stenning.receiver", "receiver"))
    assert "invariant" in reason(verified(system, count=3, faults=1))


def test_a_wrong_mapping_is_refuted():
    edit = ("a.list = abstracted(s.list)", "a.list = abstracted(s.list[1:])")
    found = verified(_bundled("bounded_retransmission/abstraction.atn", edit))
    assert 'a.list = "empty"' in reason(found)
    assert holds(found) == [None]


@pytest.mark.parametrize(
    "claim", ['EF(a.status == "OK")', 'not AG(a.status != "OK")', 'AG(EF(a.state == "ready"))']
)
def test_an_existential_property_does_not_carry_over(claim):
    edit = ('AG(a.status != "DK")', claim)
    done = protest("verify", _bundled("bounded_retransmission/abstraction.atn", edit))
    assert done.returncode == 2
    assert "only universal properties carry over" in done.stderr


def test_progress_does_not_carry_over_steps_that_the_abstraction_cannot_see():
    # The abstract sender always leaves "sending"; the receiver can take duplicates for ever first.
    claim = 'AG(a.state == "sending" -> AF(a.state == "waiting"))'
    edit = ('AG(a.status == "OK" -> a.list == "empty")', claim)
    path = _bundled("bounded_retransmission/abstraction.atn", edit)
    assert all_hold(verified(f"{path}::abstract"))
    found = verified(path)
    assert claim in reason(found)
    assert not found.counterexample.is_abstract


def test_a_property_that_fails_in_the_abstraction_says_so():
    edit = ('AG(a.status == "OK" -> a.list == "empty")', 'AG(a.status != "DK")')
    done = protest("verify", _bundled("bounded_retransmission/abstraction.atn", edit))
    assert done.returncode == 1
    assert "steps of the abstraction" in done.stdout


def test_a_mapping_must_tell_abstract_states_apart():
    edit = ('        a.state = "ready" if done(s) else s.state\n', "")
    done = protest("verify", _bundled("bounded_retransmission/abstraction.atn", edit))
    assert done.returncode == 2
    assert "differ only in a.state" in done.stderr
