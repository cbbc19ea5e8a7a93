"""The 1979 paper's protocol, against receivers and transmitters that are written in Python."""

from collections import defaultdict

import pytest

from tests.scripts import ack
from tests.support import mutant, peer, run, trace, verdicts


class Receiver:
    """The paper's receiver. Each subclass differs in one way."""

    def __init__(self):
        self.next, self.held = 1, set()

    def take(self, seq, data):
        self.held.add(seq)
        while self.next in self.held:
            self.next += 1
        return [ack(self.next - 1)]


class RepeatsItself(Receiver):
    def take(self, seq, data):
        return super().take(seq, data) * 2


class KeepsNothingEarly(Receiver):
    def take(self, seq, data):
        return super().take(seq if seq <= self.next else 0, data)


class AcknowledgesTheNext(Receiver):
    def take(self, seq, data):
        super().take(seq, data)
        return [ack(self.next)]


class SkipsGaps(Receiver):
    def take(self, seq, data):
        self.held.update(range(min(seq, 999)))
        return super().take(seq, data)


class CountsMessages(Receiver):
    def take(self, seq, data):
        return super().take(self.next if seq in self.held else seq, data)


class IgnoresDuplicates(Receiver):
    def take(self, seq, data):
        return None if seq < self.next else super().take(seq, data)


class IgnoresEarly(Receiver):
    def take(self, seq, data):
        return None if seq > self.next else super().take(seq, data)


class KeepsOneByte(Receiver):
    def take(self, seq, data):
        return super().take(seq % 256, data)


class NeedsData(Receiver):
    def take(self, seq, data):
        return super().take(seq, data) if data else None


def against(kind, *tests, **options):
    conversations = defaultdict(kind)

    def answer(data, source, sock):
        return conversations[source].take(int.from_bytes(data[1:5]), data[5:])

    with peer(answer) as address:
        return run(*tests, target=address, **options)


@pytest.mark.parametrize("kind", [Receiver, RepeatsItself, KeepsNothingEarly, IgnoresEarly])
def test_a_correct_receiver_does_not_fail(kind):
    assert against(kind, "stenning.conformance", "stenning.transmitter").exit_status == 0


@pytest.mark.parametrize(
    ("test", "kind", "verdict"),
    [
        ("transfer[4]", AcknowledgesTheNext, "fail"),
        ("in_order", KeepsOneByte, "fail"),
        ("any_length[0]", NeedsData, "fail"),
        ("gap[2]", SkipsGaps, "fail"),
        ("two_gaps", SkipsGaps, "fail"),
        ("far_ahead[256]", KeepsOneByte, "fail"),
        ("duplicate[1]", IgnoresDuplicates, "fail"),
        ("duplicate_past_gap", CountsMessages, "fail"),
        ("gap_is_answered", IgnoresEarly, "warn"),
        ("reordering[[3, 2]]", KeepsNothingEarly, "warn"),
    ],
)
def test_each_conformance_test_finds_its_fault(test, kind, verdict):
    assert against(kind, f"stenning.conformance.{test}", timeout=1).results[0].verdict == verdict


def test_an_acknowledgement_of_what_was_never_sent_fails_in_state_c():
    (result,) = against(AcknowledgesTheNext, "stenning.transmitter", params={"window": "1"}).results
    assert (result.name, result.verdict, result.state) == ("stenning.transmitter", "fail", "C")


def test_the_bundled_receiver_passes():
    finished = run("stenning.transmitter", "stenning.conformance", against="stenning.receiver")
    assert set(verdicts(finished).values()) == {"pass"}


def test_repeat_forces_each_message_to_be_sent_again():
    params = {"repeat": "3", "count": "4", "rto": "20ms"}
    finished = run("stenning.receiver", against="stenning.transmitter", params=params)
    sent = [line["fields"]["seq"] for line in trace(finished.folder, "recv")]
    assert finished.exit_status == 0
    assert min(sent.count(seq) for seq in (1, 2, 3, 4)) >= 3


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("            send unacked[i]\n", "", "not sent again"),
        ("send unacked[i]", "send Msg(seq=i)", "a retransmission differs"),
        ("hs - lu + 1 < window", "hs - lu < window", "outside the window"),
    ],
)
def test_the_receiver_finds_a_faulty_transmitter(old, new, reason):
    faulty = mutant("stenning/transmitter.atn", (old, new))
    params = {"repeat": "2", "window": "4", "retries": "100"}
    (result,) = run("stenning.receiver", against=faulty, params=params, simulate=True).results
    assert result.verdict == "fail"
    assert reason in result.reason


def test_the_roles_alternate():
    finished = run("stenning.alternate", against="stenning.alternate::partner")
    pushed = [line["pushed"] for line in trace(finished.folder, "push")]
    assert (finished.exit_status, pushed[1:]) == (0, ["transmit", "receive"] * 2)
