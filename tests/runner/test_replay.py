"""A replay gives the verdicts of its run, and an edited script says where it leaves the record."""

import shlex
import shutil
import socket
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from protest.records.reader import open_run
from protest.runner import Observer
from protest.runner.replays import Replay
from tests.support import free_port, mock, peer, protest, run, trace, verdicts, write

SCRIPT = """\
format stenning

network alive():
    send Msg(seq=0)
    expect any

test exchange():
    send Msg(seq=1, data=random_bytes(4))
    expect Ack as first
    send Msg(seq=2, data=f"{fresh_name()} {unix_time()} {local()}".encode())
    expect Ack(seq=2)
"""


def acknowledge(data, *_):
    return b"\1" + data[1:5]


def replayed(folder, *edits):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "socket", None)
        patch.setattr(socket, "getaddrinfo", None)
        return Replay(open_run(folder), [*map(Path, edits)]).play(Observer())


def assert_replays(finished, *edits):
    again = replayed(finished.folder, *edits)
    assert again.differences == []
    assert verdicts(again.run) == verdicts(finished)
    assert again.run.exit_status == finished.exit_status


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (acknowledge, "pass"),
        (lambda *_: b"\1\0\0\0\7", "fail"),
        (lambda *_: b"\7", "fail"),
        (lambda data, *_: acknowledge(data) if data[4] < 2 else None, "fail"),
        (lambda *_: None, "inconclusive"),
    ],
    ids=["right", "wrong", "malformed", "silent but alive", "dead"],
)
def test_a_run_against_a_target(answer, verdict):
    with peer(answer) as target:
        finished = run(write("my.atn", SCRIPT), target=target, timeout=0.4, repeat=2)
    assert {*verdicts(finished).values()} == {verdict}
    assert_replays(finished, write("my.atn", f"# moves every line\n{SCRIPT}"))
    Path("my.atn").unlink()
    assert_replays(finished)


def test_a_second_try():
    dropped = []

    def answer(data, *_):
        if data[4] == 2 and not dropped:
            return dropped.append(data)
        return acknowledge(data)

    with peer(answer) as target:
        finished = run(write("my.atn", SCRIPT), target=target, timeout=0.5, repeat=2)
    assert "warn" in verdicts(finished).values()
    assert_replays(finished)


def test_a_spawned_client_with_its_files_and_exit():
    client = (
        "import socket, sys; s = socket.socket(type=socket.SOCK_DGRAM); "
        "s.sendto(bytes(5), ('127.0.0.1', int(sys.argv[1]))); "
        "open(sys.argv[2] + '/got', 'wb').write(s.recv(9)); sys.exit(4)"
    )
    script = """
        format stenning
        test client():
            check spawn()
            expect Msg
            send Ack(seq=3)
            expect exited as e
            check e.status == 4 and read_file("got") == encode(Ack(seq=3))
    """
    command = shlex.join([sys.executable, "-c", client, "{port}", "{dir}"])
    finished = run(write("my.atn", script), listen=str(free_port()), spawn=command, timeout=30)
    assert verdicts(finished) == {"client": "pass"}
    assert_replays(finished)


@pytest.mark.parametrize(
    ("tests", "options"),
    [
        ("stenning.conformance", {"against": "stenning.receiver"}),
        ("stenning.receiver", {"against": "stenning.transmitter", "sweep": {"count": ["2", "3"]}}),
        ("stenning.transmitter", {"against": "stenning.receiver", "faults": "lose=0.2,delay=9ms"}),
        ("stenning.conformance", {"against": "stenning.receiver", "faults": "corrupt=0.3"}),
        ("stenning.transmitter", {"against": "stenning.receiver", "deck": "drop-ack,delay-packet"}),
        ("stenning.transmitter", {"against": "stenning.receiver", "limit": 0.00005}),
        ("stop_and_wait.sender", {"against": "stop_and_wait.receiver", "explore": 1}),
        ("tftp.client", {"against": "tftp.reference_client"}),
        ("ntp.server", {"against": "ntp.reference"}),
    ],
)
def test_simulated_runs(tests, options):
    assert_replays(run(tests, simulate=True, seed=1, **options))


def test_a_mock():
    with mock("stenning.receiver", "--out", "served") as target:
        run("stenning.transmitter", target=target)
    again = replayed("served")
    assert (again.differences, len(again.run.results)) == (
        [],
        1 + ("(alive)" in str(trace("served"))),
    )


