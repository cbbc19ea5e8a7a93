"""What a report holds. Where not all fits, the worst verdicts come first and a note says so."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from urllib.parse import quote

from msgspec import Struct

from protest.model.durations import format_duration
from protest.model.text import counted, printable, shortened
from protest.model.verdicts import Result, Verdict
from protest.records.reader import Run
from protest.reports.page.details import Details, Diagrams, summary_of
from protest.reports.page.store import Full, Store
from protest.reports.severity import NOTABLE, severity

# These keep a page under 20 MB and its making within seconds.
_BYTES_FOR_VERDICTS = 7_000_000
_BYTES_FOR_TRACES = 9_000_000
_BYTES_FOR_DIAGRAMS = 2_000_000
_MOST_TESTS = 5_000
_MOST_EVENTS = 30_000
_EVENTS_PER_CASE = range(40, 2_000)
_MARKUP_PER_CELL = 250
_LONGEST_NAME = 200
_ROWS_AT_A_GLANCE = 40


class Column(Struct):
    """One run."""

    label: str
    target: str
    started: str
    took: str
    seed: int
    counts: dict[Verdict, int]


class Cell(Struct):
    verdict: Verdict
    reason: str
    link: str
    summary: int
    trace: int | None = None


class Row(Struct):
    """One test, with a cell for each run that has it."""

    name: str
    level: str
    purpose: str
    cells: list[Cell | None]

    @property
    def differs(self) -> bool:
        return len({cell and cell.verdict for cell in self.cells}) > 1


class Section(Struct):
    cites: str
    rows: list[Row]


class Contents:
    def __init__(self, runs: Sequence[Run], labels: Sequence[str] | None) -> None:
        self.store = Store()
        self.is_matrix = len(runs) > 1
        self.columns = [*map(_column, runs, labels or _labels(runs))]
        self.counts = _counts([result for run in runs for result in run.results])
        self.notes: list[str] = []
        self.left_out: list[str] = []
        self._diagrams = Diagrams(self.store)
        self._details = [Details(run, self.store, self._diagrams) for run in runs]
        self._shown: list[tuple[Cell, Result, Details]] = []
        self.sections = self._add_verdicts(runs)
        self._add_traces()
        self.store.room += _BYTES_FOR_DIAGRAMS
        self._diagrams.draw()
        for column, details in zip(self.columns, self._details, strict=True):
            prefix = f"{column.label}: " if self.is_matrix else ""
            self.notes += (prefix + printable(note) for note in details.notes)
        names = [row.name for section in self.sections for row in section.rows]
        self.prefix = os.path.commonprefix(names).partition("[")[0].rpartition(".")[0]  # noqa: RUF071
        """What the names of all tests start with, such as `tftp.server`."""
        self.differing = sum(row.differs for section in self.sections for row in section.rows)
        self.starts_narrowed = self.differing > 0 and len(names) > _ROWS_AT_A_GLANCE

    def short_name(self, row: Row) -> str:
        return row.name.removeprefix(f"{self.prefix}.") if self.prefix else row.name

    def _add_verdicts(self, runs: Sequence[Run]) -> list[Section]:
        tests: dict[str, dict[int, Result]] = {}
        for number, run in enumerate(runs):
            for result in run.results:
                tests.setdefault(result.name, {})[number] = result
        worst = {name: min(map(severity, each.values())) for name, each in tests.items()}
        rows: dict[str, Row] = {}
        self.store.room = _BYTES_FOR_VERDICTS
        with suppress(Full):
            for name in sorted(tests, key=worst.__getitem__)[:_MOST_TESTS]:
                rows[name] = self._row(name, tests[name])
        if missing := [name for name in tests if name not in rows]:
            counts = _counts([result for name in missing for result in tests[name].values()])
            verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
            self.left_out.append(f"{counted(len(missing), 'test')} ({verdicts})")
        by_cites: dict[str, list[str]] = {}
        for name in filter(rows.__contains__, tests):
            cites = max(result.cites for result in tests[name].values())
            by_cites.setdefault(_safe(cites), []).append(name)

        def order(cites: str) -> tuple[int, bool, list[str]]:
            gravest = min(len(NOTABLE), *map(worst.__getitem__, by_cites[cites]))
            return gravest, not cites, [part.zfill(9) for part in re.split(r"(\d+)", cites)]

        return [
            Section(cites, [rows[name] for name in sorted(by_cites[cites], key=worst.__getitem__)])
            for cites in sorted(by_cites, key=order)
        ]

    def _row(self, name: str, results: dict[int, Result]) -> Row:
        known = max(results.values(), key=lambda result: result.cites)
        level = known.level.value if known.cites else ""
        row = Row(_safe(name), level, _safe(known.purpose), [None] * len(self.columns))
        texts = f"{row.name * 3}{row.purpose}{_safe(known.cites)}"
        self.store.spend(len(escape(texts).encode()) + _MARKUP_PER_CELL * len(row.cells))
        for number, result in results.items():
            link = (f"{number + 1}/" if self.is_matrix else "") + quote(printable(name), "[]")
            reason = _safe(result.reason)
            self.store.spend(len(link) + len(escape(reason + row.name).encode()))
            summary = self.store.add(summary_of(result, self.columns[number].target))
            cell = row.cells[number] = Cell(result.verdict, reason, link, summary)
            self._shown.append((cell, result, self._details[number]))
        return row

    def _add_traces(self) -> None:
        self.store.room += _BYTES_FOR_TRACES
        self._shown.sort(key=lambda each: severity(each[1]))
        notable = sum(result.verdict in NOTABLE for _, result, _ in self._shown)
        events = _MOST_EVENTS
        with suppress(Full):
            for done, (cell, result, details) in enumerate(self._shown):
                # Most cases are far shorter than their share, so each may have twice that.
                share = 2 * events // ((notable if done < notable else len(self._shown)) - done)
                share = max(_EVENTS_PER_CASE.start, min(share, _EVENTS_PER_CASE.stop))
                if events <= 0:
                    break
                cell.trace, used = details.add(result, share)
                events -= used + 1
        shortened_cases = sum(len(details.messages_left_out) for details in self._details)
        if messages := sum(sum(each.messages_left_out.values()) for each in self._details):
            cases = counted(shortened_cases, "long case")
            self.left_out.append(f"{counted(messages, 'message')} of {cases}")
        if bare := sum(cell.trace is None for cell, _, _ in self._shown):
            self.left_out.append(f"the ladders of {counted(bare, 'case')}")


def _safe(text: str) -> str:
    return shortened(printable(text[: _LONGEST_NAME + 1]), _LONGEST_NAME)


def _counts(results: list[Result]) -> dict[Verdict, int]:
    return dict(Counter(result.verdict for result in sorted(results, key=severity)))


def _labels(runs: Sequence[Run]) -> list[str]:
    names = [run.folder.resolve().name for run in runs]
    return names if len(set(names)) == len(names) else [str(run.folder) for run in runs]


def _column(run: Run, label: str) -> Column:
    counts, record = _counts(run.results), run.record
    started = _safe(record.started).replace("T", " ").replace("+00:00", " UTC")
    took = format_duration(record.seconds)
    return Column(_safe(label), _safe(record.target), started, took, record.seed, counts)
