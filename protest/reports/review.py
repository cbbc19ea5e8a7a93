"""`protest show`: a run's verdicts, and the ladders that lead to them."""

import time
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice

from msgspec import Struct

from protest.model.errors import UsageError, did_you_mean
from protest.model.events import Begin, Datagram, Event, Judged, Popped, Pushed, Step
from protest.model.text import counted, printable
from protest.model.verdicts import Result, Verdict
from protest.records import folder as layout
from protest.records.reader import Run
from protest.records.trace import Block
from protest.reports.excerpts import Excerpt, excerpt, is_last_taken, traced_name
from protest.reports.ladder import Ladder, suspect_bytes
from protest.reports.progress import print_diagnostic, totals, verdict_line
from protest.reports.rungs import is_rung, place_of
from protest.reports.scripts import CaseScripts, RunScripts
from protest.reports.severity import NOTABLE, severity
from protest.reports.terminal import BOLD, DIM, Terminal

_VERDICTS_LISTED = 500
_LADDERS_SHOWN = 200
_RUNGS_OF_A_FAILURE = 20
_RUNGS_WHEN_ASKED_FOR = 200
_RUNGS_AFTER = 5
_LINES_PER_WRITE = 1000
_POLL_SECONDS = 0.1


class View(Struct, kw_only=True):
    """What to show. Within a filter any value will do; every filter that is given must hold."""

    cases: list[str] = []
    verdicts: list[Verdict] = []
    states: list[str] = []
    messages: list[str] = []
    with_hex: bool = False
    last: int | None = None
    everything: bool = False

    @property
    def picks_events(self) -> bool:
        return bool(self.states or self.messages)

    @property
    def is_filtered(self) -> bool:
        return bool(self.cases or self.verdicts or self.picks_events)

    def has_case(self, name: str) -> bool:
        # Brackets are part of case names, so they stand for themselves.
        patterns = (f"*{pattern.lower().replace('[', '[[]')}*" for pattern in self.cases)
        return not self.cases or any(fnmatchcase(name.lower(), each) for each in patterns)

    def has_verdict(self, verdict: Verdict) -> bool:
        return not self.verdicts or verdict in self.verdicts

    def has_event(self, event: Event) -> bool:
        if self.states and not (
            isinstance(event, Step) and (event.state in self.states or event.network in self.states)
        ):
            return False
        if self.messages:
            return isinstance(event, Datagram) and event.message.lower() in map(
                str.lower, self.messages
            )
        # The state beside each line is enough to follow a failure, without every push and pop.
        return is_rung(event) and (self.everything or not isinstance(event, Pushed | Popped))


def show_run(terminal: Terminal, run: Run, view: View) -> None:
    results = [r for r in run.results if view.has_case(r.name) and view.has_verdict(r.verdict)]
    if view.cases and not any(view.has_case(result.name) for result in run.results):
        hint = did_you_mean(
            view.cases[0], [result.name for result in run.results[:_VERDICTS_LISTED]]
        )
        raise UsageError(f"no case of {run.folder} matches {' or '.join(view.cases)}{hint}")
    _print_heading(terminal, run)
    _print_verdicts(terminal, results, view)
    terminal.line(f"\n{_totals(terminal, run)}")
    scripts, shown, chosen = RunScripts(run), 0, _worth_a_ladder(results, view)
    within = run.trace.blocks_naming(view.messages or view.states) if view.picks_events else None
    for done, result in enumerate(chosen):
        if shown == _LADDERS_SHOWN and not view.everything:
            terminal.line(f"\n{len(chosen) - done:,} more cases: choose with -k, or add --all")
            break
        shown += _print_case(terminal, run, scripts, result, view, within)
    if view.is_filtered and not shown:
        terminal.line("\nnothing matches these filters")
    _print_notes(terminal, scripts.notes)


def _print_heading(terminal: Terminal, run: Run) -> None:
    about = f"against {run.record.target}, started {run.record.started}, seed {run.record.seed}"
    terminal.line(f"{terminal.styled(str(run.folder), BOLD)}: {printable(about)}")
    _print_notes(terminal, run.notes)


def _print_notes(terminal: Terminal, notes: list[str]) -> None:
    for note in notes:
        terminal.line(terminal.styled(f"note: {note}", BOLD))


def _totals(terminal: Terminal, run: Run) -> str:
    if not run.results:
        return "no case has a verdict"
    return f"{totals(terminal, run.results)} in {run.record.seconds:.2f} s"


def _print_verdicts(terminal: Terminal, results: list[Result], view: View) -> None:
    listed = results
    if len(results) > _VERDICTS_LISTED and not view.everything:
        listed = sorted(results, key=severity)[:_VERDICTS_LISTED]
    _write(terminal, (verdict_line(terminal, result) for result in listed))
    if more := len(results) - len(listed):
        terminal.line(f"and {more:,} more, none of them worse; --all lists them")


