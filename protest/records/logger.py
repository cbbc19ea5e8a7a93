"""Writes a run folder, on structlog, so that what was written opens however the run ends.

Events are logged in batches, one structlog call and one write for each. `result.json` is replaced
as a whole, never changed in place.
"""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import structlog

from protest.model.errors import UsageError
from protest.model.events import Event, Judged
from protest.model.limits import TRACE_BYTES
from protest.model.sources import Source
from protest.model.verdicts import Result, Verdict
from protest.records import folder as layout
from protest.records.diagnostics import render_diagnostic
from protest.records.folder import Header, RunRecord

_ENCODER = msgspec.json.Encoder()
_REST_PER_SECOND_OF_SAVING = 50


class _File:
    """The end of a structlog chain. Unlike structlog's own, it adds no newline and counts bytes."""

    def __init__(self, path: Path) -> None:
        self.file = path.open("ab")
        self.size = 0

    def msg(self, data: bytes) -> None:
        self.size += len(data)
        self.file.write(data)
        self.file.flush()


def _as_lines(_logger: Any, _method: str, event: Any) -> bytes:
    return _ENCODER.encode_lines(event["batch"])


def _as_diagnostic(_logger: Any, _method: str, event: Any) -> bytes:
    return f"{render_diagnostic(event['result'])}\n\n".encode()


class RunLogger:
    """Machines add to `events`. Once a write has failed, `failure` says why and writing stops."""

    BATCH = 256

    def __init__(
        self,
        out: Path | None,
        header: Header,
        sources: Mapping[str, Source],
        trace_limit: int = TRACE_BYTES,
    ) -> None:
        self.events: list[Event] = []
        self.failure = ""
        self._trace_limit = trace_limit
        self._unsaved = False
        self._next_save = 0.0
        self._ranks: dict[str, int] = {}
        started = datetime.now(UTC).isoformat("T", "seconds")
        digest = layout.sources_hash(sources)
        self.record = RunRecord(header.version, header.seed, header.target, digest, started)
        try:
            self.folder = layout.create_folder(out)
            header.sources = layout.store_sources(self.folder, sources)
            self._files = _File(self.folder / layout.TRACE), _File(self.folder / layout.DIAGNOSTICS)
            layout.mark_as_being_written(self._files[0].file)
            self._trace, self._diagnostics = (
                structlog.wrap_logger(file, [render], structlog.BoundLogger).bind()
                for file, render in zip(self._files, (_as_lines, _as_diagnostic), strict=True)
            )
            self._trace.msg(batch=[header])
            self._save()
        except OSError as error:
            place = out or layout.RUNS
            raise UsageError(f"--out: cannot write to {place}: {error.strerror}") from None

    def add(self, result: Result, now: float, rank: int = 0, *, keep: bool = True) -> None:
        """`rank` is the result's place in `result.json`, whenever it comes."""
        self.events.append(Judged(now, result.name, result.verdict, result.reason))
        self.record.seconds = now
        if keep:
            self.record.tests.append(result)
            self._ranks[result.name] = rank
            self._unsaved = True
        self.flush()
        is_news = result.verdict is Verdict.INCONCLUSIVE and result.diagnostic
        if is_news or result.verdict in (Verdict.FAIL, Verdict.WARN, Verdict.ERROR):
            self._attempt(lambda: self._diagnostics.msg(result=result))

    def flush(self) -> None:
        if self.events:
            self._attempt(lambda: self._trace.msg(batch=self.events))
            self.events.clear()
            if self._files[0].size > self._trace_limit and not self.failure:
                self.failure = f"the trace passed its limit of {self._trace_limit:,} bytes"

    def catch_up(self) -> None:
        """Call this now and then, so that little is lost if the process is killed."""
        self.flush()
        if self._unsaved and (began := time.monotonic()) >= self._next_save:
            self._attempt(self._save)
            self._next_save = began + (time.monotonic() - began) * _REST_PER_SECOND_OF_SAVING

    def close(self, now: float, *, complete: bool) -> None:
        self.flush()
        self.record.seconds, self.record.complete = now, complete and not self.failure
        failure, self.failure = self.failure, ""
        for step in (self._save, *(each.file.close for each in self._files)):
            self._attempt(step)
            failure, self.failure = failure or self.failure, ""
        self.failure = failure

    def _save(self) -> None:
        self.record.tests.sort(key=lambda result: self._ranks[result.name])
        draft = self.folder / f".{layout.RESULT}.draft"
        try:
            draft.write_bytes(msgspec.json.format(_ENCODER.encode(self.record)) + b"\n")
            draft.replace(self.folder / layout.RESULT)
        finally:
            draft.unlink(missing_ok=True)
        self._unsaved = False

    def _attempt(self, write: Any) -> None:
        try:
            if not self.failure:
                write()
        except OSError as error:
            self.failure = f"cannot write to {self.folder}: {error.strerror}"
