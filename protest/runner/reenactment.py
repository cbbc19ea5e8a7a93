"""One recorded try of one case, played again on a fresh machine.

The trace holds all that the machine was handed: packets, wake-ups, exits and files. Those are
handed over again, and what the script sends is compared with what was sent. Once it sends something
else, the recording cannot say what the answer would have been.
"""

from collections import deque
from functools import cached_property
from math import inf
from typing import Any

from msgspec import Struct

from protest.expressions import show
from protest.language.program import Waiting
from protest.library import Case
from protest.machine import Choices, Exit, Port, Setup
from protest.model import events
from protest.model.addresses import Address
from protest.model.errors import EvaluationError
from protest.model.events import Begin, Datagram, Ended, Event, Sent
from protest.model.verdicts import Verdict
from protest.runner.options import RunOptions
from protest.runner.parties import Party
from protest.world.recorded import RecordedMedium

_SHOWN_WIDTH = 120


class Recording(Struct):
    """A try, from its `begin` line to its `end` line."""

    begin: Begin
    events: list[Event]
    end: Ended

    def of(self, kind: Any) -> list[Any]:
        return [event for event in self.events if type(event) is kind]


class Bystander(Party):
    """Can overhear a capture. `local(port)` is then where that port's latest packet was going."""

    @cached_property
    def _destinations(self) -> dict[str, Address]:
        return {}

    def overhear(self, port: Port, data: bytes, source: Address, destination: Address) -> None:
        self._destinations[port.name] = destination
        self.receive(port, data, source)

    def local(self, port: Port) -> Address:
        return self._destinations.get(port.name) or super().local(port)


class _Diverged(Exception):
    pass


