"""Searches for the shortest deck under which a case fails: `--explore`, and shrinking.

Decks are tried without a trace, side by side where the case allows. One that fails is then
repeated alone and traced; only that repeat is reported.
"""

import asyncio
from collections.abc import Iterable, Iterator
from itertools import count, islice

from protest.model.limits import EXPLORED_DECKS, SHRINKING_TRIES
from protest.model.text import counted
from protest.model.verdicts import Level, Remark, Result, Verdict
from protest.runner.judging import add_detail, doubt
from protest.runner.plans import Planned
from protest.runner.trials import Trial, Trials
from protest.world import Card, Deck, Faults, Rounds
from protest.world.decks import Outlined, count_extensions, extensions, reductions

_BLAMING = (Verdict.ERROR, Verdict.FAIL, Verdict.WARN)
_REPEATS_OF_A_WRONG_MESSAGE = 3
_FIRST_ATTEMPT = 3
"""The schedule has a first and a second try."""


class _Search:
    def __init__(self, trials: Trials, planned: Planned, jobs: int) -> None:
        self._trials = trials
        self._planned = planned
        self._jobs = jobs
        self._attempts = count(_FIRST_ATTEMPT)
        self._tried = 0

    async def _play(self, deck: Deck, *, traced: bool) -> Trial:
        attempt = next(self._attempts)
        trial = await self._trials.run(self._planned, attempt, Faults(deck), traced=traced)
        await asyncio.sleep(0)  # a case that never waits must not starve the loop
        return trial

    async def _next_suspects(self, decks: Iterator[Deck]) -> list[tuple[Deck, Trial]]:
        """Try decks until one is suspect. Those under way are finished, so the order holds."""
        suspects: dict[int, tuple[Deck, Trial]] = {}
        numbered = enumerate(decks)

        async def work() -> None:
            while not suspects and (entry := next(numbered, None)):
                number, deck = entry
                trial = await self._play(deck, traced=False)
                self._tried += 1
                self._trials.stage.observer.searching(self._progress())
                if self._is_suspect(deck, trial):
                    suspects[number] = deck, trial

        async with asyncio.TaskGroup() as group:
            for _ in range(self._jobs):
                group.create_task(work())
        return [suspects[number] for number in sorted(suspects)]

    def _is_suspect(self, deck: Deck, trial: Trial) -> bool:
        raise NotImplementedError

    def _progress(self) -> str:
        raise NotImplementedError


class Exploration(_Search):
    """Tries every deck with one fault, then with two, and so on."""

    def __init__(self, trials: Trials, planned: Planned, jobs: int, undisturbed: Trial) -> None:
        super().__init__(trials, planned, jobs)
        self._undisturbed = undisturbed
        self._usual = {(result.name, result.verdict) for result in undisturbed.results}
        self._most_faults = trials.stage.options.explore or 0
        self._faults = self._to_try = 0
        self._parents: list[Outlined] = [((), _rounds(undisturbed).outline())]
        self._lesser: Trial | None = None
        """The first finding that does not end the search, since a failure may lie behind it."""

    async def run(self) -> Trial:
        own = self._undisturbed.results[-1]
        if own.verdict is not Verdict.PASS and not _only_warns(own):
            return self._undisturbed
        while self._faults < self._most_faults and (more := count_extensions(self._parents)):
            if self._to_try + more > EXPLORED_DECKS:
                doubt(
                    own,
                    f"with {counted(self._faults + 1, 'fault')} there are more than the limit of "
                    f"{EXPLORED_DECKS:,} decks; explore a shorter exchange",
                )
                break
            self._faults, self._to_try = self._faults + 1, self._to_try + more
            self._trials.stage.observer.notice(
                f"{self._planned.name}: trying {counted(more, 'deck')} "
                f"with {counted(self._faults, 'fault')}"
            )
            decks, self._parents = extensions(self._parents), []
            while suspects := await self._next_suspects(decks):
                for deck, trial in suspects:
                    if found := await self._examine(deck, trial):
                        return found
            self._parents.sort(key=lambda parent: [*map([*Card].index, parent[0])])
        return self._without_a_failure()

    def _progress(self) -> str:
        return f"{self._planned.name}: {self._tried:,} of {counted(self._to_try, 'deck')}"

    def _news(self, trial: Trial) -> list[Result]:
        """The rows that went worse than without faults."""
        return [
            result
            for result in trial.results
            if result.verdict is not Verdict.PASS
            and (result.name, result.verdict) not in self._usual
        ]

    def _is_suspect(self, deck: Deck, trial: Trial) -> bool:
        if self._news(trial):
            return True
        self._build_on(deck, trial)
        return False

    def _build_on(self, deck: Deck, trial: Trial) -> None:
        if self._faults < self._most_faults:
            self._parents.append((deck, _rounds(trial).outline()))

    def _ends_search(self, trial: Trial) -> bool:
        news = self._news(trial)
        if "resilient" not in self._planned.network.syntax.flags:
            return bool(news)  # more decks could show nothing but our own faults
        return any(each.verdict in _BLAMING and not _only_warns(each) for each in news)

    async def _examine(self, deck: Deck, first: Trial) -> Trial | None:
        if self._trials.is_dead(self._planned):
            remark = "unconfirmed: the target stopped answering during or after it"
            if self._jobs > 1:
                remark += f"; if {self._jobs} decks at a time are too many for it, lower --jobs"
            return self._found(deck, first, remark)
        if self._lesser and not self._ends_search(first):
            self._build_on(deck, first)
            return None
        is_wrong = self._ends_search(first) and not first.missed
        for _ in range(_REPEATS_OF_A_WRONG_MESSAGE if is_wrong else 1):
            repeat = await self._play(deck, traced=True)
            if self._ends_search(repeat):
                return self._found(deck, repeat, "it was confirmed by a repeat")
        if self._news(repeat):
            self._lesser = self._lesser or self._found(deck, repeat, "it was confirmed by a repeat")
        elif is_wrong and not self._lesser:
            for result in self._news(first):
                if result.verdict is Verdict.FAIL:
                    result.verdict = Verdict.WARN
                result.reason = f"once, but not when the deck was repeated: {result.reason}"
            self._lesser = self._found(deck, first, "the trace shows only the repeats")
        self._build_on(deck, repeat)
        return None

    def _found(self, deck: Deck, trial: Trial, remark: str) -> Trial:
        for result in self._news(trial):
            result.deck = ",".join(deck)
            add_detail(result, f"shortest deck: {result.deck} ({remark})")
        return trial

    def _without_a_failure(self) -> Trial:
        trial = self._lesser or self._undisturbed
        own = trial.results[-1]
        said = "nothing worse" if self._lesser else "no failure"
        said += f" in {counted(self._tried, 'deck')}"
        said += f" with up to {counted(self._faults, 'fault')}"
        if self._faults < self._most_faults and own.verdict is not Verdict.INCONCLUSIVE:
            said += ", and no round is left to disturb"
        own.remarks.append(Remark("note", said, own.file, own.line, own.state))
        return trial


