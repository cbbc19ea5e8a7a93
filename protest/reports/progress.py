"""A run as it goes: a line for each verdict, then the diagnostics and the totals."""

import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from protest.model.text import counted, printable, shortened
from protest.model.verdicts import Result, Verdict
from protest.records import render_diagnostic
from protest.reports.terminal import DIM, VERDICT_STYLES, Terminal
from protest.runner import FinishedRun, Observer

_DIAGNOSTICS_SHOWN = 25
_REASON_WIDTH = 160


def verdict_line(terminal: Terminal, result: Result) -> str:
    reason = f": {printable(shortened(result.reason, _REASON_WIDTH))}" if result.reason else ""
    seconds = terminal.styled(f"({result.seconds:.2f} s)", DIM)
    return f"{terminal.verdict(result.verdict, 5)} {printable(result.name)}{reason} {seconds}"


def totals(terminal: Terminal, results: Iterable[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    parts = (terminal.styled(f"{counts[v]:,} {v}", VERDICT_STYLES[v]) for v in Verdict if counts[v])
    return f"{counted(counts.total(), 'case')}: {', '.join(parts)}"


def print_diagnostic(terminal: Terminal, result: Result) -> None:
    text = render_diagnostic(result).removeprefix(result.verdict.upper())
    terminal.line(f"\n{terminal.verdict(result.verdict)}{text}")


class RunProgress(Observer):
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._cases = self._done = 0
        self._search = ""
        self._began = time.monotonic()

    def began(self, cases: int, folder: Path) -> None:
        self._cases = cases

    def judged(self, result: Result) -> None:
        self._done += not result.case
        self._search = ""
        lines = [verdict_line(self._terminal, result)]
        for remark in result.remarks:
            if remark.kind != "warn":
                lines.append(self._terminal.styled(f"      {remark.kind}: {remark.text}", DIM))
        self._terminal.line("\n".join(lines))

    def notice(self, text: str) -> None:
        self._terminal.line(printable(text))

    def searching(self, progress: str) -> None:
        self._search = progress

    def waiting(self) -> None:
        elapsed = time.monotonic() - self._began
        progress = self._search or f"{self._done:,} of {counted(self._cases, 'case')}"
        self._terminal.status(f"{progress}, {elapsed:.1f} s")

    def finished(self, run: FinishedRun) -> None:
        terminal = self._terminal
        faults = (Verdict.ERROR, Verdict.FAIL, Verdict.WARN)
        notable = [
            result for verdict in faults for result in run.results if result.verdict is verdict
        ]
        # Inconclusive cases mostly share one cause, so the first speaks for all.
        notable += [r for r in run.results if r.verdict is Verdict.INCONCLUSIVE and r.diagnostic][
            :1
        ]
        for result in notable[:_DIAGNOSTICS_SHOWN]:
            print_diagnostic(terminal, result)
        if more := notable[_DIAGNOSTICS_SHOWN:]:
            terminal.line(f"\n{len(more):,} more are in diagnostics.txt")
        ending = " of virtual time" if run.simulated else ""
        ending += "" if run.complete else ", interrupted"
        terminal.line(f"\n{totals(terminal, run.results)} in {run.seconds:.2f} s{ending}")
        terminal.line(f"run folder: {printable(str(run.folder))}")


class MockProgress(RunProgress):
    """A mock reports only what went wrong."""

    def began(self, cases: int, folder: Path) -> None:
        self._terminal.line("ready")
        self.notice(f"run folder: {folder}")

    def judged(self, result: Result) -> None:
        if result.verdict in (Verdict.ERROR, Verdict.FAIL, Verdict.WARN):
            self.notice(render_diagnostic(result))

    def notice(self, text: str) -> None:
        # Standard output holds `ready` alone, for scripts that wait for it.
        Terminal(sys.stderr).line("\n".join(map(printable, text.split("\n"))))

    def waiting(self) -> None:
        pass
