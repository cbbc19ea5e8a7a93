import signal
import subprocess
from itertools import takewhile

import pytest

from tests.scripts import acknowledge, script
from tests.support import PROTEST, peer, write


def test_each_save_gives_a_new_verdict_and_a_mistake_does_not_end_it():
    def until_idle():
        return "".join(takewhile(lambda line: not line.startswith("watching"), watching.stdout))

    write("values.atn", "const WANTED = 1")
    text = "from values import WANTED\ntest t():\n    send Msg(seq=1)\n    expect Ack(seq=WANTED)"
    with peer(acknowledge) as address:
        command = [*PROTEST, "run", script(text), "--target", address, "--watch", "--out", "o"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as watching:
            try:
                assert until_idle().startswith("PASS")
                write("values.atn", "const WANTED = ")
                assert "values.atn:1:" in until_idle()
                write("values.atn", "const WANTED = 22")
                assert "FAIL" in until_idle()
            finally:
                watching.send_signal(signal.SIGINT)
            assert "Traceback" not in watching.stdout.read()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_comes_as_a_run_ends_is_not_lost(number):
    with peer(acknowledge) as address:
        name = script("test t():\n    send Msg(seq=1)\n    expect Ack")
        command = [*PROTEST, "run", name, "--target", address, "--watch"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as watching:
            assert watching.stdout.readline().startswith(b"PASS")
            watching.send_signal(number)
            try:
                assert watching.wait(30) in (130, -number)
            finally:
                watching.kill()
