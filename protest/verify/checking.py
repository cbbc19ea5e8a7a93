"""Decides what is claimed of a system, and finds a counterexample where a claim is wrong."""

import gc
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from protest.expressions import show
from protest.language.formulas import Formula
from protest.language.system_scope import Sight
from protest.language.systems import Claim
from protest.model.limits import SYSTEM_STATES
from protest.model.verdicts import Verdict
from protest.verify.findings import Counterexample, Finding, Untaken, Verification
from protest.verify.parties import Shared, TooLarge
from protest.verify.readings import Unreadable, seen, table_of
from protest.verify.search import Search
from protest.verify.space import Space
from protest.verify.wiring import Wiring

Progress = Callable[[str], None]

_GRACE = 200_000
"""States to visit after the first counterexample, in the hope of deciding the other claims."""
_SECONDS_BETWEEN_REPORTS = 0.25
_DEADLOCK = "deadlock: "


class _Refutation(NamedTuple):
    search: Search
    way: list[int]
    reason: str
    line: int
    loop: int | None = None
    is_error: bool = False
    invariant: int | None = None


def verify(
    wiring: Wiring, most_states: int = SYSTEM_STATES, progress: Progress = lambda _: None
) -> Verification:
    """Raises SourceError for a mapping that leaves something out."""
    was_collecting = gc.isenabled()
    gc.disable()  # a search makes millions of tuples, and keeps them
    try:
        return _Inquiry(wiring, Shared(most_states), progress).run()
    finally:
        if was_collecting:
            gc.enable()


