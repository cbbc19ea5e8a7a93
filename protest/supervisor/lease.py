"""Heartbeats: how a dead worker's runs get to another, and why the two never overlap.

A worker that has not reached the database for `_FENCE_SECONDS` kills its runs. Others take them
over only after watching its heartbeat stand still for the longer `LEASE_SECONDS`, in touch with
the database all the while. Each measures on its own clock, so clocks need not agree.
"""

import logging
import threading
import time
from collections.abc import Callable

from protest.supervisor.jobs import Jobs
from protest.supervisor.storage.database import OUTAGES, cause_of
from protest.supervisor.storage.store import Store
from protest.supervisor.storage.workers import Worker

LEASE_SECONDS = 12.0
_FENCE_SECONDS = 8.0
_BEAT_SECONDS = 1.0
_log = logging.getLogger("protest")


def keep_doing(work: Callable[[], None], seconds: float, stopping: threading.Event) -> None:
    def loop() -> None:
        is_failing = False
        while not stopping.is_set():
            try:
                work()
                is_failing = False
            except OUTAGES as error:
                if not is_failing:
                    _log.warning("waiting for the database: %s", cause_of(error))
                is_failing = True
            except Exception:
                _log.exception("a periodic task failed; it will be tried again")
            stopping.wait(seconds)

    threading.Thread(target=loop, daemon=True).start()


class Lease:
    def __init__(self, store: Store, jobs: Jobs, worker: Worker) -> None:
        self._store = store
        self._jobs = jobs
        self._worker = worker
        self._renewed = self._swept = -LEASE_SECONDS
        self._watched: dict[tuple[str, float], float] = {}
        """For each worker's present heartbeat, when we first saw it."""
        self._renew()

    def is_held(self) -> bool:
        return time.monotonic() - self._renewed < _FENCE_SECONDS

    def keep(self, stopping: threading.Event) -> None:
        keep_doing(self._renew, _BEAT_SECONDS, stopping)
        keep_doing(self._take_over_from_the_dead, _BEAT_SECONDS, stopping)

    def _renew(self) -> None:
        began = time.monotonic()
        self._store.workers.beat(self._worker)
        self._renewed = began

    def _take_over_from_the_dead(self) -> None:
        # After an outage nobody's silence counts: they could not be heard either.
        before, self._watched = self._watched if self.is_held() else {}, {}
        workers, now = self._store.workers.all(), time.monotonic()
        watched = {(each.id, each.beat): before.get((each.id, each.beat), now) for each in workers}
        for each in workers:
            if now - watched[each.id, each.beat] > LEASE_SECONDS and each.id != self._worker.id:
                _log.warning("a worker of site %s has gone silent", each.site)
                self._store.workers.remove_if_silent(each)
        someone_left = {id for id, _ in before} - {each.id for each in workers}
        if someone_left or now - self._swept > LEASE_SECONDS:
            self._requeue_orphans()
            self._swept = now
        self._watched = watched

    def _requeue_orphans(self) -> None:
        # Holders are read first: a worker registers before it takes anything.
        holders = self._store.runs.holders() | self._jobs.holders()
        if dead := holders - {each.id for each in self._store.workers.all()}:
            self._store.runs.release_all_of(dead)
            self._jobs.recover_from(dead)
