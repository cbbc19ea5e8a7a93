"""Submitting a run to a daemon, following it, and fetching its folder."""

import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from protest.model.errors import UsageError
from protest.model.verdicts import Result
from protest.records import RunRecord
from protest.records.folder import RESULT, RUNS, TRACE, create_folder
from protest.runner import FinishedRun, Observer, RunOptions
from protest.supervisor.client.connection import Connection, Unreachable
from protest.supervisor.client.shipping import pack

_SECONDS_OF_OUTAGE = 300
_SECONDS_BETWEEN_TRIES = 0.5
_Result = TypeVar("_Result")


class _StoppedRun(FinishedRun):
    """The daemon ended it, at a limit say. That is an error, and not the user's Ctrl-C."""

    @property
    def exit_status(self) -> int:
        return 2


def path_of(id: str) -> str:
    return f"/api/runs/{quote(id.strip(), safe='')}"


def submit(connection: Connection, options: RunOptions, extras: dict[str, Any]) -> dict[str, Any]:
    options, files = pack(options)
    body = msgspec.to_builtins(options) | extras | {"files": files}
    return dict(connection.call("POST", "/api/runs", body))


def run_remotely(
    connection: Connection, options: RunOptions, extras: dict[str, Any], observer: Observer
) -> FinishedRun:
    out = Path(options.out) if options.out else None
    if out:  # found out now, as `protest run` would, and not after the run
        _empty_folder(out)
    run = submit(connection, options, extras)
    try:
        observer.began(run["cases"], out or RUNS)
        if run["status"] == "scheduled":
            observer.notice(f"run {run['id']} is due at {run['due']}")
        ended = follow(connection, run["id"], observer)
    except KeyboardInterrupt:
        connection.call("POST", f"{path_of(run['id'])}/cancel")
        ended = follow(connection, run["id"], Observer())
        if not ended["counts"]:
            raise
    finished = _patiently(lambda: fetch(connection, run["id"], out), run["id"], observer)
    finished.simulated = options.simulate
    return _StoppedRun(*msgspec.structs.astuple(finished)) if ended["error"] else finished


def _patiently(work: Callable[[], _Result], id: str, observer: Observer) -> _Result:
    away_since = 0.0
    while True:
        began = time.monotonic()
        try:
            return work()
        except Unreachable as error:
            # A try that lasted was a connection that worked.
            if not away_since or time.monotonic() - began > _SECONDS_OF_OUTAGE:
                away_since = time.monotonic()
                observer.notice("the daemon is away; waiting for it")
            if time.monotonic() - away_since > _SECONDS_OF_OUTAGE:
                raise Unreachable(f"{error}\nthe run is kept; later: protest fetch {id}") from None
        time.sleep(_SECONDS_BETWEEN_TRIES)


def follow(connection: Connection, id: str, observer: Observer) -> dict[str, Any]:
    """Tell the observer of each verdict once, through restarts of the daemon, until the end."""
    told: set[tuple[int, str]] = set()
    noticed: set[str] = set()

    def listen() -> dict[str, Any]:
        run: dict[str, Any] = {}
        for kind, data in connection.events(f"{path_of(id)}/events"):
            if kind == "verdict":
                result = msgspec.json.decode(data, type=Result)
                if (run["attempts"], result.name) not in told:
                    told.add((run["attempts"], result.name))
                    observer.judged(result)
                continue
            said = msgspec.json.decode(data)
            run = said if "attempts" in said else run
            for text in [said["text"]] if kind == "notice" else run["notes"]:
                if text not in noticed:
                    noticed.add(text)
                    observer.notice(text)
            if kind == "end":
                return run
        raise Unreachable(f"{connection.url} closed the connection")

    return _patiently(listen, id, observer)


def _empty_folder(out: Path | None) -> Path:
    folder = create_folder(out)
    (folder / TRACE).unlink()
    return folder


def fetch(connection: Connection, id: str, out: Path | None) -> FinishedRun:
    with tempfile.TemporaryFile() as download:
        with connection.open("GET", f"{path_of(id)}/folder.zip") as response:
            try:
                shutil.copyfileobj(response, download)
                archive = zipfile.ZipFile(download)
            except (HTTPException, ConnectionError, TimeoutError, zipfile.BadZipFile) as error:
                raise connection.lost(error) from None
        try:
            record = msgspec.json.decode(archive.read(RESULT), type=RunRecord)
        except (KeyError, msgspec.DecodeError) as error:
            raise UsageError(f"this PROTEST cannot read the folder of run {id}: {error}") from None
        folder = _empty_folder(out)
        archive.extractall(folder)  # it keeps every name inside the folder
    return FinishedRun(folder, record.tests, record.seconds, record.complete)
