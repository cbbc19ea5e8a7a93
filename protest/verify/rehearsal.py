"""Plays a counterexample in virtual time, on whole machines and plain queues.

Nothing here is copied, remembered or left out, so it also checks the short cuts of the search.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from protest.codec import Format
from protest.expressions import EVALUATION_FAULTS, show
from protest.language import BUDGET
from protest.language.program import Arc, Site
from protest.language.system_scope import Sight
from protest.language.variables import plain
from protest.model.addresses import Address
from protest.model.errors import ProtestError, Violation
from protest.model.events import Begin, Event, Fault, Opened, Sent
from protest.model.messages import Malformed, Message
from protest.model.text import shortened
from protest.model.verdicts import Verdict
from protest.verify.findings import Counterexample, Step
from protest.verify.space import Space
from protest.verify.stepper import BROKEN, Stepper
from protest.verify.wiring import Route, Wiring

_STEP_SECONDS = 0.001
_MESSAGE_WIDTH, _VALUE_WIDTH = 80, 32
_FATES = {"sent": "", "lost": " (lost)", "dropped": " (dropped: the link is full)"}


class Diverged(ProtestError):
    """A step cannot be taken as it was recorded."""


class Rehearsal:
    def __init__(self, wiring: Wiring, sights: Iterable[Sight]) -> None:
        self.wiring = wiring
        self.events: list[Event] = []
        self.machines = {
            party: Stepper(wiring, party, self.case_of(party), self.events)
            for party in wiring.system.parties
        }
        self.lanes: list[list[tuple[bytes, Address]]] = [[] for _ in wiring.lanes]
        self.values: dict[Sight, Any] = dict.fromkeys(sights)
        self.now = 0.0
        self.story: list[str] = []
        self.played: list[tuple[Step, list[tuple[Route, bytes]]]] = []
        """Each step, with what it sent."""
        self.arcs: dict[str, set[Arc]] = {party: set() for party in self.machines}
        self.formats: dict[Address, Format | None] = {}
        self._faults = [0] * len(wiring.links)
        self._started: set[str] = set()
        self._opened: set[tuple[str, int]] = set()

    def case_of(self, party: str) -> str:
        return f"{self.wiring.system.name}.{party}"

    def play(self, steps: Iterable[Step]) -> None:
        """Raises Diverged."""
        for step in steps:
            self._take(step)

    def _require(self, condition: Any, otherwise: str) -> None:
        if not condition:
            raise Diverged(f"step {len(self.story) + 1} cannot be taken: {otherwise}")

    def _take(self, step: Step) -> None:
        party = step.party
        self._require(party in self.machines, f"there is no party {party}")
        machine, is_new = self.machines[party], party not in self._started
        self._require(is_new or machine.frames, f"{party} has ended")
        before, first_event = (
            "" if is_new else _place(machine.frame.site),
            len(self.events) + is_new,
        )
        machine.picks.script, machine.picks.counts = step.picks, []
        machine.now = self.now = round(self.now + _STEP_SECONDS, 6)
        if is_new:
            cause = self._open(party, machine)
        elif step.clock:
            clock = next((each for each in machine.clocks() if each.label == step.clock), None)
            self._require(clock, f"{step.clock} of {party} is not due")
            assert clock is not None
            machine.now = self.now = round(max(self.now, clock.started + clock.seconds), 6)
            machine.fire(clock)
            cause = f"{step.clock} expires"
        elif step.lane is not None:
            cause = self._deliver(machine, step, step.lane)
        else:
            machine.proceed()
            cause = machine.arc.test.text if machine.arc else ""
        self._require(not machine.declined, f"{party} takes another arc first")
        self._require(len(machine.sent) == len(step.fates), f"{party} sends other messages")
        self._note_ports(party, machine, first_event)
        parts = [cause, *self._post(machine, step, first_event)]
        self.arcs[party].update(filter(None, [machine.arc]))
        for sight in self.values:
            if sight.party == party:
                self.values[sight] = plain(machine.sees(sight.name, self.values[sight]))
        after = _place(machine.frame.site) if machine.frames else _ending(machine)
        way = f"{before} -> {after}".lstrip()
        self.story.append(f"{party}\t{way}\t{'; '.join(filter(None, parts))}")
        self.played.append((step, machine.sent))

    def _open(self, party: str, machine: Stepper) -> str:
        network = self.wiring.system.parties[party]
        self._started.add(party)
        self.events.append(
            Begin(self.now, machine.setup.name, network.name, network.file, network.line, 1)
        )
        machine.open()
        return f"starts as {network.name}"

    def _note_ports(self, party: str, machine: Stepper, at: int) -> None:
        """The trace names the format of a port before the port's first message."""
        for frame in (*machine.frames, *machine.left):
            for port in frame.own_ports:
                if (party, port.number) not in self._opened:
                    self._opened.add((party, port.number))
                    local, format = self.wiring.addresses[party, port.name], port.format
                    opened = port.name, port.number, local, format.name if format else ""
                    self.formats[local] = format
                    self.events.insert(at, Opened(self.now, machine.setup.name, *opened))

    def _deliver(self, machine: Stepper, step: Step, index: int) -> str:
        self._require(0 <= index < len(self.lanes) and step.source, "there is no such link")
        assert step.source is not None
        lane, queue = self.wiring.lanes[index], self.lanes[index]
        link = self.wiring.links[lane.link]
        offered = [(data.hex(), source) for data, source in (queue if link.reorder else queue[:1])]
        self._require((step.hex, step.source) in offered, "that message is not due")
        port = machine.reads(lane.port, link.capacity) if lane.party == step.party else None
        self._require(port, f"{step.party} does not read that port now")
        assert port is not None
        at = offered.index((step.hex, step.source))
        data = queue[at][0]
        if step.duplicated:
            self._spend(lane.link, link.duplicate)
            what = step.source, port.decode(data)._name, step.hex
            self.events.append(
                Fault(self.now, machine.setup.name, "duplicate", "recv", None, *what)
            )
        else:
            del queue[at]
        message = machine.deliver_packet(port, data, step.source)
        sender = f" from {self.wiring.owners[step.source][0]}" * (len(self.machines) > 2)
        how = " (out of turn)" * (at > 0) + " (duplicated: a copy stays)" * step.duplicated
        return f"takes {_shown(message, port.format)}{sender}{how}"

    def _post(self, machine: Stepper, step: Step, first_event: int) -> list[str]:
        events, told = self.events, []
        lines = (
            at
            for at in range(first_event, len(events) + len(step.fates))
            if type(events[at]) is Sent
        )
        for (route, data), fate, at in zip(machine.sent, step.fates, lines, strict=False):
            lane, queue = self.wiring.lanes[route.lane], self.lanes[route.lane]
            link, format = self.wiring.links[lane.link], self.formats.get(route.source)
            self._require((len(queue) >= link.capacity) == (fate == "dropped"), "the room differs")
            message = format.decode(data) if format else Malformed(data, "", 0, "")
            if fate == "sent":
                queue.append((data, route.source))
            else:
                if fate == "lost":
                    self._spend(lane.link, link.lose)
                what = "lose", "send", None, route.to, message._name, data.hex()
                events.insert(at + 1, Fault(self.now, machine.setup.name, *what))
            receiver = f" to {lane.party}" * (len(self.machines) > 2)
            told.append(f"sends {_shown(message, format)}{receiver}{_FATES[fate]}")
        return told

    def _spend(self, index: int, is_allowed: bool) -> None:
        self._faults[index] += 1
        budget = self.wiring.links[index].budget
        is_spent = budget is not None and self._faults[index] > budget
        self._require(is_allowed and not is_spent, "the link allows no such fault")

    def shows(self, example: Counterexample) -> bool:
        """Whether it has ended as the counterexample says."""
        if self._started != self.machines.keys():
            return False
        ended = {name: each.outcome for name, each in self.machines.items() if not each.frames}
        return (
            [name for name, outcome in ended.items() if outcome.verdict in BROKEN] == example.broken
            and {str(sight): show(value) for sight, value in self.values.items()} == example.values
            and (example.invariant is None or self._refutes(example.invariant))
            and (not example.is_deadlock or self._is_stuck())
        )

    def _refutes(self, index: int) -> bool:
        claims = self.wiring.system.claims[index : index + 1]
        values = self.wiring.values | {str(sight): value for sight, value in self.values.items()}
        BUDGET.renew()
        with suppress(*EVALUATION_FAULTS, Violation):
            return any(not r.evaluate(values) for each in claims for r in each.readings.values())
        return False

    def _is_stuck(self) -> bool:
        running = {name: each for name, each in self.machines.items() if each.frames}
        for (link, party, port), queue in zip(self.wiring.lanes, self.lanes, strict=True):
            capacity = self.wiring.links[link].capacity
            if queue and party in running and running[party].reads(port, capacity):
                return False
        for machine in running.values():
            machine.proceed()
            if machine.acted or machine.clocks():
                return False
        return not all(machine.is_idle() for machine in running.values())


