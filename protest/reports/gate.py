"""What CI asks of a run: `--junit`, and `--baseline`, under which only new failures count."""

from pathlib import Path

from protest.model.errors import UsageError
from protest.model.text import printable
from protest.model.verdicts import Verdict, exit_status
from protest.records.reader import open_run
from protest.reports.files import check_writable
from protest.reports.junit import write_junit
from protest.reports.terminal import Terminal
from protest.runner import FinishedRun


class Gate:
    """Made before the run, so that a wrong path is found before any packet is sent."""

    def __init__(self, junit: Path | None, baseline: str | None) -> None:
        self._junit = junit
        self._baseline = baseline
        if junit:
            check_writable(junit, "--junit")
        try:
            earlier = [] if baseline is None else open_run(baseline).results
        except UsageError as error:
            raise UsageError(f"--baseline: {error}") from None
        self._known = {result.name for result in earlier if result.verdict is Verdict.FAIL}

    def close(self, terminal: Terminal, run: FinishedRun) -> int:
        """The exit status. An error or an inconclusive case counts whatever the baseline had."""
        if self._junit:
            write_junit(open_run(run.folder), self._junit)
        if self._baseline is None or not run.complete:
            return run.exit_status
        failed = [result.name for result in run.results if result.verdict is Verdict.FAIL]
        new = [name for name in failed if name not in self._known]
        passed = (result.name for result in run.results if result.verdict is Verdict.PASS)
        fixed = [name for name in passed if name in self._known]
        lines = [
            f"failures since {self._baseline}: "
            f"{len(new):,} new, {len(failed) - len(new):,} known, {len(fixed):,} fixed",
            *(f"  new: {name}" for name in new),
            *(f"  fixed: {name}" for name in fixed),
        ]
        terminal.line("\n".join(map(printable, lines)))
        verdicts = {result.verdict for result in run.results}
        if failed and not new:
            verdicts = verdicts - {Verdict.FAIL} | {Verdict.WARN}
        return exit_status(verdicts)
