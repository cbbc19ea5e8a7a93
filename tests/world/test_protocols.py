"""The two bundled protocols, against what their papers say."""

import asyncio
from itertools import product

import pytest

from protest.library import Finder, Library, Settings, network_arguments
from protest.machine import Choices, Setup
from protest.model.addresses import Address
from protest.runner.doorways import Doorway
from protest.runner.parties import Party
from protest.world import FaultyMedium, Link, SimulatedMedium, parse_deck
from tests.support import mock, mutant, run, verdicts

DATA = [7, 7, 8, 9]
ROUNDS = 8


def simulator_step(state, event):
    """The proof's function; a state is the sender's sequence number and the receiver's data."""
    seq, received = state
    if seq == len(DATA) or event == "drop-packet":
        return state
    if seq == len(received):
        return seq + (event == "ok"), [*received, DATA[seq]]
    return (len(received) if event == "ok" else seq), received


async def states_before_each_round(sending, receiving, deck):
    """And the last state. They are read from the machines' own variables."""
    medium, states = SimulatedMedium(), []
    doorway = Doorway(medium, Address("127.0.0.1", 0))
    receiver = Party(medium, Setup("r", listening=True), Choices(""), 60, None)
    receiver.doorway = doorway.socket
    receiver.start(receiving)
    doorway.attend(receiver.deliver)

    def look():
        seq = sender.machine.frame.variables["seq"]
        states.append((seq, list(receiver.machine.frame.variables["received"])))

    class Watched(Link):
        def carry(self, transit):
            if transit.outbound:
                look()
            super().carry(transit)

    link = Watched(medium, parse_deck(",".join(deck)), "", 1.5, lambda *_: None)
    setup = Setup("s", target=doorway.address)
    sender = Party(FaultyMedium(medium, lambda _: link), setup, Choices(""), 60, None)
    ended = asyncio.get_running_loop().create_future()
    sender.on_end = lambda: ended.set_result(None)
    sender.start(sending)
    await medium.until(ended)
    look()
    return states


def test_every_deck_of_up_to_eight_events_ends_as_the_proof_says():
    library = Library(Finder([]), Settings({"data": DATA}))
    sides = [
        network_arguments(library, library.network(f"stop_and_wait.{side}"))
        for side in ("sender", "receiver")
    ]

    async def check_all():
        # Each shorter deck is the start of one of these, and the state after it is compared too.
        for deck in product(["ok", "drop-ack", "drop-packet"], repeat=ROUNDS):
            ours, state = await states_before_each_round(*sides, deck), (0, [])
            for played, event in enumerate(deck, 1):
                state = simulator_step(state, event)
                assert ours[min(played, len(ours) - 1)] == state, deck[:played]
            assert ours[-1] == (len(DATA), DATA)

    asyncio.run(check_all())


@pytest.mark.parametrize("protocol", ["stop_and_wait", "bounded_retransmission"])
@pytest.mark.parametrize(("test", "other"), [("sender", "receiver"), ("receiver", "sender")])
def test_each_side_tests_the_other_under_any_two_faults(protocol, test, other):
    done = run(f"{protocol}.{test}", against=f"{protocol}.{other}", simulate=True, explore=2)
    assert verdicts(done) == {f"{protocol}.{test}": "pass"}
    assert done.results[0].remarks[-1].text == "no failure in 198 decks with up to 2 faults"


@pytest.mark.parametrize("protocol", ["stop_and_wait", "bounded_retransmission"])
def test_the_receiver_serves_as_a_mock(protocol):
    with mock(f"{protocol}.receiver") as address:
        assert run(f"{protocol}.sender", target=address, deck="ok,drop-ack").exit_status == 0


@pytest.mark.parametrize(
    ("deck", "status", "verdict"),
    [
        ("drop-ack,drop-packet,ok,drop-packet,drop-ack,ok,drop-ack,drop-ack", "OK", "pass"),
        ("drop-packet,drop-packet,drop-packet", "NOK", "warn"),
        ("ok,drop-ack,drop-packet,drop-ack", "NOK", "warn"),
        ("ok,ok,drop-ack,drop-ack,drop-ack", "DK", "warn"),
        ("ok,ok,drop-packet,drop-packet,drop-packet", "DK", "warn"),
    ],
)
def test_the_outcomes_of_bounded_retransmission(deck, status, verdict):
    name = "bounded_retransmission"
    (result,) = run(f"{name}.sender", against=f"{name}.receiver", simulate=True, deck=deck).results
    assert (result.remarks[0].text.partition(":")[0], result.verdict) == (status, verdict)


@pytest.mark.parametrize(
    ("test", "script", "old", "new"),
    [
        ("stop_and_wait.sender", "stop_and_wait/receiver.atn",
            'differs"\n            send Ack(seq=len(received))',
            'differs"\n            send Ack(seq=9)'),
        ("stop_and_wait.receiver", "stop_and_wait/sender.atn",
            "is None -> sending", "is None -> sending:\n            seq += 1"),
        ("bounded_retransmission.sender", "bounded_retransmission/receiver.atn",
            'differs"\n            send Ack(seq=frame.seq)',
            'differs"\n            send Ack(seq=9)'),
        ("bounded_retransmission.receiver", "bounded_retransmission/sender.atn",
            "value=list[0]", "value=list[0] + retries"),
    ],
)  # fmt: skip
def test_each_side_finds_a_fault_in_the_other(test, script, old, new):
    other = mutant(script, (old, new))
    assert run(test, against=other, simulate=True).exit_status == 0
    assert run(test, against=other, simulate=True, explore=1).exit_status == 1
