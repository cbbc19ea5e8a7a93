"""`protest diff`: the verdicts that changed, and the first message where two runs part.

What was sent and what was received are compared as two sequences, since their interleaving is a
matter of timing. Times, addresses and values that the scripts drew at random are not compared.
"""

from collections import deque
from collections.abc import Iterator
from itertools import dropwhile, takewhile, zip_longest
from math import inf
from typing import Any

from msgspec import Struct

from protest.model.events import Begin, Choice, Datagram, Received, Sent
from protest.model.text import counted, printable, shortened
from protest.model.verdicts import Result
from protest.records.reader import Run
from protest.reports.excerpts import is_last_taken, judged_try, traced_name
from protest.reports.rungs import place_of, text_of, value_text
from protest.reports.scripts import RunScripts
from protest.reports.terminal import BOLD, Terminal

_CHOICES_REMEMBERED = 256
_FIELDS_SHOWN = 8
_VALUE_WIDTH = 60
_WIDTH = 100

Difference = tuple[str, Any, Any]


class Parting(Struct):
    """The `number`-th message in one direction; None where a run has no more."""

    verb: str
    number: int
    packets: tuple[Datagram | None, Datagram | None]
    fields: list[Difference]
    position: float


class _Stream:
    """One direction of one case, with the choices that were made up to the current message."""

    def __init__(self, run: Run, result: Result, kind: type[Datagram]) -> None:
        self.chosen: deque[Any] = deque(maxlen=_CHOICES_REMEMBERED)
        self.position = 0
        """How many messages of either direction came before."""
        self._run, self._result, self._kind = run, result, kind

    def __iter__(self) -> Iterator[Datagram]:
        trace = self._run.trace
        _, begin = judged_try(trace, self._result) or (None, None)
        events = dropwhile(lambda event: event != begin, trace.events_of(traced_name(self._result)))
        next(events, None)
        for event in takewhile(lambda event: not isinstance(event, Begin), events):
            if isinstance(event, Choice):
                # Text is logged as a script would write it.
                value = event.value
                self.chosen.append(value.strip('"') if isinstance(value, str) else value)
            elif isinstance(event, self._kind):
                yield event
            self.position += isinstance(event, Datagram)


def find_parting(
    runs: tuple[Run, Run], results: tuple[Result, Result], *, decisive: bool = False
) -> Parting | None:
    """With `decisive`, fields count only in the packet that a diagnostic shows."""
    found: Parting | None = None
    for verb, kind in (("received", Received), ("sent", Sent)):
        ours, theirs = (_Stream(*each, kind) for each in zip(runs, results, strict=True))
        for number, (a, b) in enumerate(zip_longest(ours, theirs), 1):
            position = min(ours.position if a else inf, theirs.position if b else inf)
            if found and position >= found.position:
                break
            fields: list[Difference] = []
            if a and b and a.message == b.message:
                if a.hex == b.hex or (decisive and not any(map(is_last_taken, (a, b), results))):
                    continue
                differences = [*_differences("", a.fields, b.fields)]
                fields = [each for each in differences if not _is_chance(each, ours, theirs)]
                if differences and not fields:
                    continue
            found = Parting(verb, number, (a, b), fields, position)
            break
    return found


def _differences(path: str, a: Any, b: Any) -> Iterator[Difference]:
    if isinstance(a, dict) and isinstance(b, dict):
        for name in a | b:
            yield from _differences(f"{path}.{name}" if path else name, a.get(name), b.get(name))
    elif isinstance(a, list) and isinstance(b, list):
        for index, pair in enumerate(zip_longest(a, b)):
            yield from _differences(f"{path}[{index}]", *pair)
    elif a != b:
        yield path, a, b


def _is_chance(difference: Difference, ours: _Stream, theirs: _Stream) -> bool:
    """Whether the two values differ just as one choice of the two runs did."""
    _, a, b = difference
    for one, other in zip(reversed(ours.chosen), reversed(theirs.chosen), strict=False):
        if (a, b) == (one, other):
            return True
        texts = all(isinstance(each, str) for each in (a, b, one, other))
        if texts and one and a.replace(one, other) == b:
            return True
    return False


