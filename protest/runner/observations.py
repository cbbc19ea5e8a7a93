"""`run --capture`: each conversation in a capture is a case of each observer.

An observer hears the two directions on its ports `client` and `server`, in the capture's order and
time. The trace is written from the client's side, so that every view draws the usual ladder.
"""

import asyncio
import shlex
from collections.abc import Iterator
from math import inf
from pathlib import Path

from msgspec.structs import astuple, replace

from protest.capture import Capture, Datagram
from protest.capture.conversations import Conversation, find_conversations
from protest.library import Finder
from protest.library.observers import CLIENT, SERVER, Opening
from protest.machine import Choices, Exit, Setup
from protest.model.errors import UsageError
from protest.model.events import CAPTURE_ENDS, Event, Opened, Received, Sent
from protest.model.limits import CASES
from protest.model.messages import Malformed
from protest.model.verdicts import Result, Verdict
from protest.runner.judging import add_detail, doubt, results_of
from protest.runner.options import RunOptions
from protest.runner.plans import Planned, is_chosen, plan
from protest.runner.premises import Premises
from protest.runner.reenactment import Bystander
from protest.runner.stage import Observer, Stage
from protest.runner.trials import untried
from protest.world.recorded import RecordedMedium

_EVENTS_PER_TURN = 500
_LAST_EPOCH = 2**34


class Observation:
    """Reads the capture when it is made. Raises ProtestError."""

    def __init__(self, options: RunOptions, finder: Finder) -> None:
        self._options, self._finder = options, finder
        self._cases: list[tuple[Planned, Conversation | None]] = []
        self._notes: list[str] = []
        found: dict[object, list[Conversation]] = {}
        for planned in plan(replace(options, include=[], exclude=[]), finder):
            if (module := planned.network.module) not in found:
                opening, capture = Opening(planned.network), Capture(Path(options.capture or ""))
                found[module] = find_conversations(capture, opening.format, opening.holds)
                self._notes = capture.notes
            self._cases += [(_named(planned, each), each) for each in found[module]]
            self._cases += [(planned, None)] * (not found[module])
        self._cases = [case for case in self._cases if is_chosen(case[0].name, options)]
        if not self._cases:
            raise UsageError("-k and --exclude leave no conversation to judge")
        if len(self._cases) > CASES:
            raise UsageError(
                f"{options.capture} holds more than the limit of {CASES:,} conversations; "
                "choose some with -k ADDRESS, or split it with editcap"
            )
        first = min((each.datagrams[0].time for _, each in self._cases if each), default=0.0)
        self._medium = RecordedMedium(min(max(first, 0.0), _LAST_EPOCH))

    async def perform(self, observer: Observer, premises: Premises) -> tuple[Stage, bool]:
        options = self._options
        stage = Stage(options, self._medium, self._finder, str(options.capture), observer, premises)
        observer.began(len(self._cases), stage.logger.folder)
        for note in self._notes:
            observer.notice(f"note: {note}")
        return stage, await stage.perform(self._judge_all(stage))

    async def _judge_all(self, stage: Stage) -> None:
        medium, latest = self._medium, 0.0
        for rank, (planned, conversation) in enumerate(self._cases):
            if conversation is None:
                reason = "the capture holds no conversation of this protocol"
                results = untried(planned, Verdict.INCONCLUSIVE, reason).results
            else:
                results = await _Watch(stage, medium, planned, conversation).judge()
            for result in results:
                if result.verdict not in (Verdict.PASS, Verdict.SKIP):
                    selector = planned.case.selector
                    result.again = stage.options.command_for(selector, planned.params, stage.seed)
                    if conversation:
                        result.again += f" -k {shlex.quote(_parties(conversation))}"
                stage.logger.add(result, medium.time, rank)
                stage.observer.judged(result)
            latest = max(latest, medium.time)
            await asyncio.sleep(0)  # for signals, progress and the record
        medium.time = latest


def _parties(conversation: Conversation) -> str:
    return f"{conversation.client} to {conversation.server}"


