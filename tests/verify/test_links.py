"""What links may do to messages, and when time passes."""

import pytest

from tests.verify.helpers import all_hold, check, holds, reason

PAIR = """
    format stenning

    network burst(count):
        for n in range(1, count + 1):
            send Msg(seq=n)

    network sink(most):
        got = []
        state Taking end:
            recv Msg as m if len(got) < most -> Taking:
                got += [m.seq]
            recv Msg -> stay
"""
SEQUENCES = [[], [1], [2], [1, 2], [2, 1], [1, 1], [1, 1, 2], [1, 2, 1], [1, 2, 2], [1, 1, 1]]


@pytest.mark.parametrize(
    ("options", "ends"),
    [
        ("", [[1, 2]]),
        (": capacity 1", [[1]]),
        (": lose", [[], [1], [2], [1, 2]]),
        (": lose, budget 1", [[1], [2], [1, 2]]),
        (": lose, faults 0", [[1, 2]]),
        (": lose, at most 1 fault, capacity = 1", [[1], [2]]),
        (": lose if 1 > 2", [[1, 2]]),
        (": reorder", [[1, 2], [2, 1]]),
        (": duplicate", [[1, 2], [1, 1, 2], [1, 2, 2], [1, 1, 1]]),
        (": duplicate, budget 1", [[1, 2], [1, 1, 2], [1, 2, 2]]),
        (": duplicate, capacity 1, budget 1", [[1], [1, 1]]),
    ],
)
def test_what_can_have_arrived_in_the_end(options, ends):
    claims = "".join(f"\n    property EF(AG(b.got == {each}))" for each in SEQUENCES)
    system = f"system s:\n    a = burst(2)\n    b = sink(3)\n    link a, b{options}{claims}"
    found = check(PAIR, system)
    assert [each for each, can in zip(SEQUENCES, holds(found), strict=True) if can] == ends


ASKER = """
    format stenning

    network asker():
        send Msg(seq=1)
        {waits}

    network answerer():
        state Serving end:
            recv Msg as m -> Serving:
                send Ack(seq=m.seq)

    system s():
        a = asker()
        b = answerer()
        link a, b{options}
"""
AFTER = 'state W:\n            recv Ack -> pop\n            after 1s -> fail "late"'
TIMER = "start t after 1s\n        " + AFTER.replace("after 1s", "timeout t")


@pytest.mark.parametrize(
    ("waits", "options", "expected"),
    [
        (AFTER, "", None),
        (TIMER, "", None),
        (AFTER, ": lose", "a fails: late"),
        (AFTER, ": delay", "a fails: late"),
        (TIMER, ": delay", "a fails: late"),
        ("expect Ack within 1s", ": delay", None),
        ("expect Ack within 1s", ": lose", "nothing came within 1 s"),
        ("expect Ack", ": lose", "deadlock: a waits at line 5"),
        ("expect Ack(seq=2)", "", "but received Ack"),
        ("silence 1s", "", "expected silence"),
        ("silence 1s Msg\n        expect Ack", "", None),
        ("send Msg(seq=2)\n        silence 1s Ack(seq=2)", ": capacity 2", "expected no Ack"),
        ("wait 1s\n        expect Ack", "", None),
        ("ignore Ack\n        silence 1s", ": duplicate", None),
        ("expect Ack\n        silence 1s", ": duplicate, budget 1", "expected silence"),
    ],
)
def test_when_time_passes(waits, options, expected):
    found = check(ASKER.format(waits=waits, options=options))
    assert all_hold(found) if expected is None else expected in reason(found)


def test_timers_of_one_party_keep_the_order_that_their_lengths_force():
    model = """
        network a(first, second):
            start x after first
            start y after second
            state S:
                timeout y -> pop "y"
                timeout x -> pop "x"
        system s(first = 1s, second = 1s):
            p = a(first, second)
            property EF(result(p) == "x")
            property EF(result(p) == "y")
    """
    assert holds(check(model, second=2)) == [True, False]
    assert holds(check(model, first=2)) == [False, True]
    assert holds(check(model)) == [True, True]


def test_a_long_timer_can_expire_among_the_rounds_of_a_short_one():
    found = check("""
        network a():
            rounds = 0
            start limit after 1s
            state S:
                timeout limit -> pop rounds
                after 100ms if rounds < 3 -> S:
                    rounds += 1
        system s():
            p = a()
            property EF(result(p) == 1) and EF(result(p) == 3)
            invariant result(p) != 0
    """)
    assert all_hold(found)


def test_a_patient_party_times_out_last():
    model = """
        format stenning
        network sender():
            state S:
                after 100ms -> pop:
                    send Msg()
        network receiver():
            expect Msg within 5s
        system s():
            a = sender()
            b = receiver()
            link a, b
    """
    assert "nothing came" in reason(check(model))
    assert all_hold(check(model + "        patient b"))


RELAY = """
    format stenning
    network origin():
        send Msg(seq=5)
        expect Ack(seq=6)
    network end():
        expect Msg as m
        send Ack(seq=m.seq + 1)
    network relay(next):
        port a
        port c
        {body}
    system s():
        a = origin()
        b = relay(c)
        c = end()
        link a, {near}
        link {far}, c
"""


@pytest.mark.parametrize(
    ("near", "far", "body"),
    [
        ("b.peer", "b.c", "expect Msg as m; send m on c; expect Ack on c as k; send k"),
        ("b", "b", "expect Msg on a as m; send m on c; expect Ack on c as k; send k on a"),
        (
            "b.peer",
            "b.peer",
            "expect Msg as m; send m to next; expect Ack as k; send k to source(m)",
        ),
    ],
)
def test_ways_to_address_a_third_party(near, far, body):
    assert all_hold(check(RELAY.format(near=near, far=far, body=body.replace("; ", "\n        "))))


def test_a_message_with_two_ways_to_go_is_an_error():
    body = "expect Msg as m\n        send m"
    found = check(RELAY.format(near="b.peer", far="b.peer", body=body))
    assert found.exit_status == 2
    assert "b has several links" in found.counterexample.reason


def test_bytes_need_no_format():
    found = check("""
        network a():
            send b"ping"
            expect any as m
            pop raw(m)
        network b():
            expect any as m
            send raw(m) + b"!"
        system s():
            x = a()
            y = b()
            link x, y
            property AF(result(x) == b"ping!")
    """)
    assert all_hold(found)
