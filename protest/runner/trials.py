"""One try of one case: it is played against its counterpart, then judged."""

import asyncio

from msgspec import Struct

from protest.library import Case
from protest.machine import Choices, Setup
from protest.model.addresses import Address
from protest.model.verdicts import Result, Verdict
from protest.runner.clients import split_command
from protest.runner.counterparts import Against, Counterpart, ListeningFor
from protest.runner.disturbances import Disturbance
from protest.runner.doorways import Doorway
from protest.runner.judging import (
    add_detail,
    doubt,
    missed_a_deadline,
    needs_proof_of_life,
    results_of,
)
from protest.runner.liveness import Answer, Liveness
from protest.runner.parties import Party
from protest.runner.plans import Planned
from protest.runner.stage import Stage
from protest.world import Faults

_BETWEEN_CLIENTS = 0.01


class Trial(Struct):
    """The rows of one try, the case's own last."""

    results: list[Result]
    missed: set[str] = set()
    """The names of the rows that blame the target for a missed deadline."""
    disturbance: Disturbance | None = None


def untried(planned: Planned, verdict: Verdict, reason: str) -> Trial:
    network, written = planned.network, planned.network.syntax
    result = Result(
        planned.name, verdict, written.level, written.cites, f"line {network.line}", reason, 0.0
    )
    result.purpose, result.file, result.line = written.purpose, network.file, network.line
    return Trial([result])


