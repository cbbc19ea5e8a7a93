"""Runs, from submission to result.

    scheduled -> queued -> running -> done          any of the first three -> cancelled
                    ^---------'  (its worker was lost)

Each step is one conditional UPDATE, so two processes cannot both take it. A run holds its target
through a unique column, and only the attempt that holds it can store a result.
"""

import os
import re
import time
from collections.abc import Callable, Collection, Sequence
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy.exc import IntegrityError

from protest.supervisor.reach import User
from protest.supervisor.refusals import Conflict, Missing
from protest.supervisor.storage.schema import events, files, runs, submissions

INTERRUPTED = 130
_BY_ID = runs.select().where(runs.c.id == sa.bindparam("id"))
_DELETED_AT_ONCE = 200

Enqueue = Callable[[sa.Connection, "Run"], None]
"""Hands a run to the job engine, in the transaction that changes it."""


class Status(StrEnum):
    SCHEDULED = "scheduled"
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"


_OPEN = runs.c.status.in_([Status.SCHEDULED, Status.QUEUED, Status.RUNNING])


class Run(Struct, kw_only=True):
    """A row of `runs`. One with `cron` never runs itself: it is the `schedule` of those that do."""

    id: str
    owner: str
    status: str
    title: str
    target: str
    label: str = ""
    site: str | None = None
    needs: str
    holds: str | None = None
    worker: str | None = None
    ran_at: str | None = None
    attempts: int = 0
    cron: str | None = None
    timezone: str = "UTC"
    schedule: str | None = None
    submitted: float
    due: float | None = None
    started: float | None = None
    finished: float | None = None
    cases: int = 0
    counts: dict[str, int] = {}
    exit_status: int | None = None
    error: str = ""
    specs: dict[str, int] = {}


class Outcome(Struct):
    exit_status: int
    counts: dict[str, int]
    error: str
    files: list[dict[str, Any]]


def new_id() -> str:
    """Ids sort by time. The job engine breaks ties by them, which keeps each queue in order."""
    return f"{time.time_ns() // 1000:013x}{os.urandom(3).hex()}"


def cancelling(which: sa.ColumnElement[bool]) -> sa.Update:
    """A running one keeps its target until its worker has stopped it."""
    finished = sa.case((runs.c.holds.is_(None), time.time()), else_=None)
    change = runs.update().where(which, _OPEN)
    return change.values(status=Status.CANCELLED, exit_status=INTERRUPTED, finished=finished)


def _held_by(run: Run) -> sa.ColumnElement[bool]:
    return sa.and_(runs.c.id == run.id, runs.c.attempts == run.attempts, runs.c.holds.is_not(None))


def _events_from(run: Run, first: int) -> sa.ColumnElement[bool]:
    return sa.and_(
        events.c.run == run.id, events.c.attempt == run.attempts, events.c.number >= first
    )


def _visible_to(user: User) -> sa.ColumnElement[bool]:
    return sa.true() if user.is_admin else runs.c.owner == user.name


