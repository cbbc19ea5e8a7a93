"""`protest replay`: the scripts of a run, played again on its trace.

Each try must end as it did. If all tries of a case do, what the runner then made of them (proofs of
life, second tries, our own faults) holds as recorded. Otherwise the case is judged afresh.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from protest.library import Case, Finder, Library, network_arguments
from protest.library.cases import cases_of
from protest.library.edits import EditedFinder
from protest.library.stored import StoredFinder
from protest.model import events
from protest.model.errors import UsageError
from protest.model.events import Begin, Datagram, Ended, Event
from protest.model.verdicts import Result, Verdict
from protest.records.folder import sources_hash
from protest.records.reader import Run
from protest.runner.judging import add_detail, doubt, needs_proof_of_life, results_of
from protest.runner.liveness import PROBE_NAME
from protest.runner.options import RunOptions
from protest.runner.reenactment import Recording, Reenactment
from protest.runner.runs import FinishedRun
from protest.runner.stage import Observer

_BLAMING = (Verdict.FAIL, Verdict.WARN)
_WORST_FIRST = [Verdict.ERROR, *_BLAMING, Verdict.INCONCLUSIVE, Verdict.PASS, Verdict.SKIP]


class Replayed(Struct):
    run: FinishedRun
    differences: list[str]
    """A line for each case that diverged, and for each verdict that changed."""


class _Cases:
    """Finds the case that a `begin` line speaks of, among stored or edited sources."""

    def __init__(self, finder: Finder, options: RunOptions) -> None:
        self._finder, self._options = finder, options
        self._libraries = {}
        for values in product(*options.sweep.values()):
            swept = dict(zip(options.sweep, values, strict=True))
            label = ",".join(f"{name}={text}" for name, text in swept.items())
            self._libraries[label and f"[{label}]"] = Library(finder, options.settings(swept))
        self._by_suffix: dict[tuple[str, str], dict[str, Case]] = {}

    def find(self, begin: Begin) -> Case | None:
        if (key := (begin.file, begin.network)) not in self._by_suffix:
            self._by_suffix[key] = dict(self._load(*key))
        cases, name = self._by_suffix[key], begin.test
        if self._options.capture:
            name = name.rsplit(" ", 3)[0]  # without "CLIENT to SERVER"
        if self._options.repeat > 1:
            name = name.rpartition(" #")[0]
        starts = [*(at for at, letter in enumerate(name) if letter == "["), len(name)]
        return next((cases[name[at:]] for at in starts if name[at:] in cases), None)

    def _load(self, file: str, name: str) -> Iterator[tuple[str, Case]]:
        for label, library in self._libraries.items():
            module = library.module(self._finder.read(Path(file)))
            library.check()
            if (network := module.networks.get(name)) is None:
                return
            if self._options.tests:
                for case in cases_of(library, network, "", "", to_run=True):
                    yield case.name + label, case
            else:
                yield "", network_arguments(library, network)


class Replay:
    def __init__(self, run: Run, edits: Sequence[Path] = ()) -> None:
        try:
            self._options = msgspec.convert(run.header.options, RunOptions)
        except msgspec.ValidationError as error:
            raise UsageError(f"{run.folder} is damaged: its options: {error}") from None
        if "system" in run.header.options:
            raise UsageError(
                f"{run.folder} is a counterexample played live; replay the folder that holds "
                "counterexample.json"
            )
        self._run = run
        finder = EditedFinder(run.sources, run.header.links, edits)
        self._cases = _Cases(finder, self._options)
        self._originals = None
        if finder.is_edited:
            self._originals = _Cases(StoredFinder(run.sources, run.header.links), self._options)
        is_intact = run.record.sources_hash in ("", sources_hash(run.sources))
        self._is_edited = finder.is_edited or not is_intact
        self._differences: list[str] = []

    def play(self, observer: Observer) -> Replayed:
        run = self._run
        recorded: dict[str, list[Result]] = {}
        for result in run.results:
            recorded.setdefault(result.case or result.name, []).append(result)
        if not self._options.tests:  # a mock keeps no result of what passed
            recorded = {
                name: recorded.get(name, []) for name in run.trace.cases if " > " not in name
            }
        observer.began(len(recorded), run.folder)
        results: list[Result] = []
        for name, rows in recorded.items():
            for result in self._judge(name, rows):
                results.append(result)
                observer.judged(result)
        finished = FinishedRun(run.folder, results, run.record.seconds, run.record.complete, True)
        finished.complete |= not self._options.tests
        return Replayed(finished, self._differences)

    def _recordings(self, name: str) -> Iterator[Recording]:
        begin, steps = None, list[Event]()
        for event in self._run.trace.events_of(name):
            if isinstance(event, Begin):
                begin, steps = event, []
            elif isinstance(event, Ended) and begin:
                yield Recording(begin, steps, event)
                begin = None
            elif isinstance(event, Datagram):
                event.fields = _NO_FIELDS
                steps.append(event)
            elif not isinstance(event, events.Step):
                steps.append(event)

    def _judge(self, name: str, recorded: list[Result]) -> list[Result]:
        """Of several tries that now end otherwise, the worst counts."""
        changed: list[list[Result]] = []
        divergence, last_stands = "", True
        for recording in self._recordings(name):
            if (case := self._cases.find(recording.begin)) is None:
                self._differences.append(f"{name}: the edited script has no such case")
                reason = "the edited script has no such case"
                gone = {"verdict": Verdict.INCONCLUSIVE, "reason": reason, "diagnostic": None}
                return [replace(row, **gone) for row in recorded[-1:]]
            played = self._reenact(recording, case)
            divergence = divergence or played.divergence
            endings, end = played.party.machine.endings, recording.end
            last_stands = (
                not played.is_cut_short
                and [ending.verdict for ending in endings] == end.verdicts
                and endings[-1].outcome.missed == end.missed
                and (end.verdicts[-1] is Verdict.ERROR or endings[-1].outcome.reason == end.reason)
            )
            if not last_stands:
                changed.append(self._judged_afresh(played, recording))
            elif not recorded or (self._is_edited and _is_as_it_ended(recorded, end)):
                recorded = results_of(played.party)
        if divergence:
            self._differences.append(f"{name} diverges {divergence}")
        candidates = [*changed, *[recorded] * last_stands]
        results = min(candidates, key=_badness)
        before = {row.name: row.verdict for row in recorded}
        self._differences += (
            f"{row.name}: {before[row.name]} in the recording, {row.verdict} now"
            for row in results
            if before.get(row.name, row.verdict) is not row.verdict
        )
        return results

    def _reenact(self, recording: Recording, case: Case) -> Reenactment:
        epoch, late_for = self._run.header.epoch, None
        if self._originals and (original := self._originals.find(recording.begin)):
            unedited = Reenactment(recording, original, self._options, epoch)
            unedited.play()
            late_for = unedited.overrun
        played = Reenactment(recording, case, self._options, epoch)
        played.play(late_for)
        return played

    def _judged_afresh(self, played: Reenactment, recording: Recording) -> list[Result]:
        endings, results = played.party.machine.endings, results_of(played.party)
        if played.is_cut_short:
            last = results[-1]
            last.verdict, last.reason = Verdict.INCONCLUSIVE, f"diverged {played.divergence}"
            last.diagnostic = None
            return [last]
        faults = {fault.fault for fault in recording.of(events.Fault)}
        is_frail = "corrupt" in faults or "resilient" not in endings[-1].network.syntax.flags
        for ending, result in zip(endings, results, strict=True):
            if result.verdict is Verdict.ERROR:
                continue
            if self._options.capture and ending.outcome.missed:
                doubt(result, "the capture may lack a packet")
            elif needs_proof_of_life(ending) and not self._was_alive(played, recording):
                doubt(result, "nothing in the recording shows that the other side is alive")
            elif result.verdict in _BLAMING and faults and (is_frail or ending.outcome.missed):
                doubt(result, "we injected a fault, which may be the cause")
            if result.verdict is not Verdict.PASS and played.divergence:
                add_detail(result, f"diverged {played.divergence}")
        return results

    def _was_alive(self, played: Reenactment, recording: Recording) -> bool:
        options = self._options
        if not options.target:
            return bool(options.spawn or options.against or played.party.machine.heard)
        # A target that answers later than the case began was not dead from the start.
        probes = self._run.trace.events_of(PROBE_NAME)
        return any(
            isinstance(event, events.Received) and event.t >= recording.begin.t
            for event in (*recording.events, *probes)
        )


_NO_FIELDS: dict[str, object] = {}
"""The bytes say it all, and a long trace takes a fraction of the memory."""


def _is_as_it_ended(recorded: list[Result], end: Ended) -> bool:
    """Whether the runner left the verdicts and the reason as the machine gave them."""
    same = [row.verdict for row in recorded] == end.verdicts and recorded[-1].reason == end.reason
    return same and not any(row.deck for row in recorded)


def _badness(results: list[Result]) -> int:
    return min((_WORST_FIRST.index(row.verdict) for row in results), default=len(_WORST_FIRST))