class Trials:
    """Tries cases against the run's one target, listening address or other network."""

    def __init__(self, stage: Stage, target: Address | None, doorway: Doorway | None) -> None:
        self.stage = stage
        self._target = target
        self._doorway = doorway
        self._command = split_command(stage.options.spawn) if stage.options.spawn else []
        self.shares_doorway = doorway is not None and "{port}" not in (stage.options.spawn or "")
        self._liveness: dict[int, Liveness] = {}
        self._playing: dict[Party, Liveness | None] = {}
        self._anything_heard = False
        self._starting = asyncio.Lock()
        self._faults = stage.options.link_faults()

    def _liveness_of(self, probe: Case | None) -> Liveness | None:
        if probe is None or self._target is None:
            return None
        if id(probe) not in self._liveness:
            liveness = Liveness(self.stage, probe, self._target, self._on_death)
            self._liveness[id(probe)] = liveness
            # A target that says nothing at all is probed before the first deadline passes.
            medium, options = self.stage.medium, self.stage.options
            soon = medium.now() + options.timeout * options.patience / 4
            medium.call_at(soon, lambda: self._probe_if_silent(liveness))
        return self._liveness[id(probe)]

    def _probe_if_silent(self, liveness: Liveness) -> None:
        heard = self._anything_heard or any(party.machine.heard for party in self._playing)
        if self._playing and not heard:
            liveness.ask()

    def _on_death(self, death: Answer) -> None:
        for party, liveness in [*self._playing.items()]:
            if liveness and liveness.death and not party.machine.heard:
                party.abort(Verdict.INCONCLUSIVE, death.why_not)

    def is_dead(self, planned: Planned) -> bool:
        liveness = self._liveness_of(planned.alive)
        return bool(liveness and liveness.death)

    async def run(
        self,
        planned: Planned,
        attempt: int = 1,
        faults: Faults | None = None,
        *,
        traced: bool = True,
    ) -> Trial:
        """Without `faults`, it meets those that the options name."""
        liveness = self._liveness_of(planned.alive)
        exclusive = planned.network.has_flag("exclusive")
        if liveness and (exclusive or liveness.death):
            before = await liveness.answer()
            if not before.alive:
                verdict = Verdict.ERROR if before.error else Verdict.INCONCLUSIVE
                return untried(planned, verdict, before.error or f"not run: {before.why_not}")
        disturbance = None
        if faults := faults or self._faults:
            disturbance = Disturbance(
                self.stage, faults, planned.case, planned.name, planned.seed_name, traced=traced
            )
        party, counterpart = await self.play(planned, attempt, disturbance, liveness, traced=traced)
        endings, results = party.machine.endings, results_of(party)
        counterpart.amend(results)
        rows = [
            row for row in zip(endings, results, strict=True) if row[1].verdict is not Verdict.ERROR
        ]
        unproven = [result for ending, result in rows if needs_proof_of_life(ending)]
        if liveness and (unproven or exclusive):
            answer = await liveness.answer()
        else:
            proven = counterpart.was_started or party.machine.heard > 0
            proven |= bool(disturbance and disturbance.has_heard)
            answer = Answer(proven, "" if proven else "nothing shows that the other side is alive")
        if answer.error:
            results[-1].verdict, results[-1].reason = Verdict.ERROR, answer.error
        if not answer.alive:
            blamed = liveness and exclusive and answer.why_not and party.machine.last_sent
            for result in unproven:
                if result is not results[-1] or not (blamed or answer.error):
                    doubt(result, answer.why_not or answer.error)
            if blamed and results[-1].verdict is not Verdict.ERROR:
                _blame_for_death(results[-1], party, answer)
                rows = []  # a death is not tried again
        if disturbance:
            disturbance.excuse(results, counterpart.culprit)
        missed = {result.name for ending, result in rows if missed_a_deadline(ending, result)}
        return Trial(results, missed, disturbance)

    async def play(
        self,
        planned: Planned,
        attempt: int,
        disturbance: Disturbance | None,
        liveness: Liveness | None,
        *,
        traced: bool,
    ) -> tuple[Party, Counterpart]:
        stage, options, medium = self.stage, self.stage.options, self.stage.medium
        setup = Setup(planned.name, options.timeout, options.patience, self._target)
        if self._command:
            # Starting a process blocks, so clients that already run are answered in between.
            async with self._starting:
                await asyncio.sleep(_BETWEEN_CLIENTS)
        doorway = self._doorway
        if doorway and not self.shares_doorway:
            doorway = Doorway(medium, Address(doorway.address.host, 0))
        counterpart = Counterpart(stage, medium, setup)
        if planned.against:
            counterpart = Against(stage, medium, setup, planned.against, planned.case)
        elif doorway:
            counterpart = ListeningFor(stage, medium, setup, doorway, self._command)
        choices = Choices(f"{stage.seed} {planned.seed_name}", f"{stage.salt} {attempt}")
        limit = options.limit_for(planned.case.limit)
        logger = stage.logger if traced else None
        party = Party(
            disturbance.medium if disturbance else medium, counterpart.setup, choices, limit, logger
        )
        if disturbance:
            disturbance.watch(party)
            counterpart.disturb(disturbance)
        ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        party.on_end = lambda: _end(ended, doorway)
        self._playing[party] = liveness
        try:
            counterpart.start(party, planned.case, attempt)
            await medium.until(ended)
        finally:
            party.abort(Verdict.INCONCLUSIVE, "interrupted")
            del self._playing[party]
            self._anything_heard |= party.machine.heard > 0
            if disturbance:
                disturbance.stop()
            counterpart.stop()
            if doorway and not self.shares_doorway:
                doorway.socket.release()
        return party, counterpart

    def stop(self) -> None:
        for liveness in self._liveness.values():
            liveness.stop()


def _end(ended: "asyncio.Future[None]", doorway: Doorway | None) -> None:
    if doorway:
        doorway.attend(None)  # what comes from now on is for the next case
    ended.set_result(None)


def _blame_for_death(result: Result, party: Party, death: Answer) -> None:
    reason = "the target stopped answering after this case"
    result.reason = f"{reason}: {result.reason}" if result.reason else reason
    result.verdict = Verdict.FAIL
    result.diagnostic = result.diagnostic or party.machine.last_words()
    add_detail(result, death.why_not)
