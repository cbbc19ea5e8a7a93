"""What `protest verify` prints."""

import sys
import time

import msgspec

from protest.model.text import counted, printable
from protest.model.verdicts import Result
from protest.reports.terminal import BOLD, DIM, Terminal
from protest.verify import Verification
from protest.verify.findings import Performance

_MARKS = {True: ("holds", "32"), False: ("VIOLATED", "1;31"), None: ("unknown", "35")}
_SECONDS_BETWEEN_LINES = 5.0
_UNTAKEN_SHOWN = 20


class SearchProgress:
    """On standard error: one line that changes, or in a log a line now and then."""

    def __init__(self) -> None:
        self._terminal = Terminal(sys.stderr)
        self._due = time.monotonic() + 2

    def __call__(self, text: str) -> None:
        if self._terminal.is_live:
            self._terminal.status(text)
        elif (now := time.monotonic()) > self._due:
            self._due = now + _SECONDS_BETWEEN_LINES
            self._terminal.line(printable(text))

    def clear(self) -> None:
        self._terminal.status("")


def as_json(found: Verification) -> str:
    holds = {0: True, 1: False}.get(found.exit_status)
    return msgspec.json.encode({"holds": holds, **msgspec.to_builtins(found)}).decode()


def print_verification(terminal: Terminal, found: Verification, refutation: Result | None) -> None:
    size = f"{counted(found.states, 'state')}, {counted(found.transitions, 'transition')}"
    lines = [f"{terminal.styled(found.system, BOLD)}: {size}, {found.seconds:.2f} s"]
    for each in (*found.properties, *found.checks):
        mark, style = _MARKS[each.holds]
        text = f"{each.kind} {each.text}" if each in found.properties else each.text
        purpose = terminal.styled(each.purpose and f"   {each.purpose}", DIM)
        lines.append(f"  {terminal.styled(mark.ljust(8), style)}  {printable(text)}{purpose}")
    lines += [printable(f"  bounds: {'; '.join(found.bounds) or 'none'}")]
    lines += [printable(f"  note: {note}") for note in found.notes]
    for arc in found.untaken[:_UNTAKEN_SHOWN]:
        text = f"  never taken: {arc.file}:{arc.line}, in {arc.network}: {arc.text}"
        lines.append(terminal.styled(text, DIM))
    if more := found.untaken[_UNTAKEN_SHOWN:]:
        lines.append(f"  never taken: {counted(len(more), 'more arc')}; --json lists them")
    if found.cut_short:
        lines.append(
            printable(f"the search was cut short, so nothing is proved: it {found.cut_short}")
        )
        lines.append("Bound what grows, or raise --max-states.")
    if refutation:
        from protest.records import render_diagnostic

        lines += ["", render_diagnostic(refutation), printable(f"run folder: {found.folder}")]
    terminal.line("\n".join(lines))
    if found.live:
        print_performance(terminal, found.live)


def print_performance(terminal: Terminal, played: Performance) -> None:
    where = f"on {played.target}, in the place of {played.party}"
    terminal.line(
        f"{terminal.styled(played.outcome, BOLD)} {printable(f'{where}: {played.reason}')}"
    )
    terminal.line(printable(f"run folder: {played.folder}"))
