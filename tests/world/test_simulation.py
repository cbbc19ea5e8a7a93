import socket
from pathlib import Path

import pytest

from protest.model.errors import UsageError
from tests.support import protest, run, trace, verdicts, write

ECHO = """
network echo():
    limit 3h
    state serving end:
        recv Msg as m -> serving:
            send Ack(seq=m.seq)
"""


def simulated(body, **options):
    script = write("a.atn", f"format stenning\n{body}{ECHO}")
    return run(script, against=f"{script}::echo", simulate=True, **options)


def test_one_seed_gives_one_trace_in_any_process():
    def traced(seed, out):
        faults = "lose=0.1,duplicate=0.1,reorder=0.1,delay=5ms"
        protest(
            *("run", "stenning.conformance", "--against", "stenning.receiver", "--simulate"),
            *("--faults", faults, "--seed", seed, "--out", out),
        )
        return Path(out, "trace.jsonl").read_bytes().partition(b"\n")[2]

    first = traced(1, "a")
    assert b'"fault":"reorder"' in first
    assert first == traced(1, "b") != traced(2, "c")


def test_names_and_the_date_depend_on_the_seed_alone():
    body = 'test t():\n    note f"{fresh_name()} {unix_time()}"\n    send Msg()\n    expect Ack\n'
    first, second = (simulated(body, seed=5).results[0].remarks[0].text for _ in range(2))
    assert first == second
    assert first.endswith(" 1767225600.0")


def test_an_hour_passes_without_a_socket(monkeypatch):
    monkeypatch.setattr(socket.socket, "bind", None)
    done = simulated("test t():\n    limit 2h\n    wait 1h\n    send Msg()\n    expect Ack\n")
    assert verdicts(done) == {"t": "pass"}
    assert trace(done.folder, "send")[0]["t"] == 3600


def test_a_conversation_without_end_reaches_its_limit():
    body = "test t():\n    limit 20ms\n    while True:\n        send Msg()\n        expect Ack\n"
    assert "not finished within the limit" in simulated(body).results[0].reason


def test_a_spawned_network_is_heard_before_it_exits():
    script = write(
        "a.atn",
        """
        format stenning
        test t():
            spawn(n=3)
            expect Msg(seq=3)
            expect exited as e
            check e.status == 0
        network client(n):
            send Msg(seq=n)
        """,
    )
    for faults in (None, "delay=50ms"):
        done = run(script, against=f"{script}::client", simulate=True, faults=faults)
        assert verdicts(done) == {"t": "pass"}


def test_a_fixed_port_is_free_again_for_the_next_case():
    body = "test t():\n    each n in [1, 2]\n    port peer(bind=4000)\n"
    body += "    send Msg(seq=n)\n    expect Ack(seq=n)\n    send Msg(seq=9)\n"
    assert verdicts(simulated(body)) == {"t[1]": "pass", "t[2]": "pass"}


def test_an_oversized_datagram_is_refused_as_it_is_live():
    done = simulated(
        "test t():\n    send Msg(data=bytes(65520))\n    expect Ack\n", deck="drop-packet"
    )
    assert verdicts(done) == {"t": "error"}
    assert "cannot send 65,525 bytes" in done.results[0].reason


def test_it_needs_another_network():
    with pytest.raises(UsageError, match="goes with --against"):
        run("stenning.transmitter", target="127.0.0.1:9", simulate=True)
