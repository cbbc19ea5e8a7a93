import asyncio
import signal
from pathlib import Path

import pytest

import protest
from tests.scripts import ack, acknowledge, script
from tests.support import peer

SCRIPT = "test t(n = 0):\n    send Msg(seq=n)\n    expect Ack(seq=5)"


def test_a_run_and_reading_it_back():
    with peer(acknowledge) as address:
        target = "127.0.0.1", int(address.partition(":")[2])
        finished = protest.run(
            Path(script(SCRIPT)), target=target, sweep={"n": [5, 6]}, timeout="5s"
        )
    assert [each.verdict for each in finished.results] == ["pass", protest.Verdict.FAIL]
    assert finished.exit_status == 1
    assert "seq = 6, not 5" in protest.diagnostic(finished.results[1])
    assert protest.read_run(finished.folder).results == finished.results


def test_a_run_inside_an_event_loop():
    async def main():
        return protest.run(script(SCRIPT), target=address, params={"n": 5}).exit_status

    with peer(acknowledge) as address:
        assert asyncio.run(main()) == 0


def test_a_run_leaves_signal_handlers_as_they_were():
    def handler(*_):
        raise AssertionError

    before = signal.signal(signal.SIGTERM, handler)
    protest.run("stenning.transmitter", against="stenning.receiver")
    assert signal.signal(signal.SIGTERM, before) is handler


@pytest.mark.parametrize(
    ("options", "message"),
    [({"sede": 1}, "did you mean 'seed'"), ({"jobs": 0}, "above 0"), ({"seed": "x"}, "seed")],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(protest.ProtestError, match=message):
        protest.run("stenning.transmitter", against="stenning.receiver", **options)


def test_formats():
    stenning = protest.load_format("stenning")
    message = stenning.decode(stenning.encode("Ack", seq=7))
    assert (stenning.type_of(message), message.seq) == ("Ack", 7)
    assert stenning.encode(message, seq=8) == ack(8)
    assert stenning.type_of(stenning.decode(b"\1")) == "malformed"
    with pytest.raises(protest.ProtestError, match="did you mean 'Ack'"):
        stenning.encode("Akc")
    with pytest.raises(protest.ProtestError, match="sqe"):
        stenning.encode("Ack", sqe=1)
