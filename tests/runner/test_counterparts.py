"""Testing clients, testing against other networks, and serving as a mock."""

import json
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from protest.model.addresses import parse_address
from protest.records import render_diagnostic
from tests.scripts import ack, msg, notes, passes, script
from tests.support import PROTEST, free_port, mock, run, verdicts, write

COUNTER = """
    network counter():
        seen = 0
        state A end:
            recv Msg(seq=13) -> fail "unlucky"
            recv Msg -> A:
                seen += 1
                send Ack(seq=seen)
"""


def client():
    sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    sock.settimeout(20)
    return sock


def test_a_mock_has_an_activation_for_each_peer_and_survives_a_failure():
    with mock(script(COUNTER), "--out", "served") as address, client() as a, client() as b:
        answers = []
        for sock, packet in [
            (a, msg(1)),
            (a, msg(1)),
            (b, msg(1)),
            (a, msg(13)),
            (b, b"\xff"),
            (a, msg(1)),
        ]:
            sock.sendto(packet, parse_address(address))
            answers += [sock.recv(99)] if packet == msg(1) else []
    assert answers == [ack(1), ack(2), ack(1), ack(1)]
    assert "unlucky" in Path("served/diagnostics.txt").read_text()


def test_against_a_mock():
    text = "test t():\n    each n in [1, 2]\n    send Msg()\n    expect Ack(seq=1)"
    finished = run(script(text), against=script(COUNTER, "counter.atn"))
    assert set(verdicts(finished).values()) == {"pass"}


def test_if_the_other_network_fails_first_the_case_is_an_error_that_shows_both():
    text = "test t():\n    send Msg(seq=13)\n    expect Ack"
    (result,) = run(script(text), against=script(COUNTER, "counter.atn")).results
    assert result.verdict == "error"
    shown = render_diagnostic(result)
    assert all(part in shown for part in ("at my.atn:4", "unlucky", "at counter.atn:5"))


def test_against_a_network_that_speaks_first_and_shares_parameters():
    other = script(
        "network opener(n = 0):\n    wait 5ms\n    send Msg(seq=n)\n    expect Ack", "opener.atn"
    )
    text = "test t():\n    expect Msg(seq=5)\n    send Ack()"
    assert passes(run(script(text), against=other, params={"n": "5"}).results[0])


def test_a_client_that_the_user_starts_is_waited_for():
    port, path = (
        free_port(),
        script("test t():\n    each n in [1, 2]\n    expect Msg(seq=n)\n    send Ack(seq=n)"),
    )
    command = [*PROTEST, "run", path, "--listen", str(port), "--timeout", "1ms"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tester:
        assert f"waiting for a client on 127.0.0.1:{port}" in tester.stdout.readline()
        for n in (1, 2):
            with client() as sock:
                sock.sendto(msg(n), ("127.0.0.1", port))
                assert sock.recv(99) == ack(n)
        assert tester.wait(20) == 0


def spawn_python(code, arguments):
    return f"{shlex.quote(sys.executable)} {write('client.py', code)} {arguments}"


def test_a_spawned_client_with_its_values_files_and_exit():
    command = spawn_python(
        """
        import socket, sys
        host, port, folder, word = sys.argv[1:]
        sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        sock.sendto(b"\\0\\0\\0\\0\\1" + open(folder + "/in", "rb").read(), (host, int(port)))
        open(folder + "/out", "wb").write(sock.recv(99))
        sys.exit(word)
        """,
        "{host} {port} {dir} {word}",
    )
    path = script("""
        test t():
            each n in [1, 2]
            write_file("in", b"hello")
            spawn(word="two words; $HOME")
            expect Msg(data=b"hello") within 20s
            send Ack(seq=n)
            expect exited as e within 20s
            check read_file("out") == encode(Ack(seq=n)) and read_file("none") is None
            note f"{e.status} {e.output.strip()}"
    """)
    results = run(path, listen="0", spawn=command).results
    assert all(map(passes, results))
    assert notes(results[0]) == ["1 two words; $HOME"]


def test_a_spawned_client_is_proof_of_life_and_ends_with_its_case():
    command = spawn_python(
        "import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(60)", ""
    )
    finished = run(script("test t():\n    expect Msg within 2s"), listen="0", spawn=command)
    assert verdicts(finished) == {"t": "fail"}
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_files_stay_in_the_cases_folder():
    finished = run(script('test t():\n    write_file("../x", b"")'), listen="0", spawn="true")
    assert (
        "own folder"
        in json.loads((finished.folder / "result.json").read_text())["tests"][0]["reason"]
    )
