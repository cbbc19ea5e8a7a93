"""The order of cases: side by side, then one at a time, then second tries, then exclusive ones."""

import asyncio
from collections.abc import Iterator
from time import process_time

from protest.model.verdicts import Result, Verdict
from protest.runner.judging import add_detail
from protest.runner.plans import Planned
from protest.runner.searches import Exploration, Shrinking
from protest.runner.trials import Trial, Trials, untried

_JOBS_ON_LOOPBACK = 128
_JOBS_OFF_LOOPBACK = 8
_DECKS_SIDE_BY_SIDE = 32
_CONFIRMATIONS_NEEDED = 3
_RAMP_SECONDS = 0.01


class Schedule:
    def __init__(self, trials: Trials, cases: list[Planned], is_loopback: bool) -> None:
        self._trials = trials
        self._stage = trials.stage
        self._is_loopback = is_loopback
        self._unreported = {planned.rank: planned for planned in cases}
        self._doubtful: dict[int, Trial] = {}
        """First tries that missed a deadline beside other cases."""

    async def run(self) -> None:
        together, alone, exclusive = self._groups()
        default = _JOBS_ON_LOOPBACK if self._is_loopback else _JOBS_OFF_LOOPBACK
        options = self._stage.options
        most = 1 if options.simulate else options.jobs or default
        # Under --explore it is the decks of one case that run side by side.
        jobs = 1 if options.explore else min(len(together), most)
        decks = min(most, options.jobs or _DECKS_SIDE_BY_SIDE)
        try:
            queue = iter(together)
            async with asyncio.TaskGroup() as group:
                for started in range(jobs):
                    if started and not started % _JOBS_ON_LOOPBACK:
                        await _spare_time()
                    group.create_task(self._work(queue, is_crowded=jobs > 1, decks=decks))
            await self._work(iter(alone), is_crowded=False)
            await self._try_again()
            await self._work(iter(exclusive), is_crowded=False)
        finally:
            self._trials.stop()
            for planned in [*self._unreported.values()]:
                reason = "the run was interrupted before this case had its verdict"
                self._report(planned, untried(planned, Verdict.INCONCLUSIVE, reason))

    def _groups(self) -> tuple[list[Planned], list[Planned], list[Planned]]:
        together, alone, exclusive = list[Planned](), list[Planned](), list[Planned]()
        may_disrupt = self._is_loopback or self._stage.options.disruptive
        for planned in [*self._unreported.values()]:
            network = planned.network
            if network.has_flag("disruptive") and not may_disrupt:
                reason = (
                    "it writes to the target or could bring it down; add --disruptive to run it"
                )
                self._report(planned, untried(planned, Verdict.SKIP, reason))
            elif network.has_flag("exclusive"):
                exclusive.append(planned)
            elif self._trials.shares_doorway or planned.has_fixed_port():
                alone.append(planned)
            else:
                together.append(planned)
        return together, alone, exclusive

    async def _work(self, queue: Iterator[Planned], *, is_crowded: bool, decks: int = 1) -> None:
        for planned in queue:
            trial = await self._trials.run(planned)
            if trial.missed and is_crowded:
                self._doubtful[planned.rank] = trial
            else:
                await self._conclude(planned, trial, 1 if is_crowded else decks)
            await asyncio.sleep(0)  # a case that never waits must not starve the others

    async def _try_again(self) -> None:
        confirmed = 0
        for rank, first in sorted(self._doubtful.items()):
            planned = self._unreported[rank]
            if confirmed < _CONFIRMATIONS_NEEDED:
                second = await self._trials.run(planned, attempt=2)
                confirmed += bool(second.missed)
                first = _combined(first, second)
            await self._conclude(planned, first, 1)

    async def _conclude(self, planned: Planned, trial: Trial, decks: int) -> None:
        """Report a case, after any search for a failing deck, with so many at a time."""
        options = self._stage.options
        if options.explore:
            trial = await Exploration(self._trials, planned, decks, trial).run()
        try:
            if options.faults:
                trial = await Shrinking(self._trials, planned, decks, trial).run()
        finally:  # an interrupt loses no failure
            self._report(planned, trial)

    def _report(self, planned: Planned, trial: Trial) -> None:
        stage = self._stage
        del self._unreported[planned.rank]
        for result in trial.results:
            if result.verdict not in (Verdict.PASS, Verdict.SKIP):
                result.deck = result.deck or stage.options.deck
                result.again = stage.options.with_deck(result.deck).command_for(
                    planned.case.selector, planned.params, stage.seed
                )
            stage.logger.add(result, stage.medium.now(), planned.rank)
            stage.observer.judged(result)


async def _spare_time() -> None:
    """Wait until the running cases leave the processor idle.

    Before that, more cases would finish no sooner, and their bursts would overflow the target.
    """
    while True:
        before = process_time()
        await asyncio.sleep(_RAMP_SECONDS)
        if process_time() - before < _RAMP_SECONDS / 4:
            return


def _combined(first: Trial, second: Trial) -> Trial:
    """A wrong message stands. A missed deadline is replaced by how the second try went."""
    earlier = {result.name: result for result in first.results}
    results: list[Result] = []
    for later in second.results:
        old = earlier.pop(later.name, None)
        if old and old.name not in first.missed:
            results.append(old if old.verdict in (Verdict.FAIL, Verdict.WARN) else later)
        elif old and later.verdict is Verdict.PASS:
            old.verdict, old.reason = (
                Verdict.WARN,
                f"met alone, but not beside other cases: {old.reason}",
            )
            add_detail(old, f"tried again alone, it passed in {later.seconds:.3f} s")
            results.append(old)
        else:
            results.append(later)
    kept = [old for old in earlier.values() if old.name not in first.missed]
    return Trial([*kept, *results], disturbance=second.disturbance)
