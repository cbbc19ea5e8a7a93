"""The job engine, DBOS: durable queues that hand each accepted run to a worker.

There is a queue for each site and one for any site, each partitioned by target, and a queue of
delayed jobs for what is scheduled. A job carries only a run's id, and ends when that run has a
result or is cancelled; so repeating one is harmless, and none is ever cancelled in the engine,
which would free its target while its process still ran.
"""

import time
from collections.abc import Callable

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from protest.supervisor.storage.runs import Run, Status
from protest.supervisor.storage.store import Store
from protest.supervisor.storage.workers import Worker

_APPLICATION = "protest"
_VERSION = "1"
"""Fixed, since jobs of another version are never started. They hold only ids, so any will do."""
_CLOCK = "clock"
_POLL_SECONDS = 0.1
_FORGOTTEN_AT_ONCE = 1000


def _queue_of(site: str | None) -> str:
    return f"site {site}" if site else "any site"


class Jobs:
    def __init__(self, store: Store, worker: Worker) -> None:
        self._store = store
        self._worker = worker
        self._queues = [_queue_of(None), _queue_of(worker.site)] if worker.slots else []
        DBOS.migrate(store.url)
        self._client = DBOSClient(
            system_database_engine=store.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
        )

    def start(
        self, carry_out: Callable[[str], None], come_due: Callable[[str, float], None]
    ) -> None:
        DBOS(
            config={
                "name": _APPLICATION,
                "system_database_url": self._store.url,
                "application_version": _VERSION,
                "executor_id": self._worker.id,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "sys_db_pool_size": 8,
                "log_level": "ERROR",
            }
        )

        @DBOS.workflow(name="carry_out", max_recovery_attempts=None)
        def _carry_out(id: str) -> None:
            carry_out(id)

        @DBOS.workflow(name="come_due", max_recovery_attempts=None)
        def _come_due(id: str, due: float) -> None:
            DBOS.run_step({"name": "advance"}, come_due, id, due)

        self._register_queues()
        DBOS.listen_queues([*self._queues, _CLOCK])
        DBOS.launch()

    def _register_queues(self) -> None:
        self._client.register_queue(_CLOCK, polling_interval_sec=0.5)
        workers = self._store.workers.all()
        for site in (None, self._worker.site) if self._queues else ():
            # The engine has one figure for all who share a queue; each also counts its own slots.
            slots = max(
                each.slots for each in (self._worker, *workers) if site in (None, each.site)
            )
            self._client.register_queue(
                _queue_of(site),
                worker_concurrency=slots,
                partition_concurrency=1,
                polling_interval_sec=_POLL_SECONDS,
            )

    def enqueue(self, connection: sa.Connection, run: Run) -> None:
        options: EnqueueOptions = {
            "workflow_name": "carry_out",
            "workflow_id": run.id,
            "queue_name": _queue_of(run.site),
            "app_version": _VERSION,
        }
        if run.status == Status.SCHEDULED and run.due:
            options["workflow_name"], options["queue_name"] = "come_due", _CLOCK
            options["workflow_id"] = f"{run.id} at {run.due}"
            options["delay_seconds"] = max(0.0, run.due - time.time())
            self._client.enqueue_in_transaction(connection, options, run.id, run.due)
        else:
            options["queue_partition_key"] = run.needs
            self._client.enqueue_in_transaction(connection, options, run.id)

    def wake(self, site: str | None) -> None:
        """Look at a queue now. Other processes see it at their next poll."""
        if _queue_of(site) in self._queues:
            DBOS.wake_queue(_queue_of(site))

    def holders(self) -> set[str]:
        """The workers that have begun a job and not ended it."""
        begun = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {job.executor_id for job in begun if job.executor_id}

    def recover_from(self, workers: set[str]) -> None:
        DBOS.recover_workflows(sorted(workers))

    def forget_finished(self) -> None:
        """The engine would keep a row for each job for ever."""
        finished = DBOS.list_workflows(
            status="SUCCESS", limit=_FORGOTTEN_AT_ONCE, load_input=False, load_output=False
        )
        if finished:
            DBOS.delete_workflows([job.workflow_id for job in finished])
