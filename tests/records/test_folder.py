import json
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from protest.model.errors import UsageError
from tests.scripts import ack, acknowledge, play, script
from tests.support import PROTEST, peer, protest, trace

WINDOW = """
    network inner(lu, hs):
        send Msg(seq=1, data=b"hi")
        state B:
            recv Ack as ack -> C
        state C:
            when lu <= ack.seq <= hs -> pop
            when ack.seq < lu -> B
    test outer():
        "Stays inside the window."
        cites MUST "Stenning 1976"
        start t after 1h
        push inner(1, choose(4))
"""
ENDLESS = """
    test quick():
        send Msg()
        expect Ack
    test endless():
        while True:
            send Msg()
            expect Ack within 20s
"""


def result_of(folder):
    return json.loads(Path(folder, "result.json").read_text())


def test_the_files_of_a_run():
    folder = play(WINDOW, lambda *_: ack(9), seed=7).folder
    header, *lines = trace(folder)
    assert header["version"] == 1
    assert {"timer", "choice", "push", "pop", "verdict"} < {line["event"] for line in lines}
    sent, received = trace(folder, "send", "recv")
    wanted = {"test": "outer", "network": "inner", "message": "Ack", "state": "B"}
    assert (
        received.items()
        >= (wanted | {"fields": {"kind": 1, "seq": 9}, "hex": "0100000009"}).items()
    )
    assert (sent["state"], sent["fields"]["data"]) == ("line 3", "6869")
    assert sent["t"] < received["t"]
    record = result_of(folder)
    assert (record["version"], record["seed"], record["complete"]) == (1, 7, True)
    row = {
        "name": "outer",
        "verdict": "fail",
        "level": "MUST",
        "cites": "Stenning 1976",
        "state": "C",
    }
    assert record["tests"][0].items() >= row.items()
    assert (folder / "sources/my.atn").read_text() == Path("my.atn").read_text()
    assert (folder / "sources/formats/stenning.yaml").is_file()


def test_a_diagnostic_gives_the_range_of_correct_responses():
    text = (play(WINDOW, lambda *_: ack(9), seed=7).folder / "diagnostics.txt").read_text()
    lines = [" ".join(line.split()) for line in text.strip().splitlines()]
    assert lines[0] == "FAIL outer: no arc of state C accepts this MUST, Stenning 1976"
    assert lines[2].startswith("at my.atn:6, in outer > inner > C, after ")
    assert lines[4].startswith("received Ack(kind=1, seq=9) from 127.0.0.1:")
    assert lines[4].endswith("01 00 00 00 09")
    assert lines[5:8] == [
        "correct here:",
        "when lu <= ack.seq <= hs but lu = 1, ack.seq = 9, hs = 4",
        "when ack.seq < lu but ack.seq = 9, lu = 1",
    ]
    assert lines[8].startswith("again: protest run my.atn::outer --target 127.0.0.1:")


def test_a_failed_check_shows_its_operands():
    text = 'test t():\n    a = bytes(100)\n    check a == a[:60] + b"x" and len(a) > 0\n'
    assert 'a = from_hex("0000' in play(text).results[0].reason
    (expected,) = play(text.replace(" and len(a) > 0", "")).results[0].diagnostic.expected
    assert expected.but.endswith("they agree up to byte 60")


def test_an_earlier_run_is_never_overwritten():
    assert play(WINDOW).folder != play(WINDOW).folder
    before = (play(WINDOW, out="here").folder / "trace.jsonl").read_bytes()
    with pytest.raises(UsageError, match="never overwritten"):
        play(WINDOW, out="here")
    assert Path("here/trace.jsonl").read_bytes() == before


def test_text_from_a_packet_stays_text():
    path = script("test t():\n    send Msg()\n    expect Msg as m\n    fail m.data.decode()")
    with peer(lambda *_: b"\0\0\0\0\0\x1b[2J\nPASS") as address:
        done = protest("run", path, "--target", address, "--out", "o")
    for text in (done.stdout, Path("o/diagnostics.txt").read_text()):
        assert "\\x1b[2J\\nPASS" in text
        assert "\x1b" not in text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_cut_short_still_opens(number):
    with peer(acknowledge) as address:
        command = [*PROTEST, "run", script(ENDLESS), "--target", address, "--out", "o"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
            assert running.stdout.readline().startswith(b"PASS")
            while not result_of("o")["tests"]:
                time.sleep(0.02)
            running.send_signal(number)
            assert running.communicate(timeout=20)[1] == b""
    record = result_of("o")
    rest = [] if number == signal.SIGKILL else ["inconclusive"]
    assert [test["verdict"] for test in record["tests"]] == ["pass", *rest]
    assert not record["complete"]
    assert running.returncode != 0


def test_a_full_disk_stops_the_run_and_leaves_its_folder():
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    with peer(acknowledge) as address:
        done = protest(
            "run", script(ENDLESS), "--target", address, "--out", "o", preexec_fn=small_files
        )
    assert done.returncode == 2
    assert "cannot write to o" in done.stderr
    assert result_of("o")["tests"][0]["verdict"] == "pass"


def test_a_closed_pipe_does_not_stop_the_run():
    path = script("test t():\n    each n in range(20)\n    send Msg()\n    expect Ack")
    with peer(acknowledge) as address:
        command = [*PROTEST, "run", path, "--target", address, "--out", "o"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
            running.stdout.close()
            assert (running.stderr.read(), running.wait()) == (b"", 0)
    assert len(result_of("o")["tests"]) == 20