def _rounds(trial: Trial) -> Rounds:
    return trial.disturbance.link.rounds if trial.disturbance else Rounds(())


def _only_warns(result: Result) -> bool:
    """At any other level, a warning is how the test fails."""
    return result.verdict is Verdict.WARN and result.level is Level.MUST


class Shrinking(_Search):
    """From a failure under random faults to a deck that fails, and from which nothing can go."""

    def __init__(self, trials: Trials, planned: Planned, jobs: int, failed: Trial) -> None:
        super().__init__(trials, planned, jobs)
        self._failed = failed
        verdicts = {result.verdict for result in failed.results}
        self._verdict = next((verdict for verdict in _BLAMING if verdict in verdicts), None)
        self._seen: set[Deck] = set()
        self._best = _rounds(failed).as_deck()

    async def run(self) -> Trial:
        failed, drawn = self._failed, self._best
        if self._verdict is None or not (failed.disturbance and failed.disturbance.has_struck):
            return failed
        if not await self._improve([(), drawn]):
            return self._remarked(failed, "no deck was found to repeat this; the seed may")
        while await self._improve(reductions(self._best)):
            pass
        repeat = await self._play(self._best, traced=True)
        if not self._is_suspect(self._best, repeat):
            return self._remarked(failed, "the shrunk deck did not fail when it was repeated")
        deck = ",".join(self._best)
        for result in repeat.results:
            if result.verdict in _BLAMING:
                result.deck = deck or Card.OK.value
        if not deck:
            return self._remarked(repeat, "it fails without any fault too")
        faults = counted(sum(card is not Card.OK for card in drawn), "random fault")
        cut = ", as far as the limit on tries allows" if self._tried >= SHRINKING_TRIES else ""
        return self._remarked(repeat, f"shrunk from {faults}{cut}, to the deck: {deck}")

    async def _improve(self, candidates: Iterable[Deck]) -> bool:
        decks = islice(self._unseen(candidates), SHRINKING_TRIES - self._tried)
        suspects = await self._next_suspects(decks)
        # Only the first is followed up, so the others may come up again.
        self._seen -= {deck for deck, _ in suspects[1:]}
        if suspects:
            self._best = suspects[0][0]
        return bool(suspects)

    def _unseen(self, decks: Iterable[Deck]) -> Iterator[Deck]:
        for deck in decks:
            if deck not in self._seen:
                self._seen.add(deck)
                yield deck

    def _is_suspect(self, deck: Deck, trial: Trial) -> bool:
        return any(result.verdict is self._verdict for result in trial.results)

    def _progress(self) -> str:
        return f"{self._planned.name}: shrinking, now {counted(len(self._best), 'round')}"

    def _remarked(self, trial: Trial, remark: str) -> Trial:
        for result in trial.results:
            if result.verdict in _BLAMING:
                add_detail(result, remark)
        return trial
