import socket
import sys
from collections import Counter

import pytest

from protest.cli import main
from tests.support import free_port, mock, peer, run, trace, verdicts, write

SCRIPT = """
format stenning

network burst(count = 3, quiet = 1s):
    "Sends all at once, and notes the acknowledgements as they come."
    for n in range(1, count + 1):
        send Msg(seq=n)
    acks = []
    state listening:
        recv any as m -> listening:
            acks += [m.seq if type_of(m) == "Ack" else None]
        after quiet -> pop:
            note str(acks)

network plain():
    send Msg(seq=1)
    expect Ack(seq=1) within 100ms

network hardy():
    resilient
    push plain()

network optional():
    cites MAY "nothing"
    push plain()

network insistent():
    resilient
    for n in range(6):
        send Msg(seq=1)
        r = try push acknowledged()
        if r.verdict == "pass":
            pop
    fail "never acknowledged"

network acknowledged():
    expect Ack(seq=1) within 100ms

network wrong_from_the_start():
    check 1 == 2

network echo():
    state serving end:
        recv Msg as m -> serving:
            send Ack(seq=m.seq)
        recv any -> serving:
            send Ack(seq=0)

network strict():
    expect Msg(seq=1)
    send Ack(seq=1)
    silence 1s

network repeater():
    "Answers once, and then by itself every second."
    expect Msg
    for n in range(5):
        send Ack(seq=1)
        wait 1s

network patient():
    send Msg(seq=1)
    expect Ack within 10s
    note str(round(now()))

network lingering():
    push plain()
    wait 500ms
"""


def simulated(name, other="echo", **options):
    script = write("a.atn", SCRIPT)
    return run(f"{script}::{name}", against=f"{script}::{other}", simulate=True, **options)


@pytest.mark.parametrize(
    ("deck", "arrived", "acks"),
    [
        ("ok", [1, 2, 3], [1, 2, 3]),
        ("ok,drop-packet", [1, 3], [1, 3]),
        ("ok,drop-ack", [1, 2, 3], [1, 3]),
        ("drop-packet,drop-ack", [2, 3], [3]),
        ("duplicate-packet,drop-ack", [1, 1, 2, 3], [1, 1, 3]),
        ("ok,duplicate-ack", [1, 2, 3], [1, 2, 2, 3]),
        ("delay-packet,drop-ack", [2, 1, 3], [1, 3]),
        (" OK, Delay-Ack ", [1, 2, 3], [1, 3, 2]),
    ],
)
def test_a_deck_does_the_same_live_and_simulated(deck, arrived, acks):
    seen = []

    def echo(data, *_):
        seen.append(data[4])
        return b"\1" + data[1:5]

    done = simulated("burst", deck=deck)
    with peer(echo) as address:
        live = run("a.atn::burst", target=address, deck=deck)
    assert seen == arrived
    cards = [(n, card.strip()) for n, card in enumerate(deck.lower().split(","), 1)]
    for each in (done, live):
        assert each.results[0].remarks[0].text == str(acks)
        logged = sorted((line["round"], line["fault"]) for line in trace(each.folder, "fault"))
        assert logged == [(n, card) for n, card in cards if card != "ok"]


def test_a_delayed_datagram_that_nothing_overtakes_still_comes():
    done = simulated("patient", deck="delay-packet")
    assert trace(done.folder, "recv")[0]["t"] == pytest.approx(1.5, abs=0.001)


def test_an_answer_that_is_sent_again_can_be_dropped_again():
    done = simulated("patient", "repeater", deck="drop-ack,drop-ack,drop-ack")
    assert done.results[0].remarks[0].text == "3"


def test_rates_hold_in_each_direction():
    faults = "lose=20%,duplicate=0.1,reorder=0.05,corrupt=0.15"
    done = simulated("burst", faults=faults, params={"count": "3000", "quiet": "2s"}, seed=1)
    counts = Counter((line["direction"], line["fault"]) for line in trace(done.folder, "fault"))
    offered = 3000
    for way in ("send", "recv"):
        passed = offered - counts[way, "lose"]
        assert counts[way, "lose"] / offered == pytest.approx(0.2, abs=0.03)
        for fault, rate in {"duplicate": 0.1, "reorder": 0.05, "corrupt": 0.15}.items():
            assert counts[way, fault] / passed == pytest.approx(rate, abs=0.03)
        offered = passed + counts[way, "duplicate"]
    assert len(trace(done.folder, "recv")) == offered


def test_delay_is_added_each_way_and_keeps_the_order():
    received = trace(simulated("burst", faults="delay=20ms").folder, "recv")
    assert [line["fields"]["seq"] for line in received] == [1, 2, 3]
    assert received[0]["t"] == pytest.approx(0.04, abs=0.001)


