"""Carries out the runs that the job engine hands to this process."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import msgspec

from protest.model.text import printable
from protest.supervisor.jobs import Jobs
from protest.supervisor.lease import Lease
from protest.supervisor.limits import Limits
from protest.supervisor.outcomes import outcome_of
from protest.supervisor.sandbox import tasks
from protest.supervisor.sandbox.children import Child
from protest.supervisor.sandbox.scratch import Scratch
from protest.supervisor.storage.database import OUTAGES, cause_of, patiently
from protest.supervisor.storage.runs import Outcome, Run, Status
from protest.supervisor.storage.store import Store
from protest.supervisor.storage.workers import Worker
from protest.supervisor.submissions import parse_submission

_POLL_SECONDS = 0.1
_SECONDS_TO_CLOSE_A_JOB = 0.01
_TRIES_WHEN_KILLED = 3
"""Bounded, as it may be the run itself that makes the system kill it for want of memory."""
_log = logging.getLogger("protest")


class Performer:
    def __init__(
        self,
        store: Store,
        jobs: Jobs,
        lease: Lease,
        worker: Worker,
        scratch: Scratch,
        limits: Limits,
    ) -> None:
        self._store = store
        self._jobs = jobs
        self._lease = lease
        self._worker = worker
        self._scratch = scratch
        self._limits = limits
        self._slots = threading.Semaphore(worker.slots)
        self._children: set[Child] = set()
        """One that is taken out of here was killed through no fault of its run."""
        self._in_hand: set[str] = set()
        self._changed = threading.Condition()
        self._is_stopping = False

    def carry_out(self, id: str) -> None:
        """Returns only when the run needs nothing more, whoever saw to it."""
        with self._alone_with(id):
            while (run := patiently(partial(self._store.runs.get, id))) and not run.finished:
                if self._is_stopping or not self._lease.is_held() or not self._try(run):
                    time.sleep(_POLL_SECONDS)
        # The engine frees the target's partition just after this returns.
        threading.Timer(_SECONDS_TO_CLOSE_A_JOB, self._jobs.wake, [run and run.site]).start()

    @contextmanager
    def _alone_with(self, id: str) -> Iterator[None]:
        """A worker that was taken for dead may be handed a run that it still has."""
        with self._changed:
            self._changed.wait_for(lambda: id not in self._in_hand)
            self._in_hand.add(id)
        try:
            yield
        finally:
            with self._changed:
                self._in_hand.remove(id)
                self._changed.notify_all()

    def _try(self, run: Run) -> bool:
        """Whether it now has a result."""
        runs, worker = self._store.runs, self._worker
        with suppress(*OUTAGES):
            if run.holds and run.worker == worker.id:
                runs.release(run)  # an earlier try of ours was cut short
            if runs.is_blocked(run):
                return False
            with self._slots:
                claimed = runs.claim(run.id, worker.id, worker.site)
                return claimed is not None and self._settle(claimed)
        return False

    def _settle(self, run: Run) -> bool:
        def finish(outcome: Outcome | None) -> bool:
            if outcome:
                patiently(partial(self._store.runs.finish, run, outcome))
            return outcome is not None

        try:
            return finish(self._perform(run))
        except OUTAGES:
            raise
        except Exception as error:
            # A full disk, say. Left to the engine, the run would hold its target for ever.
            _log.exception("run %s could not be carried out", run.id)
            cause = printable(cause_of(error))
            return finish(Outcome(2, {}, f"the worker could not carry it out: {cause}", []))

    def _perform(self, run: Run) -> Outcome | None:
        """None if it must be run again."""
        store = self._store
        user = store.users.by_name(run.owner)
        if user is None:
            return Outcome(2, {}, f"the token of {run.owner} was revoked", [])
        submission = parse_submission(store.runs.submission(run.id))
        reach = store.users.reach_of(user).narrowed(self._worker.allow)
        job = tasks.Job(submission.options, reach, self._limits)
        with self._scratch.shipped(submission.files, store.specs.texts(run.specs)) as folder:
            with Child(tasks.perform_run, job, folder, self._limits) as child:
                self._children.add(child)
                try:
                    is_cancelled = self._attend(run, child)
                    was_fenced = child not in self._children
                finally:
                    self._children.discard(child)
            error = child.failure or (child.refused.message if child.refused else "")
            is_complete = msgspec.json.decode(child.answer or b"false")
            # An incomplete run without an error was interrupted by a signal from outside.
            may_retry = child.was_killed and run.attempts < _TRIES_WHEN_KILLED
            if not (is_complete or is_cancelled) and (was_fenced or may_retry or not error):
                return None
            error = "" if is_complete or is_cancelled else f"the run was stopped: {error}"
            return outcome_of(run, (folder / tasks.RUN_FOLDER).resolve(), error)

    def _attend(self, run: Run, child: Child) -> bool:
        """Pass on its verdicts until it ends. Returns whether it was told to stop."""
        unsent: list[tuple[str, bytes]] = []
        sent, is_unwanted = 0, False
        while True:
            unsent += [(each.kind, bytes(each.body)) for each in child.messages(_POLL_SECONDS)]
            if child.has_ended:
                return is_unwanted
            with suppress(*OUTAGES):  # the run goes on through a short one
                now = self._store.runs.get(run.id)
                if not now or (now.status, now.attempts) != (Status.RUNNING, run.attempts):
                    is_unwanted = True
                    child.wind_up()
                elif unsent:
                    self._store.runs.add_events(run, sent, unsent)
                    sent, unsent = sent + len(unsent), []

    def fence(self) -> None:
        """Kill the runs that another worker may be about to start."""
        if self._is_stopping or not self._lease.is_held():
            for child in [*self._children]:
                self._children.discard(child)
                child.kill()

    def stop(self) -> None:
        self._is_stopping = True
        self.fence()