def confirm(space: Space, example: Counterexample, state: int) -> None:
    """Play the counterexample, check that it ends in `state`, and add its story to it."""
    sights = (Sight(name, each) for name, party in space.parties.items() for each in party.sights)
    rehearsal = Rehearsal(space.wiring, sights)
    try:
        rehearsal.play(example.steps)
        same = all(
            party.matches(own, rehearsal.machines[party.name])
            for party, own in space.locals_of(state)
        )
        same = same and [*map(sorted, rehearsal.lanes)] == [*map(sorted, space.in_flight(state))]
        if not (same and rehearsal.shows(example)):
            raise Diverged("it ends in another state")
    except Diverged as error:
        raise ProtestError(
            f"the search found that {example.reason}, but playing it again disagrees ({error}); "
            "this is a fault in PROTEST, so please report it"
        ) from None
    example.story = rehearsal.story
    for name, machine in rehearsal.machines.items():
        # Only a whole machine knows the last message, which its reason may speak of.
        if not machine.frames and example.reason.startswith(f"{name} fails: "):
            example.reason = f"{name} fails: {machine.outcome.reason}"


def _place(site: Site) -> str:
    return site.state if site.in_state else f"{site.network}:{site.line}"


def _ending(machine: Stepper) -> str:
    verdict = machine.outcome.verdict
    return "pop" if verdict is Verdict.PASS else verdict.value


def _shown(message: Message, format: Format | None) -> str:
    """Without the fields that are constant, computed or empty."""
    if format is None or isinstance(message, Malformed):
        return show(message._raw, _MESSAGE_WIDTH)
    implied = format.implied_fields(message._name)
    fields = ((name, getattr(message, name)) for name in message._fields if name not in implied)
    shown = (
        f"{name}={show(value, _VALUE_WIDTH)}"
        for name, value in fields
        if value not in (None, [], b"")
    )
    return f"{message._name}({shortened(', '.join(shown), _MESSAGE_WIDTH)})"