def _named(planned: Planned, conversation: Conversation) -> Planned:
    return replace(planned, name=f"{planned.name} {_parties(conversation)}")


class _Watch:
    """One observer, on one conversation."""

    def __init__(
        self, stage: Stage, medium: RecordedMedium, planned: Planned, conversation: Conversation
    ) -> None:
        self._logger, self._medium = stage.logger, medium
        self._planned, self._conversation = planned, conversation
        # A packet that is late may be one that the capture lacks, so no wait has a default bound.
        setup = Setup(planned.name, inf, stage.options.patience)
        self._party = Bystander(medium, setup, Choices(f"{stage.seed} {planned.name}"), inf, None)
        self._events: list[Event] = []
        self._party.machine.events = self._events
        self._frame = 0

    async def judge(self) -> list[Result]:
        party, machine = self._party, self._party.machine
        self._medium.time = self._moment(self._conversation.datagrams[0])
        party.start(self._planned.case)
        for count, _ in enumerate(self._play(), 1):
            if not count % _EVENTS_PER_TURN:
                self._write()
                await asyncio.sleep(0)
        ended_early = not party.running
        party.client_exited(Exit(0, CAPTURE_ENDS))
        if party.running and machine.is_idle():
            party.abort(Verdict.PASS, "")
        party.abort(Verdict.INCONCLUSIVE, "the capture ends in the middle of this conversation")
        self._write()
        results, lack = results_of(party), self._lack()
        for ending, result in zip(machine.endings, results, strict=True):
            if ending.outcome.missed and result.verdict is not Verdict.ERROR:
                doubt(result, "the capture may lack a packet")
            elif lack and result.verdict in (Verdict.PASS, Verdict.INCONCLUSIVE):
                result.verdict, result.reason = Verdict.INCONCLUSIVE, lack
        if ended_early and self._frame and results[-1].verdict is not Verdict.PASS:
            add_detail(results[-1], f"this is packet {self._frame} of the capture")
        return results

    def _play(self) -> Iterator[None]:
        """Yields after each event."""
        party, medium, conversation = self._party, self._medium, self._conversation
        if not party.running:
            return
        ports = party.machine.frames[0].ports
        for port in (ports[CLIENT], ports[SERVER]):
            format = port.format.name if port.format else ""
            party.log(Opened, port.name, port.number, conversation.client, format)
        for place, datagram in enumerate(conversation.datagrams):
            port = ports[CLIENT if datagram.source == conversation.client else SERVER]
            if datagram.is_cut:
                continue
            if conversation.opening is None or place < conversation.opening:
                is_malformed = isinstance(port.decode(datagram.data), Malformed)
                if not (is_malformed and conversation.is_with_known_server):
                    continue  # it rests on what came before the capture
            moment = max(medium.time, self._moment(datagram))
            while party.running and (due := party.machine.deadline()) < moment:
                medium.time = due
                party.expire(due)
                yield
            if not party.running:
                return
            medium.time, self._frame, at = moment, datagram.frame, len(self._events)
            party.overhear(port, datagram.data, datagram.source, datagram.destination)
            if port.name == CLIENT:
                self._show_as_sent(at, datagram)
            yield

    def _moment(self, datagram: Datagram) -> float:
        return max(0.0, round(datagram.time - self._medium.epoch, 6))

    def _show_as_sent(self, start: int, datagram: Datagram) -> None:
        for at, event in enumerate(self._events[start:], start):
            if type(event) is Received:
                sent = self._events[at] = Sent(*astuple(event))
                sent.peer = datagram.destination

    def _write(self) -> None:
        self._logger.events += self._events
        self._events.clear()

    def _lack(self) -> str:
        conversation = self._conversation
        if cut := next((each for each in conversation.datagrams if each.is_cut), None):
            return f"the capture kept only the start of packet {cut.frame}"
        if conversation.opening != 0:
            return "the capture starts in the middle of this conversation"
        return ""