def _worth_a_ladder(results: list[Result], view: View) -> list[Result]:
    if view.picks_events:
        return [result for result in results if not result.case]
    if view.is_filtered or view.everything or len(results) == 1:
        return results
    notable = sorted((result for result in results if result.verdict in NOTABLE), key=severity)
    # Inconclusive cases mostly share one cause, so the first speaks for all.
    doubts = [result for result in notable if result.verdict is Verdict.INCONCLUSIVE]
    return (
        notable[: len(notable) - len(doubts)] + ([r for r in doubts if r.diagnostic] or doubts)[:1]
    )


def _print_case(
    terminal: Terminal,
    run: Run,
    all_scripts: RunScripts,
    result: Result,
    view: View,
    within: set[Block] | None,
) -> bool:
    """Whether there was anything to show."""
    last = view.last or (_RUNGS_WHEN_ASKED_FOR if view.is_filtered else _RUNGS_OF_A_FAILURE)
    after = last if view.picks_events else _RUNGS_AFTER
    part = excerpt(run.trace, result, view.has_event, last=last, after=after, within=within)
    if view.picks_events and not part.events:
        return False
    if result.verdict is Verdict.PASS or view.picks_events:
        terminal.line(f"\n{verdict_line(terminal, result)}")
    else:
        print_diagnostic(terminal, result)
    scripts = all_scripts.at(result.file, result.line)
    if view.everything and part.events and (part.has_gaps or part.messages_left_out):
        ladder = Ladder(terminal, view.with_hex, part.origin)
        events = filter(view.has_event, run.trace.events_of(traced_name(result)))
        terminal.line(f"\n{ladder.heading()}")
        _write(terminal, (line for each in events for line in ladder.lines(each, scripts, result)))
    elif part.events:
        _write(terminal, _ladder_lines(terminal, part, scripts, result, view))
    for event in part.events:
        if isinstance(event, Datagram) and is_last_taken(event, result):
            _write(terminal, suspect_bytes(event, scripts, result))
            break
    return True


def _ladder_lines(
    terminal: Terminal, part: Excerpt, scripts: CaseScripts, result: Result, view: View
) -> Iterator[str]:
    width = max(len(place_of(event)) for event in part.events)
    ladder = Ladder(terminal, view.with_hex, part.origin, width)

    def lines(events: list[Event | None]) -> Iterator[str]:
        for event in events:
            yield from ladder.lines(event, scripts, result) if event else [ladder.gap()]

    yield f"\n{ladder.heading()}"
    yield from lines(part.before)
    if not view.picks_events:
        yield ladder.verdict(result)
    yield from lines(part.after)
    if part.has_gaps:
        shown = f"{part.messages - part.messages_left_out:,} of {counted(part.messages, 'message')}"
        yield terminal.styled(f"  {shown} shown; --last N or --all shows more", DIM)


def _write(terminal: Terminal, lines: Iterable[str]) -> None:
    pending = iter(lines)
    while not terminal.is_abandoned and (batch := [*islice(pending, _LINES_PER_WRITE)]):
        terminal.line("\n".join(batch))


def follow_run(terminal: Terminal, run: Run, view: View) -> None:
    """Each event as it is written, until the run ends; then its diagnostics."""
    _print_heading(terminal, run)
    lines = partial(_live_lines, terminal, view, RunScripts(run), {})
    trace, is_running = run.trace, True
    while is_running and not terminal.is_abandoned:
        # Asked first, so that the last lines are read after the writer has gone.
        is_running = layout.is_being_written(trace.path)
        _write(terminal, lines(trace.events()))
        time.sleep(_POLL_SECONDS * is_running)
        trace = trace.rest()
    _write(terminal, lines(trace.events()))
    run = Run(run.folder)
    for result in sorted(run.results, key=severity):
        is_chosen = view.has_case(result.name) and view.has_verdict(result.verdict)
        if is_chosen and result.verdict in NOTABLE and result.diagnostic:
            print_diagnostic(terminal, result)
    terminal.line(f"\n{_totals(terminal, run)}")
    _print_notes(terminal, run.notes)


def _live_lines(
    terminal: Terminal,
    view: View,
    all_scripts: RunScripts,
    running: dict[str, CaseScripts],
    events: Iterable[Event],
) -> Iterator[str]:
    ladder, speaking = Ladder(terminal, view.with_hex), None
    for event in (event for event in events if view.has_case(event.test)):
        if isinstance(event, Begin):
            running[event.test] = all_scripts.at(event.file, event.line)
        if isinstance(event, Judged):
            running.pop(event.test, None)
            if view.has_verdict(event.verdict):
                said = printable(f"{event.test}{event.reason and ': '}{event.reason}")
                yield f"{terminal.verdict(event.verdict, 5)} {said}"
                speaking = None
        # A case's verdict is not known while it runs, so that filter leaves only verdicts.
        elif view.has_event(event) and not view.verdicts:
            if speaking != event.test:
                yield terminal.styled(speaking := event.test, BOLD)
            yield from ladder.lines(event, running.get(event.test) or CaseScripts([]), None)
