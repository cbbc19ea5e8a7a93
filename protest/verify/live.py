"""Plays a counterexample against a live implementation, which takes the place of one party.

It is sent the messages that the party took, and must answer as the party did. Two messages count
as alike if their types and their numeric fields agree: a model's payloads are rarely real ones.
"""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from protest.codec import Format
from protest.expressions import show
from protest.model.addresses import Address
from protest.model.errors import UsageError, did_you_mean
from protest.model.events import Begin, Datagram, Opened, Received, Sent
from protest.model.medium import Binding, Socket
from protest.model.messages import Malformed, Message
from protest.model.verdicts import Level, Result, Verdict
from protest.records import RunLogger
from protest.runner.plans import address_option
from protest.transport import LiveMedium, run_in_event_loop
from protest.verify.findings import Performance
from protest.verify.recording import Exhibit
from protest.verify.rehearsal import Rehearsal
from protest.verify.wiring import Route

_REPLY_SECONDS = 2.0
_LAST_REPLY_SECONDS = 0.5
"""Below the usual retransmission timeouts, so that a timer is not taken for an answer."""
_TIMER_SECONDS = 10.0
_VERDICTS = {
    "reproduced": Verdict.FAIL,
    "not reproduced": Verdict.PASS,
    "diverged": Verdict.INCONCLUSIVE,
}


class _Round(NamedTuple):
    """A message to the party, and all that it sends before it takes the next."""

    route: Route
    data: bytes
    answers: list[tuple[Route, bytes, bool]]
    """Each with whether the party waited for a timer first."""


def _rounds(rehearsal: Rehearsal, party: str) -> list[_Round] | None:
    """None if the party opens the conversation."""
    wiring, rounds = rehearsal.wiring, list[_Round]()
    has_waited = False
    for step, sent in (each for each in rehearsal.played if each[0].party == party):
        if step.lane is not None and step.source:
            to = wiring.addresses[party, wiring.lanes[step.lane].port]
            rounds.append(_Round(Route(step.lane, step.source, to), bytes.fromhex(step.hex), []))
        has_waited = step.lane is None and (has_waited or bool(step.clock))
        if sent and not rounds:
            return None
        for route, data in sent:
            rounds[-1].answers.append((route, data, has_waited))
    return rounds


def _live_party(rehearsal: Rehearsal, named: str | None) -> tuple[str, list[_Round]]:
    if named is not None and named not in rehearsal.machines:
        raise UsageError(
            f"--as: there is no party '{named}'{did_you_mean(named, rehearsal.machines)}"
        )
    found = {name: _rounds(rehearsal, name) for name in ([named] if named else rehearsal.machines)}
    fit = {
        name: rounds for name, rounds in found.items() if rounds and any(r.answers for r in rounds)
    }
    if len(fit) > 1:
        raise UsageError(f"say which party the target is, with --as {' or --as '.join(fit)}")
    if not fit:
        raise UsageError(
            "a target stands for a party that is spoken to first, and then answers; "
            f"in this counterexample, {f'{named} does not' if named else 'none does'}"
        )
    return fit.popitem()


def perform(
    exhibit: Exhibit, target: str, party: str | None, timeout: float | None, out: Path | None
) -> Performance:
    rehearsal = exhibit.rehearsed()
    party, rounds = _live_party(rehearsal, party)
    network = rehearsal.wiring.system.parties[party]
    address = address_option("--target", target, [network])
    logger = exhibit.logger(out, str(address), {"system": exhibit.wiring.system.name, "as": party})

    async def play() -> Performance:
        with LiveMedium() as medium:
            stand_in = _StandIn(medium, logger, exhibit, rehearsal, address)
            outcome, reason = await stand_in.play(rounds, timeout or _LAST_REPLY_SECONDS)
            system = exhibit.wiring.system
            said = f"{outcome}: {reason}"
            result = Result(system.name, _VERDICTS[outcome], Level.MUST, "", "", said, medium.now())
            result.purpose, result.file, result.line = (
                system.syntax.purpose,
                system.file,
                system.line,
            )
            logger.add(result, medium.now())
            logger.close(medium.now(), complete=True)
            return Performance(outcome, reason, party, str(address), str(logger.folder))

    return run_in_event_loop(play())