def print_comparison(terminal: Terminal, runs: tuple[Run, Run], *, everything: bool) -> bool:
    """Whether any verdict differs."""
    for letter, run in zip("AB", runs, strict=True):
        about = f"{run.folder}: against {run.record.target}, seed {run.record.seed}"
        terminal.line(f"{terminal.styled(letter, BOLD)}  {printable(about)}")
        for note in run.notes:
            terminal.line(printable(f"   note: {note}"))
    if runs[0].record.sources_hash != runs[1].record.sources_hash:
        terminal.line("note: the runs had different scripts or formats")
    before, after = ({result.name: result for result in run.results} for run in runs)
    pairs = [(before[name], after[name]) for name in after if name in before]
    changed = [(a, b) for a, b in pairs if a.verdict is not b.verdict]
    printer = _Printer(terminal, runs)
    for pair in changed:
        printer.print_case(pair, find_parting(runs, pair))
    parted = 0
    for pair in (pair for pair in pairs if pair[0].verdict is pair[1].verdict and not pair[0].case):
        if parting := find_parting(runs, pair):
            if everything or not (changed or parted):
                printer.print_case(pair, parting)
            parted += 1
    alone = [("A", each) for name, each in before.items() if name not in after]
    alone += [("B", each) for name, each in after.items() if name not in before]
    terminal.line()
    for letter, result in alone:
        terminal.line(
            f"only in {letter}: {terminal.verdict(result.verdict)} {printable(result.name)}"
        )
    summary = f"{counted(len(changed), 'verdict')} changed, {len(pairs) - len(changed):,} the same"
    if parted:
        summary += f"; in {parted:,} of those the messages differ"
        summary += "" if everything or (parted == 1 and not changed) else " (--all shows where)"
    terminal.line(summary)
    return bool(changed or alone)


class _Printer:
    def __init__(self, terminal: Terminal, runs: tuple[Run, Run]) -> None:
        self._terminal = terminal
        self._runs = runs
        self._scripts = [*map(RunScripts, runs)]

    def print_case(self, results: tuple[Result, Result], parting: Parting | None) -> None:
        terminal, (a, b) = self._terminal, results
        verdicts = " -> ".join(map(terminal.verdict, dict.fromkeys((a.verdict, b.verdict))))
        terminal.line(f"\n{verdicts} {printable(b.name)}")
        lines = [f"{side}: {r.reason}" for side, r in zip("AB", results, strict=True) if r.reason]
        if parting is None:
            lines.append("the messages are the same")
        else:
            lines += self._parting("the runs part at", parting, results)
            # Two implementations often part harmlessly, long before what decides the verdict.
            is_open = parting.fields and a.verdict is not b.verdict
            later = find_parting(self._runs, results, decisive=True) if is_open else None
            if later and later.position > parting.position:
                lines += self._parting("and nearer the verdict, at", later, results)
        terminal.line("\n".join(f"  {printable(line)}" for line in lines))

    def _parting(
        self, lead: str, parting: Parting, results: tuple[Result, Result]
    ) -> Iterator[str]:
        yield f"{lead} {parting.verb} message {parting.number}:"
        for side, packet, result, scripts in zip(
            "AB", parting.packets, results, self._scripts, strict=True
        ):
            if packet is None:
                yield f"  {side}  nothing more is {parting.verb}"
                continue
            text = text_of(packet, scripts.at(result.file, result.line).format_of(packet))
            yield f"  {side}  {shortened(text, _WIDTH)}   in {place_of(packet)}"
        for path, *values in parting.fields[:_FIELDS_SHOWN]:
            yield f"  {path}: {' -> '.join(map(_shown, values))}"
        if more := parting.fields[_FIELDS_SHOWN:]:
            yield f"  and {counted(len(more), 'more field')}"
        a, b = parting.packets
        if a and b and a.message == b.message and not parting.fields:
            yield "  the fields are the same, but are encoded differently"


def _shown(value: Any) -> str:
    return "absent" if value is None else shortened(value_text(value, _VALUE_WIDTH), _VALUE_WIDTH)
