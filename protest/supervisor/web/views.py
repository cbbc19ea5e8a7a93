"""Runs as the API shows them."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Any

import msgspec
from fastapi import Response
from starlette.concurrency import run_in_threadpool

from protest.records.folder import RESULT
from protest.supervisor.node import Node
from protest.supervisor.reach import User
from protest.supervisor.storage.database import OUTAGES
from protest.supervisor.storage.runs import Run, Status
from protest.supervisor.storage.store import Store
from protest.supervisor.times import iso

_AS_THEY_ARE = (
    "id", "status", "owner", "title", "label", "target", "cases", "counts", "exit_status",
    "attempts", "cron", "timezone", "schedule", "specs",
)  # fmt: skip
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25
_PAUSES_PER_SIGN_OF_LIFE = 40


def json_response(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def summary(run: Run) -> dict[str, Any]:
    fields = {name: getattr(run, name) for name in _AS_THEY_ARE}
    times = {name: iso(getattr(run, name)) for name in ("submitted", "due", "started", "finished")}
    return fields | times | {"site": run.ran_at or run.site, "error": run.error or None}


def notes(store: Store, run: Run) -> list[str]:
    """What its owner would otherwise wonder about."""
    said = []
    if run.attempts > 1 or (run.attempts and run.status == Status.QUEUED):
        done = "was run again" if run.finished else "is run again"
        attempt = run.attempts + (run.status == Status.QUEUED)
        said.append(f"its worker was interrupted, so it {done} from the start (attempt {attempt})")
    if run.status in (Status.QUEUED, Status.SCHEDULED):
        if not any(each.slots and run.site in (None, each.site) for each in store.workers.all()):
            said.append(f"no worker{f' of site {run.site}' if run.site else ''} is online")
        elif run.status == Status.QUEUED and store.runs.is_blocked(run):
            said.append(f"another run is using {run.needs}")
    return said


def detail(store: Store, run: Run) -> dict[str, Any]:
    result = store.folders.read(run.id, RESULT) if run.finished else b""
    return summary(run) | {
        "notes": notes(store, run),
        "files": store.folders.names(run.id) if run.finished else [],
        "result": msgspec.Raw(result) if result else None,
    }


def _event(kind: str, json: bytes) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), json)


class _Follower:
    """What one listener has been told of a run."""

    def __init__(self, store: Store, id: str) -> None:
        self.is_over = False
        self._store = store
        self._id = id
        self._status = b""
        self._attempt = self._next = 0
        self._judged: set[str] = set()

    def news(self) -> Iterator[bytes]:
        store = self._store
        run = store.runs.get(self._id)
        if run is None:
            self.is_over = True
            return
        if run.attempts != self._attempt:
            self._attempt, self._next, self._judged = run.attempts, 0, set()
        status = msgspec.json.encode(summary(run) | {"notes": notes(store, run)})
        if status != self._status:
            self._status = status
            yield _event("status", status)
        if run.finished:
            result = msgspec.json.decode(store.folders.read(run.id, RESULT) or b'{"tests": []}')
            for test in result["tests"]:
                if test["name"] not in self._judged:
                    yield _event("verdict", msgspec.json.encode(test))
            self.is_over = True
            yield _event("end", status)
        elif run.holds:
            for event in store.runs.events(run, self._next):
                self._next = event.number + 1
                if event.kind == "verdict":
                    self._judged.add(msgspec.json.decode(event.json)["name"])
                yield _event(event.kind, event.json)


async def follow(node: Node, user: User, id: str) -> AsyncIterator[bytes]:
    """A run from its start, as server-sent events. A listener that is cut off asks again."""
    store = node.desk.store
    follower, pause, rounds = _Follower(store, id), _FIRST_PAUSE, 0
    try:
        while not (follower.is_over or node.stopping.is_set()):
            if news := await run_in_threadpool(lambda: b"".join(follower.news())):
                yield news
            if (rounds := rounds + 1) % _PAUSES_PER_SIGN_OF_LIFE == 0:
                if not await run_in_threadpool(store.users.by_name, user.name):
                    return
                yield b":\n\n"  # keeps proxies from closing the connection
            await asyncio.sleep(0 if follower.is_over else pause)
            pause = min(pause * 1.15, _LONGEST_PAUSE)
    except OUTAGES:
        return
