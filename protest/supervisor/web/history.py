"""One target's verdicts over time."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from protest.records.folder import RESULT
from protest.supervisor.storage.folders import Folders
from protest.supervisor.storage.runs import Run

_BADNESS = {"pass": 0, "warn": 1, "fail": 2}
"""The other verdicts say nothing about the target, so they neither start nor end a regression."""


class _Row(Struct):
    name: str
    verdict: str


class _Record(Struct):
    tests: list[_Row] = []


class Cell(Struct):
    verdict: str = ""
    change: str = ""
    """`regression` or `fixed`, since the last run that judged this case."""


def grid(folders: Folders, runs: Sequence[Run]) -> dict[str, list[Cell]]:
    """For each case, a cell for each run. Both go newest first; cases that changed lead."""
    rows: dict[str, list[Cell]] = {}
    last: dict[str, int] = {}
    for column, run in reversed([*enumerate(runs)]):
        record = msgspec.json.decode(folders.read(run.id, RESULT) or b"{}", type=_Record)
        for row in record.tests:
            cell = rows.setdefault(row.name, [Cell()] * len(runs))[column] = Cell(row.verdict)
            if (badness := _BADNESS.get(row.verdict)) is not None:
                if badness != last.get(row.name, badness):
                    cell.change = "regression" if badness > last[row.name] else "fixed"
                last[row.name] = badness

    def latest_change(row: tuple[str, list[Cell]]) -> int:
        return next((column for column, cell in enumerate(row[1]) if cell.change), len(runs))

    return dict(sorted(rows.items(), key=latest_change))
