"""From the folder that a child left, however it ended, to a result that says so."""

from collections import Counter
from pathlib import Path

import msgspec

from protest.model.errors import UsageError
from protest.model.text import printable
from protest.model.verdicts import Level, Result, Verdict, exit_status
from protest.records import FORMAT_VERSION, RunRecord, render_diagnostic
from protest.records.folder import DIAGNOSTICS, RESULT
from protest.records.reader import Run as RunFolder
from protest.supervisor.storage.folders import packed
from protest.supervisor.storage.runs import Outcome, Run
from protest.supervisor.times import iso

WHOLE_RUN = "(run)"
"""The name of the row that says why a run was stopped."""


def outcome_of(run: Run, folder: Path, error: str) -> Outcome:
    try:
        opened = RunFolder(folder)
        record = opened.record
        record.tests = opened.results
    except (UsageError, OSError):
        error = error or "it was stopped before it began"
        record = RunRecord(FORMAT_VERSION, 0, run.target, "", iso(run.started) or "")
    error = "\n".join(map(printable, error.split("\n")))
    if error:
        folder.mkdir(exist_ok=True)
        record.tests.append(Result(WHOLE_RUN, Verdict.ERROR, Level.MUST, "", "", error, 0.0))
        with (folder / DIAGNOSTICS).open("a", encoding="utf-8") as diagnostics:
            diagnostics.write(f"{render_diagnostic(record.tests[-1])}\n\n")
    if error or not record.complete or run.attempts > 1 or run.specs:
        notes = {"attempts": run.attempts, "specs": run.specs}
        text = msgspec.json.format(msgspec.json.encode(msgspec.to_builtins(record) | notes))
        (folder / RESULT).write_bytes(text + b"\n")
    verdicts = [result.verdict for result in record.tests]
    counts = Counter(verdict.value for verdict in verdicts)
    return Outcome(exit_status(verdicts), dict(counts), error, packed(folder))