class _Inquiry:
    def __init__(self, wiring: Wiring, shared: Shared, progress: Progress) -> None:
        self._wiring = wiring
        self._system = system = wiring.system
        self._shared = shared
        self._progress = progress
        self._began = self._reported = time.monotonic()
        self._claims = [
            (claim, Finding(claim.written.text, claim.written.kind, None, claim.written.purpose))
            for claim in system.claims
        ]
        self._no_failure = Finding("no party fails", "failure")
        self._no_deadlock = Finding("no deadlock", "deadlock")
        findings = [finding for _, finding in self._claims]
        checks = [self._no_failure, self._no_deadlock]
        self._result = Verification(system.name, wiring.bounds(), findings, checks)
        self._search = self._latest = Search(Space(wiring, system.sights(), shared))
        self._refutations: list[_Refutation] = []

    def run(self) -> Verification:
        result, search = self._result, self._search
        if self._wiring.abstract:
            text = f"every step maps to a step of {self._wiring.abstract.system.name}"
            result.checks.append(Finding(text, "abstraction"))
        try:
            if self._explore(search, [each for each in self._claims if not each[0].is_abstract]):
                self._decide_the_rest()
        except TooLarge as limit:
            self._cut_short(str(limit))
        except Unreadable as error:
            state = next(each for each in self._latest.states if each & error.mask == error.key)
            way = self._latest.way_to(state)
            self._refutations = [_Refutation(self._latest, way, str(error), error.line, None, True)]
            result.complete = False
        result.states, result.transitions = len(search.states), search.transitions
        result.depth = search.depth
        if self._refutations:
            first = min(self._refutations, key=lambda each: not each.is_error)
            result.counterexample = self._counterexample(first)
        result.seconds = round(time.monotonic() - self._began, 6)
        return result

    def _cut_short(self, limit: str) -> None:
        from protest.verify.growth import what_grows

        self._result.complete = False
        self._result.cut_short = f"stopped at {limit}: {what_grows(self._latest.space)}"

    def _report(self, text: str, search: Search) -> None:
        if (now := time.monotonic()) > self._reported + _SECONDS_BETWEEN_REPORTS:
            self._reported = now
            counts = f"{len(search.states):,} states, depth {search.depth:,}"
            self._progress(f"{self._system.name}: {text}, {counts}, {now - self._began:.0f} s")

    def _explore(self, search: Search, claims: list[tuple[Claim, Finding]]) -> bool:
        """Check what one state can refute. True if every state was visited."""
        space, self._latest = search.space, search
        watched = [
            (claim, finding, table_of(space, claim.readings[claim.formula.operands[0]]))
            for claim, finding in claims
            if _is_invariant(claim.formula)
        ]
        parties, last = [*space.parties.values()], None
        for new, idle in search.batches():
            if idle and self._no_deadlock.holds is not False:
                self._find_deadlock(search, idle)
            for party in parties:
                if party.broken and self._no_failure.holds is not False:
                    self._find_failure(search, party.name, new)
            for claim, finding, table in watched:
                if finding.holds is None:
                    mask = table.mask
                    if wrong := [state for state in new if not table[state & mask]]:
                        self._refute(search, claim, finding, search.plainest_way(wrong))
                        if finding.kind == "invariant":
                            return False
            if self._refutations:
                last = last or len(search.states) + _GRACE
                decided = all(finding.holds is not None for _, finding in self._claims)
                if decided or len(search.states) > last or self._refutations[-1].is_error:
                    return False
            self._report("searching", search)
        for _, finding, _ in watched:
            finding.holds = finding.holds is None
        return True

    def _find_deadlock(self, search: Search, idle: list[int]) -> None:
        for state in idle:
            locals_ = [*search.space.locals_of(state)]
            stuck = [(party, own) for party, own in locals_ if not party.may_rest(own)]
            if stuck and not any(own in party.broken for party, own in locals_):
                sites = [(party.name, party.site(own)) for party, own in stuck]
                waits = (
                    f"{name} waits {'in state' if s.in_state else 'at'} {s.state}"
                    for name, s in sites
                )
                reason = f"{_DEADLOCK}{', '.join(waits)}, and nothing can move"
                self._no_deadlock.holds = False
                way = search.way_to(state)
                self._refutations.append(_Refutation(search, way, reason, self._system.line))
                return

    def _find_failure(self, search: Search, name: str, new: list[int]) -> None:
        party, field = search.space.parties[name], search.space.fields[name]
        if broken := [state for state in new if field.of(state) in party.broken]:
            way = search.plainest_way(broken)
            outcome = party.broken[field.of(way[-1])]
            is_error = outcome.verdict is Verdict.ERROR
            reason = f"{name} {'errs' if is_error else 'fails'}: {outcome.reason}"
            self._no_failure.holds = False
            found = _Refutation(search, way, reason, self._system.line, None, is_error)
            self._refutations.append(found)

    def _refute(
        self,
        search: Search,
        claim: Claim,
        finding: Finding,
        way: list[int],
        loop: int | None = None,
    ) -> None:
        finding.holds = False
        reason = f"{finding.kind} {finding.text} is violated"
        is_own = _is_invariant(claim.formula) and not claim.is_abstract
        index = self._system.claims.index(claim) if is_own else None
        found = _Refutation(search, way, reason, claim.written.condition.line, loop, False, index)
        self._refutations.append(found)

    def _decide_the_rest(self) -> None:
        result, search = self._result, self._search
        self._note_what_was_seen()
        rest = [each for each in self._claims if each[1].holds is None and not each[0].is_abstract]
        self._check_formulas(search, rest, search, None)
        if self._wiring.abstract and not self._check_abstraction(self._wiring.abstract):
            return
        for check in result.checks:
            check.holds = check.holds is not False
        result.complete = True

    def _check_formulas(
        self,
        search: Search,
        claims: list[tuple[Claim, Finding]],
        read: Search,
        places: list[int] | None,
    ) -> None:
        """Check on the graph of `search`; its states are read in `read`, at `places` if given."""
        if not claims:
            return
        from protest.verify.ctl import Checker

        self._latest = read
        self._progress_now("checking properties", search)
        readings = {leaf: each for claim, _ in claims for leaf, each in claim.readings.items()}
        states = read.states if places is None else [read.states[place] for place in places]

        def label(leaf: Formula) -> set[int]:
            table = table_of(read.space, readings[leaf])
            mask = table.mask
            return {place for place, state in enumerate(states) if table[state & mask]}

        checker = Checker(search.graph, label)
        for claim, finding in claims:
            finding.holds = True
            if trail := checker.refute(claim.formula, range(len(search.openings))):
                way = [search.states[place] for place in trail.states]
                self._refute(search, claim, finding, way, trail.loop)

    def _progress_now(self, text: str, search: Search) -> None:
        if time.monotonic() > self._began + _SECONDS_BETWEEN_REPORTS:
            self._reported = 0.0
            self._report(text, search)

    def _check_abstraction(self, wiring: Wiring) -> bool:
        from protest.verify.abstraction import Mapping

        abstract = Search(Space(wiring, self._system.mapping.keys(), self._shared))
        if not self._explore(abstract, []):
            return False
        self._result.notes.append(f"{wiring.system.name} has {len(abstract.states):,} states")
        self._latest = self._search
        mapping, written = Mapping(self._search, abstract), self._system.syntax.abstraction
        if written and (mismatch := mapping.mismatch()):
            self._result.checks[-1].holds = False
            line = self._system.module.source.line_at(written.call.name.offset)
            reason = f"the abstraction is wrong: {mismatch.reason}"
            self._refutations.append(_Refutation(self._search, mismatch.way, reason, line))
            return True
        carried = [each for each in self._claims if each[0].is_abstract]
        self._check_formulas(abstract, carried, abstract, None)
        # Steps that the abstraction does not see can break AX, AF and AU, so look here as well.
        holding = [each for each in carried if each[1].holds]
        self._check_formulas(self._search, holding, abstract, mapping.places)
        return True

    def _note_what_was_seen(self) -> None:
        space, result = self._search.space, self._result
        for index in sorted(space.overflowed):
            result.notes.append(
                f"{self._wiring.links[index].name} is full at times, and drops messages"
            )
        taken = {arc for party in space.parties.values() for arc in party.taken}
        networks = (each for party in space.parties.values() for each in party.network.reachable)
        for network in dict.fromkeys(networks):
            for arc in network.lowered.arcs():
                if arc not in taken:
                    untaken = Untaken(arc.site.file, arc.site.line, network.name, arc.test.text)
                    result.untaken.append(untaken)

    def _counterexample(self, found: _Refutation) -> Counterexample:
        from protest.verify.rehearsal import confirm

        search, way, loop = found.search, found.way, found.loop
        # A state with no step repeats by itself, and the run ends there.
        while way[1:] and way[-1] == way[-2] and not search.space.successors(way[-1:])[0]:
            way = way[:-1]
        steps = search.steps_along(way)
        opening = len(search.space.parties)
        example = Counterexample(found.reason, found.line, steps, None, search is not self._search)
        example.loop = None if loop is None else min(opening + loop, len(steps))
        example.is_error, example.invariant = found.is_error, found.invariant
        example.is_deadlock = found.reason.startswith(_DEADLOCK)
        ends = search.space.locals_of(way[-1])
        example.broken = [party.name for party, own in ends if own in party.broken]
        values = seen(search.space, way[-1], _sights_of(search.space))
        example.values = {str(sight): show(value) for sight, value in values.items()}
        confirm(search.space, example, way[-1])
        return example


def _is_invariant(formula: Formula) -> bool:
    return formula.operator == "AG" and not formula.operands[0].operator


def _sights_of(space: Space) -> Iterable[Sight]:
    return (Sight(name, each) for name, party in space.parties.items() for each in party.sights)
