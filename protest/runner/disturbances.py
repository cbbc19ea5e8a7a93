"""Our own faults in a case or a mock: they are logged, and never blamed on the other side."""

from collections import deque
from functools import lru_cache
from itertools import count
from math import inf

from protest.expressions import show
from protest.library import Case
from protest.machine import Ending
from protest.model.addresses import Address
from protest.model.events import Fault
from protest.model.limits import FAULTY_PEERS
from protest.model.medium import Deliver
from protest.model.verdicts import Result, Verdict
from protest.runner.doorways import Doorway
from protest.runner.judging import add_detail, doubt
from protest.runner.parties import Party
from protest.runner.stage import Stage
from protest.world import Faults, FaultyMedium, FaultySocket, Link, Transit

_BLAMING = {Verdict.FAIL, Verdict.WARN}
_FAULTS_SHOWN = 8
_SHOWN_WIDTH = 70
_HOLD_PER_TIMEOUT = 0.75
"""A held datagram outwaits most retransmission timers, yet comes before the default deadline."""


class FaultyDoorway(Doorway):
    """Another doorway, as seen across a faulty link."""

    def __init__(self, doorway: Doorway, medium: FaultyMedium) -> None:
        self._doorway = doorway
        self.socket = self._faulty = FaultySocket(medium, None)
        self._faulty.inner, self.address = doorway.socket, doorway.address

    def attend(self, attendant: Deliver | None) -> None:
        self._faulty.deliver = attendant
        self._doorway.attend(self._faulty.arrive if attendant else None)

    def clear(self) -> None:
        self._doorway.clear()


class Disturbance:
    """The faulty link of one try of one case, or of one peer of a mock."""

    def __init__(
        self, stage: Stage, faults: Faults, case: Case, name: str, seed: str, *, traced: bool = True
    ) -> None:
        hold = stage.options.timeout * _HOLD_PER_TIMEOUT
        self.link = Link(stage.medium, faults, f"{stage.seed} {seed} faults", hold, self._report)
        self.medium = FaultyMedium(stage.medium, lambda peer: self.link)
        self._events = stage.logger.events if traced else None
        self.has_heard = False
        """A datagram came that the machine may never have seen."""
        self._deck = faults.deck
        self._format = case.network.module.format
        self._name = name
        self._endings: list[Ending] = []
        self._count = 0
        self._latest: deque[tuple[Fault, bytes]] = deque(maxlen=_FAULTS_SHOWN)
        self._first_row_disturbed = self._first_row_corrupted = inf
        self._obstructed_rows: dict[int, str] = {}
        self._last_obstruction = ""

    @property
    def has_struck(self) -> bool:
        return self._first_row_disturbed < inf

    def watch(self, party: Party) -> None:
        self._name, self._endings = party.machine.setup.name, party.machine.endings

    def _report(self, fault: str, transit: Transit) -> None:
        round, data, row = transit.round, transit.data, len(self._endings)
        event = Fault(
            self.medium.now(),
            self._name,
            self._deck[round] if round is not None and round < len(self._deck) else fault,
            "send" if transit.outbound else "recv",
            None if round is None else round + 1,
            transit.peer,
            self._format.decode(data)._name if self._format else "",
            data.hex(),
        )
        if self._events is not None:
            self._events.append(event)
        self.has_heard |= not transit.outbound
        self._first_row_disturbed = min(row, self._first_row_disturbed)
        if fault == "corrupt":
            self._first_row_corrupted = min(row, self._first_row_corrupted)
        if fault != "delay":
            self._count += 1
            self._latest.append((event, data))
            self._obstructed_rows[row] = self.link.obstruction(is_waiting=False)

    def note_end(self) -> None:
        """The machine has ended, and the link is still as it was then."""
        missed = any(ending.outcome.missed for ending in self._endings[-1:])
        self._last_obstruction = self.link.obstruction(is_waiting=missed)

    def stop(self) -> None:
        self.note_end()
        self.link.close()
        self.medium.stop()

    def excuse(self, results: list[Result], other_side: Ending | None) -> None:
        """Take back the blame for what our faults may have caused.

        `other_side` is how the `--against` network ended, if that ended the case.
        """
        for row, (ending, result) in enumerate(zip(self._endings, results, strict=True)):
            if row < self._first_row_disturbed:
                continue
            if other_side and result.verdict is Verdict.ERROR:
                blames = other_side.outcome.verdict is Verdict.FAIL
            else:
                # The outcome comes before the level, at which missing a MAY is only a skip.
                verdicts = {ending.outcome.verdict, result.verdict}
                blames = Verdict.ERROR not in verdicts and bool(verdicts & _BLAMING)
            if blames and (why := self._why_ours(row, ending)):
                doubt(result, why)
            if result.verdict is not Verdict.PASS and self._count:
                add_detail(result, *self._listing())

    def _why_ours(self, row: int, ending: Ending) -> str:
        if row >= self._first_row_corrupted:
            return "we corrupted a packet, so the target is not blamed"
        case = self._endings[-1]
        if not any("resilient" in each.network.syntax.flags for each in (ending, case)):
            return "we injected a fault, and this test is not marked resilient"
        obstruction = self._obstructed_rows.get(row, "")
        if ending.outcome is case.outcome:
            obstruction = self._last_obstruction
        return obstruction and f"{obstruction}, so the target is not blamed"

    def _listing(self) -> list[str]:
        some = f", the last {_FAULTS_SHOWN} of {self._count:,}"
        lines = [f"our faults{some if self._count > _FAULTS_SHOWN else ''}:"]
        for event, data in self._latest:
            message = show(self._format.decode(data) if self._format else data, _SHOWN_WIDTH)
            where = f"round {event.round}" if event.round else "in no round"
            way = "to" if event.direction == "send" else "from"
            lines.append(f"  {where}: {event.fault} {message} {way} {event.peer}")
        return lines


class FaultyPeers:
    """The peers of a mock. Each has a link, and so a whole deck, that outlasts its activations."""

    def __init__(self, stage: Stage, faults: Faults, case: Case) -> None:
        numbers = count(1)

        @lru_cache(maxsize=FAULTY_PEERS)
        def disturbance_of(peer: Address | None) -> Disturbance:
            number = next(numbers)
            return Disturbance(stage, faults, case, f"{case.name} #{number} {peer}", str(number))

        self._disturbance_of = disturbance_of
        self.medium = FaultyMedium(stage.medium, lambda peer: disturbance_of(peer).link)

    def watch(self, party: Party) -> None:
        self._disturbance_of(party.machine.setup.target).watch(party)

    def excuse(self, party: Party, results: list[Result]) -> None:
        disturbance = self._disturbance_of(party.machine.setup.target)
        disturbance.watch(party)
        disturbance.note_end()
        disturbance.excuse(results, None)