class Runs:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def _rows(self, query: sa.Executable, **values: Any) -> Sequence[Any]:
        with self._engine.connect() as connection:
            return connection.execute(query, values).all()

    def get(self, id: str) -> Run | None:
        return next((Run(**row._mapping) for row in self._rows(_BY_ID, id=id)), None)

    def of(self, user: User, id: str) -> Run:
        """Another user's run is answered like one that does not exist."""
        run = self.get(id) if re.fullmatch(r"[0-9a-f]+", id) else None
        if run is None or not (user.is_admin or run.owner == user.name):
            raise Missing(f"you have no run {id[:40]}")
        return run

    def page(
        self, user: User, limit: int, before: str | None = None, offset: int = 0, **equal: Any
    ) -> list[Run]:
        """Newest first. Filters that are None do not apply."""
        query = runs.select().where(_visible_to(user)).order_by(runs.c.id.desc()).limit(limit)
        if before:
            query = query.where(runs.c.id < before)
        filters = (runs.c[name] == value for name, value in equal.items() if value is not None)
        return [Run(**row._mapping) for row in self._rows(query.where(*filters).offset(offset))]

    def latest_of_each(self, user: User, limit: int) -> list[Run]:
        """The latest finished run of each suite against each implementation."""
        latest = sa.select(sa.func.max(runs.c.id)).where(_visible_to(user))
        latest = latest.where(runs.c.status == Status.DONE)
        latest = latest.group_by(runs.c.title, runs.c.target, runs.c.label).correlate(None)
        query = runs.select().where(runs.c.id.in_(latest)).order_by(runs.c.id.desc())
        return [Run(**row._mapping) for row in self._rows(query.limit(limit))]

    def totals(self, user: User) -> dict[str, int]:
        query = sa.select(runs.c.status, sa.func.count()).where(_visible_to(user))
        return dict(map(tuple, self._rows(query.group_by(runs.c.status))))

    def count_open(self, **equal: str) -> int:
        filters = (runs.c[name] == value for name, value in equal.items())
        return int(self._rows(sa.select(sa.func.count()).where(_OPEN, *filters))[0][0])

    def submission(self, id: str) -> bytes:
        rows = self._rows(sa.select(submissions.c.json).where(submissions.c.run == id))
        return rows[0].json if rows else b""

    def add(self, run: Run, submission: bytes, enqueue: Enqueue) -> None:
        with self._engine.begin() as connection:
            _insert(connection, run, submission, enqueue)

    def advance(self, old: Run, new: Run, enqueue: Enqueue, offspring: Run | None = None) -> None:
        """A scheduled run has come due; nothing happens if that was dealt with already."""
        unchanged = runs.c.id == old.id, runs.c.due == old.due, runs.c.status == Status.SCHEDULED
        change = runs.update().where(*unchanged).values(status=new.status, due=new.due)
        submission = self.submission(old.id) if offspring else b""
        with self._engine.begin() as connection:
            if connection.execute(change).rowcount:
                enqueue(connection, new)
                if offspring:
                    _insert(connection, offspring, submission, enqueue)

    def claim(self, id: str, worker: str, site: str) -> Run | None:
        """None if it is not queued, or another run holds its target."""
        change = runs.update().where(runs.c.id == id, runs.c.status == Status.QUEUED)
        change = change.values(
            status=Status.RUNNING,
            holds=runs.c.needs,
            worker=worker,
            ran_at=site,
            attempts=runs.c.attempts + 1,
            started=time.time(),
        )
        try:
            with self._engine.begin() as connection:
                row = connection.execute(change.returning(runs)).first()
        except IntegrityError:
            return None
        return Run(**row._mapping) if row else None

    def is_blocked(self, run: Run) -> bool:
        """Whether another run holds its target. It may itself have begun since it was read."""
        others = runs.c.holds == run.needs, runs.c.id != run.id
        return bool(self._rows(sa.select(runs.c.id).where(*others)))

    def finish(self, run: Run, outcome: Outcome) -> None:
        is_cancelled = runs.c.status == Status.CANCELLED
        change = runs.update().where(_held_by(run))
        change = change.values(
            status=sa.case((is_cancelled, Status.CANCELLED), else_=Status.DONE),
            exit_status=sa.case((is_cancelled, INTERRUPTED), else_=outcome.exit_status),
            holds=None,
            finished=time.time(),
            counts=outcome.counts,
            error=outcome.error,
        )
        with self._engine.begin() as connection:
            if connection.execute(change).rowcount:
                connection.execute(events.delete().where(events.c.run == run.id))
                if outcome.files:
                    connection.execute(files.insert().values(run=run.id), outcome.files)

    def release(self, run: Run) -> None:
        self._release(_held_by(run))

    def release_all_of(self, workers: Collection[str]) -> None:
        self._release(sa.and_(runs.c.worker.in_(workers), runs.c.holds.is_not(None)))

    def _release(self, which: sa.ColumnElement[bool]) -> None:
        """Their processes are gone: they go back to the queue, unless they were cancelled."""
        is_running = runs.c.status == Status.RUNNING
        change = runs.update().where(which)
        change = change.values(
            holds=None,
            status=sa.case((is_running, Status.QUEUED), else_=runs.c.status),
            finished=sa.case((is_running, None), else_=time.time()),
        )
        with self._engine.begin() as connection:
            connection.execute(change)

    def holders(self) -> set[str]:
        query = sa.select(runs.c.worker).where(runs.c.holds.is_not(None))
        return {row.worker for row in self._rows(query)}

    def cancel(self, id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(cancelling(runs.c.id == id))

    def delete(self, id: str) -> None:
        finished = runs.delete().where(runs.c.id == id, runs.c.finished.is_not(None))
        with self._engine.begin() as connection:
            if not connection.execute(finished).rowcount:
                raise Conflict(f"run {id} is still being stopped; try again in a moment")

    def delete_finished_before(self, moment: float) -> None:
        old = sa.select(runs.c.id).where(runs.c.finished < moment).limit(_DELETED_AT_ONCE)
        with self._engine.begin() as connection:
            connection.execute(runs.delete().where(runs.c.id.in_(old)))

    def add_events(self, run: Run, first: int, said: Sequence[tuple[str, bytes]]) -> None:
        rows = [
            {"run": run.id, "attempt": run.attempts, "number": number, "kind": kind, "json": json}
            for number, (kind, json) in enumerate(said, first)
        ]
        with self._engine.begin() as connection:
            # They may be there already, if the answer to a commit was lost.
            connection.execute(events.delete().where(_events_from(run, first)))
            connection.execute(events.insert(), rows)

    def events(self, run: Run, first: int) -> Sequence[Any]:
        """Of its present attempt. They are kept only until it has a result."""
        return self._rows(events.select().where(_events_from(run, first)).order_by(events.c.number))


def _insert(connection: sa.Connection, run: Run, submission: bytes, enqueue: Enqueue) -> None:
    connection.execute(runs.insert(), asdict(run))
    connection.execute(submissions.insert(), {"run": run.id, "json": submission})
    enqueue(connection, run)