class Reenactment:
    """After `play`: `party` has ended, and `divergence` says where it left the recording."""

    def __init__(self, recording: Recording, case: Case, options: RunOptions, epoch: float) -> None:
        self.divergence = ""
        self.is_cut_short = False
        """It diverged before the script had a verdict that the recording can support."""
        self.overrun: set[float] = set()
        """The deadlines that had passed when the machine was handed its next event."""
        self._recording, self._case, self._options = recording, case, options
        begin, opened = recording.begin, recording.of(events.Opened)
        self._medium = RecordedMedium(epoch, [(each.socket, each.local) for each in opened])
        self._medium.host_named = self._host_named
        self._locals = {each.socket: each.local for each in opened}
        self._files = deque(recording.of(events.FileRead))
        self._spawns = len(recording.of(events.Spawned))
        setup = Setup(
            begin.test,
            inf if options.capture else options.timeout,
            options.patience,
            begin.target,
            begin.listening,
            awaits_user=bool(options.tests and options.listen and not options.spawn),
        )
        self.party = Bystander(self._medium, setup, Choices(begin.seed, begin.salt), inf, None)
        self.party.client = self
        self._said: list[Event] = []
        self.party.machine.events = self._said
        self._unmatched: deque[Sent] = deque()
        self._shift = 0.0
        """How much later than in the recording things happen now."""
        self._messages = 0

    def play(self, late_for: set[float] | None = None) -> None:
        """An edited script has deadlines that no recorded wake-up serves, so it wakes by itself:
        for all but `late_for`, which the recorded tester overran."""
        recording, party = self._recording, self.party
        steps, first_packet = recording.events, None
        if not self._options.tests:  # a mock starts with a packet queued
            first = next(each for each in steps if isinstance(each, events.Received))
            steps, first_packet = [e for e in steps if e is not first], bytes.fromhex(first.hex)
        self._medium.time = recording.begin.t
        party.start(self._case, recording.begin.attempt, first_packet)
        try:
            for event in steps:
                self._step(event, late_for)
            self._finish(late_for)
        except _Diverged as error:
            self.divergence = str(error)
            party.abort(Verdict.INCONCLUSIVE, "diverged")

    def _step(self, event: Event, late_for: set[float] | None) -> None:
        party, machine = self.party, self.party.machine
        if type(event) is Sent and not self._options.capture:
            self._match(event)
        elif isinstance(event, events.Lagged):
            if party.running:
                machine.postpone(event.seconds)
        elif isinstance(event, Datagram | events.Woke | events.ClientExited | events.Stopped):
            self._pass_time(event.t, late_for)
            if party.running:
                self._hand_over(event)
            elif isinstance(event, Datagram):
                raise self._ended_before(event)

    def _hand_over(self, event: Event) -> None:
        party = self.party
        if isinstance(event, Datagram):
            self._messages += 1
            data = bytes.fromhex(event.hex)
            if self._options.capture:
                client, port = self._locals[event.socket], party.machine.frames[0].ports[event.port]
                ends = (client, event.peer) if type(event) is Sent else (event.peer, client)
                party.overhear(port, data, *ends)
            elif deliver := self._medium.receivers.get(event.socket):
                deliver(data, event.peer)
        elif isinstance(event, events.Woke):
            party.expire(event.drained + self._shift)
        elif isinstance(event, events.ClientExited):
            party.client_exited(Exit(event.status, event.output))
        elif isinstance(event, events.Stopped):
            party.abort(event.verdict, event.reason)

    def _pass_time(self, recorded: float, late_for: set[float] | None) -> None:
        medium, machine = self._medium, self.party.machine
        if self._collect_sends():  # it is ahead of the recording, so its clock waits
            self._shift = medium.time - recorded
        moment = max(medium.time, recorded + self._shift)
        while machine.frames and (due := machine.deadline()) < moment:
            if late_for is None or due in late_for:
                self.overrun.add(due)
                break
            self._wake()
            if self._collect_sends():
                return
        medium.time = moment

    def _wake(self) -> None:
        self._medium.time = max(self._medium.time, self.party.machine.deadline())
        self.party.expire(self._medium.time)

    def _collect_sends(self) -> bool:
        self._unmatched += (event for event in self._said if type(event) is Sent)
        self._said.clear()
        return bool(self._unmatched)

    def _match(self, recorded: Sent) -> None:
        machine = self.party.machine
        limit = self._medium.time + self._options.limit_for(self._case.limit)
        while not self._collect_sends():
            if not machine.frames:
                raise self._ended_before(recorded)
            place, shown = self._place(), self._shown(recorded)
            if machine.deadline() <= limit:
                self._wake()
                if self._collect_sends() or machine.frames or not self._missed():
                    continue
            raise self._cut(f"{place} waits, where the recording sends {shown}")
        sent = self._unmatched.popleft()
        if (sent.hex, sent.peer) != (recorded.hex, recorded.peer):
            ours, theirs = self._shown(sent), self._shown(recorded)
            if sent.hex == recorded.hex:
                ours, theirs = f"{ours} to {sent.peer}", f"it to {recorded.peer}"
            elif ours == theirs:
                ours, theirs = _from_first_difference(sent.hex, recorded.hex)
            raise self._cut(f"{self._place(sent)} sends {ours}, where the recording sends {theirs}")
        self._messages += 1
        self._shift = sent.t - recorded.t

    def _finish(self, late_for: set[float] | None) -> None:
        machine = self.party.machine
        self._pass_time(self._recording.end.t, late_for)
        # Time may pass after the recording, as long as nobody listens.
        limit = self._medium.time + self._options.limit_for(self._case.limit)
        while machine.frames and not self._collect_sends():
            if machine.frame.state.kind is not Waiting.WAIT or machine.deadline() > limit:
                raise self._cut(f"{self._place()} still waits, where the recording ends")
            self._wake()
        if self._collect_sends():
            sent = self._unmatched[0]
            said = f"{self._place(sent)} sends {self._shown(sent)}, where the recording ends"
            raise self._cut(said)

    def _missed(self) -> bool:
        return self.party.machine.endings[-1].outcome.missed

    def _cut(self, how: str) -> _Diverged:
        self.is_cut_short = True
        return _Diverged(f"at message {self._messages + 1:,}: {how}")

    def _ended_before(self, event: Datagram) -> _Diverged:
        if self._collect_sends():
            sent, verb = self._unmatched[0], "receives"
            ours = f"{self._place(sent)} sends {self._shown(sent)}"
            return self._cut(f"{ours}, where the recording {verb} {self._shown(event)}")
        site = self.party.machine.endings[-1].outcome.site
        return _Diverged(
            f"at message {self._messages + 1:,}: {site.file}:{site.line} ends, "
            f"where the recording goes on with {self._shown(event)}"
        )

    def _place(self, sent: Sent | None = None) -> str:
        if sent is None:
            site = self.party.machine.frame.site
            return f"{site.file}:{site.line}"
        networks = (self._case.network, *self._case.network.reachable)
        file = next((each.file for each in networks if each.name == sent.network), sent.network)
        return f"{file}:{sent.line}"

    def _shown(self, event: Datagram) -> str:
        format, data = self._case.network.module.format, bytes.fromhex(event.hex)
        message = format.decode(data) if format else None
        if message is None or message._name != event.message:
            return f"{event.message} {show(data, _SHOWN_WIDTH)}"
        return show(message, _SHOWN_WIDTH)

    def _host_named(self, name: str, port: int) -> str:
        """A name is not looked up again: it stands for the host that was met on that port."""
        peers = (each.peer for each in self._recording.events if isinstance(each, Datagram))
        return next((peer.host for peer in peers if peer.port == port), None) or self._refuse(
            f"the recording does not say which host {name!r} is"
        )

    def _refuse(self, why: str) -> Any:
        """What the recording lacks, it mostly lacks because the same request failed then."""
        end = self._recording.end
        failed_then = end.verdicts[-1] is Verdict.ERROR
        raise EvaluationError(end.reason.partition(": ")[2] if failed_then else why)

    def spawn(self, values: dict[str, Any]) -> bool:
        options = self._options
        self._spawns -= 1
        has_failed = self._spawns < 0 and self._recording.end.verdicts[-1] is Verdict.ERROR
        if not (options.listen or options.against) or (options.spawn and has_failed):
            self._refuse("the recorded run starts no client")
        return bool(options.spawn or options.against)

    def read_file(self, name: str) -> bytes | None:
        read = next((each for each in self._files if each.name == name), None)
        if read is None:
            self._refuse(f"the recorded run did not read the file {name}")
            return None
        self._files.remove(read)
        return None if read.hex is None else bytes.fromhex(read.hex)

    def write_file(self, name: str, data: bytes) -> None:
        pass


def _from_first_difference(ours: str, theirs: str) -> tuple[str, str]:
    """For two packets that look alike when they are shortened."""
    pairs = enumerate(zip(ours, theirs, strict=False))
    at = next((at for at, (a, b) in pairs if a != b), min(len(ours), len(theirs))) // 2
    left, right = (each[at * 2 :][:16] or "nothing" for each in (ours, theirs))
    return f"{left} from byte {at} on", right