@pytest.fixture
def recorded():
    def slowly(data, *_):
        time.sleep(0.05)
        return acknowledge(data)

    with peer(slowly) as target:
        return run(write("my.atn", SCRIPT.replace("{unix_time()} ", "")), target=target).folder


@pytest.mark.parametrize(
    ("old", "new", "verdict", "difference"),
    [
        ("seq=2, d", "seq=5, d", "inconclusive", "message 3: new.atn:10 sends Msg(kind=0, seq=5"),
        ("Ack as first", "Ack(seq=9)", "fail", "message 3: new.atn:9 ends, where the recording"),
        ("Ack(seq=2)", "Ack(seq=3)", "fail", "exchange: pass in the recording, fail now"),
        ("as first", "within 1ms", "fail", "message 2: new.atn:9 ends"),
        ("as first", "\n    expect Ack", "inconclusive", "new.atn:10 waits, where the recording"),
        ("Ack(seq=2)", "Ack\n    expect Ack", "inconclusive", "still waits"),
        ("Ack(seq=2)", "Ack\n    silence 1s", "inconclusive", "still waits"),
        ("Ack(seq=2)", "Ack\n    send Msg()", "inconclusive", "where the recording ends"),
        ("as first", "\n    wait 5s", "pass", None),
        ("test exchange", "test other", "inconclusive", "no such case"),
    ],
)
def test_an_edited_script(recorded, old, new, verdict, difference):
    edited = write("new.atn", Path("my.atn").read_text().replace(old, new))
    again = replayed(recorded, edited)
    assert verdicts(again.run) == {"exchange": verdict}
    assert difference in "\n".join(again.differences) if difference else not again.differences


def test_the_verdict_is_worked_out_and_not_copied(recorded):
    lines = recorded / "trace.jsonl"
    lines.write_text(lines.read_text().replace('"hex":"0100000002"', '"hex":"0100000009"'))
    done = protest("replay", recorded)
    assert done.returncode == 1
    assert "exchange: pass in the recording, fail now" in done.stdout


def test_an_edited_copy_of_a_suite():
    folder = run("stenning.conformance", against="stenning.receiver", simulate=True).folder
    shutil.copytree(folder / "sources/stenning", "copy")
    assert protest("replay", folder, "--path", "copy").returncode == 0
    script = Path("copy/transmitter.atn")
    script.write_text(script.read_text().replace("seq=hs", "seq=hs + 1"))
    done = protest("replay", folder, "--path", "copy")
    assert done.returncode == 3
    assert "diverges at message 1: copy/transmitter.atn:" in done.stdout


def test_mistakes(recorded):
    unrelated = protest("replay", recorded, write("other.atn", "network n():\n    pass\n"))
    assert (unrelated.returncode, "no edit of a source" in unrelated.stderr) == (2, True)
    broken = protest("replay", recorded, write("my.atn", SCRIPT + "    send Nope()\n"))
    assert (broken.returncode, "my.atn:12" in broken.stderr) == (2, True)


STATEMENTS = st.sampled_from(
    [
        "send Msg(seq=n + 1, data=random_bytes(3))\n    expect Ack as a\n    n = a.seq",
        "send Msg(seq=choose(1, 2, 7))\n    expect Ack(seq=n + 1)\n    n += 1",
        "wait 2ms",
        "silence 2ms",
        "check random_int(0, 3) != n",
        "warn 'hm'",
        "r = try push inner(n)",
    ]
)


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck])
@given(st.lists(STATEMENTS, min_size=1, max_size=6), st.integers(0, 99))
def test_live_simulated_and_replayed_runs_agree(statements, seed):
    text = "format stenning\nnetwork inner(n):\n    send Msg(seq=n)\n    expect Ack(seq=1)\n"
    text += "test t():\n    n = 0\n    send Msg(seq=0)\n    expect Ack\n"
    script = write("my.atn", text + "".join(f"    {each}\n" for each in statements))
    options = {"against": "stenning.receiver", "seed": seed, "timeout": 30}
    live, simulated = (
        run(script, simulate=simulate, out=tempfile.mkdtemp(dir="."), **options)
        for simulate in (False, True)
    )
    assert verdicts(live) == verdicts(simulated)
    sent = [[line["hex"] for line in trace(each.folder, "send")] for each in (live, simulated)]
    assert sent[0] == sent[1]
    assert_replays(live)
    assert_replays(simulated)
