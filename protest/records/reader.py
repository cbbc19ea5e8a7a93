"""Opens a run folder, however the run ended. What cannot be read raises UsageError."""

import os
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from protest.model.errors import UsageError
from protest.model.events import Begin, Judged
from protest.model.sources import Source
from protest.model.text import counted
from protest.model.verdicts import Level, Result, Verdict
from protest.records import folder as layout
from protest.records.folder import FORMAT_VERSION, Header, RunRecord
from protest.records.trace import UNREADABLE, Trace

_LONGEST_HEADER = 64 << 20
_LAST_EPOCH = 2**35

_Stored = TypeVar("_Stored", Header, RunRecord)


class _Versioned(msgspec.Struct):
    version: int


def open_run(folder: str | Path | None = None) -> "Run":
    """The run in `folder`, or else the latest under `protest-runs/`."""
    if folder is None:
        return Run(latest_runs(1)[0])
    path = Path(folder)
    if path.name in (layout.TRACE, layout.RESULT, layout.DIAGNOSTICS) and path.is_file():
        path = path.parent
    return Run(path)


def latest_runs(count: int) -> list[Path]:
    """The runs under `protest-runs/` that started last, oldest first."""
    folders = [trace.parent for trace in layout.RUNS.glob(f"*/{layout.TRACE}")]
    if len(folders) < count:
        found = f"only {counted(len(folders), 'run')}" if folders else "no run"
        raise UsageError(f"{layout.RUNS}/ holds {found}; name a run folder")

    def started(folder: Path) -> tuple[int, str]:
        # The sources are written once, at the start; the trace of a mock changes for ever.
        mark = folder / layout.SOURCES if (folder / layout.SOURCES).exists() else folder
        return mark.stat().st_mtime_ns, folder.name

    return sorted(folders, key=started)[-count:]


class Run:
    """`header`, `record` and `results`; the `trace` and the `sources` are read on demand."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        _require_run(folder)
        self.is_running = layout.is_being_written(folder / layout.TRACE)
        with (folder / layout.TRACE).open("rb") as file:
            first = file.readline(_LONGEST_HEADER)
        self.header = self._decoded(layout.TRACE, first, Header)
        if not 0 <= self.header.epoch < _LAST_EPOCH:
            raise UsageError(f"{folder / layout.TRACE} is damaged: its epoch is no date")
        self._places = {name: self._inside(place) for name, place in self.header.sources.items()}
        self.record = self._record()
        self.trace = Trace(folder / layout.TRACE, len(first))

    def _decoded(self, name: str, data: bytes, kind: type[_Stored]) -> _Stored:
        try:
            version = msgspec.json.decode(data, type=_Versioned).version
            if version > FORMAT_VERSION:
                raise UsageError(
                    f"{self.folder} was written by a newer version of PROTEST (run format "
                    f"{version}; this one reads up to {FORMAT_VERSION}); upgrade to open it"
                )
            return msgspec.json.decode(data, type=kind)
        except UNREADABLE as error:
            what = "has no header" if kind is Header else "cannot be read"
            cause = error if data.strip() else "it is empty"
            raise UsageError(
                f"{self.folder} is not a run folder, or is damaged: {name} {what} ({cause})"
            ) from None

    def _inside(self, place: str) -> Path:
        root = self.folder.resolve() / layout.SOURCES
        path = root if "\0" in place else Path(os.path.realpath(root / place))
        if root not in path.parents:
            raise UsageError(f"{self.folder} is damaged: the source {place!r} lies outside it")
        return path

    def _record(self) -> RunRecord:
        path, header = self.folder / layout.RESULT, self.header
        if path.is_file():
            return self._decoded(layout.RESULT, path.read_bytes(), RunRecord)
        started = datetime.fromtimestamp(header.epoch, UTC).isoformat("T", "seconds")
        return RunRecord(header.version, header.seed, header.target, "", started)

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The scripts and formats as they ran, by the names that diagnostics use."""
        for name, path in self._places.items():
            if not path.is_file():
                raise UsageError(f"{self.folder} is damaged: {layout.SOURCES}/ lacks {name}")
        return {name: Source.read(path, name) for name, path in self._places.items()}

    @cached_property
    def results(self) -> list[Result]:
        """Those of `result.json`, then those that only the trace of an unfinished run has."""
        return [*self.record.tests, *self._recovered]

    @cached_property
    def _recovered(self) -> list[Result]:
        if self.record.complete:
            return []
        known = {result.name for result in self.record.tests}
        begins: dict[str, Begin] = {}
        found: dict[str, Result] = {}
        for event in self.trace.events(Begin, Judged):
            self.record.seconds = max(self.record.seconds, event.t)
            if isinstance(event, Begin):
                begins[event.test] = event
            elif isinstance(event, Judged) and event.test not in known:
                case = event.test if event.test in begins else event.test.partition(" > ")[0]
                found[event.test] = _bare_result(event, begins.get(case))
        for name, begin in {} if self.is_running else begins.items():
            # A name in brackets is the runner's own, such as the liveness probe.
            if name not in known and name not in found and not name.startswith("("):
                reason = "the run ended before this case had its verdict"
                found[name] = _bare_result(
                    Judged(begin.t, name, Verdict.INCONCLUSIVE, reason), begin
                )
        return list(found.values())

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the state of the folder."""
        if self.is_running:
            return ["this run is still going on"]
        notes = []
        if self.trace.is_cut:
            notes.append("the trace is cut off mid-line; its last, partial line is left out")
        if not self.record.complete:
            recovered = counted(len(self._recovered), "verdict")
            from_trace = f"; {recovered} came from the trace alone" if self._recovered else ""
            notes.append(f"this run was stopped before its end{from_trace}")
        return notes


def _require_run(folder: Path) -> None:
    if not os.path.isdir(folder):  # noqa: PTH112 - it does not raise on a name that is too long
        cause = "it is a file" if os.path.lexists(folder) else "it does not exist"
        raise UsageError(f"{folder} is not a run folder: {cause}")
    if not (folder / layout.TRACE).is_file():
        inner = max(folder.glob(f"*/{layout.TRACE}"), default=None)
        hint = f"; did you mean {inner.parent}?" if inner else ""
        raise UsageError(f"{folder} is not a run folder: it has no {layout.TRACE}{hint}")


def _bare_result(judged: Judged, begin: Begin | None) -> Result:
    result = Result(judged.test, judged.verdict, Level.MUST, "", "", judged.reason, 0.0)
    if begin:
        result.seconds = round(max(0.0, judged.t - begin.t), 6)
        result.file, result.line = begin.file, begin.line
        result.case = "" if begin.test == judged.test else begin.test
    return result
