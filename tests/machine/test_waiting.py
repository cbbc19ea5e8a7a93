import socket

import pytest

from tests.scripts import ack, body, notes, outcome, passes, play
from tests.support import trace


def replies(*packets):
    """Acknowledges the opening message; answers any other with these packets."""
    return lambda data, *_: ack(99) if data[4] == 99 else list(packets)


def from_elsewhere(host):
    def answer(data, source, sock):
        if data[4] == 99:
            return ack(99)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
            other.bind((host, 0))
            other.sendto(ack(1), source)
        return None

    return answer


def test_the_first_arc_that_holds_is_taken():
    result = body("""
        ack = "untouched"
        send Msg(seq=5)
        state A:
            recv Ack as ack if ack.seq == 4 -> fail "guard"
            recv Ack(seq=5) -> pop:
                note ack
            recv any -> fail "order"
    """)
    assert notes(result) == ["untouched"]


def test_a_state_with_nothing_to_wait_for_fails_at_once():
    result = body("x = 3\nstate A:\n    when x > 5 -> pop", timeout=60)
    assert (result.verdict, result.state) == ("fail", "A")
    assert [(each.text, each.but) for each in result.diagnostic.expected] == [
        ("when x > 5", "x = 3")
    ]


def test_state_any_takes_any_arc_that_holds():
    result = body("""
        seen = set()
        for_a_while = 0
        state A any:
            when for_a_while < 60 -> A:
                seen |= {"a"}
                for_a_while += 1
            when for_a_while < 60 -> A:
                seen |= {"b"}
            otherwise -> pop:
                note seen
    """)
    assert notes(result) == ['{"a", "b"}']


def test_timers_restart_stop_and_fire_in_order():
    result = body("""
        fired = []
        for key, duration in [(1, 30ms), (2, 10ms), (3, 20ms), (4, 5ms)]:
            start t[key] after duration
        start t[2] after 40ms
        stop t[4]
        state A:
            when len(fired) == 3 -> pop:
                note fired
            timeout t[i] -> A:
                fired += [i]
    """)
    assert notes(result) == ["[3, 1, 2]"]


def test_a_running_timer_lifts_the_default_deadline():
    text = "start t after 700ms\nstate A:\n    recv Ack -> fail\n    timeout t -> pop"
    assert passes(body(text, timeout=0.5))


def test_a_timer_is_never_early():
    result = body(
        "for n in range(30):\n    t = now()\n    wait 1400us\n    check now() - t >= 0.00139"
    )
    assert passes(result)


def test_stay_keeps_the_clocks_running():
    assert passes(
        body(
            """
        send Msg()
        state A:
            recv Ack -> stay:
                wait 5ms
                send Msg()
            after 100ms -> pop
    """,
            limit=10,
        )
    )


def test_a_message_meets_arcs_then_anywhere_then_ignore():
    result = body(
        """
        ignore Ack
        send Msg()
        expect Ack(seq=3)
        anywhere:
            recv Ack as ack if ack.seq >= 2 -> stay:
                note ack.seq
        """,
        replies(ack(1), ack(2), ack(3)),
    )
    assert passes(result)
    assert notes(result) == ["2"]


def test_ignore_takes_its_values_when_it_runs_and_lasts_until_pop():
    text = """
        network inner():
            n = 1
            ignore Ack(seq=n)
            n = 2
            push innermost()
        network innermost():
            send Msg()
            expect Ack(seq=3)
        test t():
            push inner()
            expect Ack(seq=4)
    """
    assert passes(outcome(text, replies(ack(1), ack(3), ack(4))))
    assert "seq=2" in outcome(text, replies(ack(2), ack(3), ack(4))).reason
    assert "seq=1" in outcome(text, replies(ack(3), ack(1), ack(4))).reason


def test_anywhere_does_not_reach_into_pushed_networks():
    text = """
        network inner():
            send Msg()
            expect Ack(seq=2)
        test t():
            push inner()
            anywhere:
                recv Ack(seq=1) -> stay
    """
    assert outcome(text, replies(ack(1), ack(2))).verdict == "fail"