class _StandIn:
    """Stands in for all the other parties, with a socket for each of their addresses."""

    def __init__(
        self,
        medium: LiveMedium,
        logger: RunLogger,
        exhibit: Exhibit,
        rehearsal: Rehearsal,
        target: Address,
    ) -> None:
        self._medium = medium
        self._events = logger.events
        self._system = system = exhibit.wiring.system
        self._rehearsal = rehearsal
        self._target = target
        self._sockets: dict[Address, Socket] = {}
        self._real: dict[Address, Address] = {}
        """Where the target has answered from, for each of the party's addresses."""
        self._inbox: asyncio.Queue[tuple[Address, bytes, Address]] = asyncio.Queue()
        self._events.append(Begin(0.0, system.name, system.name, system.file, system.line, 1))

    async def play(self, rounds: list[_Round], last_wait: float) -> tuple[str, str]:
        for route in (route for each in rounds for route, _, _ in each.answers):
            self._socket(route.to)
        for each in rounds:
            is_last = each is rounds[-1]
            to = self._real.get(each.route.to, self._target)
            self._socket(each.route.source).send(each.data, to)
            self._log(Sent, each.route.source, each.data, to)
            seconds = last_wait if is_last else max(last_wait, _REPLY_SECONDS)
            difference = await self._answers(each, seconds)
            if is_last and not each.answers and (extra := await self._next(seconds)):
                difference = f"sent {show(self._read(*extra[:2]))}, where the model is silent"
            if difference:
                sent = f"given {show(self._read(each.route.source, each.data))}"
                is_alive = bool(self._real) or not difference.startswith("sent nothing")
                outcome = "not reproduced" if is_last and is_alive else "diverged"
                return outcome, f"{sent}, the target {difference}"
        return "reproduced", "the target answered every message as in the counterexample"

    async def _answers(self, round: _Round, seconds: float) -> str:
        """How the target's answers differ from the model's, if they do."""
        for route, data, has_waited in round.answers:
            wanted = self._read(route.to, data)
            wait = max(seconds, _TIMER_SECONDS * has_waited)
            if (came := await self._next(wait)) is None:
                return f"sent nothing within {wait:g}s, where the model sends {show(wanted)}"
            ours, actual, source = came
            if ours != route.to or _gist(self._read(ours, actual)) != _gist(wanted):
                return (
                    f"sent {show(self._read(ours, actual))}, where the model sends {show(wanted)}"
                )
            self._real[route.source] = source
        return ""

    async def _next(self, seconds: float) -> tuple[Address, bytes, Address] | None:
        with suppress(TimeoutError):
            return await asyncio.wait_for(self._inbox.get(), seconds)
        return None

    def _socket(self, ours: Address) -> Socket:
        if ours not in self._sockets:
            socket = self._medium.open(Binding(), self._target, partial(self._arrived, ours))
            self._sockets[ours], format = socket, self._format(ours)
            opened = self._port(ours), ours.port, socket.local(), format.name if format else ""
            self._events.append(Opened(self._medium.now(), self._system.name, *opened))
        return self._sockets[ours]

    def _arrived(self, ours: Address, data: bytes, source: Address) -> None:
        if source.host == self._target.host:
            self._log(Received, ours, data, source)
            self._inbox.put_nowait((ours, data, source))

    def _port(self, ours: Address) -> str:
        return self._rehearsal.wiring.owners[ours][0]

    def _format(self, ours: Address) -> Format | None:
        return self._rehearsal.formats.get(ours)

    def _read(self, ours: Address, data: bytes) -> Message:
        format = self._format(ours)
        return format.decode(data) if format else Malformed(data, "", 0, "this port has no format")

    def _log(self, kind: type[Datagram], ours: Address, data: bytes, peer: Address) -> None:
        system, message = self._system, self._read(ours, data)
        where = system.name, f"line {system.line}", system.line, 1, self._port(ours), ours.port
        what = message._name, message._plain(), data.hex()
        self._events.append(kind(self._medium.now(), system.name, *where, peer, *what))


def _gist(message: Message) -> Any:
    if isinstance(message, Malformed):
        return message._raw
    inputs = getattr(message, "_inputs", message._fields)  # lengths and checksums follow payloads
    values = (getattr(message, name) for name in inputs)
    return message._name, [value for value in values if isinstance(value, int)]