@pytest.mark.parametrize(
    ("name", "other", "options", "verdict", "reason"),
    [
        ("plain", "echo", {"deck": "drop-packet"}, "inconclusive", "not marked resilient"),
        ("plain", "echo", {"deck": "drop-ack"}, "inconclusive", "not marked resilient"),
        ("optional", "echo", {"deck": "drop-ack"}, "inconclusive", "not marked resilient"),
        ("hardy", "echo", {"deck": "drop-ack"}, "fail", "nothing came"),
        ("hardy", "echo", {"faults": "corrupt=1"}, "inconclusive", "we corrupted"),
        ("hardy", "echo", {"faults": "delay=1s"}, "inconclusive", "still holding"),
        ("hardy", "echo", {"deck": "delay-ack"}, "inconclusive", "still holding"),
        ("insistent", "echo", {"faults": "lose=1"}, "inconclusive", "dropped 6 tries in a row"),
        ("insistent", "echo", {"deck": "drop-ack," * 5}, "pass", ""),
        ("wrong_from_the_start", "echo", {"faults": "lose=1"}, "fail", "1 == 2"),
        ("lingering", "strict", {"deck": "duplicate-packet"}, "inconclusive", "failed first"),
    ],
)
def test_who_is_blamed(name, other, options, verdict, reason):
    (result,) = simulated(name, other, seed=1, **options).results
    assert (result.verdict, reason in result.reason) == (verdict, True), result.reason


def test_a_pushed_test_that_failed_before_the_first_fault_still_fails():
    script = write(
        "b.atn",
        SCRIPT + "test early():\n    send Msg(seq=1)\n    expect Ack(seq=2)\n"
        "test both():\n    r = try push early()\n    push plain()\n",
    )
    done = run(f"{script}::both", against=f"{script}::echo", simulate=True, deck="ok,drop-ack")
    assert verdicts(done) == {"both > early": "fail", "both": "inconclusive"}


def test_the_probe_of_life_meets_no_faults():
    script = write("b.atn", SCRIPT + "network alive():\n    send Msg()\n    expect any\n")
    with peer(lambda data, *_: b"\1" + data[1:5]) as address:
        done = run(f"{script}::hardy", target=address, deck="drop-packet")
    assert verdicts(done) == {"hardy": "fail"}
    assert done.results[0].deck == "drop-packet"
    assert "--deck drop-packet" in done.results[0].again


def test_a_mock_deals_its_deck_to_each_peer():
    script = write("a.atn", SCRIPT)
    deck = "drop-packet,drop-ack,duplicate-ack"
    with (
        mock(f"{script}::echo", "--deck", deck, "--out", "served") as address,
        socket.socket(type=socket.SOCK_DGRAM) as first,
        socket.socket(type=socket.SOCK_DGRAM) as second,
    ):
        for sock in (first, second):
            sock.settimeout(20)
            for seq in (1, 2, 3, 4):
                sock.sendto(bytes([0, 0, 0, 0, seq]), ("127.0.0.1", int(address.split(":")[1])))
            assert [sock.recv(9)[4] for _ in range(3)] == [3, 3, 4]
    assert [line["fault"] for line in trace("served", "fault")] == deck.split(",") * 2


@pytest.mark.parametrize("port", ["{port}", "fixed"])
def test_the_packet_is_the_clients_under_listen(port):
    listen = free_port()
    write(
        "client.py",
        """
        import socket, sys
        sock = socket.socket(type=socket.SOCK_DGRAM)
        for _ in range(3):
            sock.sendto(bytes(9), ("127.0.0.1", int(sys.argv[1])))
        sock.recv(99)
        """,
    )
    command = f"{sys.executable} client.py {listen if port == 'fixed' else port}"
    done = run(
        "stop_and_wait.receiver", listen=str(listen), spawn=command, deck="drop-packet,drop-ack"
    )
    assert done.exit_status == 0
    assert [line["direction"] for line in trace(done.folder, "fault")] == ["recv", "send"]
    assert len(trace(done.folder, "recv")) == 2


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--deck", "ok,lose"], "'lose' (choose from ok, drop-packet, drop-ack, duplicate-packet"),
        (["--faults", "loss=0.1"], "choose from lose, duplicate, reorder, corrupt, delay"),
        (["--faults", "lose=1.5"], "a number from 0 to 1"),
        (["--faults", "lose=nan"], "a number from 0 to 1"),
        (["--faults", "lose"], "a number from 0 to 1"),
        (["--faults", "delay=soon"], "a duration such as"),
        (["--faults", "lose=0.1,lose=0.2"], "given twice"),
        (["--deck", "ok", "--faults", "lose=0.1"], "give one of them"),
    ],
)
@pytest.mark.parametrize(
    "command", [["run", "--against", "stenning.receiver"], ["mock", "--listen", "0"]]
)
def test_a_bad_option_is_refused_with_the_choices(command, words, said, capsys):
    assert main([*command, "stenning.transmitter", *words]) == 2
    assert said in capsys.readouterr().err