def test_silence_counts_what_is_already_queued():
    result = body("send Msg()\nwait 500ms\nsilence 1ms")
    assert result.reason.startswith("expected silence for 1 ms, but received Ack")


def test_silence_with_a_pattern_leaves_the_others_queued():
    text = "send Msg()\nsilence 500ms Ack(seq=7)\nexpect Ack(seq=1)\nexpect Ack(seq=2)"
    assert passes(body(text, replies(ack(1), ack(2))))
    assert body(text, replies(ack(1), ack(7))).verdict == "fail"


def test_a_discarded_message_restarts_no_deadline():
    result = body(
        """
        send Msg()
        expect Ack(seq=1) within 200ms
        anywhere:
            recv Ack -> stay:
                wait 5ms
                send Msg()
        """,
        limit=10,
    )
    assert result.verdict == "fail"
    assert "within 200 ms" in result.reason


def test_a_state_reads_only_the_ports_that_it_names():
    assert passes(
        body("""
        port other
        send Msg(seq=1) on other
        wait 50ms
        send Msg(seq=2)
        expect Ack(seq=2)
        expect Ack(seq=1) on other
        check local(other).port != local(peer).port
    """)
    )


def test_a_declared_port_hides_the_callers():
    assert passes(
        outcome("""
        network fresh():
            port peer
            pop local(peer)
        network sharing():
            pop local(peer)
        test t():
            send Msg()
            expect Ack
            theirs = push fresh()
            ours = push sharing()
            check ours == local(peer) != theirs
    """)
    )


def test_a_reply_from_another_host_is_a_stray_and_is_named():
    finished = play(
        """
            test t():
                send Msg(seq=99)
                expect Ack
                send Msg()
                expect Ack within 700ms
        """,
        from_elsewhere("127.0.0.2"),
    )
    (result,) = finished.results
    assert result.verdict == "fail"
    assert "127.0.0.2" in result.reason
    assert result.diagnostic.strays[0].message == "Ack(kind=1, seq=1)"
    assert len(trace(finished.folder, "stray")) == 1


@pytest.mark.parametrize(
    ("statements", "host", "verdict"),
    [
        ("expect Ack", "127.0.0.1", "pass"),
        ("connect target\nexpect Ack within 300ms", "127.0.0.1", "fail"),
        ("connect target\nsilence 300ms", "127.0.0.1", "pass"),
        ("expect Ack from any", "127.0.0.2", "pass"),
        ("wait 200ms\nexpect Ack from any", "127.0.0.2", "pass"),
        ('expect Ack from "127.0.0.2:1" within 300ms', "127.0.0.2", "fail"),
    ],
)
def test_whose_packets_count(statements, host, verdict):
    assert body(f"send Msg()\n{statements}", from_elsewhere(host)).verdict == verdict


def test_close_gives_up_the_address():
    assert passes(
        outcome("""
        network take_over(place):
            port side(bind=place)
            send Msg() on side
            expect Ack on side
        test t():
            send Msg()
            expect Ack
            place = local(peer)
            close peer
            push take_over(place)
    """)
    )


def test_a_late_tester_does_not_blame_a_punctual_reply():
    # The busy case holds the process past the other's deadline, with the reply waiting unread.
    finished = play("""
        test punctual():
            send Msg()
            expect Ack within 150ms
        test busy():
            for n in range(5):
                x = sorted(range(1000000))
            send Msg()
            expect Ack
    """)
    assert all(map(passes, finished.results))


def test_the_limit_ends_a_case():
    assert "limit of 300 ms" in body("limit 300ms\nwait 1h").reason
    assert passes(body("limit 500ms\nstate Serving end:\n    recv Msg -> Serving"))


def test_patience_stretches_deadlines_but_not_waits():
    result = body("wait 100ms\nexpect Ack within 10ms", patience=50)
    assert "within 500 ms" in result.reason
    assert result.seconds < 5
