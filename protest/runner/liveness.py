"""Whether the target is alive, by the script's own `alive` network. Any reply counts."""

import asyncio
from collections.abc import Callable

from msgspec import Struct

from protest.library import Case
from protest.machine import Choices, Setup
from protest.model.addresses import Address
from protest.model.medium import Alarm, Socket
from protest.model.verdicts import Verdict
from protest.runner.parties import Party
from protest.runner.stage import Stage
from protest.transport import LiveMedium

PROBE_NAME = "(alive)"
_PROBES = 3
"""One lost packet must not pass for a death. They overlap, a quarter of `--timeout` apart,
unless they bind a fixed port."""
_ROUNDS = 10
"""Probes may be queued behind earlier requests, so they are repeated while those get answers."""


class Answer(Struct):
    alive: bool
    why_not: str = ""
    error: str = ""
    """The probe itself is at fault."""


class Liveness:
    """Cases that ask while a probe is under way share it. A target found dead stays so."""

    def __init__(
        self, stage: Stage, probe: Case, target: Address, on_death: Callable[[Answer], None]
    ) -> None:
        self.death: Answer | None = None
        self._stage = stage
        self._probe = probe
        self._takes_turns = probe.network.has_fixed_port
        self._target = target
        self._on_death = on_death
        self._answer: asyncio.Future[Answer] | None = None
        self._parties: list[Party] = []
        self._lingering: set[Party] = set()
        self._alarms: list[Alarm] = []
        self._knock: Socket | None = None
        self._count = 0
        self._round = 0
        self._round_began = 0.0

    def ask(self) -> None:
        """Start probing while cases run, unless the probe needs a port that one of them holds."""
        if not self._takes_turns:
            self._pending_answer()

    def _pending_answer(self) -> "asyncio.Future[Answer]":
        if self._answer is None or (self._answer.done() and not self.death):
            self._answer, self._round = asyncio.get_running_loop().create_future(), 0
            self._begin_round()
        return self._answer

    def _begin_round(self) -> None:
        medium, options = self._stage.medium, self._stage.options
        self._parties, self._round, self._round_began = [], self._round + 1, medium.now()
        gap = options.timeout * options.patience / 4
        at_once = 1 if self._takes_turns else _PROBES
        starts = (medium.now() + gap * index for index in range(at_once))
        self._alarms = [medium.call_at(when, self._send_probe) for when in starts]

    def _is_catching_up(self) -> bool:
        """Whether the target, during this round, answered a case or probe that had given up."""
        medium = self._stage.medium
        late_answers = medium.late_answers if isinstance(medium, LiveMedium) else {}
        return late_answers.get(self._target, 0.0) > self._round_began

    async def answer(self) -> Answer:
        await self._stage.medium.until(answer := self._pending_answer())
        return answer.result()

    def _send_probe(self) -> None:
        stage, options = self._stage, self._stage.options
        unanswered = self._parties[0].machine.last_sent if self._parties else None
        if unanswered and not self._knock and isinstance(stage.medium, LiveMedium):
            _, sent, _ = unanswered
            if not sent.port.binding.tun:
                self._knock = stage.medium.knock(sent.to, sent.data, self._refused)
        self._count += 1
        setup = Setup(PROBE_NAME, options.timeout, options.patience, self._target)
        choices = Choices(f"{stage.seed} {PROBE_NAME} {self._count}", stage.salt)
        party = Party(
            stage.medium, setup, choices, options.limit_for(self._probe.limit), stage.logger
        )
        party.on_end = lambda: self._probe_ended(party)
        self._parties.append(party)
        self._lingering.add(party)
        party.start(self._probe, self._count)

    def _refused(self) -> None:
        self._conclude(Answer(False, f"nothing listens on {self._target}: the port is closed"))

    def _probe_ended(self, probe: Party) -> None:
        self._lingering.discard(probe)
        ended = [party for party in self._parties if not party.running]
        faults = [party.machine.endings[-1] for party in ended]
        errors = [each.outcome.reason for each in faults if each.verdict is Verdict.ERROR]
        if any(party.machine.heard for party in self._parties):
            self._conclude(Answer(True))
        elif errors:
            self._conclude(Answer(False, error=f"in alive: {errors[0]}"))
        elif faults and faults[-1].outcome.verdict is Verdict.SKIP and faults[-1].outcome.reason:
            why = faults[-1].outcome.reason
            self._conclude(Answer(False, f"the alive probe cannot be sent: {why}"))
        elif len(ended) == _PROBES and self._round < _ROUNDS and self._is_catching_up():
            self._begin_round()
        elif len(ended) == _PROBES:
            strays = [stray for party in ended for stray in party.machine.strays]
            elsewhere = f", though {strays[-1]._source} did" if strays else ""
            self._conclude(
                Answer(False, f"{self._target} does not answer the alive probe{elsewhere}")
            )
        elif self._takes_turns and self._answer and not self._answer.done():
            medium = self._stage.medium
            self._alarms.append(medium.call_at(medium.now(), self._send_probe))

    def _conclude(self, answer: Answer) -> None:
        if self._answer is None or self._answer.done():
            return
        self._answer.set_result(answer)
        for alarm in self._alarms:
            alarm.cancel()
        if self._knock:
            self._knock.release()
            self._knock = None
        if answer.why_not:
            self.death = answer
            self._on_death(answer)

    def stop(self) -> None:
        self._conclude(Answer(False))
        for party in [*self._lingering]:
            party.abort(Verdict.INCONCLUSIVE, "the run is over")
